"""Search and erasure on PostgreSQL, with a web server and two real workers."""

from contextlib import closing

import psycopg2

from tests.support import servers
from tests.support.files import build_csv, build_labels_csv, build_notes_csv

SURNAME = "featherstonhaugh"
PATIENT_ID = "mrn-7310"
PATIENT_FILE = build_csv(
    ["note_id", "patient_id", "text"],
    ["x1", PATIENT_ID, f"Mr {SURNAME} は2型糖尿病です。{SURNAME} went home."],
    ["x2", PATIENT_ID, f"Mr {SURNAME} is well."],
    ["y1", "other", "既往歴に糖尿病がある。"],
)


class StudyApi:
    def __init__(self, installation):
        self.session = installation.create_api_session()
        self.reviewer_session = installation.create_api_session("rita", "reviewer")
        self.url = f"{installation.url}/api/studies/1"

    def post(self, path, **options):
        response = self.session.post(f"{self.url}/{path}/", **options)
        assert response.ok, response.text
        return response.json()

    def list_rows(self, path, **query):
        return self.session.get(f"{self.url}/{path}/", params=query).json()["results"]

    def wait_for_jobs(self):
        def get_states():
            return {job["state"] for job in self.list_rows("jobs")}

        servers.wait_until(lambda: not get_states() & {"queued", "running"}, "the jobs", timeout=300)
        assert get_states() == {"done"}

    def search(self, text):
        results = self.reviewer_session.post(f"{self.url}/search/", json={"search": text}).json()["results"]
        return sorted(row["chart_id"] for row in results)


def query_database(url, sql):
    with closing(psycopg2.connect(url)) as connection, connection.cursor() as cursor:
        connection.autocommit = True
        cursor.execute(sql)
        return cursor.fetchall() if cursor.description else []


def list_traces(database):
    """Return which of the patient's words are in a dump of the database, or in its statistics."""
    dump = database.run("pg_dump", database.url).stdout
    statistics = str(query_database(database.url, "SELECT * FROM pg_stats WHERE schemaname = 'public'"))
    forms = {"dump": (dump, str), "binary": (dump, lambda word: word.encode().hex()), "statistics": (statistics, str)}
    return [name for name, (text, encode) in forms.items() if encode(SURNAME) in text or encode(PATIENT_ID) in text]


def test_an_erased_patient_is_gone_from_search_statistics_and_models(production_installation, postgres_server):
    installation = production_installation
    database = postgres_server
    installation.import_file("import_notes", build_notes_csv(range(80)))
    study = StudyApi(installation)
    with installation.start_server(), installation.start_process("worker"):
        servers.wait_until(lambda: len(query_database(database.url, "SELECT 1 FROM jobs_worker")) == 2, "two workers")
        study.post("notes", files={"file": PATIENT_FILE})
        study.post("labels", files={"file": build_labels_csv(range(60))})
        study.wait_for_jobs()
        study.post("models", json={})
        study.wait_for_jobs()
        query_database(database.url, "ANALYZE")
        assert (study.search(SURNAME), study.search("糖尿病")) == (["x1", "x2"], ["x1", "y1"])
        assert list_traces(database) == ["dump", "binary", "statistics"]

        study.post("erasures/patient", json={"patient_id": PATIENT_ID})
        study.wait_for_jobs()
        assert (study.search(SURNAME), study.search("糖尿病")) == ([], ["y1"])
        assert list_traces(database) == []
        assert [model["version"] for model in study.list_rows("models", active=True)] == [2, 2]
        assert len(study.list_rows("predictions", page_size=1000)) == 2 * 81
