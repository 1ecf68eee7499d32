"""The migration that fills the version counters, training configurations and evaluation records."""

import json
import sqlite3
from compression import zstd
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.installation import Installation

pytestmark = pytest.mark.slow

RELEASED_DATABASE = Path(__file__).parents[2] / "compatibility/releases/7cdca7b/chartreview.sqlite3.zst"
ALCOHOL_ID = 1
OBESITY_ID = 2
FOREST_ID = 13
DELETED_CHART_ROW = [9999, 9999, True, 0.5, 1.0]
EVENT_TIME = "2027-02-01 10:00:00"


def insert_event(database, action, **detail):
    database.execute(
        "INSERT INTO studies_auditevent (at, study_id, via, action, detail) VALUES (?, 1, 'command', ?, ?)",
        [EVENT_TIME, action, json.dumps(detail)],
    )


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    """The released database, with the traces of an erasure and of a rename added before it is migrated."""
    directory = tmp_path_factory.mktemp("backfill")
    path = directory / "home" / "chartreview.sqlite3"
    path.parent.mkdir()
    path.write_bytes(zstd.decompress(RELEASED_DATABASE.read_bytes()))
    with closing(sqlite3.connect(path)) as released, released:
        insert_event(released, "model.trained", phenotype="Forest", version=4)
        insert_event(released, "model.tested", phenotype="Forest", version=4)
        insert_event(released, "phenotype.edited", phenotype="Trees", version=1)
        released.execute("UPDATE annotations_phenotype SET name = 'Trees' WHERE id = ?", [FOREST_ID])
        released.execute(
            "UPDATE phenotyping_look SET rows = json_insert(rows, '$[#]', json(?))", [json.dumps(DELETED_CHART_ROW)]
        )
        insert_event(released, "model.tested", phenotype="Obesity", version=1)
        released.execute(
            "INSERT INTO phenotyping_look (model_id, threshold, created_at, rows) VALUES (3, 0.3, ?, '[]')",
            [EVENT_TIME],
        )
    Installation(directory).check_output("migrate")
    with closing(sqlite3.connect(path)) as migrated:
        yield migrated


def test_the_version_counter_includes_deleted_models_of_a_renamed_phenotype(database):
    counters = dict(database.execute("SELECT phenotype_id, last_version FROM phenotyping_modelversioncounter"))
    assert (counters[ALCOHOL_ID], counters[OBESITY_ID], counters[FOREST_ID]) == (2, 3, 4)


def test_the_configuration_comes_from_the_active_model_and_its_threshold_event(database):
    rows = database.execute(
        "SELECT kind, input, target_metric, target_value FROM phenotyping_trainingconfiguration ORDER BY phenotype_id"
    )
    assert rows.fetchmany(2) == [("cnn", "words", "sensitivity", 0.9), ("cnn", "concepts", "", None)]


def test_an_evaluation_of_a_deleted_model_is_recovered_and_one_without_labels_is_dropped(database):
    rows = database.execute(
        "SELECT phenotype_id, model_id, model_version, created_at FROM phenotyping_testsetevaluation ORDER BY id"
    )
    surviving, recovered = rows
    assert (surviving[:3], recovered) == ((ALCOHOL_ID, 2, 2), (FOREST_ID, None, 4, EVENT_TIME))


def test_an_evaluation_keeps_only_the_rows_of_charts_that_still_exist(database):
    [(chart_count,)] = database.execute("SELECT chart_count FROM phenotyping_testsetevaluation WHERE id = 1")
    rows = database.execute(
        "SELECT chart_id, positive, probability FROM phenotyping_evaluatedchart ORDER BY id"
    ).fetchall()
    assert (len(rows), rows[0]) == (chart_count - 1, (10, True, 0.8770647008345859))
