"""The idle timeout of a job's transactions."""

import threading
import time

import pytest
from django.db import Error, connection

from chartreview.jobs.transactions import atomic_with_idle_timeout
from chartreview.studies.models import Study

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("operator")]


@pytest.fixture(autouse=True)
def _short_lease(settings):
    settings.JOB_LEASE_SECONDS = 1


def rename_study_slowly():
    try:
        with atomic_with_idle_timeout():
            Study.objects.update(name="Changed")
            time.sleep(1.5)
    finally:
        connection.close()


def test_a_responsive_process_may_keep_a_transaction_open_for_longer_than_a_lease():
    rename_study_slowly()
    assert Study.objects.get().name == "Changed"


def test_only_postgresql_aborts_the_transaction_of_a_hung_process(monkeypatch):
    monkeypatch.setattr(threading.Thread, "run", lambda _: None)  # so no keepalive queries are sent
    if connection.vendor == "postgresql":
        with pytest.raises(Error):
            rename_study_slowly()
        assert Study.objects.get().name == "Trial"
    else:
        rename_study_slowly()
        assert Study.objects.get().name == "Changed"
