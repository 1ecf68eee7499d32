"""Chance-corrected agreement coefficients with 95% intervals. The tests compare them with published examples."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chartreview.lib.intervals import UNDEFINED_ESTIMATE, Z_95, IntervalEstimate

type PairCounts = Mapping[tuple[str, str], int]
"""Maps the answers of two raters to the number of charts on which they gave them."""
type FloatArray = NDArray[np.float64]
type Statistic = Callable[[FloatArray, FloatArray], FloatArray]
"""Takes `patterns` (pattern, category) and `frequencies` (sample, pattern), and returns one value for each sample.

A pattern counts the raters of a chart by category. A frequency is the number of charts with that pattern.
"""

BOOTSTRAP_SAMPLE_COUNT = 1000
RULE_OF_THREE_COUNT = 3
"""The 95% upper bound on an expected count when none was observed. Perfect agreement uses it for its lower bound."""
SINGLE_CATEGORY_MESSAGE = "Every answer was the same, so agreement beyond chance cannot be measured."


class AgreementCoefficient(NamedTuple):
    estimate: IntervalEstimate
    n: int
    """The number of charts."""
    undefined_reason: str = ""


def compute_cohen_kappa(pair_counts: PairCounts, order: Sequence[str] | None = None) -> AgreementCoefficient:
    """Return Cohen's kappa for two raters. If `order` ranks the answers, return the linearly weighted kappa."""
    chart_count = sum(pair_counts.values())
    observed_answers = {answer for pair, count in pair_counts.items() if count for answer in pair}
    if chart_count < 2:
        return AgreementCoefficient(UNDEFINED_ESTIMATE, chart_count, "Fewer than two charts were rated by both.")
    if len(observed_answers) < 2:
        return AgreementCoefficient(UNDEFINED_ESTIMATE, chart_count, SINGLE_CATEGORY_MESSAGE)

    categories = order or sorted(observed_answers)
    table = np.array([[pair_counts.get((row, column), 0) for column in categories] for row in categories], np.float64)
    identity = np.eye(len(categories))
    weights = _build_linear_weights(len(categories)) if order else identity
    kappa, low, high = _estimate_weighted_kappa(table, weights)
    if len(categories) == 2 and not table.diagonal().all():
        # An empty diagonal cell collapses the large-sample interval. Adding 0.5 to every cell corrects that.
        _, corrected_low, corrected_high = _estimate_weighted_kappa(table + 0.5, weights)
        low = min(low, corrected_low)
        high = max(high, corrected_high)
    if table.trace() == chart_count:
        off_diagonal = 1 - identity
        low, _, _ = _estimate_weighted_kappa(table + RULE_OF_THREE_COUNT * off_diagonal / off_diagonal.sum(), weights)
    return AgreementCoefficient(IntervalEstimate(value=kappa, low=low, high=high), chart_count)


def compute_fleiss_kappa(charts: Iterable[Sequence[str]], categories: Sequence[str]) -> AgreementCoefficient:
    """Return Fleiss' kappa. Each of `charts` lists its answers, and their number may differ between charts."""
    return _bootstrap_statistic(charts, categories, partial(_correct_for_chance, chance_model=_compute_fleiss_chance))


def compute_gwet_ac1(charts: Iterable[Sequence[str]], categories: Sequence[str]) -> AgreementCoefficient:
    """Return Gwet's AC1, which unlike kappa stays high when raters agree on a rare condition."""
    return _bootstrap_statistic(charts, categories, partial(_correct_for_chance, chance_model=_compute_gwet_chance))


def compute_krippendorff_alpha(charts: Iterable[Sequence[str]], categories: Sequence[str]) -> AgreementCoefficient:
    """Return Krippendorff's alpha for nominal answers."""
    return _bootstrap_statistic(charts, categories, _compute_nominal_alpha)


def _build_linear_weights(category_count: int) -> FloatArray:
    """Return agreement weights w[i, j] = 1 - |i - j| / (k - 1) for k categories."""
    ranks = np.arange(category_count)
    return np.asarray(1 - abs(ranks[:, None] - ranks) / (category_count - 1))


def _estimate_weighted_kappa(table: FloatArray, weights: FloatArray) -> tuple[float, float, float]:
    """Return kappa for the contingency `table`, and the bounds of its large-sample (delta method) 95% interval."""
    chart_count = table.sum()
    proportions = table / chart_count
    row_marginals = proportions.sum(axis=1)
    column_marginals = proportions.sum(axis=0)
    chance_agreement = row_marginals @ weights @ column_marginals
    # Computed from integer counts, so that agreement at chance level gives exactly 0.
    observed_disagreement = chart_count * (table * (1 - weights)).sum()
    expected_disagreement = table.sum(axis=1) @ (1 - weights) @ table.sum(axis=0)
    kappa = 1 - observed_disagreement / expected_disagreement

    influence = weights - ((weights @ column_marginals)[:, None] + row_marginals @ weights) * (1 - kappa)
    influence_variance = (proportions * (influence - (proportions * influence).sum()) ** 2).sum()
    margin = Z_95 * np.sqrt(influence_variance / chart_count) / (1 - chance_agreement)
    return float(kappa), max(-1, float(kappa - margin)), min(1, float(kappa + margin))


