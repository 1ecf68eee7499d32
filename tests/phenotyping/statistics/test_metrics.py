"""Classification metrics, thresholds, calibration and sample size planning."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from phenotyping.statistics.calibration import run_hosmer_lemeshow_test
from phenotyping.statistics.curves import ThresholdCurve
from phenotyping.statistics.metrics import estimate_metrics
from phenotyping.statistics.sample_size import SampleSizePlan
from tests.support.samples import build_sample, repeat_charts, simulate_samples

# Rows of label, probability and weight. The few distinct probabilities produce ties.
CHART_ROWS = st.lists(
    st.tuples(st.booleans(), st.sampled_from([0.1, 0.3, 0.5, 0.9]), st.sampled_from([1, 2.5, 40])), max_size=30
)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(CHART_ROWS)
def test_every_metric_equals_scikit_learn_with_ties_and_weights(rows):
    labels, probabilities, weights = zip((True, 0.9, 1), (False, 0.1, 1), *rows, strict=True)
    predictions = [probability >= 0.5 for probability in probabilities]
    estimates = estimate_metrics(build_sample(labels, probabilities, weights=weights), 0.5)
    assert {name: estimate["value"] for name, estimate in estimates.items()} == pytest.approx(
        {
            "auroc": metrics.roc_auc_score(labels, probabilities, sample_weight=weights),
            "average_precision": metrics.average_precision_score(labels, probabilities, sample_weight=weights),
            "f1": metrics.f1_score(labels, predictions, sample_weight=weights),
            "macro_f1": metrics.f1_score(labels, predictions, average="macro", sample_weight=weights),
            "sensitivity": metrics.recall_score(labels, predictions, sample_weight=weights),
            "specificity": metrics.recall_score(labels, predictions, pos_label=False, sample_weight=weights),
            "ppv": metrics.precision_score(labels, predictions, sample_weight=weights),
            "npv": metrics.precision_score(labels, predictions, pos_label=False, sample_weight=weights),
            "brier": metrics.brier_score_loss(labels, probabilities, sample_weight=weights),
        }
    )


def test_copies_of_a_patients_chart_do_not_narrow_the_interval():
    _, sample, _ = simulate_samples(0, size=100)
    expected = estimate_metrics(sample, 0.5)["auroc"]
    assert estimate_metrics(repeat_charts(sample, 5), 0.5)["auroc"] == pytest.approx(expected)


def test_a_perfect_score_gets_the_wilson_interval():
    estimates = estimate_metrics(build_sample([True] * 10 + [False] * 90, [0.9] * 10 + [0.1] * 90), 0.5)
    assert estimates["sensitivity"]["low"] == pytest.approx(0.7225, abs=1e-4)
    assert estimates["specificity"]["low"] == pytest.approx(0.9591, abs=1e-4)


@pytest.mark.parametrize(
    ("metric", "target", "expected"),
    [
        ("sensitivity", 0.5, 0.7),
        ("sensitivity", 0.75, 0.6),
        ("sensitivity", 0.8, 0.3),
        ("ppv", 0.6, 0.6),
        ("ppv", 0.9, 0.9),
    ],
)
def test_the_threshold_is_the_best_one_that_reaches_the_target(metric, target, expected):
    curve = ThresholdCurve(build_sample([1, 0, 1, 1, 0, 0, 1], [0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3]))
    assert curve.find_threshold(metric, target) == pytest.approx(expected, abs=1e-5)


def test_an_unreachable_target_has_no_threshold():
    assert ThresholdCurve(build_sample([0, 1], [0.9, 0.1])).find_threshold("ppv", 0.9) is None


def test_the_hosmer_lemeshow_test_has_its_nominal_type_1_error_rate():
    calibrated_samples = (simulate_samples(seed)[0] for seed in range(400))
    p_values = [run_hosmer_lemeshow_test(sample, is_calibration_sample=False).p_value for sample in calibrated_samples]
    assert 0.02 < np.mean(np.array(p_values) < 0.05) < 0.09


def test_the_plan_gives_the_test_positives_interval_width_and_rater_hours():
    plan = SampleSizePlan(
        chart_count=1000, prevalence=0.1, sensitivity=0.8, test_fraction=0.2, ratings_per_chart=2, minutes_per_rating=6
    )
    assert (plan.test_positives, plan.interval_width, plan.rater_hours) == pytest.approx((20, 0.3354, 200), abs=1e-4)
