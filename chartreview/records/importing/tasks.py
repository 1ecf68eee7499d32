"""The job that imports a file of structured data."""

from chartreview.jobs.runner import JobRun
from chartreview.notes.uploads.actions import delete_job_input
from chartreview.notes.uploads.inputs import open_job_input
from chartreview.records.importing.columns import describe_unread_columns
from chartreview.records.importing.reader import iterate_record_rows, open_record_table, read_records
from chartreview.records.models import Encounter
from chartreview.records.signals import records_changed
from chartreview.studies.actions import lock_study
from chartreview.studies.audit.recorder import record_event


def import_records(run: JobRun) -> None:
    """Read the whole file into memory, and then store it in one transaction."""
    job = run.job
    kind = job.arguments["kind"]
    with open_job_input(run) as import_input:
        table = open_record_table(import_input, job.arguments.get("columns"))
        rows = iterate_record_rows(table, lambda: run.report_progress("Reading the file", table.fraction_read))
        record_file = read_records(job.study, table, rows, kind, job.arguments["date_order"])
    with run.transaction():
        lock_study(job.study)
        source = job.study.imports.create(
            content=kind,
            job=job,
            user=job.user,
            format=table.raw_table.format,
            skipped=table.skipped.runs,
            finished=True,
        )
        source.report = record_file.store(source) + table.raw_table.remarks + describe_unread_columns(table, kind)
        source.save(update_fields=["report"])
        delete_job_input(job)
        record_event(job.actor, "records.imported", kind=kind)
        records_changed.send(Encounter, actor=job.actor)
        run.finish(source.report)
