"""The selection of each fold's threshold filters from its labels and from comparison keywords."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf, log
from typing import NamedTuple

import numpy as np

from phenotyping.engine.arrays import BoolArray, FloatArray
from phenotyping.engine.base import FitContext
from phenotyping.engine.estimators.thresholds.bank import ThresholdBank
from phenotyping.engine.estimators.thresholds.cuts import Cut, find_best_cut
from phenotyping.engine.estimators.thresholds.filters import Corrections, ThresholdFilter
from phenotyping.engine.estimators.thresholds.regression import RegressionResult, WeightPrior, fit_weights
from phenotyping.engine.estimators.thresholds.screening import (
    MIN_IN_RANGE_FRACTION,
    screen_seed_words,
    screen_synonym_words,
)
from phenotyping.engine.estimators.thresholds.terms import TermCatalog
from phenotyping.engine.hints import Passage
from phenotyping.engine.measurements.chart_index import ChartIndex, Occurrence, Term
from phenotyping.engine.measurements.comparisons import parse_comparison
from phenotyping.engine.measurements.measurement import Interval
from phenotyping.engine.measurements.number_index import ROW_DTYPE, IndexedNote
from phenotyping.engine.preprocessing.assertion import AssertionStatus

DIRECTIONS = (1, -1)
MAX_SEARCH_ROUNDS = 4
MAX_TERMS = 8  # Per filter
STATED_PRIOR = WeightPrior(mean=6.0, deviation=2.0)
LEARNED_PRIOR = WeightPrior(mean=0.0, deviation=4.0)
MIN_CONTRAST_COUNT = 2
MIN_WEIGHT = 1.0
# The phrase filters raise the logit of a typical chart far above that of a note with only a value. A precise filter
# weighs at least this much more than the log odds of its precision, so that it flags such a note by itself.
PRECISE_WEIGHT_MARGIN = 7.5
EXPLAINING_PRECISION = 0.8  # The charts in which such a filter fires need no other.
RANGE_MARGIN = 0.5  # A synonym's values may exceed the range of a filter's by this fraction of it.
RAMP_FRACTIONS = (0.1, 0.25, 0.5, 1.0)  # Of the interquartile range

# Log-likelihood ratios
MIN_FILTER_GAIN = 10.0
KNOWN_QUANTITY_GAIN = 2.5  # There are far fewer known quantities than words, so fewer pass by chance.
MIN_CUT_CHANGE_GAIN = 4.0  # To replace a keyword's cut
MIN_STATUS_CHANGE_GAIN = 3.0  # To overrule the context rules


class _Seed(NamedTuple):
    term: Term
    direction: int


def fit_thresholds(index: ChartIndex, labels: BoolArray, context: FitContext) -> ThresholdBank:
    """Fit each fold's filters. `labels` may be of one class, and then only keywords give filters."""
    hints = context.hints
    corrections = Corrections(_compute_digests(hints.confirmed), _compute_digests(hints.rejected))
    comparisons = dict.fromkeys(filter(None, map(parse_comparison, hints.keywords)))
    stated_filters = [
        ThresholdFilter(
            terms=(Term(comparison.quantity, comparison.words),),
            unit=comparison.unit,
            interval=comparison.get_interval(),
            is_stated=True,
        )
        for comparison in comparisons
    ]
    catalog = TermCatalog(index, context.resources.vectors)
    training_mask = context.folds[:, None] != np.arange(context.fold_count)
    word_ids = {direction: screen_seed_words(index, direction, labels, training_mask) for direction in DIRECTIONS}

    fold_filters = []
    for fold, is_training in enumerate(training_mask.T):
        seeds = [
            _Seed(term, direction)
            for direction in DIRECTIONS
            for word_id in word_ids[direction][fold]
            for term in catalog.list_terms(word_id)
        ]
        trainer = _FoldTrainer(index, catalog, labels, is_training, context, corrections)
        fold_filters.append(trainer.fit(stated_filters, list(dict.fromkeys(seeds))))
    return ThresholdBank(fold_filters, corrections)


def _compute_digests(passages: Sequence[Passage]) -> frozenset[int]:
    """Return the digests of the measurements whose values overlap `passages`."""
    digests = set()
    for passage in passages:
        note = IndexedNote(passage.note, np.empty(0, ROW_DTYPE))
        for measurement in note.iterate_measurements(range(passage.start, min(passage.end, len(passage.note)))):
            if measurement.value_start < passage.end and passage.start < measurement.value_end:
                digests.add(Occurrence(0, 0, measurement, note).compute_digest())
    return frozenset(digests)


