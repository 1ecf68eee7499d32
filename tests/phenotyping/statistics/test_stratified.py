"""Stratified sampling: allocation, and estimates of charts and patients."""

from itertools import combinations

import numpy as np
import pytest
from scipy.stats import hypergeom

from benchmarks.prevalence import MEASURES, Scenario, simulate_scenario
from chartreview.lib.intervals import UNDEFINED_ESTIMATE
from phenotyping.statistics.allocation import ScoreBand, allocate_neyman, assign_score_bands
from phenotyping.statistics.stratified import AnswerCounts, Stratum, estimate_case_count
from phenotyping.statistics.survey import SamplingStatus, SurveyAnswer, SurveyChart, SurveyEstimator


def run_survey(population, sampled_ids):
    """Rate `sampled_ids` and their supplementary charts. `population` has pairs of patient id and label."""
    rated_ids = set(sampled_ids)
    while True:
        charts = []
        for chart_id, (patient_id, positive) in enumerate(population):
            status = SamplingStatus.SAMPLED if chart_id in sampled_ids else SamplingStatus.OTHER
            true_answer = SurveyAnswer.PRESENT if positive else SurveyAnswer.ABSENT
            answer = true_answer if chart_id in rated_ids else SurveyAnswer.PENDING
            charts.append(SurveyChart(chart_id, patient_id, ScoreBand.UNFLAGGED_LOW, status, answer))
        estimator = SurveyEstimator({ScoreBand.UNFLAGGED_LOW: len(population)}, charts)
        if not estimator.supplementary_chart_ids:
            return estimator
        rated_ids |= estimator.supplementary_chart_ids


@pytest.mark.parametrize(
    ("pool_size", "sample_size", "case_count"), [(10_000, 200, 0), (10_000, 200, 3), (500, 100, 40), (80, 60, 60)]
)
def test_one_stratum_gets_the_exact_hypergeometric_interval(pool_size, sample_size, case_count):
    totals = np.arange(pool_size + 1)
    distribution = hypergeom(pool_size, totals, sample_size)
    plausible_totals = totals[(distribution.cdf(case_count) > 0.025) & (distribution.sf(case_count - 1) > 0.025)]
    estimate = estimate_case_count([Stratum(pool_size, AnswerCounts(case_count, sample_size - case_count))])
    assert estimate["value"] == pool_size * case_count / sample_size
    assert [estimate["low"], estimate["high"]] == pytest.approx([plausible_totals[0], plausible_totals[-1]], abs=2)


def test_a_large_stratum_with_no_case_still_widens_the_interval():
    flagged = Stratum(700, AnswerCounts(45, 55))
    unflagged = Stratum(19_300, AnswerCounts(0, 300))
    estimate = estimate_case_count([flagged, unflagged])
    assert estimate["value"] == estimate_case_count([flagged])["value"]
    assert estimate["high"] > 315 + 3 / 300 * unflagged.pool_size  # The rule of three.


def test_a_census_has_no_sampling_error():
    estimate = estimate_case_count([Stratum(10, AnswerCounts(4, 6), known=AnswerCounts(3, 20))])
    assert estimate == {"value": 7, "low": 7, "high": 7}


@pytest.mark.parametrize(
    ("stratum", "expected"),
    [
        (Stratum(10, AnswerCounts(4, 4, unsettled=2)), {"value": 5, "low": 4, "high": 6}),
        (Stratum(10, AnswerCounts(4, 6), known=AnswerCounts(unsettled=5)), {"value": 6, "low": 4, "high": 9}),
    ],
)
def test_unsettled_charts_are_imputed_and_widen_the_interval(stratum, expected):
    assert estimate_case_count([stratum]) == expected


def test_a_stratum_without_a_settled_chart_makes_the_estimate_undefined():
    strata = [Stratum(10, AnswerCounts(4, 6)), Stratum(900, AnswerCounts(unsettled=3))]
    assert estimate_case_count(strata) == UNDEFINED_ESTIMATE


def test_the_estimates_are_unbiased_over_all_possible_samples():
    # Patient 0 has three positive charts, patient 1 has one after two negative ones, and patient 2 has none.
    population = [(0, True), (1, False), (0, True), (1, False), (2, False), (0, True), (1, True), (2, False)]
    estimators = [run_survey(population, sampled_ids) for sampled_ids in combinations(range(len(population)), 3)]
    assert np.mean([estimator.positive_charts["value"] for estimator in estimators]) == pytest.approx(4)
    assert np.mean([estimator.positive_patients["value"] for estimator in estimators]) == pytest.approx(2)


@pytest.mark.slow
@pytest.mark.parametrize(
    "scenario", [Scenario(size=200), Scenario(0.1, 0.6, 0.8, charts_per_patient=3, size=80, charts=2000)]
)
def test_simulated_estimates_are_unbiased_and_their_intervals_cover_the_true_value(scenario):
    result = simulate_scenario(scenario, 200)
    for name in MEASURES:
        assert result[f"{name}_coverage"] >= 0.94
        assert result[f"{name}_mean"] == pytest.approx(result[f"{name}_true"], abs=3 * result[f"{name}_mean_error"])


def test_bands_follow_the_quantiles_of_the_score():
    bands = assign_score_bands(np.array([*np.linspace(0, 0.4, 100), 0.5, 0.6, 0.7, 0.8, np.nan]), 0.5)
    assert np.bincount(bands).tolist() == [2, 2, 5, 20, 75, 1]
    assert (np.diff(bands[:-1]) <= 0).all()


def test_equal_scores_share_a_band():
    bands = assign_score_bands(np.array([0.0] * 90 + [1.0] * 10), 0.5)
    assert set(bands) == {ScoreBand.UNFLAGGED_LOW, ScoreBand.FLAGGED_LOW}


def test_an_allocation_has_the_requested_size_and_samples_every_stratum():
    rng = np.random.default_rng(0)
    for _ in range(200):
        pool_sizes = rng.integers(0, 10 ** rng.integers(1, 5, 6))
        pool_sizes[0] += 12
        sample_size = rng.integers(12, pool_sizes.sum() + 1)
        draw_counts = allocate_neyman(pool_sizes, rng.choice([0, 0.001, 0.5, 1], 6), sample_size)
        assert draw_counts.sum() == sample_size
        assert ((np.minimum(pool_sizes, 2) <= draw_counts) & (draw_counts <= pool_sizes)).all()


def test_the_allocation_is_proportional_to_the_standard_deviations():
    assert allocate_neyman(np.array([1000, 1000]), np.array([0.5, 0.1]), 160).tolist() == [100, 60]