def _compute_fleiss_chance(category_proportions: FloatArray) -> FloatArray:
    """Return sum(p ** 2) over the categories."""
    return np.asarray((category_proportions**2).sum(axis=1))


def _compute_gwet_chance(category_proportions: FloatArray) -> FloatArray:
    """Return sum(p * (1 - p)) / (k - 1) over the k categories."""
    category_count = category_proportions.shape[1]
    return np.asarray((1 - _compute_fleiss_chance(category_proportions)) / (category_count - 1))


def _correct_for_chance(
    patterns: FloatArray, frequencies: FloatArray, *, chance_model: Callable[[FloatArray], FloatArray]
) -> FloatArray:
    """Return (observed - chance) / (1 - chance), where observed is the mean fraction of rater pairs that agree."""
    rater_counts = patterns.sum(axis=1)
    pattern_proportions = frequencies / frequencies.sum(axis=1, keepdims=True)
    agreeing_fractions = (patterns * (patterns - 1)).sum(axis=1) / (rater_counts * (rater_counts - 1))
    observed_agreement = pattern_proportions @ agreeing_fractions
    chance_agreement = chance_model(pattern_proportions @ (patterns / rater_counts[:, None]))
    # Rounding makes the result undefined, and not arbitrary, when chance agreement is 1 up to floating-point error.
    return np.asarray((observed_agreement - chance_agreement) / np.round(1 - chance_agreement, 12))


def _compute_nominal_alpha(patterns: FloatArray, frequencies: FloatArray) -> FloatArray:
    """Return 1 - observed disagreement / expected disagreement."""
    rater_counts = patterns.sum(axis=1)
    category_totals = frequencies @ patterns
    rating_count = category_totals.sum(axis=1)
    observed_disagreement = frequencies @ ((rater_counts**2 - (patterns**2).sum(axis=1)) / (rater_counts - 1))
    expected_disagreement = (rating_count**2 - (category_totals**2).sum(axis=1)) / (rating_count - 1)
    return np.asarray(1 - observed_disagreement / expected_disagreement)


def _count_patterns(charts: Iterable[Sequence[str]], categories: Sequence[str]) -> Counter[tuple[int, ...]]:
    """Count the charts that have at least two answers, by their number of answers in each category."""
    pattern_counts = Counter[tuple[int, ...]]()
    for answers, chart_count in Counter(map(tuple, charts)).items():
        if len(answers) > 1:
            pattern_counts[tuple(map(answers.count, categories))] += chart_count
    return pattern_counts


def _bootstrap_statistic(
    charts: Iterable[Sequence[str]], categories: Sequence[str], statistic: Statistic
) -> AgreementCoefficient:
    """Return `statistic` with a percentile bootstrap interval over `charts`.

    The charts have few distinct patterns, so each bootstrap sample is one multinomial draw of their frequencies.
    """
    pattern_counts = _count_patterns(charts, categories)
    chart_count = pattern_counts.total()
    if chart_count < 2:
        return AgreementCoefficient(UNDEFINED_ESTIMATE, chart_count, "Fewer than two charts have more than one rating.")
    sorted_patterns = sorted(pattern_counts)
    patterns = np.array(sorted_patterns, float)
    frequencies = np.array([pattern_counts[pattern] for pattern in sorted_patterns], float)
    rng = np.random.default_rng(0)
    bootstrap_frequencies = rng.multinomial(chart_count, frequencies / chart_count, BOOTSTRAP_SAMPLE_COUNT)
    with np.errstate(all="ignore"):
        values = statistic(patterns, np.vstack([frequencies, bootstrap_frequencies]))
    point_estimate = values[0].item()
    if not np.isfinite(point_estimate):
        return AgreementCoefficient(UNDEFINED_ESTIMATE, chart_count, SINGLE_CATEGORY_MESSAGE)

    bootstrap_values = values[1:]
    low, high = np.quantile(bootstrap_values[np.isfinite(bootstrap_values)], [0.025, 0.975]).tolist()
    is_unanimous = (patterns.max(axis=1) == patterns.sum(axis=1)).all()
    if is_unanimous:
        disagreement_pattern = np.arange(len(categories)) < 2  # one rater in each of the first two categories
        extended_frequencies = np.append(frequencies, RULE_OF_THREE_COUNT)[None]
        low = statistic(np.vstack([patterns, disagreement_pattern]), extended_frequencies).item()
    return AgreementCoefficient(IntervalEstimate(value=point_estimate, low=low, high=high), chart_count)
