"""The handlers of the erasure jobs. Each works from the rows that remain, so a retry resumes where it stopped."""

from functools import partial

from django.db import transaction

from chartreview.jobs.progress import ProgressStage
from chartreview.jobs.runner import JobRun
from chartreview.notes.duplicates.indexing import update_duplicates
from chartreview.notes.models import ImportContent
from chartreview.studies.actions import lock_study
from chartreview.studies.audit.recorder import record_event
from phenotyping.classifiers.models import TrainedModel
from phenotyping.erasure import steps
from phenotyping.erasure.checkpoints import open_step_transaction, save_checkpoint
from phenotyping.erasure.completion import finish_removal, resume_after_removal
from phenotyping.erasure.models import PendingPurge, hash_patient_id
from phenotyping.erasure.purging import purge_deleted_rows
from phenotyping.erasure.removal import RemovalSet
from phenotyping.erasure.search_index import COMPACTION_STAGE_NAME, SearchIndexCompactor


@resume_after_removal
def run_patient_erasure(run: JobRun) -> None:
    study = run.job.study
    patient = study.patients.get(pk=run.job.arguments["patient"])
    removal = RemovalSet.for_patient(patient)
    compactor = SearchIndexCompactor()
    steps.remove_uploads(run, removal)
    model_stage = ProgressStage(run, "Removing the models that learned from the patient", end=0.6)
    steps.remove_models(model_stage, removal.models, removal.vectors)
    steps.remove_notes(ProgressStage(run, "Removing notes", 0.6, 0.6), removal, compactor)
    update_duplicates(run)
    compactor.compact_index(partial(run.report_progress, COMPACTION_STAGE_NAME, 0.6))
    with open_step_transaction(run):
        study.removed_charts.filter(patient_digest=hash_patient_id(study, patient.external_id)).delete()
    finish_removal(run, patient, "patient.erased")


def run_study_erasure(run: JobRun) -> None:
    """Delete the study. This handler never calls `run.finish`, since the job's own row is deleted with the study."""
    study = run.job.study
    compactor = SearchIndexCompactor()
    with run.transaction():
        study.phrase_studies.all().delete()
        study.rounds.update(open=False)
        save_checkpoint(run, rounds_closed=True)
    models = TrainedModel.objects.filter(phenotype__study=study)
    steps.remove_models(ProgressStage(run, "Removing models", end=0.2), models, study.vectors.all())
    _remove_all_notes(ProgressStage(run, "Removing notes", 0.2, 0.8), compactor)
    steps.remove_patients(ProgressStage(run, "Removing structured data", 0.8, 0.9))
    compactor.compact_index(partial(run.report_progress, COMPACTION_STAGE_NAME, 0.9))
    _delete_study(run)


def _remove_all_notes(stage: ProgressStage, compactor: SearchIndexCompactor) -> None:
    sources = list(stage.run.job.study.imports.filter(content=ImportContent.NOTES))
    for index, source in enumerate(sources):
        substage = stage.create_substage(stage.name, index / len(sources), (index + 1) / len(sources))
        steps.remove_notes(substage, RemovalSet.for_import(source), compactor)


def _delete_study(run: JobRun) -> None:
    """Delete the study's remaining rows. Its audit events stay, without a study."""
    study = run.job.study
    with run.transaction():
        lock_study(study)
        record_event(run.job.actor, "study.erased", study=study.name)
        study.events.update(study=None)
        study.delete()
        PendingPurge.objects.create()
        transaction.on_commit(partial(purge_deleted_rows, vacuum=True))
