"""Comparisons such as `LVEF <= 30` in search queries."""

import pytest

from chartreview.lib.exceptions import ConflictError, UserError
from chartreview.notes.search import queries
from chartreview.notes.search.comparisons import ComparisonTerm
from chartreview.notes.search.hits import find_hit_spans
from chartreview.notes.search.models import IndexedQuantity, IndexedValue
from chartreview.notes.search.parser import parse_query
from phenotyping.keywords.comparisons import MeasurementComparison
from tests.chartreview.notes.search.helpers import import_texts, search_patient_ids
from tests.support.evaluation import erase_patient_by_id
from tests.support.imports import undo_import
from tests.support.studies import run_queued_jobs

PATIENT_TEXTS = {
    "range": "Ischemic cardiomyopathy. Ejection fraction is 20-25%.",
    "bound": "Dyspnea.\nLVEF <15%",
    "limit": "EF30% with ascites.",
    "straddling": "EF 30-35%. Haemoglobin 7,5 g/dL.",
    "normal": "A 91yo with an EF of 60%. Weight 250 lb.",
    "relative": "Her father has an ejection fraction of 20%.",
    "unnamed": "Stenosis of 20%. Tumor size 31 mm. BP 150/100.",
}
LOW_FRACTION_IDS = {"range", "bound", "limit"}


def describe_query(text):
    def describe_term(term):
        return str(term) if isinstance(term, ComparisonTerm) else " ".join(term.words)

    query = parse_query(text)
    required = [" OR ".join(map(describe_term, group)) for group in query.required]
    return required + [f"NOT {describe_term(term)}" for term in query.excluded]


@pytest.fixture
def read_texts(monkeypatch):
    """The texts that have been read for their measurements."""
    texts = []
    read_values = MeasurementComparison.read_values

    def record_texts(self, batch):
        texts.extend(batch)
        return read_values(self, batch)

    monkeypatch.setattr(MeasurementComparison, "read_values", record_texts)
    return texts


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ef<=30", ["LVEF <= 30%"]),
        ("EF ＜ 30 %", ["LVEF < 30%"]),
        ('"ejection fraction" ≤ 30', ["LVEF <= 30%"]),
        ('"ejection fraction <= 30"', ["LVEF <= 30%"]),
        ("chronic ejection fraction <= 30 ascites", ["chronic", "LVEF <= 30%", "ascites"]),
        ("weight > 100 kg diabetes", ["weight > 100 kg", "diabetes"]),
        ("EF < 30 mm", ["LVEF < 30%", "mm"]),
        ("(EF<30 OR chf) -A1c > 6,5", ["LVEF < 30% OR chf", "NOT HbA1c > 6.5%"]),
        ("EF < 30 A1c > 9", ["LVEF < 30%", "HbA1c > 9%"]),
        ("obese 25 <= BMI < 30", ["obese", "25 <= BMI < 30 kg/m²"]),
        ("BMI between 25 and 30", ["25 <= BMI <= 30 kg/m²"]),
        ("pain between 2 and 3", ["pain", "between", "2", "and", "3"]),
        ('"base excess" < -5', ["base excess < -5"]),
        ("cirrhosis MELD >= 20 -transplant", ["cirrhosis", "MELD >= 20", "NOT transplant"]),
        ("low urine sodium < 20", ["low", "urine sodium < 20"]),
        ("CA 125 > 35", ["CA 125 > 35"]),
        ('"EF = 30"', ["ef 30"]),
    ],
)
def test_a_comparison_combines_with_the_other_syntax(text, expected):
    assert describe_query(text) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("smith != 30", "cannot use “!=”"),
        ("smith << 30", "cannot use “<<”"),
        ("<= 30 smith", "name of a measurement before “<=”"),
        ("smith OR > 30", "name of a measurement before “>”"),
        ("smith <=", "number in digits after “<=”"),
        ("smith > thirty", "number in digits after “>”"),
        ('"smith > jones"', "number in digits after “>”"),
        ("smith > 30furlongs", "number or unit after “>”"),
        ("smith = 30-20", "lower limit first"),
        ('"30 > smith > 20"', "two limits"),
    ],
)
def test_a_malformed_comparison_is_rejected_with_its_cause_and_without_its_words(text, cause):
    with pytest.raises(UserError, match=cause) as error:
        parse_query(text)
    assert "smith" not in str(error.value)


def test_a_hit_covers_the_name_and_the_value():
    text = "🙂 Straße. EF 60% in the past. Now the LVEF is 20-25%, with ascites."
    spans = find_hit_spans(parse_query("EF <= 30 ascites"), text)
    assert [text[start:end] for start, end in spans] == ["LVEF is 20-25%", "ascites"]


@pytest.mark.parametrize("index", [True, False])
def test_a_search_finds_the_values_that_satisfy_it(operator, index):
    import_texts(operator, PATIENT_TEXTS.items(), index=index)
    expected_ids_by_query = {
        "LVEF <= 30": LOW_FRACTION_IDS,
        "LVEF < 30": {"range", "bound"},
        "LVEF > 30": {"normal"},
        "LVEF <= 30 -ascites": {"range", "bound"},
        "LVEF < 20 OR stenosis": {"bound", "unnamed"},
        "-LVEF <= 30": PATIENT_TEXTS.keys() - LOW_FRACTION_IDS,
        "Hgb < 8": {"straddling"},
        "weight > 100 kg": {"normal"},
        "age >= 90": {"normal"},
        "DBP >= 100": {"unnamed"},
        '"tumor size" > 3 cm': {"unnamed"},
    }
    assert {query: search_patient_ids(operator, query) for query in expected_ids_by_query} == expected_ids_by_query


def test_only_notes_with_the_name_are_read_and_each_only_once(operator, read_texts):
    import_texts(operator, PATIENT_TEXTS.items())
    search_patient_ids(operator, "LVEF <= 30")
    import_texts(operator, [("new", "EF 10%")], first_number=100)
    assert search_patient_ids(operator, "ejection fraction < 18") == {"bound", "new"}
    assert read_texts == [text for patient_id, text in PATIENT_TEXTS.items() if patient_id != "unnamed"] + ["EF 10%"]


def test_a_job_finishes_what_a_request_has_no_time_for(operator, monkeypatch):
    import_texts(operator, PATIENT_TEXTS.items())
    monkeypatch.setattr(queries, "MEASUREMENT_TIMEOUT_SECONDS", 0)
    with pytest.raises(ConflictError, match="still being read"):
        search_patient_ids(operator, "LVEF <= 30")
    [job] = run_queued_jobs(operator)
    assert (job.state, job.arguments) == ("done", {})
    assert search_patient_ids(operator, "LVEF <= 30") == LOW_FRACTION_IDS
    assert IndexedQuantity.objects.get().pending_comparison == ""


def test_removing_notes_removes_their_values(operator):
    import_texts(operator, PATIENT_TEXTS.items())
    search_patient_ids(operator, "LVEF <= 30")
    erase_patient_by_id(operator, "range")
    assert not IndexedValue.objects.filter(high=25).exists()
    assert search_patient_ids(operator, "LVEF <= 30") == {"bound", "limit"}
    undo_import(operator)
    assert not IndexedValue.objects.exists()
