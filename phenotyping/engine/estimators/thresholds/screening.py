"""A cheap search of the index for the words whose nearby numbers may separate the classes."""

import numpy as np

from phenotyping.engine.arrays import BoolArray
from phenotyping.engine.estimators.thresholds.cuts import MIN_POSITIVE_COUNT, CutCounts
from phenotyping.engine.measurements.chart_index import ChartIndex

MAX_SEED_WORDS = 4  # Per fold and direction
MAX_SYNONYM_WORDS = 12
MIN_SYNONYM_POSITIVES = 2  # Unless the word is related
MIN_SYNONYM_PRECISION = 0.6
MIN_IN_RANGE_FRACTION = 0.75


def screen_seed_words(
    index: ChartIndex, direction: int, labels: BoolArray, training_mask: BoolArray
) -> list[list[int]]:
    """Return the ids of each fold's best words for a threshold in `direction`. `training_mask` is [charts, folds]."""
    extremes = index.get_extremes(direction)
    is_positive = labels[extremes.chart_indices]
    # A best cut directly follows the value of a positive chart.
    cumulative_positives = np.cumulative_sum(is_positive, include_initial=True)
    rows = np.flatnonzero(is_positive)
    rows = rows[cumulative_positives[rows + 1] - cumulative_positives[extremes.word_starts[rows]] >= MIN_POSITIVE_COUNT]
    is_last_tie = (np.diff(extremes.values, append=0) != 0) | (extremes.word_ends == np.arange(len(is_positive)) + 1)
    last_ties = np.flatnonzero(is_last_tie)
    rows = np.unique(last_ties[last_ties.searchsorted(rows)])
    starts = extremes.word_starts[rows]
    ends = extremes.word_ends[rows]

    word_ids = []
    for is_training in training_mask.T:
        is_row_training = is_training[extremes.chart_indices]
        totals = np.cumulative_sum(is_row_training, dtype=np.intp, include_initial=True)
        positives = np.cumulative_sum(is_row_training & is_positive, dtype=np.intp, include_initial=True)
        counts = CutCounts(
            beyond_positives=positives[rows + 1] - positives[starts],
            beyond_totals=totals[rows + 1] - totals[starts],
            measured_positives=positives[ends] - positives[starts],
            measured_totals=totals[ends] - totals[starts],
        )
        scores = counts.compute_scores(int(labels[is_training].sum()), int(is_training.sum()))
        passed = np.flatnonzero(scores)
        best_ids = extremes.word_ids[rows[passed[np.argsort(-scores[passed], kind="stable")]]]
        word_ids.append(list(dict.fromkeys(best_ids.tolist()))[:MAX_SEED_WORDS])
    return word_ids


def screen_synonym_words(
    index: ChartIndex,
    direction: int,
    labels: BoolArray,
    is_open: BoolArray,
    cut: float,
    value_range: tuple[float, float],
    related_word_ids: list[int],
) -> list[int]:
    """Return the ids of the words whose numbers are mostly in `value_range`, and beyond `cut` mostly in positives.

    Only the charts of `is_open` count. `cut` and `value_range` are multiplied by `direction`.
    """
    extremes = index.get_extremes(direction)
    is_counted = is_open[extremes.chart_indices]
    is_beyond = is_counted & (extremes.values > cut)
    is_in_range = is_counted & (extremes.values >= value_range[0]) & (extremes.values <= value_range[1])
    masks = (is_counted, is_in_range, is_beyond, is_beyond & labels[extremes.chart_indices])
    totals, in_range_counts, beyond_totals, beyond_positives = (
        np.bincount(extremes.word_starts[mask], minlength=len(mask)) for mask in masks
    )
    is_eligible = (beyond_positives >= MIN_SYNONYM_PRECISION * beyond_totals) & (totals > 1)
    rows = np.flatnonzero(is_eligible & (in_range_counts >= MIN_IN_RANGE_FRACTION * totals))
    rows = rows[(beyond_positives[rows] >= MIN_SYNONYM_POSITIVES) | np.isin(extremes.word_ids[rows], related_word_ids)]
    best_rows = rows[np.lexsort((-totals[rows], -beyond_positives[rows]))][:MAX_SYNONYM_WORDS]
    return [int(word_id) for word_id in extremes.word_ids[best_rows]]
