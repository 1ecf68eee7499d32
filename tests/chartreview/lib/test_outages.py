"""What users are told when the database is unreachable or the disk is full."""

import pytest
from django.db import OperationalError, connection

from chartreview.lib import outages
from chartreview.notes.importing.writer import NoteWriter
from chartreview.notes.models import Note
from tests.support import files, studies


def raise_disk_full_error(*_):
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("PRAGMA max_page_count = 1")
            cursor.execute("CREATE TABLE filler AS SELECT zeroblob(200000000)")
        else:
            cursor.execute("DO $$ BEGIN RAISE disk_full; END $$")


@pytest.mark.parametrize(("accept", "content_type"), [("text/html", "text/html"), ("*/*", "application/json")])
def test_an_unreachable_database_is_reported_without_a_query(rf, accept, content_type):
    try:
        raise OperationalError
    except OperationalError:
        response = outages.handle_server_error(rf.get("/", headers={"Accept": accept}))
    assert response.status_code == 503
    assert response["Content-Type"].partition(";")[0] == content_type
    assert outages.DATABASE_UNAVAILABLE_MESSAGE in response.text


def test_a_job_that_fills_the_disk_reports_it_and_leaves_no_rows(operator, monkeypatch):
    monkeypatch.setattr(NoteWriter, "publish", raise_disk_full_error)
    job = studies.import_notes_csv(operator, files.build_notes_csv(range(5)))
    assert (job.state, job.error) == ("failed", outages.DISK_FULL_MESSAGE)
    assert not Note.objects.exists()
