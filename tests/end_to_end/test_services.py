"""Redis and PostgreSQL as hospitals provide them: shared, behind TLS, and behind a connection pooler."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
from celery import Celery

from tests.support import files, servers
from tests.support.certificates import create_localhost_certificate
from tests.support.installation import Installation

needs_redis = pytest.mark.skipif(not shutil.which("redis-server"), reason="redis-server is not installed")
needs_pgbouncer = pytest.mark.skipif(
    not (servers.find_postgres_directory() and servers.find_pgbouncer()),
    reason="PostgreSQL or PgBouncer is not installed",
)

CONNECT_TO_BROKERS = """
from chartreview.celery import app
for url in {urls}:
    try:
        app.connection_for_write(url).ensure_connection(max_retries=0)
        print("connected")
    except Exception as error:
        print(error)
"""
IMPORT_AND_WAIT = r"""
from chartreview.notes.importing.actions import request_note_import
from chartreview.studies.actions import get_or_create_study_operator
import time
job = request_note_import(actor=get_or_create_study_operator("Trial"), upload=[b"note_id,text\n1,fine"])
deadline = time.monotonic() + 120
while job.is_unfinished and time.monotonic() < deadline:
    time.sleep(0.1)
    job.refresh_from_db()
print(job.state)
"""
USE_POOLED_DATABASE = """
from django.core.management import call_command
from django.db import connection
call_command("backup", "backup")
with connection.cursor() as cursor:
    cursor.execute("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'")
    print(*cursor.fetchone(), "advisory locks")
    cursor.execute("SELECT setconfig FROM pg_db_role_setting")
    print(*cursor.fetchone())
print(len(list(Note.objects.iterator(10))), "notes")
"""


def run_code(installation, code):
    return installation.run_python(code).splitlines()


@needs_redis
def test_a_worker_ignores_the_tasks_of_another_celery_application(tmp_path):
    with servers.start_redis() as redis_url, Celery("other", broker=redis_url, set_as_current=False) as other_app:
        other_app.send_task("billing.send_invoice")
        lease_seconds = "600"  # so that only a message, and not the reconciler, can start the job
        installation = Installation(tmp_path, REDIS_URL=redis_url, CHARTREVIEW_JOB_LEASE_SECONDS=lease_seconds)
        installation.environment["CELERY_BROKER_URL"] = "memory://"  # the other application's, which must be ignored
        with installation.start_process("worker"):
            assert run_code(installation, IMPORT_AND_WAIT) == ["done"]
        with redis.Redis.from_url(redis_url) as client:
            assert client.llen("celery") == 1


@needs_redis
def test_redis_over_tls_needs_a_trusted_certificate_for_its_host_name(tmp_path):
    certificate, key = create_localhost_certificate(tmp_path)
    with servers.TlsRedis(certificate, key) as server:
        trusted_url = f"{server.tls_url}?ssl_ca_certs={certificate}"
        urls = [None, trusted_url, trusted_url.replace("localhost", "127.0.0.1", 1)]  # None selects REDIS_URL
        installation = Installation(tmp_path, REDIS_URL=server.tls_url)
        untrusted, trusted, wrong_host = run_code(installation, CONNECT_TO_BROKERS.format(urls=urls))
    assert "self-signed certificate" in untrusted
    assert trusted == "connected"
    assert "not valid for '127.0.0.1'" in wrong_host


@needs_pgbouncer
def test_commands_migrate_at_once_and_work_through_a_transaction_pooler(tmp_path):
    (tmp_path / "notes.csv").write_bytes(files.build_notes_csv(range(80)))
    with servers.Postgres() as server, servers.start_pgbouncer(server) as pooler_url:
        installation = Installation(tmp_path, DATABASE_URL=pooler_url)
        with ThreadPoolExecutor() as pool:
            results = pool.map(
                lambda name: installation.run_command("import_notes", "notes.csv", "--study", name), "AB"
            )
            assert [result.stderr for result in results if result.returncode] == []
        assert run_code(installation, USE_POOLED_DATABASE) == ["0 advisory locks", "['jit=off']", "160 notes"]
