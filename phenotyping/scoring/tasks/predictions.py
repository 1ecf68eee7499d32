"""Storing predictions and highlights for the charts that a model has not scored."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import batched, chain, islice
from typing import NamedTuple

import numpy as np
from django.db.models import QuerySet, Sum

from chartreview.jobs.models import Job, JobState, Subtask, Worker
from chartreview.jobs.progress import ProgressStage
from chartreview.jobs.queue import end_job
from chartreview.jobs.runner import JobRun
from chartreview.jobs.subtasks import claim_subtasks, complete_subtask, coordinate_subtasks, get_completed_fraction
from chartreview.lib.batching import batch_by_weight
from chartreview.lib.db.expressions import ValueList
from chartreview.lib.formatting import format_count
from chartreview.notes.queries import get_published_charts
from chartreview.records.criteria import find_decidable_charts
from chartreview.studies.models import Study
from phenotyping.classifiers.errors import convert_engine_errors
from phenotyping.classifiers.models import TrainedModel
from phenotyping.classifiers.queries import get_active_models, get_unscored_charts
from phenotyping.classifiers.samples import refresh_metrics
from phenotyping.scoring.jobs import SCORE_HELPER_JOB
from phenotyping.scoring.tasks.batches import BatchScorer, ChartBatch, DamagedModelError, store_predictions
from phenotyping.scoring.tasks.documents import DocumentLoader
from phenotyping.scoring.tasks.threads import limit_thread_count

# Smaller batches are much slower per note.
CHARTS_PER_BATCH = 2000
CHARACTERS_PER_BATCH = 16_000_000

type ScoringBatches = Iterable[tuple[list[int], ChartBatch]]
"""Each batch of charts, with the primary keys of the models that must score it."""


class ScoringGroup(NamedTuple):
    """Models with equal document loaders and the same unscored charts, for which the notes are loaded once."""

    model_ids: list[int]
    chart_ids: tuple[int, ...]


@convert_engine_errors()
def run_scoring(run: JobRun) -> None:
    """Handle SCORE_JOB. A damaged model fails the job, but only after the other models have scored their charts."""
    models = list(get_active_models(run.job.study))
    errors = []
    while True:
        try:
            scored_count = score_unscored_charts(ProgressStage(run, "Scoring and highlighting"), models)
            break
        except DamagedModelError as error:
            models.remove(error.model)
            errors.append(str(error))
    with run.transaction():
        for model in models:
            if not model.is_trained_locally:
                refresh_metrics(model)
        if errors:
            report = ["The other models are up to date."] if models else []
            end_job(run.claimed_job, JobState.FAILED, error=" ".join(errors), report=report)
        else:
            run.finish([f"Scored {format_count(scored_count, 'chart')}."])


@convert_engine_errors()
def run_scoring_helper(run: JobRun) -> None:
    """Handle SCORE_HELPER_JOB, by scoring the unclaimed batches of its parent job."""
    subtasks = Job.objects.get(helpers=run.job).subtasks.all()
    _score_subtasks(ProgressStage(run, "Scoring"), claim_subtasks(run, subtasks), subtasks)
    with run.transaction():
        run.finish([])


def score_unscored_charts(stage: ProgressStage, models: Sequence[TrainedModel], *, only_labelled: bool = False) -> int:
    """Store the missing and stale predictions of `models`, and return the number of charts scored.

    It repeats until no chart is left, since notes may be imported meanwhile.
    """
    study = stage.run.job.study
    scored_chart_ids = np.empty(0, np.intp)
    while groups := _list_scoring_groups(study, models, only_labelled=only_labelled):
        stage(0)
        batches = ((group.model_ids, batch) for group in groups for batch in iter_chart_batches(study, group.chart_ids))
        first_batches = list(islice(batches, 2))
        all_batches = chain(first_batches, batches)
        if len(first_batches) > 1 and Worker.filter_alive().count() > 1:
            _score_with_helpers(stage, all_batches)
        else:
            _score_in_process(stage, all_batches, chart_count=sum(len(group.chart_ids) for group in groups))
        stage(1)
        for group in groups:
            scored_chart_ids = np.union1d(scored_chart_ids, group.chart_ids)
    return len(scored_chart_ids)


def iter_chart_batches(study: Study, chart_ids: Iterable[int]) -> Iterator[ChartBatch]:
    """Yield the charts in primary key order, in batches that are limited in chart count and in text length."""
    charts = get_published_charts(study).order_by("pk").values_list("pk", "patient", "last_note_id")

    def iterate_charts_with_lengths() -> Iterator[tuple[tuple[int, int, int], int]]:
        for query_chart_ids in batched(sorted(chart_ids), CHARTS_PER_BATCH):
            rows = charts.filter(pk__in=ValueList(query_chart_ids)).annotate(text_length=Sum("notes__length"))
            for chart_id, patient_id, last_note_id, text_length in rows:
                yield (chart_id, patient_id, last_note_id), text_length

    return batch_by_weight(iterate_charts_with_lengths(), max_size=CHARTS_PER_BATCH, max_weight=CHARACTERS_PER_BATCH)


def _list_scoring_groups(study: Study, models: Sequence[TrainedModel], *, only_labelled: bool) -> list[ScoringGroup]:
    model_ids_by_key = defaultdict(list)
    for model in models:
        unscored_charts = get_unscored_charts(study, model, only_labelled=only_labelled).order_by("pk")
        unscored_chart_ids = tuple(unscored_charts.values_list("pk", flat=True).iterator())
        if chart_ids := _filter_charts_with_input(study, model, unscored_chart_ids):
            model_ids_by_key[DocumentLoader.for_model(model), chart_ids].append(model.pk)
    return [ScoringGroup(model_ids, chart_ids) for (_, chart_ids), model_ids in model_ids_by_key.items()]


def _filter_charts_with_input(study: Study, model: TrainedModel, chart_ids: tuple[int, ...]) -> tuple[int, ...]:
    """Drop the charts that have no input for `model`, so that they get no prediction instead of a negative one."""
    if model.capabilities.reads_notes:
        empty_chart_ids = model.scope.find_empty_charts(study, chart_ids)
        return tuple(chart_id for chart_id in chart_ids if chart_id not in empty_chart_ids)
    decidable_chart_ids = find_decidable_charts(study, model.settings["conditions"], model.scope)
    return tuple(chart_id for chart_id in chart_ids if chart_id in decidable_chart_ids)


def _score_in_process(stage: ProgressStage, batches: ScoringBatches, *, chart_count: int) -> None:
    get_scorer = lru_cache(1)(BatchScorer)  # A group's batches are consecutive.
    scored_count = 0
    for model_ids, batch in batches:
        limit_thread_count()
        rows = get_scorer(*model_ids).score_batch(batch, heartbeat=partial(stage, scored_count / chart_count))
        with stage.run.transaction():
            store_predictions(rows)
        scored_count += len(batch)


def _score_with_helpers(stage: ProgressStage, batches: ScoringBatches) -> None:
    """Store each batch as a subtask, which this run or a helper job on an idle worker then claims."""
    job = stage.run.job
    new_subtasks = [Subtask(job=job, arguments={"models": model_ids, "batch": batch}) for model_ids, batch in batches]
    with stage.run.transaction():
        job.subtasks.all().delete()
        Subtask.objects.bulk_create(new_subtasks, batch_size=100)
    del new_subtasks  # Frees the memory. Each is loaded again when it is claimed.
    subtasks = job.subtasks.all()
    _score_subtasks(stage, coordinate_subtasks(stage, subtasks, SCORE_HELPER_JOB), subtasks)


def _score_subtasks(stage: ProgressStage, claimed_subtasks: Iterable[Subtask], all_subtasks: QuerySet[Subtask]) -> None:
    get_scorer = lru_cache(1)(BatchScorer)  # A group's batches are consecutive.
    for subtask in claimed_subtasks:
        limit_thread_count()
        heartbeat = partial(stage, get_completed_fraction(all_subtasks))
        rows = get_scorer(*subtask.arguments["models"]).score_batch(subtask.arguments["batch"], heartbeat)
        with stage.run.transaction():
            complete_subtask(stage.run, subtask)
            store_predictions(rows)
