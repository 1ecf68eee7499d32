"""An undo that is interrupted, fails or is cancelled between two of its steps."""

import pytest
from django.db.models import Max
from django.urls import reverse

from annotations.labels.models import Label
from annotations.phenotype_management.actions import create_phenotype
from annotations.rating import claims
from annotations.rating.models import Submission
from chartreview.jobs.models import Job
from chartreview.jobs.queue import cancel_job
from chartreview.jobs.runner import JobStoppedError, attempt_job
from chartreview.lib.exceptions import ConflictError
from chartreview.notes.actions import set_chart_unit
from chartreview.notes.importing.actions import request_note_import
from chartreview.notes.models import Chart, Note
from chartreview.notes.search.parser import parse_query
from chartreview.notes.search.queries import search_charts
from chartreview.notes.signals import notes_removing
from chartreview.studies.audit.formatting import format_event
from phenotyping.erasure import completion, search_index, steps
from phenotyping.imports import actions
from tests.support.files import build_csv
from tests.support.rating import list_labels, open_round, rate_all_charts, submit_answers
from tests.support.studies import (
    create_member,
    export_rows,
    import_labels_csv,
    import_notes_csv,
    run_job,
    run_queued_jobs,
)

HEADER = ["note_id", "patient_id", "text"]
# Two notes for each of the patients p1 to p5.
MISTAKEN_NOTES_CSV = build_csv(
    HEADER, *([f"{prefix}{index}", f"p{index}", f"blunder {prefix}"] for index in range(1, 6) for prefix in "ab")
)


@pytest.fixture
def rater(operator, monkeypatch):
    """A rater in a study where the patients p0 and p1 have one note each, and each removal step takes one chart."""
    monkeypatch.setattr(steps, "ROWS_PER_STEP", 1)
    monkeypatch.setattr(search_index, "SMALL_INDEX_NOTE_COUNT", 0)
    set_chart_unit(actor=operator, unit="patient")
    import_notes_csv(operator, build_csv(HEADER, ["k0", "p0", "kept"], ["k1", "p1", "kept too"]))
    create_phenotype(actor=operator, name="Pain")
    return create_member(operator, "ann", "rater")


def request_undo(operator):
    run_queued_jobs(operator)
    return actions.undo_import(actor=operator, source=operator.study.imports.latest("pk"))


def run_steps(job, step_count):
    """Run `job` until `step_count` steps have deleted notes or labels, and then stop it as a worker would."""
    observed_row_counts = {Note.objects.count() + Label.objects.count()}

    def stop_after_steps(*_):
        observed_row_counts.add(Note.objects.count() + Label.objects.count())
        if len(observed_row_counts) > step_count:
            raise JobStoppedError

    attempt_job(job.pk, stop_after_steps)
    job.refresh_from_db()


@pytest.mark.slow
def test_the_study_is_consistent_after_every_step_and_the_totals_survive_each_interruption(operator, rater):
    import_notes_csv(operator, MISTAKEN_NOTES_CSV)
    open_round(operator, rater, ratings_per_chart=1)
    rate_all_charts(rater)
    job = request_undo(operator)
    remaining_note_counts = []
    while job.is_unfinished:
        run_steps(job, step_count=1)
        chart_ids = [row["chart_id"] for row in export_rows(operator, "notes") if "blunder" in row["text"]]
        remaining_note_counts.append(len(chart_ids))
        assert all(chart_ids.count(chart_id) == 2 for chart_id in chart_ids)
        assert {row["chart_id"] for row in export_rows(operator, "labels")} == {"p0", *chart_ids}
        matching_charts = Chart.objects.filter(search_charts(operator, parse_query("blunder")))
        assert {chart.external_id for chart in matching_charts} == set(chart_ids)
        for chart in Chart.objects.annotate(max_note_id=Max("notes")):
            assert chart.last_note_id == chart.max_note_id
    assert remaining_note_counts == [8, 6, 4, 2, 0, 0]
    assert job.report == ["Removed 5 labels, 10 notes, 5 submitted ratings."]
    assert operator.study.imports.count() == 1
    event = operator.study.events.get(action="import.undone")
    assert format_event(event).startswith("Undid an import of notes (removed: 5 labels")


