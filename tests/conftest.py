"""Hooks and fixtures that every test directory shares."""

import gc
import os

import pytest
from django.db import connection
from django.test import Client

from chartreview.studies.actions import get_or_create_study_operator
from chartreview.studies.models import Study
from tests.support import database, files, studies
from tests.support.installation import Installation

pytest_plugins = ["tests.support.api"]

# Every test in these directories starts servers or takes many seconds.
SLOW_DIRECTORIES = {"end_to_end", "stateful", "compatibility", "sweeps"}
SLOW_FIXTURES = {"trained_operator", "noisy_operator"}  # Their tests train a model.


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    if connection.vendor != "postgresql":
        items[:] = [item for item in items if not item.get_closest_marker("postgresql")]
    for item in items:
        if "transactional_db" in item.fixturenames:
            item.add_marker("database")
        if SLOW_DIRECTORIES.intersection(item.path.parts) or SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker("slow")
    # The longest files start first, so that no core is idle at the end.
    items.sort(key=lambda item: "end_to_end" not in item.path.parts)


def pytest_collection_finish():
    gc.freeze()  # Otherwise every full collection traverses all objects of torch and SciPy.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"CI allows no skip: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def django_db_setup(django_db_blocker):
    """Override pytest-django's fixture to copy a migrated template in place of migrating."""
    with django_db_blocker.unblock():
        database.create_database()


@pytest.fixture
def transactional_db(django_db_setup, django_db_blocker):
    """Override pytest-django's fixture, whose flush is slow and is rejected by the audit trail's triggers.

    Tests commit for real, because jobs and their heartbeats use several connections.
    """
    with django_db_blocker.unblock():
        yield
        connection.close_if_unusable_or_obsolete()
        database.delete_all_rows()


@pytest.fixture
def operator(transactional_db):
    """The command-line actor of an empty study named Trial."""
    return get_or_create_study_operator("Trial")


@pytest.fixture
def labelled_operator(operator):
    """The operator of a study with 80 notes, of which 60 are labelled."""
    studies.import_notes_csv(operator, files.build_notes_csv(range(80)))
    studies.import_labels_csv(operator, files.build_labels_csv(range(60)))
    return operator


@pytest.fixture(scope="session")
def trained_study_dump():
    return []


@pytest.fixture
def trained_operator(request, transactional_db, trained_study_dump):
    """The operator of the labelled study, with an active model for each phenotype.

    Each process trains once and then restores the rows, unless a test's other fixtures could change the result.
    """
    is_cacheable = not {"labelled_operator", "settings"} & set(request.fixturenames) and not Study.objects.exists()
    if is_cacheable and trained_study_dump:
        database.restore_rows(trained_study_dump)
        return get_or_create_study_operator("Trial")
    operator = request.getfixturevalue("labelled_operator")
    job = studies.train_models(operator)
    assert job.state == "done", job.error
    if is_cacheable:
        trained_study_dump.extend(database.dump_rows())
    return operator


@pytest.fixture
def create_client():
    """A function that returns a Django test client, signed in as the given actor."""

    def create_signed_in_client(actor):
        client = Client()
        client.force_login(actor.user)
        return client

    return create_signed_in_client


@pytest.fixture
def embedded_installation(tmp_path):
    """An installation on SQLite, with the embedded broker."""
    return Installation(tmp_path)
