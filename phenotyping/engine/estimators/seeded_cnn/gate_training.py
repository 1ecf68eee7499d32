"""Greedy selection of the context gate's overrides, where the labels contradict the context rules."""

from collections.abc import Iterator

import numpy as np

from phenotyping.engine.arrays import BoolArray, FloatArray, Int32Array
from phenotyping.engine.estimators.cnn.context_gate import (
    NO_FEATURE,
    FeatureType,
    Mentions,
    find_mentions,
    get_feature_statuses,
    get_feature_types,
)
from phenotyping.engine.estimators.seeded_cnn.g_test import compute_g_statistic
from phenotyping.engine.estimators.seeded_cnn.phrase_weights import STRONG_WEIGHT, PhraseWeights
from phenotyping.engine.estimators.training_data import TrainingData
from phenotyping.engine.inputs.phrase_index import PhraseArray, look_up_values
from phenotyping.engine.limits import MAX_GATE_ANCHORS, MAX_GATE_OVERRIDES
from phenotyping.engine.preprocessing.assertion import AssertionStatus
from phenotyping.engine.preprocessing.symbols import PADDING_ID

INFORMATIVE_G_RATIO = 15.0  # Between the G statistics of a bigram's two words
MIN_CONFIRMED_ANCHOR_G = 10.8  # p < 0.001
MIN_CHANGED_CHARTS = 3
MAX_MISMATCH_G = 4.0  # The charts that an override moves must resemble those that they join.
MIN_POSITIVE_FRACTION = 0.9  # Of the charts that an override turns on. Inconsistent labels do not overrule a rule.
# The log-likelihood that an override must gain, which is minus its prior log odds
TYPE_COSTS = {
    FeatureType.VERDICT: 8.0,
    FeatureType.OWN_WORD: 9.0,
    FeatureType.GAP: 6.0,
    FeatureType.FIRST_NEIGHBOR: 7.0,
    FeatureType.SECOND_NEIGHBOR: 8.2,
    FeatureType.THIRD_NEIGHBOR: 9.0,
    FeatureType.WORD_ON_LINE: 8.5,
    FeatureType.WORD_ON_OTHER_LINE: 10.0,
}
# Whether these count depends on the phenotype's definition, so reversing one as a whole is cheap.
DEBATABLE_STATUSES = (AssertionStatus.PAST, AssertionStatus.UNCERTAIN)
DEBATABLE_VERDICT_COST = 3.0


def select_anchors(estimate: PhraseWeights) -> Int32Array:
    """Return the ids of the phrases that are strong evidence with any status, or are presumed to be."""
    # The gate would switch off a phrase that only a reviewer's correction supports, and so undo that correction.
    is_only_confirmed = estimate.is_confirmed.any(1) & (estimate.g_statistics.mean(1) < MIN_CONFIRMED_ANCHOR_G)
    weights = np.maximum(estimate.weights.mean(1) * ~is_only_confirmed, STRONG_WEIGHT * estimate.is_term)
    rows = np.argsort(-weights, kind="stable")[: (weights >= STRONG_WEIGHT).sum()]
    phrases = _strip_context_words(PhraseArray.from_keys(estimate.keys[rows]), estimate)
    phrases = phrases.drop_redundant_bigrams().select(slice(MAX_GATE_ANCHORS))
    return np.unique(np.stack([phrases.first_ids, phrases.second_ids], 1).astype(np.int32), axis=0)


def _strip_context_words(phrases: PhraseArray, estimate: PhraseWeights) -> PhraseArray:
    """Reduce a bigram such as "of gout" to its one informative word. The other is context for the gate."""
    first_scores, second_scores = (
        look_up_values(
            estimate.keys,
            estimate.g_statistics.mean(1),
            phrases._replace(first_ids=ids, second_ids=np.full_like(ids, PADDING_ID)).keys,
        )
        for ids in (phrases.first_ids, phrases.second_ids)
    )
    keeps_first = phrases.is_bigram & (first_scores > INFORMATIVE_G_RATIO * second_scores.clip(1))
    keeps_second = phrases.is_bigram & (second_scores > INFORMATIVE_G_RATIO * first_scores.clip(1))
    return phrases._replace(
        first_ids=np.where(keeps_second, phrases.second_ids, phrases.first_ids),
        second_ids=np.where(keeps_first | keeps_second, PADDING_ID, phrases.second_ids),
    )


