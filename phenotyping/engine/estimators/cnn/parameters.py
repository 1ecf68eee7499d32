"""The stored parameters of a CNN. `network` converts them to and from tensors."""

from dataclasses import dataclass, field

import numpy as np

from phenotyping.engine.arrays import Float16Array, Float32Array, Int32Array
from phenotyping.engine.estimators.symbol_estimator import Parameters
from phenotyping.engine.limits import (
    MAX_DIMENSIONS,
    MAX_FILTER_WIDTH,
    MAX_FILTERS,
    MAX_FOLDS,
    MAX_GATE_ANCHORS,
    MAX_GATE_OVERRIDES,
    MAX_MASKED_PHRASE_LENGTH,
    MAX_POSITION_WEIGHT,
)
from phenotyping.engine.preprocessing.assertion import AssertionStatus
from phenotyping.engine.preprocessing.symbols import FIRST_SYMBOL_ID, PADDING_ID
from phenotyping.engine.serialization.validation import validate_array, validate_condition

MAX_ID = 2**31 - 1
MAX_BANKS = MAX_FILTER_WIDTH * len(AssertionStatus)


@dataclass(frozen=True)
class CnnParameters(Parameters):
    """One CNN per fold. The words of the study's vectors, if it uses them, have the first ids, and `symbols` follow."""

    STORAGE_KEYS = Parameters.STORAGE_KEYS | {
        "symbol_vectors": "vectors",
        "shared_word_count": "shared_count",
        "widths": "widths",
        "statuses": "senses",
        "masked_phrases": "muted",
        "position_weight": "tilt",
        "filter_counts": "sizes",
        "taps": "taps",
        "biases": "biases",
        "output_weights": "heads",
        "tuned_counts": "tuned_counts",
        "tuned_ids": "tuned_ids",
        "tuned_vectors": "tuned_vectors",
    }
    OPTIONAL_STORAGE_KEYS = Parameters.OPTIONAL_STORAGE_KEYS | {
        "gate_anchors": "gate_anchors",
        "gate_overrides": "gate_overrides",
        "counted_phrases": "counted_phrases",
        "function_word_ids": "function_word_ids",
        "topic_word_ids": "topic_word_ids",
    }

    symbol_vectors: Float32Array  # [symbols, dimensions]
    shared_word_count: Int32Array  # Scalar
    widths: Int32Array  # [banks]
    statuses: Int32Array  # [banks]
    masked_phrases: Int32Array  # [phrases, MAX_MASKED_PHRASE_LENGTH]: rejected by reviewers, and hidden from filters
    position_weight: Float32Array  # Scalar
    filter_counts: Int32Array  # [folds, banks]
    taps: Float32Array  # [taps, dimensions]: the kernels' rows, ordered by fold, bank and filter
    biases: Float32Array  # [filters]
    output_weights: Float32Array  # [filters]
    tuned_counts: Int32Array  # [folds]: the number of fine-tuned vectors
    tuned_ids: Int32Array
    tuned_vectors: Float16Array
    # The phrases whose mentions the context gate decides on. A row is a first id, and a second id or padding.
    gate_anchors: Int32Array = field(default_factory=lambda: np.empty((0, 2), np.int32))
    # In order of application. A row is a fold, a feature, and 1 if a mention with that feature counts or else 0.
    gate_overrides: Int32Array = field(default_factory=lambda: np.empty((0, 3), np.int32))
    # Like `masked_phrases`, but confirmed by reviewers. They count whatever the context rules say.
    counted_phrases: Int32Array = field(default_factory=lambda: np.empty((0, MAX_MASKED_PHRASE_LENGTH), np.int32))
    # The words that are trimmed from the edges of highlights
    function_word_ids: Int32Array = field(default_factory=lambda: np.empty(0, np.int32))
    # The words that rank charts by their topic, and are not highlighted by themselves
    topic_word_ids: Int32Array = field(default_factory=lambda: np.empty(0, np.int32))

    @property
    def id_count(self) -> int:
        return super().id_count + int(self.shared_word_count)

    def validate(self) -> None:
        super().validate()
        validate_array(self.symbol_vectors, "vectors", np.float32, (len(self.symbols), range(1, MAX_DIMENSIONS + 1)))
        validate_array(self.shared_word_count, "words", np.int32, (), 0, MAX_ID)
        dimensions = self.symbol_vectors.shape[1]
        max_id = self.id_count - 1

        validate_array(self.widths, "widths", np.int32, (range(1, MAX_BANKS + 1),), 1, MAX_FILTER_WIDTH)
        validate_array(self.statuses, "assertion statuses", np.int32, self.widths.shape, 0, max(AssertionStatus))
        validate_array(self.masked_phrases, "masked phrases", np.int32, (None, MAX_MASKED_PHRASE_LENGTH), 0, max_id)
        validate_condition((self.masked_phrases[:, 0] != PADDING_ID).all(), "a masked phrase is empty")
        validate_array(
            self.position_weight, "position weights", np.float32, (), -MAX_POSITION_WEIGHT, MAX_POSITION_WEIGHT
        )

        validate_array(self.filter_counts, "filters", np.int32, (self.fold_count, len(self.widths)), 0, MAX_FILTERS)
        filter_count = int(self.filter_counts.sum())
        validate_array(self.taps, "kernels", np.float32, (int((self.filter_counts * self.widths).sum()), dimensions))
        validate_array(self.biases, "biases", np.float32, (filter_count,))
        validate_array(self.output_weights, "output weights", np.float32, (filter_count,))

        validate_array(self.tuned_counts, "tuned vectors", np.int32, (self.fold_count,), 0, self.id_count)
        tuned_count = int(self.tuned_counts.sum())
        validate_array(self.tuned_ids, "tuned vectors", np.int32, (tuned_count,), 0, max_id)
        validate_array(self.tuned_vectors, "tuned vectors", np.float16, (tuned_count, dimensions))
        self._validate_context_arrays()

    def _validate_context_arrays(self) -> None:
        max_id = self.id_count - 1
        validate_array(self.gate_anchors, "gate anchors", np.int32, (range(MAX_GATE_ANCHORS + 1), 2), 0, max_id)
        validate_condition((self.gate_anchors[:, 0] != PADDING_ID).all(), "a gate anchor is empty")
        override_counts = range(MAX_GATE_OVERRIDES * MAX_FOLDS + 1)
        validate_array(self.gate_overrides, "gate overrides", np.int32, (override_counts, 3), 0, MAX_ID)
        validate_condition((self.gate_overrides[:, 0] < self.fold_count).all(), "a gate override has no fold")
        validate_array(self.counted_phrases, "counted phrases", np.int32, (None, MAX_MASKED_PHRASE_LENGTH), 0, max_id)
        validate_condition((self.counted_phrases[:, 0] != PADDING_ID).all(), "a counted phrase is empty")
        max_word_id = FIRST_SYMBOL_ID + int(self.shared_word_count) - 1
        validate_array(self.function_word_ids, "function words", np.int32, (None,), FIRST_SYMBOL_ID, max_word_id)
        validate_array(self.topic_word_ids, "topic words", np.int32, (None,), FIRST_SYMBOL_ID, max_word_id)
