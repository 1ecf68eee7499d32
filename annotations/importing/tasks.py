"""The worker's handler for an uploaded file of labels."""

from annotations.importing.actions import store_answers
from annotations.importing.answer_files import AnswerFile
from annotations.importing.columns import LabelImportOptions
from chartreview.jobs.runner import JobRun
from chartreview.notes.models import Upload
from chartreview.notes.uploads.actions import delete_job_upload
from chartreview.notes.uploads.inputs import open_upload


def run_label_import(run: JobRun) -> None:
    def report_reading(fraction_read: float) -> None:
        run.report_progress("Reading labels", fraction_read / 2)

    options = LabelImportOptions.from_json(run.job.arguments["choices"])
    with open_upload(Upload.objects.get(job=run.job)) as file:
        answer_file = AnswerFile(file, run.job.study, options, report_reading)
    cells_by_name = answer_file.read_cells()
    with run.transaction():
        delete_job_upload(run.job)
        source = store_answers(run.job.actor, answer_file, cells_by_name, options.rater)
        run.finish(source.report)
