"""The query strategy of active learning: which unlabelled charts to label next."""

from collections.abc import Collection, Hashable, Sequence
from math import ceil

import numpy as np

from phenotyping.engine.arrays import FloatArray

RANDOM_FRACTION = 0.15  # This fraction of a round's training charts is drawn at random, for exploration.
SELECTED_CHART_WEIGHT = 0.25  # Calibration weight of a selected chart, relative to the mean random chart
SAMPLING_TEMPERATURE = 0.25
MIN_ACQUISITION_SCORE = 1e-9
MIN_BATCH_SIZE = 20
MAX_BATCH_SIZE = 200
BATCH_GROWTH_RATE = 0.25


def get_retraining_batch_size(labelled_count: int) -> int:
    """Return how many new labels trigger a retrain. It grows with `labelled_count`, as each label changes less."""
    return min(max(MIN_BATCH_SIZE, ceil(BATCH_GROWTH_RATE * labelled_count)), MAX_BATCH_SIZE)


def compute_acquisition_scores(keyword_scores: FloatArray, probabilities: FloatArray | None) -> FloatArray:
    """Return the value of each chart's label to one phenotype, from 0 to 1.

    `probabilities` is None until the phenotype has a model, and the scaled `keyword_scores` are used instead.
    """
    if probabilities is None:
        return keyword_scores / (keyword_scores.max(initial=0) or 1)
    # The score peaks at probability 0.5. Pure uncertainty sampling would never select a typical case, so a confident
    # positive still scores 0.5.
    return np.minimum(2 * probabilities, 1.5 - probabilities)


def select_candidates(
    acquisition_scores: Sequence[FloatArray],
    count: int,
    *,
    patients: Sequence[Hashable],
    duplicate_groups: Sequence[Collection[Hashable]],
    known_groups: Collection[Hashable],
    seed: int,
) -> list[int]:
    """Return the indices of the best `count` candidates, given one array of `acquisition_scores` per phenotype.

    Each patient's best chart comes first, then their other charts. Last come the candidates whose `duplicate_groups`
    intersect `known_groups` or those of a better candidate.
    """
    # Gumbel noise turns the ranking into weighted sampling without replacement, which diversifies the batch.
    noise = np.random.default_rng([seed, len(patients)]).gumbel(size=len(patients))
    log_scores = np.log(np.sum(acquisition_scores, axis=0) + MIN_ACQUISITION_SCORE)
    ranking = np.argsort(-log_scores - SAMPLING_TEMPERATURE * noise)

    used_groups = set(known_groups)
    best_by_patient: dict[Hashable, int] = {}
    deferred = []
    duplicates = []
    for candidate in ranking.tolist():
        if len(best_by_patient) == count:
            break
        if not used_groups.isdisjoint(duplicate_groups[candidate]):
            duplicates.append(candidate)
        elif patients[candidate] in best_by_patient:
            deferred.append(candidate)
        else:
            best_by_patient[patients[candidate]] = candidate
            used_groups.update(duplicate_groups[candidate])
    return [*best_by_patient.values(), *deferred, *duplicates][:count]
