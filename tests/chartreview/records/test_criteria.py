"""Which charts meet a rule."""

import pytest

from annotations.rules.presets import add_preset
from chartreview.lib.exceptions import UserError
from chartreview.notes.models import Chart
from chartreview.records.criteria import CONDITION_TYPES, RuleCondition, find_matching_charts
from chartreview.records.models import Encounter
from chartreview.records.queries import count_encounters_without_notes
from tests.support.files import build_csv
from tests.support.records import import_records_csv
from tests.support.studies import create_member, export_rows, import_labels_csv, run_queued_jobs, train_models

CONDITION = RuleCondition("at-least", ["ethanol"], 0.2, negated=True, join="or")
STORED_CONDITION = {"test": "at-least", "values": ["ethanol"], "number": 0.2, "negated": True, "join": "or"}
RESULTS = [
    ["e0", "Urine opiates", "POSITIVE"],
    ["e1", "Urine opiates", "Pos"],
    ["e2", "Urine opiates", "Detected"],
    ["e2", "Cocaine metabolite", "positive"],
    ["e3", "Urine opiates", "Not detected"],
    ["e6", "Opiate screen", "positive"],
    ["e6", "Benzodiazepines", "positive"],
    ["e7", "Ethanol", "0,25"],
    ["e8", "Urine opiates", "positive"],
]
MEDICATIONS = [["e1", "OxyCODONE 5 mg"], ["e2", "Morphine"], ["e6", "Morphine"], ["e6", "Lorazepam"]]
CODES = [["e4", "T401X1A"], ["e5", "T40.2X5A"]]


@pytest.fixture
def opioid_operator(roster_operator):
    """The operator of a study that has `RESULTS`, `MEDICATIONS`, `CODES` and the opioid misuse preset."""
    import_records_csv(roster_operator, "results", ["encounter_id", "test", "result"], *RESULTS)
    import_records_csv(roster_operator, "medications", ["encounter_id", "drug"], *MEDICATIONS)
    import_records_csv(roster_operator, "codes", ["encounter_id", "icd_code"], *CODES)
    add_preset(actor=roster_operator, preset="opioid-misuse")
    return roster_operator


def list_matching_chart_ids(actor, conditions):
    charts = Chart.objects.filter(pk__in=find_matching_charts(actor.study, conditions))
    return sorted(charts.values_list("external_id", flat=True))


def test_a_condition_is_written_with_the_stored_keys():
    assert CONDITION.to_json() == STORED_CONDITION


def test_a_condition_is_read_from_the_stored_keys():
    assert RuleCondition.from_json(STORED_CONDITION) == CONDITION


def test_every_stored_condition_type_exists():
    stored_types = "code medication tested positive at-least at-most older younger sex admissions".split()
    assert set(stored_types) <= CONDITION_TYPES.keys()


def test_a_blank_code_is_rejected():
    with pytest.raises(UserError, match="blank"):
        RuleCondition("code", ["F11", "."])


def test_the_frequent_flyers_preset_matches_three_admissions_within_365_days(roster_operator):
    add_preset(actor=roster_operator, preset="frequent-flyers")
    rule = roster_operator.study.rules.get()
    assert list_matching_chart_ids(roster_operator, rule.conditions) == ["e0", "e1", "e2"]


def test_the_opioid_preset_ignores_prescribed_drugs_and_adverse_effects(opioid_operator):
    rule = opioid_operator.study.rules.get()
    assert list_matching_chart_ids(opioid_operator, rule.conditions) == ["e0", "e2", "e4"]


def test_an_unknown_age_fails_an_age_condition_and_meets_its_negation(roster_operator):
    Encounter.objects.filter(external_id="e7").update(age=None)
    assert list_matching_chart_ids(roster_operator, [{"test": "older", "number": 36}]) == ["e6"]
    negated_condition = {"test": "younger", "number": 35, "negated": True}
    assert list_matching_chart_ids(roster_operator, [negated_condition]) == ["e6", "e7"]


@pytest.mark.slow
def test_a_rule_model_rescores_new_data_and_omits_encounters_without_notes(opioid_operator):
    label_rows = [[f"e{number}", int(number < 3)] for number in range(9)]
    import_labels_csv(opioid_operator, build_csv(["encounter_id", "Opioid misuse"], *label_rows))
    train_models(opioid_operator, "rules")
    import_records_csv(opioid_operator, "codes", ["encounter_id", "code"], ["e7", "965.01"])
    run_queued_jobs(opioid_operator)
    flags = {row["chart_id"]: row["positive"] for row in export_rows(opioid_operator, "predictions")}
    assert flags == {"e0": "1", "e1": "0", "e2": "1", "e3": "0", "e4": "1", "e5": "0", "e6": "0", "e7": "1"}
    assert count_encounters_without_notes(opioid_operator.study) == 1


def test_the_rule_form_combines_and_or_and_not(opioid_operator, create_client):
    rows = [
        {"join": "and", "test": "sex", "values": "F"},
        {"join": "and", "test": "older", "number": 34, "negated": "on"},
        {"join": "or", "test": "at-least", "values": "ethanol, etoh", "number": 0.2},
        {"join": "and", "test": ""},
    ]
    data = {"name": "Custom", "form-TOTAL_FORMS": len(rows), "form-INITIAL_FORMS": 0}
    for index, row in enumerate(rows):
        data |= {f"form-{index}-{name}": value for name, value in row.items()}
    client = create_client(create_member(opioid_operator, "ada", "admin"))
    client.post(f"/studies/{opioid_operator.study.pk}/records/rules/new/", data)
    rule = opioid_operator.study.rules.get(name="Custom")
    assert list_matching_chart_ids(opioid_operator, rule.conditions) == ["e0", "e2", "e7"]
