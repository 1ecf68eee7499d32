import numpy as np
import pytest

from phenotyping.engine.api import Classifier, EngineError, recalibrate_model
from phenotyping.engine.model_selection.calibration import Calibration, ModelOutput

LOGITS = np.random.default_rng(0).normal(size=4000)


def fit_unweighted(logits, labels):
    return Calibration.fit(logits, labels, np.ones(len(labels)))


def sample_labels(true_logits):
    return np.random.default_rng(1).random(len(true_logits)) < 1 / (1 + np.exp(-true_logits))


def test_the_true_slope_and_intercept_are_recovered():
    calibration = fit_unweighted(LOGITS, sample_labels(2 * LOGITS - 1))
    assert (calibration.slope, calibration.intercept) == pytest.approx((2, -1), abs=0.15)


@pytest.mark.parametrize("logits", [-LOGITS, np.zeros_like(LOGITS)], ids=["inverted", "constant"])
def test_uninformative_logits_give_the_prevalence_and_a_positive_slope(logits):
    labels = LOGITS > 1
    calibration = fit_unweighted(logits, labels)
    assert calibration.slope > 0
    assert calibration.predict_proba(ModelOutput.from_logits(logits)) == pytest.approx(labels.mean(), abs=0.01)


def test_a_few_perfectly_separated_charts_do_not_give_extreme_probabilities():
    logits = np.repeat([-9.0, 9.0], 3)
    labels = logits > 0
    calibration = fit_unweighted(logits, labels)
    probabilities = calibration.predict_proba(ModelOutput.from_logits(logits)._replace(has_evidence=labels))
    assert ((probabilities >= calibration.threshold) == labels).all()
    assert 0.1 < probabilities.min() < probabilities.max() < 0.9


def test_a_chart_without_evidence_is_not_flagged():
    calibration = Calibration(slope=1, intercept=0, threshold=0.3)
    output = ModelOutput.from_logits(np.zeros(2))._replace(has_evidence=np.array([True, False]))
    with_evidence, without_evidence = calibration.predict_proba(output)
    assert without_evidence < calibration.threshold < with_evidence


def test_sampling_weights_correct_for_oversampled_positives():
    labels = sample_labels(LOGITS - 3)
    is_sampled = labels | (np.arange(len(labels)) % 5 == 0)
    weighted = Calibration.fit(LOGITS[is_sampled], labels[is_sampled], np.where(labels, 1.0, 5.0)[is_sampled])
    assert weighted == pytest.approx(fit_unweighted(LOGITS, labels), rel=0.1)
    assert fit_unweighted(LOGITS[is_sampled], labels[is_sampled]).intercept > weighted.intercept + 1


@pytest.mark.parametrize(("labels", "weights"), [([True, True], [1, 1]), ([True, False], [1, 0])])
def test_a_single_class_or_a_zero_weight_is_rejected(labels, weights):
    with pytest.raises(EngineError):
        Calibration.fit(np.zeros(2), np.array(labels), np.array(weights, float))


def test_recalibration_matches_the_new_prevalence_and_keeps_the_weights(get_fit, examples, score_chart):
    original = get_fit("logistic", "concepts").classifier
    probabilities = [score_chart(original, example.chart).probability for example in examples]
    labels = [example.positive and index % 2 == 0 for index, example in enumerate(examples)]
    data, threshold = recalibrate_model(original.to_bytes(), probabilities, labels, [1] * len(labels))
    recalibrated = Classifier.from_bytes(data)
    new_probabilities = [score_chart(recalibrated, example.chart).probability for example in examples]
    assert np.mean(new_probabilities) == pytest.approx(1 / 6, abs=0.02)
    assert recalibrated.calibration.threshold == threshold != original.calibration.threshold
    assert recalibrated.list_features() == original.list_features()
