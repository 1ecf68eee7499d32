"""Parameter lists and helpers for the tests of the engine."""

from dataclasses import replace

import numpy as np

from phenotyping.engine.api import WordVectors, get_estimator_class, get_setting_specs, list_kinds

TRAINABLE_KINDS = list_kinds(lambda capabilities: capabilities.is_trainable)
KIND_INPUT_PAIRS = [(kind, input) for kind in TRAINABLE_KINDS for input in get_estimator_class(kind).inputs]


def build_random_vectors(words):
    matrix = np.random.default_rng(0).standard_normal((len(words), 100), np.float32)
    return WordVectors(words, matrix / np.linalg.norm(matrix, axis=1, keepdims=True))


def get_short_training_overrides(kind, epoch_count=3):
    """Return the overrides for a test that does not need the model to converge."""
    overrides = {"epochs": str(epoch_count), "batch_size": "40"}
    return {name: value for name, value in overrides.items() if name in get_setting_specs(kind)}


def replace_parameters(classifier, **changes):
    """Return `classifier` with `changes` to its estimator's parameters, which are not validated."""
    estimator = classifier.estimator
    parameters = replace(estimator.parameters, **changes)
    return replace(classifier, estimator=estimator.from_parameters(estimator.input, parameters))


def flip_one_bit(data):
    return data[:-99] + bytes([data[-99] ^ 1]) + data[-98:]
