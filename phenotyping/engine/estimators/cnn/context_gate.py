"""The context gate, which decides whether each mention of evidence counts, before the filters read it.

A mention starts with the verdict of the context rules. Each fold has a decision list of learned overrides, each of
which tests one feature of the mention: its verdict together with a nearby word or gap. An empty gate changes nothing.
"""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from phenotyping.engine.arrays import BoolArray, FloatArray, IndexArray, Int32Array
from phenotyping.engine.estimators.cnn.parameters import CnnParameters
from phenotyping.engine.inputs.gaps import Gap
from phenotyping.engine.preprocessing.assertion import IS_COUNTED, AssertionStatus
from phenotyping.engine.preprocessing.batch import SymbolBatch
from phenotyping.engine.preprocessing.positions import expand_ranges
from phenotyping.engine.preprocessing.symbols import FIRST_SYMBOL_ID, PADDING_ID

CONTEXT_LENGTH = 8  # In tokens, on each side of a mention
NO_FEATURE = -1
_ID_BITS = 20
_STATUS_BITS = 3


class FeatureType(IntEnum):
    """What a feature tests in addition to the verdict. Models store these values."""

    VERDICT = 0  # Nothing else
    OWN_WORD = 1
    # Each of the rest is the type for the left side. The next higher value is that for the right side.
    GAP = 2
    WORD_ON_LINE = 4
    WORD_ON_OTHER_LINE = 6
    FIRST_NEIGHBOR = 8
    SECOND_NEIGHBOR = 10
    THIRD_NEIGHBOR = 12


class Mentions(NamedTuple):
    """Maximal runs of anchored tokens on one line and with one status, in ascending order."""

    starts: IndexArray
    ends: IndexArray  # Exclusive
    charts: IndexArray
    is_counted: BoolArray  # The verdict of the context rules
    features: Int32Array  # [mentions, features], padded with NO_FEATURE

    def has_feature(self, feature: int) -> BoolArray:
        return np.asarray((self.features == feature).any(1))


class ContextGate(NamedTuple):
    """The arrays are those of `CnnParameters`."""

    anchors: Int32Array
    overrides: Int32Array
    counted_phrases: Int32Array

    @classmethod
    def from_parameters(cls, parameters: CnnParameters) -> Self:
        return cls(parameters.gate_anchors, parameters.gate_overrides, parameters.counted_phrases)

    def apply(self, batch: SymbolBatch, fold_weights: FloatArray) -> SymbolBatch:
        """Return `batch` with the statuses that this gate assigns, by a vote of each chart's `fold_weights`."""
        # Reviewers' corrections come last, so that no override can reverse one.
        return self._apply_overrides(batch, fold_weights).count_phrases(self.counted_phrases)

    def _apply_overrides(self, batch: SymbolBatch, fold_weights: FloatArray) -> SymbolBatch:
        if not len(self.overrides):
            return batch
        mentions = find_mentions(batch, self.anchors)
        verdicts = np.tile(mentions.is_counted, (fold_weights.shape[1], 1))
        for fold, feature, is_counted in self.overrides.tolist():
            verdicts[fold, mentions.has_feature(feature)] = is_counted
        votes_against = (fold_weights[mentions.charts] * (verdicts != mentions.is_counted).T).sum(1)
        rows = np.flatnonzero(votes_against > 0.5 + 1e-6)  # A tie keeps the verdict of the rules.
        statuses = np.where(mentions.is_counted[rows], AssertionStatus.UNCOUNTED, AssertionStatus.AFFIRMED)
        starts, ends = mentions.starts[rows], mentions.ends[rows]
        return batch.replace_statuses(expand_ranges(starts, ends), statuses.repeat(ends - starts))


def find_mentions(batch: SymbolBatch, anchors: Int32Array) -> Mentions:
    """Return the mentions of `anchors`, each of which is a first id and a second id or padding."""
    ids, statuses, gaps = batch.get_context_arrays()
    is_first_id = np.zeros(anchors.max(initial=0) + 2, bool)
    is_first_id[anchors[:, 0]] = True
    candidates = np.flatnonzero(is_first_id.take(ids, mode="clip"))
    anchor_keys = anchors[:, 0].astype(np.int64) << _ID_BITS | anchors[:, 1]
    unigram_keys = ids[candidates].astype(np.int64) << _ID_BITS
    is_bigram = np.isin(unigram_keys | ids[candidates + 1], anchor_keys) & (ids[candidates + 1] != PADDING_ID)
    positions = np.union1d(candidates[np.isin(unigram_keys, anchor_keys) | is_bigram], candidates[is_bigram] + 1)

    is_start = np.diff(positions, prepend=-1) > 1
    is_start |= (statuses[positions] != statuses[positions - 1]) | (gaps[positions] & Gap.LINE_BREAK > 0)
    starts = positions[is_start]
    ends = positions[np.roll(is_start, -1)] + 1

    columns = [
        np.where(
            is_valid,
            (feature_type << _STATUS_BITS | statuses[starts, None].astype(int)) << _ID_BITS | values,
            NO_FEATURE,
        )
        for feature_type, values, is_valid in _iterate_features(batch, starts, ends)
    ]
    charts = batch.chart_bounds.numpy(force=True).searchsorted(starts, "right") - 1
    return Mentions(starts, ends, charts, IS_COUNTED[statuses[starts]], np.hstack(columns).astype(np.int32))


def get_feature_types(features: Int32Array) -> NDArray[np.integer]:
    """Return the `FeatureType` of each of `features`, without its side."""
    types = features >> (_ID_BITS + _STATUS_BITS)
    return np.where(types < FeatureType.GAP, types, types & ~1)


def get_feature_statuses(features: Int32Array) -> NDArray[np.integer]:
    return np.asarray(features >> _ID_BITS & (2**_STATUS_BITS - 1))


def _iterate_features(
    batch: SymbolBatch, starts: IndexArray, ends: IndexArray
) -> Iterator[tuple[int, NDArray[np.integer], BoolArray | bool]]:
    """Yield each type of feature, its values [mentions, columns], and whether each value exists."""
    ids, _, gaps = batch.get_context_arrays()
    yield FeatureType.VERDICT, np.zeros((len(starts), 1), int), True
    yield FeatureType.OWN_WORD, np.stack([ids[starts], ids[ends - 1]], 1), True

    distances = np.arange(CONTEXT_LENGTH)
    left = starts[:, None] - 1 - distances
    right = ends[:, None] + distances
    # A token's gap precedes it, so the gap that leads to a token on the left is that of its successor.
    for side, (positions, gap_positions) in enumerate([(left, left + 1), (right, right)]):
        words = ids.take(positions, mode="clip")
        side_gaps = gaps.take(gap_positions, mode="clip")
        is_known = (words >= FIRST_SYMBOL_ID) & ((words == PADDING_ID).cumsum(1) == 0)
        is_on_line = (side_gaps & Gap.LINE_BREAK).cumsum(1) == 0
        # A list item has the same marks whether or not it starts its line.
        marks = side_gaps[:, :1] & np.uint8(~Gap.LINE_BREAK)
        yield FeatureType.GAP + side, marks, marks > 0
        yield FeatureType.WORD_ON_LINE + side, words, is_known & is_on_line
        yield FeatureType.WORD_ON_OTHER_LINE + side, words, is_known & ~is_on_line
        for index, neighbor_type in enumerate(range(FeatureType.FIRST_NEIGHBOR, FeatureType.THIRD_NEIGHBOR + 1, 2)):
            yield neighbor_type + side, words[:, index, None], is_known[:, index, None]
