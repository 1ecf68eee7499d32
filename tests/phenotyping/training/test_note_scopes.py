"""Training and scoring on charts of several notes, of which a model or a round may read only some."""

import pytest

from annotations.phenotype_management.actions import create_phenotype
from annotations.rating.models import Rating
from chartreview.lib.exceptions import UserError
from chartreview.notes.actions import set_chart_unit
from chartreview.notes.models import Chart
from chartreview.records.scope import WHOLE_CHART_SCOPE, NoteScope
from phenotyping.classifiers.samples import list_scored_labels
from phenotyping.scoring.tasks.documents import DocumentLoader
from phenotyping.training.tasks.training_sets import TrainingSetLoader
from tests.support.files import build_csv, build_labels_csv, build_note_text
from tests.support.rating import open_round, rate_all_charts
from tests.support.records import import_records_csv
from tests.support.studies import (
    create_member,
    export_rows,
    import_labels_csv,
    import_notes_csv,
    run_queued_jobs,
    train_models,
)

NOTE_COLUMNS = ["note_id", "encounter_id", "patient_id", "split", "note_type", "charttime", "text"]
ENCOUNTER_COUNT = 40


@pytest.fixture(autouse=True)
def _import_encounters(operator):
    """Give each encounter a triage note, and two days later a summary that holds any evidence."""
    set_chart_unit(actor=operator, unit="encounter")
    summaries = []
    triage_notes = []
    for number in range(ENCOUNTER_COUNT):
        encounter = [f"n{number}", number, "train"]
        summaries.append([f"s{number}", *encounter, "Summary", "2020-01-03 12:00", build_note_text(number)])
        triage_notes.append([f"t{number}", *encounter, "Triage", "2020-01-01 12:00", f"Arrived, bay {number}."])
    import_notes_csv(operator, build_csv(NOTE_COLUMNS, *summaries, *triage_notes))


def import_encounter_labels(actor):
    import_labels_csv(actor, build_labels_csv(range(ENCOUNTER_COUNT)).replace(b"note_id", b"encounter_id"))


def import_addendum(actor):
    addendum = ["late", "n1", 1, "", "Addendum", "2020-01-04", "drinks vodka daily"]
    import_notes_csv(actor, build_csv(NOTE_COLUMNS, addendum))


def import_chart_without_summary(actor):
    import_notes_csv(actor, build_csv(NOTE_COLUMNS, ["only", "lone", "q", "train", "Nursing", "", "Slept well."]))


def get_first_model(actor):
    return actor.study.phenotypes.first().trained_models.get()


@pytest.fixture
def triage_rater(operator):
    """A rater in a round that shows only the triage note of one chart."""
    create_phenotype(actor=operator, name="Pain")
    rater = create_member(operator, "ann", "rater")
    open_round(operator, rater, ratings_per_chart=1, size=1, scope=NoteScope(["Triage"]))
    return rater


def test_a_highlight_refers_to_the_note_that_holds_the_evidence(operator):
    import_encounter_labels(operator)
    train_models(operator, "sparse-logistic")
    assert {row["note_id"][0] for row in export_rows(operator, "highlights") if float(row["weight"]) > 0} == {"s"}


def test_the_chart_page_orders_notes_by_time(page_client):
    page = page_client.get_page("chart", Chart.objects.get(external_id="n0").pk)
    assert [note.note_type for note in page.context["displayed_chart"].notes] == ["Triage", "Summary"]


@pytest.mark.parametrize("note_scope", [{"note_types": ["triage"]}, {"hours": 24}])
def test_a_model_reads_only_the_notes_in_its_scope(operator, note_scope):
    import_encounter_labels(operator)
    train_models(operator, "naive-bayes", "words", {}, note_scope)
    assert not any(row["note_id"].startswith("s") for row in export_rows(operator, "highlights"))
    assert get_first_model(operator).may_be_chance


def test_hours_count_from_admission_if_the_roster_has_it(operator):
    roster_columns = ["encounter_id", "patient_id", "admitted_at"]
    import_records_csv(operator, "encounters", roster_columns, ["n0", 0, "2019-12-30 12:00"])
    chart_ids = list(Chart.objects.filter(external_id__in=["n0", "n1"]).values_list("pk", flat=True))
    assert len(NoteScope(hours=24).find_excluded_notes(operator.study, chart_ids)) == 3


def test_the_labelling_page_shows_only_the_notes_in_the_rounds_scope(triage_rater, create_client):
    page = create_client(triage_rater).get(f"/studies/{triage_rater.study.pk}/label/", follow=True)
    assert "Arrived" in page.text
    assert "COURSE" not in page.text


def test_a_worksheet_has_only_the_notes_in_the_rounds_scope(triage_rater, create_client):
    worksheet = create_client(triage_rater).post(f"/api/studies/{triage_rater.study.pk}/worksheets/next/").json()
    assert [note["text"][:7] for note in worksheet["notes"]] == ["Arrived"]


def test_a_label_trains_only_on_the_notes_in_its_rounds_scope(operator, triage_rater):
    rate_all_charts(triage_rater)
    loader = TrainingSetLoader(DocumentLoader(operator.study, None, None, WHOLE_CHART_SCOPE))
    [example] = loader.load(operator.study.phenotypes.get()).examples
    assert [document.text[:7] for document in example.chart] == ["", "Arrived"]


@pytest.mark.slow
def test_a_new_note_rescores_its_chart_and_keeps_the_ratings(operator):
    rater = create_member(operator, "ann", "rater")
    create_phenotype(actor=operator, name="Alcohol")
    open_round(operator, rater, ratings_per_chart=1)
    rate_all_charts(rater, lambda chart_id: {"Alcohol": "present"} if int(chart_id[1:]) % 3 == 0 else None)
    train_models(operator, "sparse-logistic")
    import_addendum(operator)
    run_queued_jobs(operator)
    assert [row["positive"] for row in export_rows(operator, "predictions") if row["chart_id"] == "n1"] == ["1"]
    assert Rating.objects.filter(current=True).count() == ENCOUNTER_COUNT
    assert len(export_rows(operator, "labels")) == ENCOUNTER_COUNT


def test_a_chart_with_no_note_in_scope_is_not_scored(operator):
    import_chart_without_summary(operator)
    import_encounter_labels(operator)
    train_models(operator, "naive-bayes", "words", {}, {"note_types": ["Summary"]})
    assert "lone" not in {row["chart_id"] for row in export_rows(operator, "predictions")}


def test_a_chart_with_no_note_in_scope_is_not_rated(operator):
    import_chart_without_summary(operator)
    import_encounter_labels(operator)
    rater = create_member(operator, "ann", "rater")
    with pytest.raises(UserError, match="No chart is left"):
        open_round(operator, rater, ratings_per_chart=1, scope=NoteScope(["Summary"]))


def test_metrics_exclude_a_chart_that_has_gained_a_note_since_its_label(operator):
    import_encounter_labels(operator)
    import_addendum(operator)
    train_models(operator, "naive-bayes")
    assert len(list_scored_labels(get_first_model(operator), "train")) == ENCOUNTER_COUNT - 1
