"""Which events the access report lists, and to whom."""

from annotations.phenotype_management.actions import create_phenotype
from chartreview.notes.models import Patient
from chartreview.studies.audit.recorder import record_event
from tests.support.files import build_notes_csv
from tests.support.rating import open_round
from tests.support.studies import create_member, export_rows, import_notes_csv


def test_the_report_counts_charts_lists_searches_exports_and_backups(operator, page_client, create_client):
    import_notes_csv(operator, build_notes_csv(range(4)))
    study_url = f"/studies/{operator.study.pk}/"
    chart = Patient.objects.get(external_id="p1").charts.get()
    url_by_username = {
        "chart-reader": f"{study_url}charts/{chart.pk}/",
        "list-reader": f"{study_url}charts/",
        "api-reader": f"/api{study_url}notes/?note_id=n1",
        "other-note-reader": f"/api{study_url}notes/?note_id=n2",
    }
    for username, url in url_by_username.items():
        assert create_client(create_member(operator, username, "reviewer")).get(url).status_code == 200
    for username, query in {"searcher": "obese", "other-searcher": "vodka"}.items():
        client = create_client(create_member(operator, username, "reviewer"))
        assert client.post(f"{study_url}search/", {"text": query}, follow=True).context["rows"]
    export_rows(operator, "dataset")
    record_event(operator, "study.backed_up")

    summaries = page_client.post_page("who-saw", patient_id="p1").context["user_summaries"]
    event_counts = {summary["user__username"]: summary["event_count"] for summary in summaries}
    assert event_counts.keys() == {"chart-reader", "list-reader", "searcher", "api-reader", None}
    assert event_counts[None] == 2
    events = page_client.get_page("api-sightings-list", patient_id="p1").json()["results"]
    assert {event["username"] for event in events} == event_counts.keys()


def test_an_unknown_patient_id_is_reported(page_client):
    assert "No patient" in page_client.post_page("who-saw", patient_id="p9").text


def test_an_admin_who_is_blinded_to_a_patient_gets_no_report(operator, create_client):
    import_notes_csv(operator, build_notes_csv(range(4)))
    create_phenotype(actor=operator, name="Alcohol")
    blinded_admin = create_member(operator, "ada", "admin", "rater")
    open_round(operator, blinded_admin, ratings_per_chart=1)
    url = f"/studies/{operator.study.pk}/audit/patients/"
    response = create_client(blinded_admin).post(url, {"patient_id": "p1"}, follow=True)
    assert "may still ask you" in response.text
    assert "user_summaries" not in response.context
