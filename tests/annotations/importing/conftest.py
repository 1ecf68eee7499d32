import pytest

from tests.support.files import build_notes_csv
from tests.support.studies import import_notes_csv


@pytest.fixture
def actor(operator):
    """The operator of a study with the charts n0 to n3."""
    import_notes_csv(operator, build_notes_csv(range(4)))
    return operator
