"""Keeping the stored sketches and duplicate groups consistent with a study's notes."""

from collections import defaultdict
from importlib import import_module

import pytest
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from chartreview.backups.backup import create_backup
from chartreview.backups.restore import restore_backup
from chartreview.notes.actions import set_chart_unit
from chartreview.notes.duplicates.models import DuplicateChart, DuplicateNote, NoteSketch
from chartreview.notes.models import Note
from chartreview.notes.signals import notes_added
from chartreview.studies.access import get_study_operator
from chartreview.studies.actions import get_or_create_study_operator
from phenotyping.erasure.actions import erase_patient
from phenotyping.imports.actions import undo_import
from tests.support.database import delete_all_rows
from tests.support.duplicates import build_notes_file, generate_text
from tests.support.studies import import_notes_csv, run_job, run_queued_jobs

TEXT = generate_text(0)


def import_copies(actor, *note_ids):
    """Import a near copy of `TEXT` for each of the one-letter `note_ids`, which are also the patient ids."""
    rows = ([note_id, note_id, "train", f"{TEXT} Visit {ord(note_id)}."] for note_id in note_ids)
    job = import_notes_csv(actor, build_notes_file(*rows))
    run_queued_jobs(actor)
    return job


def list_chart_groups():
    """Return each group as the concatenated ids of its charts."""
    groups = defaultdict(set)
    for group_key, chart_id in DuplicateChart.objects.values_list("group_key", "chart__external_id"):
        groups[group_key].add(chart_id)
    return sorted("".join(sorted(group)) for group in groups.values())


def test_an_import_groups_its_notes_with_earlier_ones_and_reports_the_count(operator):
    import_copies(operator, "a")
    job = import_copies(operator, "b", "c")
    assert list_chart_groups() == ["abc"]
    assert "Nearly identical to another note: 2 notes." in job.report


def test_the_groups_are_saved_in_the_transaction_that_publishes_the_notes(operator):
    groups_at_publication = []

    def record_groups(**kwargs):
        groups_at_publication.extend(list_chart_groups())

    notes_added.connect(record_groups)
    try:
        import_copies(operator, "a", "b")
    finally:
        notes_added.disconnect(record_groups)
    assert groups_at_publication == ["ab"]


def test_notes_of_different_studies_are_not_duplicates(operator):
    import_copies(operator, "a", "b")
    import_copies(get_or_create_study_operator("Other"), "c")
    assert list_chart_groups() == ["ab"]


def test_undoing_an_import_removes_its_sketches_and_restores_the_earlier_groups(operator):
    set_chart_unit(actor=operator, unit="patient")
    import_copies(operator, "a", "b")
    rows = ([f"{name}-later", name, "train", generate_text(ord(name), 500)] for name in "ab")
    import_notes_csv(operator, build_notes_file(*rows))
    run_queued_jobs(operator)
    assert list_chart_groups() == []
    run_job(undo_import(actor=operator, source=operator.study.imports.latest("pk")))
    assert list_chart_groups() == ["ab"]
    assert NoteSketch.objects.count() == 2


def test_erasing_a_patient_removes_their_sketch_and_groups(operator):
    import_copies(operator, "a", "b")
    run_job(erase_patient(actor=operator, patient=operator.study.patients.get(external_id="a")))
    assert list(NoteSketch.objects.values_list("note__external_id", flat=True)) == ["b"]
    assert (DuplicateNote.objects.count(), DuplicateChart.objects.count()) == (0, 0)


def test_a_restored_study_keeps_its_groups_and_matches_new_notes_with_its_sketches(operator, tmp_path):
    import_copies(operator, "a", "b")
    create_backup(tmp_path / "backup")
    delete_all_rows()
    restore_backup(tmp_path / "backup")
    assert (list_chart_groups(), NoteSketch.objects.count()) == (["ab"], 2)
    import_copies(get_study_operator("Trial"), "c")
    assert list_chart_groups() == ["abc"]


@pytest.mark.parametrize("has_notes", [True, False])
def test_the_migration_indexes_notes_that_were_stored_without_sketches(operator, has_notes):
    if has_notes:
        import_copies(operator, "a", "b")
    for model in (NoteSketch, DuplicateNote, DuplicateChart):
        model.objects.all().delete()
    name = "0002_index_stored_notes"
    historical_apps = MigrationLoader(connection).project_state(("duplicates", name)).apps
    import_module(f"chartreview.notes.duplicates.migrations.{name}").index_stored_notes(historical_apps, None)
    assert NoteSketch.objects.count() == Note.objects.count()
    assert list_chart_groups() == (["ab"] if has_notes else [])
