"""The registry of job kinds."""

import json
import subprocess
import sys
from inspect import signature

import pytest
from django.utils.module_loading import import_string

from chartreview.jobs.kinds import JOB_KINDS

# These are in users' databases. Renaming or removing one needs a data migration.
STORED_KIND_NAMES = {
    "activate",
    "compare",
    "count_concepts",
    "count_keywords",
    "curve",
    "describe",
    "erase_patient",
    "erase_study",
    "evaluate",
    "explain",
    "help_score",
    "help_train",
    "import_labels",
    "import_model",
    "import_notes",
    "import_records",
    "import_vocabulary",
    "index",
    "index_measurements",
    "learn_words",
    "pick",
    "recalibrate",
    "score",
    "score-text",
    "train",
    "undo_import",
}
PRINT_KIND_NAMES_SCRIPT = """
import django, json
django.setup()
from chartreview.jobs.kinds import JOB_KINDS
print(json.dumps(list(JOB_KINDS)))
"""


def test_the_stored_kind_names_are_unchanged():
    assert set(JOB_KINDS) == STORED_KIND_NAMES


@pytest.mark.slow
def test_a_new_process_registers_every_kind_without_importing_the_urls(settings):
    """A worker imports no views, so each kind must be registered when its app loads."""
    output = subprocess.check_output([sys.executable, "-c", PRINT_KIND_NAMES_SCRIPT], cwd=settings.RESOURCE_DIRECTORY)
    assert set(json.loads(output)) == STORED_KIND_NAMES


@pytest.mark.parametrize("kind_name", sorted(STORED_KIND_NAMES))
def test_the_handlers_of_a_kind_can_be_imported_and_take_one_argument(kind_name):
    kind = JOB_KINDS[kind_name]
    for dotted_path in filter(None, [kind.handler, kind.cleanup_handler]):
        assert len(signature(import_string(dotted_path)).parameters) == 1