@pytest.mark.slow
def test_a_step_that_fails_changes_nothing_and_undoing_again_finishes(operator, rater):
    def fail_on_third_chart(notes, **_):
        if notes.filter(external_id="a3").exists():
            raise MemoryError

    import_notes_csv(operator, MISTAKEN_NOTES_CSV)
    open_round(operator, rater, ratings_per_chart=1)
    rate_all_charts(rater)
    notes_removing.connect(fail_on_third_chart)
    assert run_job(request_undo(operator)).state == "failed"
    notes_removing.disconnect(fail_on_third_chart)
    assert (Note.objects.count(), Submission.objects.count()) == (2 + 6, 1 + 3)
    assert completion.PARTLY_UNDONE_MESSAGE in operator.study.imports.latest("pk").report
    assert "4 notes" in operator.study.events.get(action="removal.stopped").detail["removed"]
    assert run_job(request_undo(operator)).report == ["Removed 3 labels, 6 notes, 3 submitted ratings."]


def test_charts_that_await_raters_are_removed_first_and_an_answer_given_meanwhile_stays(operator, rater):
    import_notes_csv(operator, MISTAKEN_NOTES_CSV)
    open_round(operator, rater, ratings_per_chart=1).items.exclude(chart__external_id__in=["p0", "p5"]).delete()
    job = request_undo(operator)
    run_steps(job, step_count=1)
    assert rate_all_charts(rater) == ["p0"]
    assert (run_job(job).state, list_labels(operator)) == ("done", [("Pain", False, "single rating")])


def test_the_answer_that_a_removed_amendment_had_replaced_is_current_again(operator, rater):
    open_round(operator, rater, ratings_per_chart=1).items.exclude(chart__external_id="p1").delete()
    worksheet = claims.claim_next_worksheet(actor=rater)
    submit_answers(rater, worksheet, {"Pain": "present"})
    import_notes_csv(operator, MISTAKEN_NOTES_CSV)
    submit_answers(rater, claims.get_own_worksheet(rater, worksheet.pk), {"Pain": "absent"})
    assert list_labels(operator) == [("Pain", False, "single rating")]
    run_job(request_undo(operator))
    assert list_labels(operator) == [("Pain", True, "single rating")]
    assert [row["answer"] for row in export_rows(operator, "ratings")] == ["present"]


@pytest.mark.slow
def test_a_repeated_import_waits_for_the_undo_and_then_adds_every_note(operator, rater, page_client):
    import_notes_csv(operator, MISTAKEN_NOTES_CSV)
    run_queued_jobs(operator)
    url = reverse("api-imports-undo", args=[operator.study.pk, operator.study.imports.latest("pk").pk])
    assert page_client.post(url, {}, "application/json").json() == {"note": 10}
    job = Job.objects.get(pk=page_client.post(url, {"confirmed": True}, "application/json").json()["id"])
    assert page_client.post(url, {"confirmed": True}, "application/json").status_code == ConflictError.status_code
    run_steps(job, step_count=2)
    import_job = request_note_import(actor=operator, upload=[MISTAKEN_NOTES_CSV], send=False)
    assert run_job(import_job).state == "queued"
    assert (run_job(job).state, run_job(import_job).report[0]) == ("done", "Added 10 notes.")


def test_cancelling_leaves_each_chart_with_all_of_a_files_labels_or_none(operator, rater):
    import_labels_csv(operator, build_csv(["patient_id", "Pain", "Gout"], ["p0", 1, 1], ["p1", 0, 0]))
    job = request_undo(operator)
    run_steps(job, step_count=1)
    cancel_job(actor=operator, job=job)
    assert list_labels(operator) == [("Gout", False, "import"), ("Pain", False, "import")]
    run_job(request_undo(operator))
    assert list_labels(operator) == []