def fit_overrides(data: TrainingData, anchors: Int32Array) -> Int32Array:
    """Return the overrides of all folds, as rows of a fold, a feature and whether a mention with it counts."""
    batch_mentions = []
    for first_chart, batch in data.dataset.batches:
        mentions = find_mentions(batch, anchors)
        batch_mentions.append(mentions._replace(charts=mentions.charts + first_chart))
    search = _OverrideSearch(Mentions._make(map(np.concatenate, zip(*batch_mentions, strict=True))), data.labels)
    rows = [
        (fold, *override)
        for fold in range(data.fold_count)
        for override in search.iterate_overrides(data.training_mask[:, fold])
    ]
    return np.array(rows, np.int32).reshape(-1, 3)


class _OverrideSearch:
    """Maximises the G statistic between the labels and whether a chart has a mention that counts (equation 11a)."""

    def __init__(self, mentions: Mentions, labels: BoolArray) -> None:
        self._mentions = mentions
        self._labels = labels
        # An entry is a distinct feature of a mention, and a pair is a distinct feature of a chart.
        mention_indices, columns = np.nonzero(mentions.features != NO_FEATURE)
        entries = np.unique(mentions.features[mention_indices, columns].astype(np.int64) << 32 | mention_indices)
        entry_features, self._entry_mentions = np.divmod(entries, 2**32)
        entry_charts = mentions.charts[self._entry_mentions]
        starts_feature = np.diff(entry_features, prepend=NO_FEATURE) > 0
        starts_pair = starts_feature | (np.diff(entry_charts, prepend=-1) != 0)
        self._entry_pairs = starts_pair.cumsum() - 1
        self._pair_charts = entry_charts[starts_pair]
        self._pair_features = starts_feature.cumsum()[starts_pair] - 1
        self._features = entry_features[starts_feature].astype(np.int32)
        self._costs = _get_costs(self._features)

    def iterate_overrides(self, is_training: BoolArray) -> Iterator[tuple[int, bool]]:
        """Yield the best feature and its verdict, given the earlier ones, while that gains more than it costs."""
        is_counted = self._mentions.is_counted.copy()
        for _ in range(MAX_GATE_OVERRIDES if len(self._features) else 0):
            gains = self._compute_gains(is_counted, is_training) - self._costs
            verdict, row = np.unravel_index(gains.argmax(), gains.shape)
            if gains[verdict, row] <= 0:
                return
            is_counted[self._mentions.has_feature(int(self._features[row]))] = verdict
            yield int(self._features[row]), bool(verdict)

    def _compute_gains(self, is_counted: BoolArray, is_training: BoolArray) -> FloatArray:
        """Return the gain in log-likelihood from turning each feature's mentions off and on: [2, features]."""
        chart_counts = np.bincount(self._mentions.charts, is_counted, len(self._labels))
        is_on = chart_counts > 0
        on = np.array([[(is_on & is_training & self._labels).sum()], [(is_on & is_training).sum()]])
        off = np.array([[(is_training & self._labels).sum()], [is_training.sum()]]) - on

        pair_counts = np.bincount(self._entry_pairs, is_counted[self._entry_mentions])
        covers_chart = pair_counts == chart_counts[self._pair_charts]
        turned_off = self._count_charts(covers_chart & (is_on & is_training)[self._pair_charts])
        turned_on = self._count_charts((~is_on & is_training)[self._pair_charts])
        g_statistics = np.stack(
            [_compare_groups(on - turned_off, off + turned_off), _compare_groups(on + turned_on, off - turned_on)]
        )
        mismatches = np.stack([_compare_groups(turned_off, off), _compare_groups(on, turned_on)])
        is_allowed = (np.stack([turned_off[1], turned_on[1]]) >= MIN_CHANGED_CHARTS) & (mismatches <= MAX_MISMATCH_G)
        is_allowed[1] &= turned_on[0] >= MIN_POSITIVE_FRACTION * turned_on[1]
        return np.asarray((g_statistics - _compare_groups(on, off)) / 2 * is_allowed)

    def _count_charts(self, pair_mask: BoolArray) -> FloatArray:
        """Return each feature's numbers of positive charts and of all charts in `pair_mask`: [2, features]."""
        masks = (pair_mask & self._labels[self._pair_charts], pair_mask)
        return np.stack([np.bincount(self._pair_features, mask) for mask in masks])


def _compare_groups(first: FloatArray, second: FloatArray) -> FloatArray:
    """Return the G statistic by which `first` has more positives. Each group is its positive and its total counts."""
    return compute_g_statistic(first[0], first[1], second[0], second[1])


def _get_costs(features: Int32Array) -> FloatArray:
    types = get_feature_types(features)
    costs = np.select([types == feature_type for feature_type in TYPE_COSTS], list(TYPE_COSTS.values()))
    is_debatable = (types == FeatureType.VERDICT) & np.isin(get_feature_statuses(features), DEBATABLE_STATUSES)
    return np.where(is_debatable, DEBATABLE_VERDICT_COST, costs)
