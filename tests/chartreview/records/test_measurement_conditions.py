"""Rule conditions on the measurements in notes."""

import pytest

from annotations.phenotype_management.actions import create_phenotype
from annotations.rounds.sampling import Enrichment
from annotations.rules.actions import save_rule_with_phenotypes
from chartreview.lib.exceptions import UserError
from chartreview.notes.actions import set_chart_unit
from chartreview.notes.models import Chart
from chartreview.records.criteria import RuleCondition, find_decidable_charts, find_matching_charts
from chartreview.records.scope import NoteScope
from phenotyping.classifiers.queries import get_active_models
from phenotyping.scoring.tasks.batches import BatchScorer
from tests.support.files import build_csv
from tests.support.imports import undo_import
from tests.support.rating import open_round
from tests.support.records import import_records_csv
from tests.support.studies import create_member, export_rows, import_notes_csv, run_queued_jobs, train_models

NOTE_HEADER = ["note_id", "patient_id", "encounter_id", "note_type", "text"]
LOW_FRACTION = {"test": "measurement", "values": ["LVEF <= 30"]}
ELDERLY = {"test": "older", "number": 70}


@pytest.fixture
def echo_operator(operator):
    """The operator of a study of encounters. e1 and e2 have a low fraction, but only e1 has it in an echo report."""
    set_chart_unit(actor=operator, unit="encounter")
    notes = [
        ["n1", "p1", "e1", "Echo", "EF 20%."],
        ["n2", "p2", "e2", "Echo", "EF 55%."],
        ["n3", "p2", "e2", "Letter", "The ejection fraction was 25%."],
        ["n4", "p3", "e3", "Echo", "EF 60%."],
        ["n5", "p4", "e4", "Letter", "Knee pain."],
    ]
    import_notes_csv(operator, build_csv(NOTE_HEADER, *notes))
    return operator


@pytest.fixture
def baseline_operator(echo_operator):
    phenotype = create_phenotype(actor=echo_operator, name="Low EF")
    conditions = [RuleCondition.from_json(LOW_FRACTION)]
    save_rule_with_phenotypes(actor=echo_operator, name="Low", conditions=conditions, phenotypes=[phenotype])
    job = train_models(echo_operator, "rules")
    assert job.state == "done", job.error
    return echo_operator


def get_external_ids(chart_ids):
    return set(Chart.objects.filter(pk__in=chart_ids).values_list("external_id", flat=True))


def import_roster(operator):
    rows = [["e1", "p1", 40], ["e3", "p3", 80]]
    import_records_csv(operator, "encounters", ["encounter_id", "patient_id", "age"], *rows)


def get_flags(operator):
    run_queued_jobs(operator)
    return {row["chart_id"]: row["positive"] for row in export_rows(operator, "predictions")}


def test_a_measurement_condition_needs_no_roster(echo_operator):
    study = echo_operator.study
    assert get_external_ids(find_matching_charts(study, [LOW_FRACTION])) == {"e1", "e2"}
    assert get_external_ids(find_matching_charts(study, [LOW_FRACTION | {"negated": True}])) == {"e3", "e4"}


def test_a_measurement_condition_reads_only_the_notes_in_scope(echo_operator):
    study = echo_operator.study
    scope = NoteScope(note_types=["Echo"])
    assert get_external_ids(find_matching_charts(study, [LOW_FRACTION], scope)) == {"e1"}
    assert get_external_ids(find_matching_charts(study, [LOW_FRACTION | {"negated": True}], scope)) == {"e2", "e3"}
    assert get_external_ids(find_decidable_charts(study, [LOW_FRACTION], scope)) == {"e1", "e2", "e3"}


def test_a_measurement_condition_combines_with_structured_data(echo_operator):
    import_roster(echo_operator)
    study = echo_operator.study
    assert get_external_ids(find_matching_charts(study, [LOW_FRACTION, ELDERLY | {"negated": True}])) == {"e1"}
    either = [LOW_FRACTION, ELDERLY | {"join": "or"}]
    assert get_external_ids(find_matching_charts(study, either)) == {"e1", "e2", "e3"}
    assert "e4" not in get_external_ids(find_decidable_charts(study, either))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"values": []}, "needs 1 to 10 comparisons"),
        ({"values": ["LVEF"]}, "needs a name, one of"),
        ({"values": ["LVEF <= low"]}, "needs a number"),
        ({"number": 30}, "Leave Number empty"),
    ],
)
def test_an_invalid_measurement_condition_is_rejected(fields, cause):
    with pytest.raises(UserError, match=cause):
        RuleCondition.from_json(LOW_FRACTION | fields)


def test_a_round_oversamples_by_the_notes_in_its_scope(echo_operator):
    create_phenotype(actor=echo_operator, name="Low EF")
    raters = [create_member(echo_operator, name, "rater") for name in ("ann", "bob")]
    enrichment = Enrichment([{"test": "measurement", "values": ["LVEF = 25"]}], 0.5)
    with pytest.raises(UserError, match=r"No available chart meets the rule\.$"):
        open_round(echo_operator, *raters, size=2, enrichment=enrichment, scope=NoteScope(note_types=["Echo"]))
    round = open_round(echo_operator, *raters, size=2, enrichment=enrichment)
    assert round.items.filter(chart__external_id="e2").exists()


@pytest.mark.slow
def test_the_baseline_follows_notes_that_are_added_and_removed(baseline_operator):
    initial_flags = {"e1": "1", "e2": "1", "e3": "0", "e4": "0"}
    assert get_flags(baseline_operator) == initial_flags
    import_notes_csv(baseline_operator, build_csv(NOTE_HEADER, ["n6", "p3", "e3", "Echo", "LVEF now 15%."]))
    assert get_flags(baseline_operator) == initial_flags | {"e3": "1"}
    undo_import(baseline_operator)
    assert get_flags(baseline_operator) == initial_flags
    import_roster(baseline_operator)
    undo_import(baseline_operator)
    assert get_flags(baseline_operator) == initial_flags


@pytest.mark.slow
def test_a_prediction_is_stale_if_its_chart_gained_a_note_after_the_rule_was_evaluated(baseline_operator):
    scorer = BatchScorer(get_active_models(baseline_operator.study).get().pk)
    import_notes_csv(baseline_operator, build_csv(NOTE_HEADER, ["n6", "p3", "e3", "Echo", "LVEF now 15%."]))
    chart = Chart.objects.get(external_id="e3")
    [(_, _, last_note_id, _, _)] = scorer.score_batch([(chart.pk, chart.patient_id, chart.last_note_id)], lambda: None)
    assert last_note_id < chart.last_note_id
