"""The deletions that removal jobs share. Each transaction leaves the study consistent, so a job can stop after any."""

from collections.abc import Iterator
from functools import partial
from itertools import batched

from django.db.models import Exists, Max, Min, OuterRef, Q, QuerySet, Subquery

from annotations.importing.undo import remove_answers
from annotations.labels.models import Dispute
from annotations.rounds.models import RoundItem
from chartreview.jobs.models import Job
from chartreview.jobs.progress import ProgressStage
from chartreview.jobs.runner import JobRun
from chartreview.lib.batching import batch_by_weight
from chartreview.lib.db.bulk import delete_rows, delete_with_dependants
from chartreview.lib.db.expressions import ValueList
from chartreview.notes.models import Chart, Note, Patient
from chartreview.notes.signals import notes_removing
from chartreview.studies.models import Study
from phenotyping.classifiers.models import Attribution, Prediction, TrainedModel, Vectors
from phenotyping.erasure.checkpoints import add_removed_counts, open_step_transaction, save_checkpoint
from phenotyping.erasure.models import RemovedChart, hash_patient_id
from phenotyping.erasure.removal import RemovalSet
from phenotyping.erasure.search_index import SearchIndexCompactor
from phenotyping.evaluation.models import GlobalExplanation
from phenotyping.phrase_studies.models import PhraseItem

ROWS_PER_STEP = 1000
CHARACTERS_PER_STEP = 3_000_000
PREDICTIONS_PER_STEP = 20_000
PATIENTS_PER_STEP = 500


def remove_models(stage: ProgressStage, models: QuerySet[TrainedModel], vectors: QuerySet[Vectors]) -> None:
    """Delete `models` and `vectors`. Call it first, since both are selected by the labels and notes to be removed."""
    run = stage.run
    model_list = list(models.select_related("phenotype", "job"))
    with open_step_transaction(run):
        deactivated_count = models.filter(active=True).update(active=False)
        if deactivated_count:
            save_checkpoint(run, changed_model_data=True)
        GlobalExplanation.objects.filter(model__phenotype__study=run.job.study).delete()
    for index, model in enumerate(model_list):
        _remove_model(stage, model, progress=index / len(model_list))
    with open_step_transaction(run):
        deleted_count, _ = vectors.only("pk").delete()
        if deleted_count:
            save_checkpoint(run, changed_model_data=True)


def remove_uploads(run: JobRun, removal: RemovalSet) -> None:
    with open_step_transaction(run):
        add_removed_counts(run, removal.upload_counts)
        removal.uploads.delete()


def remove_notes(stage: ProgressStage, removal: RemovalSet, compactor: SearchIndexCompactor) -> None:
    """Delete the notes of `removal` and the answers based on them, one batch of charts in each transaction."""
    _remove_phrases(stage, removal)
    total_count = removal.notes.count()
    removed_count = 0
    for notes in _iterate_notes_by_priority(removal):
        while note_lengths := list(notes.order_by("chart").values_list("chart", "length")[:ROWS_PER_STEP]):
            stage(removed_count / total_count)
            chart_ids = next(batch_by_weight(note_lengths, max_size=ROWS_PER_STEP, max_weight=CHARACTERS_PER_STEP))
            batch = RemovalSet.for_notes(removal.study, removal.notes.filter(chart__in=ValueList(chart_ids)))
            note_count = batch.notes.count()
            remove_chart_data(stage.run, batch)
            removed_count += note_count
            compactor.record_removed_notes(note_count, partial(stage, removed_count / total_count))


def remove_chart_data(run: JobRun, batch: RemovalSet) -> None:
    """Delete the answers and notes of `batch` in one transaction, so that no chart loses only a part of them."""
    with open_step_transaction(run):
        add_removed_counts(run, batch.chart_data_counts)
        remove_answers(batch.study, batch.labels, batch.submissions, batch.disputes)
        chart_ids = set(batch.notes.values_list("chart", flat=True))
        if not chart_ids:
            return
        is_undo = "import" in run.job.arguments
        if is_undo:
            _record_removed_charts(batch.study, batch.notes)
        notes_removing.send(Note, actor=run.job.actor, notes=batch.notes)
        delete_with_dependants(batch.notes)
        charts = Chart.objects.filter(pk__in=ValueList(chart_ids))
        # The patient that is being erased stays until the job's last step, so that a retry can still find it.
        _delete_empty_charts(charts, kept_patient_id=run.job.arguments.get("patient"))
        _reset_changed_charts(charts)


