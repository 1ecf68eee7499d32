"""The job that picks the next charts of an active learning round. The models that it trains are not saved."""

import random
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from annotations.labels.queries import get_settled_labels
from annotations.phenotypes.models import Phenotype
from annotations.rounds.models import Round
from chartreview.jobs.progress import ProgressStage
from chartreview.jobs.runner import JobRun
from chartreview.lib.exceptions import UserError
from chartreview.lib.formatting import format_count
from chartreview.notes.duplicates.queries import get_group_keys, get_test_group_keys
from chartreview.studies.actions import lock_study
from phenotyping.active_learning.picked_items import get_candidate_charts, get_replaceable_items, replace_picked_items
from phenotyping.classifiers.errors import convert_engine_errors
from phenotyping.classifiers.tasks import find_reusable_vectors, train_study_vectors
from phenotyping.engine.api import Classifier, FloatArray, compute_acquisition_scores, select_candidates
from phenotyping.engine.worker_api import FitResult, Scorer
from phenotyping.keywords.ranking import compute_keyword_scores
from phenotyping.scoring.tasks.documents import DocumentLoader
from phenotyping.scoring.tasks.predictions import iter_chart_batches
from phenotyping.training.recipes import Recipe
from phenotyping.training.tasks.fitting import PhenotypeTrainer
from phenotyping.training.tasks.training_sets import TrainingSetLoader

MAX_CANDIDATE_COUNT = 10_000

# By phenotype, the score of each chart that matches its keywords, in descending order.
type KeywordScores = Mapping[Phenotype, Mapping[int, float]]


class ModelScores(NamedTuple):
    scores: FloatArray
    """One for each candidate chart."""
    is_validated: bool
    """Whether the scores are probabilities. Otherwise only their order has a meaning."""


@convert_engine_errors()
def run_picking(run: JobRun) -> None:
    study = run.job.study
    round = study.rounds.get(pk=run.job.arguments["round"])
    phenotypes = list(round.active_learning.phenotypes.select_related("definition"))
    if not phenotypes:
        raise UserError("Every phenotype that this round picks charts for is retired.")
    item_count = get_replaceable_items(round).count()
    stage = ProgressStage(run, "Picking")

    keyword_stage = stage.create_substage("Finding keywords", 0, 0.1)
    keyword_scores = {
        phenotype: compute_keyword_scores(run.job.actor, phenotype, keyword_stage) for phenotype in phenotypes
    }
    patients_by_chart = _sample_candidates(round, keyword_scores, item_count, random.Random(run.job.pk))
    model_scores = {}
    if item_count and patients_by_chart:
        model_scores = _predict_candidates(stage, round, phenotypes, list(patients_by_chart))
    ranked_chart_ids = _rank_candidates(round, patients_by_chart, keyword_scores, model_scores, item_count)

    with run.transaction():
        lock_study(study)
        picked_count = replace_picked_items(round, ranked_chart_ids)
        summary = f"Picked {format_count(picked_count, 'chart')} from {len(patients_by_chart):,}."
        run.finish([summary, *_describe_strategies(model_scores)])


def _sample_candidates(
    round: Round, keyword_scores: KeywordScores, item_count: int, rng: random.Random
) -> dict[int, int]:
    """Return the patient id of each chart to score, in ascending order of chart id.

    If there are too many candidates, the best keyword matches take up to half of the sample, and the rest is random.
    """
    patients_by_chart = dict(get_candidate_charts(round).order_by("pk").values_list("pk", "patient"))
    sample_size = max(MAX_CANDIDATE_COUNT, 2 * item_count)
    matches_per_phenotype = sample_size // 2 // len(keyword_scores)
    matching_ids = []
    for scores in keyword_scores.values():
        matching_ids += [chart_id for chart_id in scores if chart_id in patients_by_chart][:matches_per_phenotype]
    shuffled_ids = rng.sample(list(patients_by_chart), len(patients_by_chart))
    sampled_ids = list(dict.fromkeys(matching_ids + shuffled_ids))[:sample_size]
    non_empty_ids = set(sampled_ids) - round.scope.find_empty_charts(round.study, sampled_ids)
    return {chart_id: patients_by_chart[chart_id] for chart_id in sorted(non_empty_ids)}


