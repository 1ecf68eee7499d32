"""Backing up and restoring through the command line, within and across stacks."""

import subprocess
import sys

import pytest

from chartreview.backups import archive
from phenotyping.exports.registry import EXPORTS
from tests.support import files, studies
from tests.support.installation import Installation

# Each script runs in one process, which saves the start-up time of dozens of commands.
CREATE_STUDY_AND_BACKUP = """
from django.core.management import call_command
from chartreview.notes.models import Chart
for command in [
    "import_notes notes.csv", "import_notes more.csv", "import_vocabulary terms.csv", "import_labels labels.csv",
    "import_labels ratings.csv --rater ann", "import_labels ratings.csv --rater Bob", "train",
]:
    call_command(*command.split(), "--study", "Trial")
Chart.objects.latest("pk").delete()
call_command("backup", "backup")
"""
EXPORT_ALL = f"""
import hashlib
from chartreview.notes.models import Chart
from chartreview.notes.search.parser import parse_query
from chartreview.notes.search.queries import search_charts
from chartreview.studies.access import get_study_operator
from phenotyping.exports.actions import export_table
actor = get_study_operator("Trial")
for name in {list(EXPORTS)}:
    print(name, hashlib.sha256(b"".join(export_table(actor, name, "csv"))).hexdigest())
print(Chart.objects.filter(search_charts(actor, parse_query("vodka"))).count(), "found")
"""
CHECK_AND_BACK_UP = """
from django.core.management import call_command
from chartreview.notes.search.queries import get_unindexed_notes
study = Study.objects.get()
assert not get_unindexed_notes(study).exists()
assert study.events.filter(action="study.restored").count() == 1
call_command("backup", "again")
"""
ADD_A_CHART = "assert Chart.objects.create(study_id=1, patient_id=1, external_id='new').pk == 83"
KILLED_RESTORE = """
import os, signal
from django.core.management import call_command
from django.db.migrations.executor import MigrationExecutor
from chartreview.backups import restore
{target} = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
call_command("restore", "{backup}")
"""
COUNT_RESTORE_EVENTS = "print(AuditEvent.objects.filter(action='study.restored').count())"
LATER_MIGRATION = """
from django.db import migrations
class Migration(migrations.Migration):
    dependencies = [("studies", "0001_initial")]
    operations = [migrations.RunSQL("UPDATE studies_study SET name = name || ' migrated'")]
"""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A backup of a trained study whose newest chart was erased, and the digests of its exports."""
    source = Installation(tmp_path_factory.mktemp("original"))
    for name, content in {
        "notes.csv": files.build_notes_csv(range(80)),
        "more.csv": files.build_csv(["note_id", "text", "ward", "Age", "b"], ["Z1", "é 🙂", *"E71"], ["a2", *"x123"]),
        "terms.csv": studies.VOCABULARY_CSV,
        "labels.csv": files.build_labels_csv(range(60)),
        "ratings.csv": files.build_labels_csv(range(60, 70)),
    }.items():
        (source.directory / name).write_bytes(content)
    return source, source.directory / "backup", source.run_python(CREATE_STUDY_AND_BACKUP + EXPORT_ALL)


def test_a_restored_backup_gives_identical_exports_and_moves_back(original, installation, tmp_path_factory):
    _, backup, exports = original
    installation.check_output("restore", backup)
    assert installation.run_python(CHECK_AND_BACK_UP + EXPORT_ALL + ADD_A_CHART) == exports
    assert "27 found" in exports
    if installation.environment["DATABASE_URL"]:
        sqlite_installation = Installation(tmp_path_factory.mktemp("back"))
        sqlite_installation.check_output("restore", installation.directory / "again")
        assert sqlite_installation.run_python(EXPORT_ALL) == exports


def test_a_database_in_use_is_not_overwritten(original):
    source, backup, _ = original
    result = source.run_command("restore", backup)
    assert (result.returncode, "never overwrites" in result.stderr) == (1, True)


def test_a_failed_restore_can_be_retried(original, embedded_installation):
    records = list(archive.read_records(original[1]))
    archive.write_records(
        embedded_installation.directory / "newer", [records[0] | {"migrations": [["notes", "9999_later"]]}]
    )
    archive.write_records(embedded_installation.directory / "doubled", [*records, *records[1:]])
    assert "Upgrade" in embedded_installation.run_command("restore", "newer").stderr
    assert "Nothing was restored" in embedded_installation.run_command("restore", "doubled").stderr
    embedded_installation.check_output("restore", original[1])


def test_a_killed_restore_is_audited_with_its_commit_and_completed_by_a_repeat(original, tmp_path):
    installation = Installation(tmp_path, migrated=False)
    _, backup, exports = original
    for target in ("MigrationExecutor.record_migration", "restore.apply_pending_migrations"):
        code = KILLED_RESTORE.format(target=target, backup=backup)
        assert installation.run_command("shell", "--command", code).returncode == -9
    assert installation.run_python(COUNT_RESTORE_EVENTS) == "1\n"
    installation.check_output("restore", backup)
    assert installation.run_python(CHECK_AND_BACK_UP + EXPORT_ALL) == exports
    assert "never overwrites" in installation.run_command("restore", backup).stderr


def test_a_later_release_migrates_what_it_restores(original, embedded_installation):
    migrations = embedded_installation.directory / "later" / "migrations"
    migrations.mkdir(parents=True)
    (migrations / "__init__.py").touch()
    (migrations / "0001_initial.py").write_text(LATER_MIGRATION)
    (embedded_installation.directory / "release.py").write_text(
        "from chartreview.settings import *\nINSTALLED_APPS += ['later']"
    )
    command = [sys.executable, "-m", "django", "restore", original[1], "--settings", "release"]
    subprocess.run(command, env=embedded_installation.environment, cwd=embedded_installation.directory, check=True)
    assert embedded_installation.run_python("print(Study.objects.get())").strip() == "Trial migrated"