def remove_patients(stage: ProgressStage) -> None:
    """Delete every remaining patient of the study, with their structured data."""
    batches = list(batched(stage.run.job.study.patients.values_list("pk", flat=True), PATIENTS_PER_STEP))
    for index, patient_ids in enumerate(batches):
        stage(index / len(batches))
        with open_step_transaction(stage.run):
            delete_with_dependants(Patient.objects.filter(pk__in=ValueList(patient_ids)))


def _remove_model(stage: ProgressStage, model: TrainedModel, *, progress: float) -> None:
    # Predictions for labelled charts stay until the last step, so an interruption leaves an ordinary retired model.
    unlabelled_predictions = model.predictions.exclude(chart__in=model.phenotype.labels.values("chart"))
    for prediction_ids in batched(unlabelled_predictions.values_list("pk", flat=True), PREDICTIONS_PER_STEP):
        stage(progress)
        with open_step_transaction(stage.run):
            delete_rows(Prediction.objects.filter(pk__in=ValueList(prediction_ids)))
    with open_step_transaction(stage.run):
        _clear_vetted_features(model.job)
        model.delete()
        add_removed_counts(stage.run, {"model": 1})


def _clear_vetted_features(training_job: Job) -> None:
    """Delete the words from the notes that a vetted refit lists in its arguments, since its job outlives its model."""
    recipes = training_job.arguments.get("recipes", ())
    if any(recipe.get("vetted_features") for recipe in recipes):
        training_job.arguments["recipes"] = [recipe | {"vetted_features": None} for recipe in recipes]
        training_job.save(update_fields=["arguments"])


def _remove_phrases(stage: ProgressStage, removal: RemovalSet) -> None:
    """Delete each phrase of a phrase study that occurs in the notes of `removal` and in no other note."""
    kept_notes = Note.objects.filter(study=removal.study).exclude(pk__in=removal.notes.values("pk"))
    for phrase in PhraseItem.objects.filter(phrase_study__study=removal.study):
        stage(0)
        contains_phrase = Q(text__icontains=phrase.text)
        if removal.notes.filter(contains_phrase).exists() and not kept_notes.filter(contains_phrase).exists():
            with open_step_transaction(stage.run):
                phrase.delete()
                save_checkpoint(stage.run, changed_model_data=True)


def _iterate_notes_by_priority(removal: RemovalSet) -> Iterator[QuerySet[Note]]:
    """Yield the notes that raters would be given next, so that nobody reads one in vain, and then all the others."""
    chart_ids = removal.notes.values("chart")
    pending_items = RoundItem.objects.filter(round__open=True, remaining__gt=0, chart__in=chart_ids)
    for pending_chart_ids in batched(pending_items.order_by("position").values_list("chart", flat=True), ROWS_PER_STEP):
        yield removal.notes.filter(chart__in=ValueList(pending_chart_ids))
    yield removal.notes


def _record_removed_charts(study: Study, notes: QuerySet[Note]) -> None:
    """Record each chart that has no note besides `notes`, so that the access report still finds its events."""
    kept_notes = Note.objects.filter(chart=OuterRef("chart")).exclude(pk__in=notes.values("pk"))
    charts = notes.filter(~Exists(kept_notes)).values("chart", "chart__patient__external_id")
    RemovedChart.objects.bulk_create(
        RemovedChart(
            study=study,
            patient_digest=hash_patient_id(study, chart["chart__patient__external_id"]),
            chart_id=chart["chart"],
            imported_at=chart["imported_at"],
        )
        for chart in charts.annotate(imported_at=Min("source__created_at"))
    )


def _delete_empty_charts(charts: QuerySet[Chart], *, kept_patient_id: int | None) -> None:
    """Delete those of `charts` that have no note, and each patient that this leaves with no chart or encounter."""
    patient_ids = set(charts.values_list("patient", flat=True)) - {kept_patient_id}
    delete_with_dependants(charts.filter(notes=None))
    delete_with_dependants(Patient.objects.filter(pk__in=ValueList(patient_ids), charts=None, encounters=None))


def _reset_changed_charts(charts: QuerySet[Chart]) -> None:
    """Delete the model output and unfounded disputes of `charts`, which lost notes, and update `last_note_id`."""
    # Highlights refer to a chart's notes by index, so the charts must be scored again.
    delete_rows(Prediction.objects.filter(chart__in=charts))
    delete_rows(Attribution.objects.filter(chart__in=charts))
    delete_with_dependants(Dispute.objects.filter(chart__in=charts, open=True, imported=None, chart__submissions=None))
    chart_notes = Note.objects.filter(chart=OuterRef("pk"))
    last_note_id = chart_notes.values("chart").annotate(last_id=Max("pk")).values("last_id")
    charts.update(last_note_id=Subquery(last_note_id))