class _FoldTrainer:
    """Reads the labels of only the charts of `is_training`."""

    def __init__(
        self,
        index: ChartIndex,
        catalog: TermCatalog,
        labels: BoolArray,
        is_training: BoolArray,
        context: FitContext,
        corrections: Corrections,
    ) -> None:
        self._index = index
        self._catalog = catalog
        self._labels = labels & is_training
        self._is_training = is_training
        self._is_open = is_training.copy()  # The training charts that no filter explains yet
        self._patient_ids = np.unique(context.patient_groups, return_inverse=True)[1]
        self._min_patients = context.min_feature_patients
        self._corrections = corrections
        self._filters: list[ThresholdFilter] = []

    def fit(self, stated_filters: Sequence[ThresholdFilter], seeds: list[_Seed]) -> list[ThresholdFilter]:
        for stated_filter in stated_filters:
            self._add_filter(self._adapt_stated_filter(stated_filter))
        for _ in range(MAX_SEARCH_ROUNDS):
            item = self._take_best_seed(seeds)
            if item is None:
                break
            self._try_learned_filter(item)
        if not self._filters:
            return []
        weights = self._fit_weights(self._filters).weights.tolist()
        return [
            replace(item, weight=max(weight, self._compute_min_weight(item)))
            for item, weight in zip(self._filters, weights, strict=True)
            if weight >= MIN_WEIGHT
        ]

    def _compute_min_weight(self, item: ThresholdFilter) -> float:
        labels = self._labels[self._find_firing_charts(item) & self._is_training]
        positive_count = int(labels.sum())
        if not positive_count or positive_count < EXPLAINING_PRECISION * len(labels):
            return 0.0
        return PRECISE_WEIGHT_MARGIN + log((positive_count + 0.5) / (len(labels) - positive_count + 0.5))

    def _adapt_stated_filter(self, item: ThresholdFilter) -> ThresholdFilter:
        """Add synonyms to a keyword's filter, and change its cut or statuses if the labels demand it."""
        if not item.direction or not self._labels.any():
            return self._choose_statuses(item)
        item, _ = self._pool_synonyms(item)
        learned = self._fit_cut(item)
        if learned and self._compute_likelihood(learned[0]) > self._compute_likelihood(item) + MIN_CUT_CHANGE_GAIN:
            item = self._fit_ramp(*learned)
        return self._choose_statuses(item)

    def _take_best_seed(self, seeds: list[_Seed]) -> ThresholdFilter | None:
        """Return a filter for the seed with the best cut on the open charts, and remove that seed from `seeds`."""
        candidates = []
        for seed in seeds:
            interval = Interval(0, inf) if seed.direction > 0 else Interval(-inf, 0)
            item = ThresholdFilter(terms=(seed.term,), unit=self._catalog.get_unit(seed.term), interval=interval)
            if learned := self._fit_cut(item):
                score = learned[1].g_statistic + self._catalog.compute_head_fraction(seed.term)
                candidates.append((score, seed, learned[0]))
        if not candidates:
            return None
        _, best_seed, item = max(candidates, key=lambda candidate: candidate[0])
        seeds[:] = [seed for _, seed, _ in candidates if seed != best_seed]
        return item

    def _try_learned_filter(self, item: ThresholdFilter) -> None:
        item, log_prior = self._pool_synonyms(item)
        learned = self._fit_cut(item)
        if learned is None:
            return
        item = self._choose_statuses(self._fit_ramp(*learned))
        gain = self._compute_likelihood(item) - self._fit_weights(self._filters).log_likelihood
        log_prior += KNOWN_QUANTITY_GAIN * bool(item.terms[0].quantity)
        if gain + log_prior >= MIN_FILTER_GAIN:
            self._add_filter(item)

    def _add_filter(self, item: ThresholdFilter) -> None:
        self._filters.append(item)
        fires = self._find_firing_charts(item) & self._is_open
        if self._labels[fires].sum() >= EXPLAINING_PRECISION * fires.sum():
            self._is_open &= ~fires

    def _fit_cut(self, item: ThresholdFilter) -> tuple[ThresholdFilter, Cut] | None:
        """Return `item` with the best cut on the open charts."""
        rows = self._is_open
        cut = find_best_cut(
            self._get_values(item)[rows], self._labels[rows], self._patient_ids[rows], self._min_patients
        )
        if cut is None:
            return None
        interval = Interval(cut.value, inf) if item.direction > 0 else Interval(-inf, -cut.value)
        return replace(item, interval=interval, is_stated=False), cut

    def _fit_ramp(self, item: ThresholdFilter, cut: Cut) -> ThresholdFilter:
        """Return `item` with the most likely ramp that is about as wide as the gap at `cut`, or wider."""
        values = self._get_values(item)[self._is_open]
        first_quartile, third_quartile = np.percentile(values[np.isfinite(values)], [25, 75])
        widths = {max(fraction * (third_quartile - first_quartile), cut.gap) for fraction in RAMP_FRACTIONS}
        rounded_widths = sorted({float(f"{width:.1g}") for width in widths})  # So that no patient's value is implied
        return max((replace(item, ramp_width=width) for width in rounded_widths), key=self._compute_likelihood)

    def _choose_statuses(self, item: ThresholdFilter) -> ThresholdFilter:
        """Switch each assertion status on or off where the labels contradict the context rules."""
        present = {int(status) for term in item.terms for status in self._index.get_values(term, item.unit).statuses}
        for status in sorted(present - {AssertionStatus.AFFIRMED}):
            switched = replace(item, statuses=item.statuses ^ {status})
            if self._compute_likelihood(switched) > self._compute_likelihood(item) + MIN_STATUS_CHANGE_GAIN:
                item = switched
        return item

    def _pool_synonyms(self, item: ThresholdFilter) -> tuple[ThresholdFilter, float]:
        """Add the terms that predict the labels with the cut of `item`. Also return the sum of their log priors."""
        log_prior = 0.0
        while len(item.terms) < MAX_TERMS:
            candidates = list(self._score_synonyms(item))
            if not candidates:
                break
            _, term_prior, term = max(candidates)
            item = replace(item, terms=(*item.terms, term))
            log_prior += min(term_prior, 0)
            if not item.is_stated and (learned := self._fit_cut(item)):
                item = learned[0]
        return item, log_prior

    def _score_synonyms(self, item: ThresholdFilter) -> Iterator[tuple[float, float, Term]]:
        """Yield the rank, the log prior and the term of each probable synonym of `item`."""
        values = self._get_values(item)
        is_measured = np.isfinite(values) & self._is_open
        if is_measured.sum() < self._min_patients:
            return
        cut = _get_signed_cut(item)
        margin = RANGE_MARGIN * np.ptp(values[is_measured])
        low = values[is_measured].min() - margin
        high = values[is_measured].max() + margin
        is_unexplained = self._is_open & (values < cut)
        beyond_rate, within_rate, base_rate = (
            (self._labels[mask].sum() + 0.5) / (mask.sum() + 1)
            for mask in (is_measured & (values >= cut), is_measured & (values < cut), is_unexplained)
        )
        related_ids = [word_id for term in item.terms for word_id in self._catalog.list_related_word_ids(term)]
        word_ids = screen_synonym_words(
            self._index, item.direction, self._labels, is_unexplained, cut, (low, high), related_ids
        )

        for term in dict.fromkeys(term for word_id in word_ids for term in self._catalog.list_terms(word_id)):
            term_values = self._get_values(replace(item, terms=(term,)))
            is_new = np.isfinite(term_values) & is_unexplained & (term_values != values)
            is_in_range = (term_values[is_new] >= low) & (term_values[is_new] <= high)
            if len(set(self._patient_ids[is_new])) < self._min_patients or is_in_range.mean() < MIN_IN_RANGE_FRACTION:
                continue
            is_within = is_new & (term_values < cut) & ~is_measured
            gain = self._compute_rate_gain(is_new & (term_values >= cut), beyond_rate, base_rate)
            gain += self._compute_rate_gain(is_within, within_rate, base_rate)
            log_prior = self._catalog.compute_synonym_prior(item.terms, term)
            # Without negative charts on the other side of the cut, the word may be what marks the positive ones.
            has_contrast = (is_within & ~self._labels).sum() >= MIN_CONTRAST_COUNT
            if gain + log_prior > 0 and (has_contrast or log_prior > 0):
                yield gain + log_prior + self._catalog.compute_head_fraction(term), log_prior, term

    def _compute_rate_gain(self, mask: BoolArray, rate: float, base_rate: float) -> float:
        """Return the log-likelihood ratio of the positive rate `rate` to `base_rate`, on the charts of `mask`."""
        positive_count = int(self._labels[mask].sum())
        negative_count = int(mask.sum()) - positive_count
        return positive_count * log(rate / base_rate) + negative_count * log((1 - rate) / (1 - base_rate))

    def _get_values(self, item: ThresholdFilter) -> FloatArray:
        """Return each chart's most extreme value in the direction of `item`, multiplied by that direction."""
        interval = Interval(0, inf) if item.direction > 0 else Interval(-inf, 0)
        return replace(item, interval=interval).pool_margins(self._index, self._corrections)

    def _find_firing_charts(self, item: ThresholdFilter) -> BoolArray:
        return item.pool_margins(self._index, self._corrections) >= 0

    def _compute_likelihood(self, item: ThresholdFilter) -> float:
        return self._fit_weights([*self._filters, item]).log_likelihood

    def _fit_weights(self, filters: Sequence[ThresholdFilter]) -> RegressionResult:
        rows = self._is_training
        activations = [
            item.compute_activations(item.pool_margins(self._index, self._corrections)[rows]) for item in filters
        ]
        priors = [STATED_PRIOR if item.is_stated else LEARNED_PRIOR for item in filters]
        return fit_weights(activations, self._labels[rows], priors)


def _get_signed_cut(item: ThresholdFilter) -> float:
    return item.interval.low if item.direction > 0 else -item.interval.high
