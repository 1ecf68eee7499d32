"""Real processes with production settings: the headers that they send, and what they log."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
import requests

from tests.support import files
from tests.support.installation import Installation
from tests.support.servers import wait_until

PATIENT_MARKER = "Zebedee-4471"
FAILING_PROGRAM = """
import logging, sys, threading, warnings
from chartreview import cli
from chartreview.celery import app

def fail():
    try:
        int(sys.argv[-1])
    except ValueError as error:
        raise KeyError(marker) from error

def command(_):
    app.task(name="failing")(fail).apply()
    (thread := threading.Thread(target=fail)).start()
    thread.join()
    warnings.warn(marker)
    logging.getLogger("library").error(f"Read {marker} %s", 1)
    logging.getLogger("django").error("Too few: %d %d", marker)
    fail()

marker = sys.argv[-1]
cli.execute_from_command_line = command
cli.main()
"""


def parse_log(log):
    return [json.loads(line) for line in log.splitlines() if line.startswith("{")]


def test_djangos_deployment_check_is_clean(tmp_path):
    installation = Installation(tmp_path, CHARTREVIEW_TLS_CERTIFICATE="site.pem")
    assert "no issues (0 silenced)" in installation.run_command("check", "--deploy").stdout


def test_errors_in_celery_threads_and_warnings_are_logged_with_frames_but_no_values(embedded_installation):
    command = [sys.executable, "-c", FAILING_PROGRAM, PATIENT_MARKER]
    log = subprocess.run(command, env=embedded_installation.environment, capture_output=True, text=True).stderr
    assert PATIENT_MARKER not in log
    assert len(parse_log(log)) == len(log.splitlines()) == 6
    failures = [entry for entry in parse_log(log) if "exceptions" in entry]
    assert [entry["logger"] for entry in failures] == [
        "celery.app.trace",
        "chartreview.lib.logs",
        "chartreview.lib.logs",
    ]
    assert [entry["type"] for entry in failures[-1]["exceptions"]] == ["KeyError", "ValueError"]
    assert failures[-1]["exceptions"][0]["frames"][-1].endswith(" fail")


def test_behind_a_proxy_browsers_are_held_to_https_and_faults_log_no_patient_data(tmp_path):
    installation = Installation(tmp_path, CHARTREVIEW_BEHIND_TLS_PROXY="1")
    api = installation.create_api_session()
    url = installation.url
    api.headers.update({"X-Forwarded-Proto": "https", "X-Forwarded-For": "192.0.2.7"})
    notes = files.build_csv(["note_id", "text"], [PATIENT_MARKER, f"Mr {PATIENT_MARKER} is well."])

    def connect_to_database():
        return closing(sqlite3.connect(tmp_path / "home" / "chartreview.sqlite3", timeout=60, isolation_level=None))

    def make_inserts_fail(table):
        failure = f"SELECT RAISE(FAIL, '{PATIENT_MARKER}')"
        with connect_to_database() as connection:
            connection.execute(f"CREATE TRIGGER {table}_fails BEFORE INSERT ON {table} BEGIN {failure}; END")

    def import_notes():
        job = api.post(f"{url}/api/studies/1/notes/", files={"file": (f"{PATIENT_MARKER}.csv", notes)}).json()["id"]
        wait_until(lambda: api.get(f"{url}/api/studies/1/jobs/{job}/").json()["state"] in ("done", "failed"), "the job")

    with installation.start_server():
        assert requests.get(f"{url}/sign-in/", allow_redirects=False).headers["Location"].startswith("https://")
        page = api.get(f"{url}/sign-in/")
        assert "max-age=31536000" in page.headers["Strict-Transport-Security"]
        assert all(cookie.secure for cookie in page.cookies)
        assert page.cookies
        assert api.get(f"{url}/api/studies/1/events/?action=token.used").json()["results"][0]["address"] == "192.0.2.7"

        import_notes()
        make_inserts_fail("notes_note")
        notes = notes.replace(b"Zeb", b"2Zeb")
        import_notes()
        make_inserts_fail("studies_auditedchart")
        assert api.get(f"{url}/api/studies/1/notes/", params={"note_id": PATIENT_MARKER}).status_code == 500
        with pytest.raises(requests.RequestException):  # it fails while streaming, where only the web server sees it
            api.post(f"{url}/api/studies/1/exports/notes/download/").raise_for_status()
        assert api.get(f"{url}/{PATIENT_MARKER}/", headers={"Host": PATIENT_MARKER}).status_code == 400

    log = installation.log.read_text()
    assert PATIENT_MARKER.lower() not in log.lower()
    failed_loggers = {entry["logger"].partition(".")[0] for entry in parse_log(log) if "exceptions" in entry}
    assert failed_loggers >= {"chartreview", "django", "uvicorn"}
    assert "api/studies/<int:study_id>/notes/" in [entry.get("route") for entry in parse_log(log)]
