"""Each directory in `releases` was written by that release, with `generate.py`. A failure here is never fixed there."""

import json
from compression import zstd
from pathlib import Path

import pytest

from tests.compatibility.processes import run_module
from tests.support import servers
from tests.support.installation import Installation

RELEASES = sorted(Path(__file__).with_name("releases").iterdir())
SOURCES = ["data directory", "backup into SQLite", "backup into PostgreSQL"]


@pytest.fixture(scope="module", params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def expected(release):
    return json.loads(zstd.decompress((release / "expected.json.zst").read_bytes()))


@pytest.fixture(scope="module", params=SOURCES)
def actual(request, release, expected, tmp_path_factory):
    """The snapshot that today's code takes of the release's stored data."""
    directory = tmp_path_factory.mktemp("upgraded")
    installation = Installation(directory, migrated=False)

    def take_snapshot():
        return json.loads(run_module(installation, "snapshot", expected["api_token"], release / "obesity.chartreview"))

    def restore_and_take_snapshot():
        installation.check_output("restore", release / "study.backup")
        return take_snapshot()

    if request.param == "data directory":
        installation.data_directory.mkdir()
        database = zstd.decompress((release / "chartreview.sqlite3.zst").read_bytes())
        (installation.data_directory / "chartreview.sqlite3").write_bytes(database)
        return take_snapshot()
    if request.param == "backup into SQLite":
        return restore_and_take_snapshot()
    if not servers.find_postgres_directory():
        pytest.skip("PostgreSQL's server programs (initdb) are not installed")
    with servers.start_postgres() as url:
        installation.environment["DATABASE_URL"] = url
        return restore_and_take_snapshot()


def list_differences(expected, actual, path=""):
    """Yield a message for each value of `expected` that `actual` lacks. A mapping may have gained keys."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key, value in expected.items():
            yield from list_differences(value, actual.get(key, "<missing>"), f"{path}/{key}")
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for index, pair in enumerate(zip(expected, actual, strict=True)):
            yield from list_differences(*pair, f"{path}/{index}")
    elif actual != (pytest.approx(expected, abs=1e-9) if isinstance(expected, float) else expected):
        yield f"{path}: expected {expected!r:.200}, got {actual!r:.200}"


def index_by_id(rows):
    return {row.get("id", row.get("chart_id")): row for row in rows}


def test_every_export_has_the_stored_values(expected, actual):
    assert all(expected["tables"].values())
    assert list(list_differences(expected["tables"], actual["tables"])) == []


def test_every_api_list_has_the_stored_rows(expected, actual):
    """Upgrading may add rows, such as jobs. Audit events after the backup's are the snapshot's own."""
    events = expected["lists"]["events"]
    [backup_event] = [event for event in events if event["action"] == "study.backed_up"]
    stored_lists = expected["lists"] | {"events": [event for event in events if event["id"] <= backup_event["id"]]}
    assert all(stored_lists.values())
    expected_rows = {path: index_by_id(rows) for path, rows in stored_lists.items()}
    actual_rows = {path: index_by_id(rows) for path, rows in actual["lists"].items()}
    assert list(list_differences(expected_rows, actual_rows)) == []


def test_search_finds_the_same_charts(expected, actual):
    assert actual["search_size"] == expected["search_size"]


def test_each_stored_model_scores_new_notes_as_before(expected, actual):
    assert actual["model_probabilities"] == pytest.approx(expected["model_probabilities"], abs=1e-4)


def test_the_bundle_scores_new_notes_as_before(expected, actual):
    assert actual["bundle_probabilities"] == pytest.approx(expected["bundle_probabilities"], abs=1e-4)


def test_every_released_command_option_setting_column_and_api_field_remains(release, embedded_installation):
    released_names = set((release / "interface.txt").read_text().splitlines())
    assert released_names - set(run_module(embedded_installation, "interface").splitlines()) == set()
