"""Fixtures of the erasure tests."""

import pytest

from tests.support import database
from tests.support.studies import run_queued_jobs, train_models


@pytest.fixture(scope="session")
def logistic_study_dump():
    return []


@pytest.fixture
def logistic_operator(request, transactional_db, logistic_study_dump):
    """The operator of the labelled study, with logistic regression models and no queued job.

    Each process trains once and then restores the rows, so list this fixture before any that creates a study.
    """
    if logistic_study_dump:
        database.restore_rows(logistic_study_dump)
        operator = request.getfixturevalue("operator")
    else:
        operator = request.getfixturevalue("labelled_operator")
        job = train_models(operator, "logistic")
        assert job.state == "done", job.error
        logistic_study_dump.extend(database.dump_rows())
    # A dump omits the search index, so the job that builds it must run after the dump is made or restored.
    run_queued_jobs(operator)
    return operator
