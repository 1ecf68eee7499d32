"""Hypothesis tests between two models."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from phenotyping.statistics.paired_tests import (
    adjust_holm,
    compare_accuracy,
    compare_auroc,
    run_delong_test,
    run_mcnemar_test,
)
from tests.support.samples import build_sample, repeat_charts, simulate_samples


def compute_pairwise_wins(sample):
    """Return a matrix of positive by negative charts: 1 if the positive ranks higher, 0.5 for a tie, and else 0."""
    differences = sample.probabilities[sample.labels][:, None] - sample.probabilities[~sample.labels]
    return (np.sign(differences) + 1) / 2


def test_delongs_test_equals_its_definition_over_all_pairs():
    _, *samples = simulate_samples(1, size=60)
    first, second = (replace(sample, probabilities=sample.probabilities.round(1)) for sample in samples)
    differences = compute_pairwise_wins(first) - compute_pairwise_wins(second)
    positive_count, negative_count = differences.shape
    variance = differences.mean(1).var(ddof=1) / positive_count + differences.mean(0).var(ddof=1) / negative_count
    estimate = run_delong_test(first, second).difference
    assert estimate["value"] == pytest.approx(differences.mean())
    assert estimate["low"] == pytest.approx(differences.mean() - 1.959964 * np.sqrt(variance))


def test_delongs_test_has_its_nominal_type_1_error_rate():
    p_values = [run_delong_test(first, second).p_value for _, first, second in map(simulate_samples, range(400))]
    assert 0.02 < np.mean(np.array(p_values) < 0.05) < 0.09


def test_patients_with_several_charts_are_compared_by_a_paired_bootstrap():
    better, worse, _ = simulate_samples(2, size=150, noise=2)
    result = compare_auroc(repeat_charts(better, 6), repeat_charts(worse, 6))
    assert result.test_name == "Paired bootstrap"
    assert result.difference == pytest.approx(compare_auroc(better, worse).difference, abs=0.01)


def test_mcnemars_test_uses_only_the_discordant_charts():
    first = build_sample([True] * 100, [1] * 80 + [0] * 20)
    second = build_sample([True] * 100, [0] * 15 + [1] * 70 + [0] * 15)
    assert compare_accuracy(first, second, (0.5, 0.5)).p_value == pytest.approx(0.04417, abs=1e-5)  # χ² = 81 / 20


@pytest.mark.parametrize(("win_count", "loss_count"), [(1, 0), (3, 9), (40, 2)])
def test_mcnemars_test_equals_statsmodels(win_count, loss_count):
    differences = np.array([1.0] * win_count + [-1.0] * loss_count + [0.0] * 10)
    expected = mcnemar([[0, win_count], [loss_count, 0]], exact=False).pvalue
    assert run_mcnemar_test(differences).p_value == pytest.approx(expected)


@pytest.mark.parametrize("differences", [[0.0, 0.0], [1.0, -1.0]])
def test_equal_accuracies_have_the_p_value_1(differences):
    assert run_mcnemar_test(np.array(differences)).p_value == 1


@pytest.mark.parametrize(("p_values", "expected"), [([0.01, 0.04, 0.03], [0.03, 0.06, 0.06]), ([], [])])
def test_holms_adjustment_keeps_the_order_of_the_p_values(p_values, expected):
    assert adjust_holm(p_values) == pytest.approx(expected)


@settings(derandomize=True, max_examples=8, deadline=None)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_holms_adjustment_equals_statsmodels(p_values):
    _, expected, *_ = multipletests(p_values, method="holm")
    assert adjust_holm(p_values) == pytest.approx(expected.tolist())
