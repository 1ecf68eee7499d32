"""Builds samples for the tests of the statistical functions."""

import numpy as np
from scipy.special import expit

from phenotyping.statistics.sample import ScoredSample


def build_sample(labels, probabilities, patient_ids=None, weights=None):
    """By default, each chart has its own patient and the weight 1."""
    chart_ids = range(len(labels))
    patient_ids = chart_ids if patient_ids is None else patient_ids
    weights = weights or [1] * len(labels)
    return ScoredSample.from_rows(zip(chart_ids, patient_ids, labels, probabilities, weights, strict=True))


def simulate_samples(seed, size=300, noise=1.0):
    """Return the samples of a calibrated model and of two equally noisy models, on the same charts."""
    rng = np.random.default_rng(seed)
    logits = rng.normal(-1, 2, size)
    labels = rng.random(size) < expit(logits)
    return [build_sample(labels, expit(logits + rng.normal(0, scale, size))) for scale in (0, noise, noise)]


def repeat_charts(sample, count):
    """Return a sample in which each patient has `count` identical charts."""
    return build_sample(
        *(np.repeat(column, count) for column in (sample.labels, sample.probabilities, sample.patient_ids))
    )