def _predict_candidates(
    stage: ProgressStage, round: Round, phenotypes: Sequence[Phenotype], chart_ids: list[int]
) -> dict[Phenotype, ModelScores]:
    """Train a model for each of `phenotypes`, on however few labels there are, and score `chart_ids` with it."""
    vector_stage = stage.create_substage("Learning word vectors from all notes", 0.1, 0.3)
    vectors = find_reusable_vectors(round.study) or train_study_vectors(vector_stage, round.seed)
    loader = DocumentLoader(round.study, vectors.pk, None, round.scope)
    training_stage = stage.create_substage("Training on the labels so far", 0.3, 0.6)
    fits = _fit_models(training_stage, loader, phenotypes, round.seed)
    scoring_stage = stage.create_substage("Scoring unlabelled charts", 0.6, 1)
    probabilities = _score_charts(scoring_stage, loader, [fit.classifier for fit in fits], chart_ids)
    return {
        phenotype: ModelScores(scores, fit.is_validated)
        for phenotype, fit, scores in zip(phenotypes, fits, probabilities, strict=True)
    }


def _fit_models(
    stage: ProgressStage, loader: DocumentLoader, phenotypes: Sequence[Phenotype], seed: int
) -> list[FitResult]:
    trainer = PhenotypeTrainer(Recipe(), TrainingSetLoader(loader), seed=seed, allow_unvalidated=True)
    fits = []
    for index, phenotype in enumerate(phenotypes):
        stage(index / len(phenotypes))
        training_set = trainer.load_training_set(phenotype, heartbeat=lambda: stage(0))
        fits.append(trainer.fit(training_set, lambda *_: stage(0)))
    return fits


def _score_charts(
    stage: ProgressStage, loader: DocumentLoader, classifiers: list[Classifier], chart_ids: list[int]
) -> FloatArray:
    """Return an array of shape [classifiers, chart_ids]."""
    scorer = Scorer(classifiers, loader.resources)
    probabilities_by_chart: dict[int, list[float]] = {}
    for batch in iter_chart_batches(loader.study, chart_ids):
        stage(len(probabilities_by_chart) / len(chart_ids))
        documents = loader.load_charts({chart_id: last_note_id for chart_id, _, last_note_id in batch})
        no_folds = [[None] * len(batch)] * len(classifiers)
        scores_by_classifier = scorer.score(list(documents.values()), no_folds)
        for chart_id, *scores in zip(documents, *scores_by_classifier, strict=True):
            probabilities_by_chart[chart_id] = [score.probability for score in scores]
    return np.array([probabilities_by_chart[chart_id] for chart_id in chart_ids]).T


def _rank_candidates(
    round: Round,
    patients_by_chart: Mapping[int, int],
    keyword_scores: KeywordScores,
    model_scores: Mapping[Phenotype, ModelScores],
    count: int,
) -> list[int]:
    """Return the ids of the `count` most informative charts among `patients_by_chart`, the best first."""
    chart_ids = list(patients_by_chart)
    acquisition_scores = []
    for phenotype, scores in keyword_scores.items():
        chart_scores = np.array([scores.get(chart_id, 0.0) for chart_id in chart_ids])
        acquisition_scores.append(_compute_label_values(chart_scores, model_scores.get(phenotype)))
    group_keys = get_group_keys(chart_ids)
    indices = select_candidates(
        acquisition_scores,
        count,
        patients=list(patients_by_chart.values()),
        duplicate_groups=[group_keys[chart_id] for chart_id in chart_ids],
        known_groups=_find_known_groups(round, list(keyword_scores)),
        seed=round.seed,
    )
    return [chart_ids[index] for index in indices]


def _compute_label_values(keyword_scores: FloatArray, model_scores: ModelScores | None) -> FloatArray:
    """Prefer the charts that a validated model is unsure of. Until there is one, prefer the likeliest cases."""
    if model_scores and model_scores.is_validated:
        return compute_acquisition_scores(keyword_scores, model_scores.scores)
    scores = keyword_scores / (keyword_scores.max(initial=0) or 1)
    if model_scores:
        scores += model_scores.scores - model_scores.scores.min()
    return compute_acquisition_scores(scores, None)


def _find_known_groups(round: Round, phenotypes: list[Phenotype]) -> set[int]:
    """Return the duplicate groups that have a test chart, a labelled chart or a chart that `round` will label."""
    labelled_ids = get_settled_labels(round.study).filter(phenotype__in=phenotypes).values_list("chart", flat=True)
    kept_ids = round.items.exclude(pk__in=get_replaceable_items(round)).values_list("chart", flat=True)
    return get_test_group_keys(round.study).union(*get_group_keys({*labelled_ids, *kept_ids}).values())


def _describe_strategies(model_scores: Mapping[Phenotype, ModelScores]) -> list[str]:
    """Return the lines of the job's report that say how the charts were ranked for each phenotype."""
    validated = [phenotype for phenotype, scores in model_scores.items() if scores.is_validated]
    strategies = {
        "By a model of the labels so far": validated,
        "By an unvalidated model and keywords, until there are three cases and three others": [
            phenotype for phenotype in model_scores if phenotype not in validated
        ],
    }
    return [f"{strategy}: {', '.join(map(str, group))}." for strategy, group in strategies.items() if group]
