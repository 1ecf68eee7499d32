"""A short run of the fault script, and proof that its checks can fail."""

import shutil
from types import SimpleNamespace

import pytest
from django.db import connection

from benchmarks.operations import checks, faults
from phenotyping.classifiers.models import TrainedModel
from tests.support.servers import find_postgres_directory


def test_nothing_is_lost_when_servers_fail_or_jobs_are_interrupted(tmp_path):
    if not (find_postgres_directory() and shutil.which("redis-server")):
        pytest.skip("PostgreSQL or Redis is not installed")
    names = ["stop_redis", "restart_postgres", "kill_web_in_submit", "kill_import_command", "cancel_and_repeat_undo"]
    result = faults.inject_faults(tmp_path, "postgres", names)
    assert (result["findings"], sum(result["faults"].values())) == ([], len(names))


def test_the_checks_detect_violations(trained_operator):
    def fetch_rows(statement):
        with connection.cursor() as cursor:
            cursor.execute(statement)
            return cursor.fetchall()

    cluster = SimpleNamespace(fetch_rows=fetch_rows)
    [imported] = trained_operator.study.jobs.filter(kind="import_notes")
    assert not list(checks.find_invariant_violations(cluster, {imported.pk: 80}))
    TrainedModel.objects.first().delete()
    assert len(list(checks.find_invariant_violations(cluster, {imported.pk: 81}))) == 4
    assert list(checks.find_lost_ratings(fetch_rows, {1: {1: "present"}}))
    assert list(checks.find_unexpected_errors(["500 from the server"], ("probably full",)))
