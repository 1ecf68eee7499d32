"""The job that imports a file of notes."""

from collections.abc import Iterator
from functools import partial

from chartreview.jobs.models import Job
from chartreview.jobs.runner import JobRun
from chartreview.jobs.threads import store_batches_in_background
from chartreview.lib.batching import batch_by_weight
from chartreview.lib.exceptions import UserError
from chartreview.lib.formatting import format_count
from chartreview.notes.duplicates.indexing import prepare_duplicate_update
from chartreview.notes.importing.cleanup import remove_unfinished_imports
from chartreview.notes.importing.duplicate_report import report_exact_duplicates, report_near_duplicates
from chartreview.notes.importing.opening import open_note_table, resolve_date_order
from chartreview.notes.importing.options import NoteImportOptions
from chartreview.notes.importing.reader import NoteReader, ParsedNote
from chartreview.notes.importing.withdrawal_report import report_withdrawn_notes
from chartreview.notes.importing.writer import NoteWriter
from chartreview.notes.models import Import, ImportWithoutPatients
from chartreview.notes.signals import notes_added
from chartreview.notes.tables import describe_format
from chartreview.notes.uploads.actions import delete_job_input, release_job_input
from chartreview.notes.uploads.inputs import open_job_input
from chartreview.studies.actions import lock_study
from chartreview.studies.audit.recorder import record_event

NOTES_PER_BATCH = 2000
CHARACTERS_PER_BATCH = 8_000_000


def import_notes(run: JobRun) -> None:
    """Write the file's notes in short transactions, and then publish them all in one."""
    source = _create_import(run)
    with open_job_input(run) as import_input:
        options = NoteImportOptions.from_json(run.job.arguments["choices"])
        options = resolve_date_order(import_input, options)
        table = open_note_table(import_input, options)
        reader = NoteReader(table, source.study.unit, options)
        writer = NoteWriter(source, table.skipped, has_patient_ids=reader.has_patient_ids)
        notes = _read_notes_with_lengths(run, reader)
        batches = batch_by_weight(notes, max_size=NOTES_PER_BATCH, max_weight=CHARACTERS_PER_BATCH)
        store_batches_in_background(batches, partial(_write_batch, run, writer))
    if not writer.added_count and not writer.existing_count and not table.skipped.runs:
        raise UserError("The file has a header but no rows.")

    source.format = describe_format(table)
    source.report = _build_report(source, reader, writer)
    source.skipped = table.skipped.runs
    _publish_import(run, source, writer)


def discard_note_import(job: Job) -> list[str]:
    """Release the input and delete the unpublished rows of a `job` that failed or was cancelled."""
    release_job_input(job)
    return remove_unfinished_imports(job.study, Import.objects.filter(job=job))


def _create_import(run: JobRun) -> Import:
    job = run.job
    with run.transaction():
        # The lane runs one import at a time, so any unfinished one is abandoned. Its notes would count as existing.
        remove_unfinished_imports(job.study, job.study.imports.all())
        job.study.imports.filter(job=job).update(job=None)  # an earlier attempt whose published notes were kept
        return Import.objects.create(study=job.study, job=job, user=job.user)


def _read_notes_with_lengths(run: JobRun, reader: NoteReader) -> Iterator[tuple[ParsedNote, int]]:
    """Yield each note with the number of characters in its row."""
    for row in reader.iterate_rows(lambda: run.report_progress("Reading notes", reader.fraction_read)):
        if note := reader.parse_note(row):
            yield note, sum(map(len, row.cells))


def _write_batch(run: JobRun, writer: NoteWriter, notes: list[ParsedNote]) -> None:
    with run.transaction():
        writer.write(notes)


def _build_report(source: Import, reader: NoteReader, writer: NoteWriter) -> list[str]:
    report = [f"Added {format_count(writer.added_count, 'note')}."]
    if writer.existing_count:
        # A file that corrects ids must not be summarised as one that the study already has.
        label = "Unchanged" if writer.has_id_conflicts else "Already in the study"
        report.append(f"{label}: {format_count(writer.existing_count, 'note')}.")
    report += report_withdrawn_notes(source, reader.table.raw_table.withdrawn_ids, reader.table.skipped)
    report += reader.table.skipped.report
    if writer.has_id_conflicts:
        report.append("To correct a note’s patient or encounter, undo the import that added it, and import it again.")
    report += report_exact_duplicates(source)
    report += reader.list_remarks()
    if writer.rostered_count:
        report.append(f"Given the roster’s patient: {format_count(writer.rostered_count, 'note')}.")
    return report


def _publish_import(run: JobRun, source: Import, writer: NoteWriter) -> None:
    """Make the notes visible together with their duplicate groups, and finish the job."""
    job = run.job
    save_duplicate_groups = prepare_duplicate_update(run, include_unpublished=True)
    with run.transaction():
        lock_study(job.study)
        source.report += save_duplicate_groups()
        source.report += report_near_duplicates(source)
        source.finished = True
        source.save()
        if not writer.has_patient_ids:
            ImportWithoutPatients.objects.create(source=source)
        writer.publish()
        delete_job_input(job)
        record_event(job.actor, "notes.imported", job=job.pk, added=writer.added_count)
        if writer.added_count:
            notes_added.send(Import, actor=job.actor)
        run.finish(source.report)
