"""Stratification of charts by a model's score, and the allocation of a sample to the strata."""

from enum import IntEnum

import numpy as np

from phenotyping.statistics.sample import FloatArray, IntArray
from phenotyping.statistics.thresholds import reaches_threshold

MIN_DRAWS_PER_STRATUM = 10
# The bounds keep a stratum sampled even if the model is certain of all its charts.
MIN_CASE_RATE = 0.01
MAX_CASE_RATE = 0.9
FLAGGED_QUANTILES = [0.5]
UNFLAGGED_QUANTILES = [0.75, 0.95]


class ScoreBand(IntEnum):
    """The stratum of a chart, in descending order of score. The values are stored in the database."""

    FLAGGED_HIGH = 0
    FLAGGED_LOW = 1
    UNFLAGGED_HIGH = 2
    UNFLAGGED_MIDDLE = 3
    UNFLAGGED_LOW = 4
    UNSCORED = 5

    @property
    def is_flagged(self) -> bool:
        return self <= ScoreBand.FLAGGED_LOW

    @property
    def title(self) -> str:
        return BAND_TITLES[self]


BAND_TITLES = {
    ScoreBand.FLAGGED_HIGH: "Flagged, higher scores",
    ScoreBand.FLAGGED_LOW: "Flagged, lower scores",
    ScoreBand.UNFLAGGED_HIGH: "Not flagged, highest scores",
    ScoreBand.UNFLAGGED_MIDDLE: "Not flagged, middling scores",
    ScoreBand.UNFLAGGED_LOW: "Not flagged, lowest scores",
    ScoreBand.UNSCORED: "Not scored",
}


def assign_score_bands(scores: FloatArray, threshold: float) -> IntArray:
    """Return the `ScoreBand` value of each of `scores`, where NaN means unscored.

    Flagged scores are cut at `FLAGGED_QUANTILES` and the others at `UNFLAGGED_QUANTILES`. Equal scores share a band,
    so a band may be empty.
    """
    bands = np.full(len(scores), ScoreBand.UNSCORED.value)
    flagged = reaches_threshold(scores, threshold)
    unflagged = ~flagged & ~np.isnan(scores)
    if flagged.any():
        bands[flagged] = ScoreBand.FLAGGED_LOW - _assign_quantile_bins(scores[flagged], FLAGGED_QUANTILES)
    if unflagged.any():
        bands[unflagged] = ScoreBand.UNFLAGGED_LOW - _assign_quantile_bins(scores[unflagged], UNFLAGGED_QUANTILES)
    return bands


def estimate_case_rates(scores: FloatArray, bands: IntArray) -> FloatArray:
    """Return each band's mean score, which is its case rate under calibration. NaN counts as the overall mean."""
    mean_score = np.nansum(scores) / max(1, int(np.isfinite(scores).sum()))
    score_sums = np.bincount(bands, np.where(np.isnan(scores), mean_score, scores), minlength=len(ScoreBand))
    chart_counts = np.bincount(bands, minlength=len(ScoreBand))
    return np.asarray(score_sums / chart_counts.clip(min=1))


def allocate_neyman(pool_sizes: IntArray, case_rates: FloatArray, sample_size: int) -> IntArray:
    """Return the number of charts to draw from each stratum, by Neyman allocation in whole numbers.

    Each stratum first gets a minimum. Raising its draws from n to n + 1 then reduces the variance of the estimated
    total by N² p(1 − p) / (n(n + 1)), and the remaining draws go to the largest reductions. `sample_size` must be at
    least the number of non-empty pools, and at most the sum of `pool_sizes`.

    Source: Wright (2012), The American Statistician 66(4), 217-224.
    """
    min_draws = min(MIN_DRAWS_PER_STRATUM, sample_size // int(np.count_nonzero(pool_sizes)))
    base_allocation: IntArray = pool_sizes.clip(max=min_draws)
    case_rates = case_rates.clip(MIN_CASE_RATE, MAX_CASE_RATE)
    variance_factors = pool_sizes**2.0 * case_rates * (1 - case_rates)

    # One candidate for each possible additional draw: its stratum, and the stratum's number of draws before it.
    draw_ranges = [
        np.arange(base_draws, min(pool_size, sample_size))
        for base_draws, pool_size in zip(base_allocation, pool_sizes, strict=True)
    ]
    strata = np.repeat(np.arange(len(pool_sizes)), [len(draw_range) for draw_range in draw_ranges])
    draw_counts = np.concatenate(draw_ranges)
    variance_reductions = variance_factors[strata] / (draw_counts * (draw_counts + 1.0))

    best_candidates = np.argsort(-variance_reductions, kind="stable")[: sample_size - base_allocation.sum()]
    return base_allocation + np.bincount(strata[best_candidates], minlength=len(pool_sizes))


def _assign_quantile_bins(scores: FloatArray, quantiles: list[float]) -> IntArray:
    return np.searchsorted(np.quantile(scores, quantiles), scores)
