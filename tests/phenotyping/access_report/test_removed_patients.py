"""The access report of a patient outlives an undo of their import, but not their erasure."""

import pytest

from chartreview.notes.models import Chart, Patient
from phenotyping.erasure.actions import erase_patient
from tests.support.files import build_notes_csv
from tests.support.imports import undo_import
from tests.support.studies import create_member, import_notes_csv, run_job, run_queued_jobs


@pytest.fixture(autouse=True)
def _undo_import_after_a_read(operator, create_client):
    """Let the reviewer rita open the chart of patient p1, and then undo its import."""
    import_notes_csv(operator, build_notes_csv(range(3)))
    chart = Chart.objects.get(external_id="n1")
    create_client(create_member(operator, "rita", "reviewer")).get(f"/studies/{operator.study.pk}/charts/{chart.pk}/")
    undo_import(operator)


def list_viewers(page_client, patient_id):
    summaries = page_client.post_page("who-saw", patient_id=patient_id).context["user_summaries"]
    return [summary["user__username"] for summary in summaries]


def test_viewers_are_found_after_an_undo(page_client):
    assert list_viewers(page_client, "p1") == ["rita"]
    assert list_viewers(page_client, "p2") == []


def test_viewers_are_found_after_the_import_is_repeated(operator, page_client):
    import_notes_csv(operator, build_notes_csv(range(3)))
    assert list_viewers(page_client, "p1") == ["rita"]


def test_a_lookup_is_audited_but_is_not_listed_as_a_view(operator, page_client):
    list_viewers(page_client, "p1")
    assert list_viewers(page_client, "p1") == ["rita"]
    assert operator.study.events.filter(action="patient.looked_up").count() == 2


def test_erasing_the_patient_removes_the_link_to_their_earlier_charts(operator, page_client):
    import_notes_csv(operator, build_notes_csv(range(3)))
    run_queued_jobs(operator)
    run_job(erase_patient(actor=operator, patient=Patient.objects.get(external_id="p1")))
    assert "No patient" in page_client.post_page("who-saw", patient_id="p1").text
