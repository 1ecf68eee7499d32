"""Estimation of which phrases are evidence for the phenotype, from the labels and the hints (equations 4 to 11)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phenotyping.engine.arrays import BoolArray, FloatArray
from phenotyping.engine.embeddings.relatedness import MAX_RELATEDNESS
from phenotyping.engine.estimators.seeded_cnn import priors
from phenotyping.engine.estimators.seeded_cnn.encoded_hints import EncodedHints
from phenotyping.engine.estimators.seeded_cnn.g_test import compute_g_statistic
from phenotyping.engine.estimators.seeded_cnn.spike_and_slab import fit_spike_and_slab
from phenotyping.engine.estimators.training_data import TrainingData
from phenotyping.engine.inputs.phrase_index import PhraseArray, PhraseKeys
from phenotyping.engine.preprocessing.assertion import AssertionStatus

MIN_CHART_COUNT = 2
MIN_G_STATISTIC = 2.0
MAX_CANDIDATES = 200  # Per fold
STRONG_WEIGHT = 2.0  # A phrase with a higher weight is strong evidence.
MIN_TERM_RELATEDNESS = 10.0  # A phrase that is at least this related to a term of the phenotype counts as that term.
MAX_ANCHORS = 6  # Per fold
MIN_ANCHOR_PROBABILITY = 0.3
FULL_ANCHOR_COVERAGE = 0.15  # An anchor in at least this fraction of the positive charts has full weight.

# Log odds
EVIDENCE_LOG_ODDS = -8.0
MAX_EVIDENCE_LOG_ODDS = 2.0
CONFIRMED_LOG_ODDS = 6.0
CORRELATE_LOG_ODDS = -3.6
EXCLUDED_LOG_ODDS = -1e4
BIGRAM_PENALTY = -3.0
NON_AFFIRMED_PENALTY = -2.0
NEGATIVE_CHART_PENALTY = -0.5  # For each negative chart that contains a phrase
MIN_RELATEDNESS = 2.0  # A word that is more related than this is eligible without support from the labels.


class PhraseWeights(NamedTuple):
    """The candidate phrases, sorted by key. Every array but `keys` and `is_term` is [phrases, folds]."""

    keys: PhraseKeys
    g_statistics: FloatArray  # 0 where the phrase is not a candidate of the fold, like `hint_priors`
    hint_priors: FloatArray  # The sum of equations 6 and 7
    weights: FloatArray
    evidence_probabilities: FloatArray
    is_confirmed: BoolArray
    positive_fractions: FloatArray  # The fraction of the positive charts that contain the phrase
    is_term: BoolArray  # [phrases]: presumed to be evidence, whatever the labels say

    def get_strong_phrases(self, fold: int) -> PhraseArray:
        """Return the strong affirmed phrases of `fold`, except the bigrams that contain a strong unigram."""
        phrases = PhraseArray.from_keys(self.keys)
        is_strong = (self.weights[:, fold] > STRONG_WEIGHT) & (phrases.statuses == AssertionStatus.AFFIRMED)
        return phrases.select(is_strong).drop_redundant_bigrams()


class _LabelStatistics(NamedTuple):
    """Each is [phrases, folds]."""

    g_statistics: FloatArray
    positive_fractions: FloatArray
    negative_counts: FloatArray


class _ScoredPhrases(NamedTuple):
    """Phrases with the terms of equations 8 and 9, which are [phrases, folds] or broadcast to that."""

    phrases: PhraseArray
    statistics: _LabelStatistics
    relatedness_priors: FloatArray
    hint_priors: FloatArray  # `relatedness_priors` plus the citation priors
    complexity_penalties: FloatArray


def estimate_phrase_weights(data: TrainingData, hints: EncodedHints) -> PhraseWeights:
    """Fit twice. The words that the first pass finds become anchors, which raise the prior of related words."""
    screened_keys = _screen_phrases(data, hints)
    first_pass = _fit_weights(data, hints, screened_keys, anchors=[[]] * data.fold_count)
    return _fit_weights(data, hints, screened_keys, anchors=_select_anchors(data, first_pass))


def _screen_phrases(data: TrainingData, hints: EncodedHints) -> PhraseKeys:
    """Return the phrases that pass the G-test in any fold, and those of the terms and confirmed passages."""
    index = data.dataset.phrase_index
    recurring_keys = index.keys[index.postings.count_charts(data.labels[:, None])[:, 0] >= MIN_CHART_COUNT]
    g_statistics = _compute_label_statistics(data, recurring_keys).g_statistics
    hinted_keys = np.concatenate([hints.term_keys, *(passage.keys for passage in hints.confirmed)])
    return np.union1d(recurring_keys[g_statistics.max(1, initial=0) > MIN_G_STATISTIC], hinted_keys)


def _fit_weights(
    data: TrainingData, hints: EncodedHints, screened_keys: PhraseKeys, anchors: Sequence[Sequence[priors.AnchorWord]]
) -> PhraseWeights:
    """Fit the spike-and-slab model to the candidates, with the priors of equation 8."""
    scored = _score_phrases(data, hints, screened_keys, anchors)
    is_candidate = _select_candidates(data, hints, scored)
    is_confirmed = _select_confirmed(data, hints, scored)
    is_term = hints.get_term_weights(scored.phrases.keys) * MAX_RELATEDNESS >= MIN_TERM_RELATEDNESS
    rows = np.flatnonzero((is_candidate | is_confirmed).any(1) | is_term)
    keys = scored.phrases.keys[rows]

    evidence_log_odds = EVIDENCE_LOG_ODDS + scored.hint_priors + scored.complexity_penalties
    evidence_log_odds = np.where(is_candidate, np.minimum(evidence_log_odds, MAX_EVIDENCE_LOG_ODDS), EXCLUDED_LOG_ODDS)
    evidence_log_odds = np.where(is_confirmed, CONFIRMED_LOG_ODDS, evidence_log_odds)
    correlate_log_odds = np.where(is_candidate, CORRELATE_LOG_ODDS + scored.complexity_penalties, EXCLUDED_LOG_ODDS)
    posterior = fit_spike_and_slab(
        postings=data.dataset.phrase_index.get_postings(keys),
        evidence_log_odds=evidence_log_odds[rows],
        correlate_log_odds=correlate_log_odds[rows],
        targets=data.get_targets(),
        training_mask=(data.get_loss_weights() > 0).float(),
        logit_offsets=data.get_logit_offsets(),
    )
    g_statistics, positive_fractions, _ = scored.statistics
    return PhraseWeights(
        keys=keys,
        g_statistics=(g_statistics * is_candidate)[rows],
        hint_priors=(scored.hint_priors * is_candidate * (positive_fractions > 0))[rows],
        weights=posterior.weights,
        evidence_probabilities=posterior.evidence_probabilities,
        is_confirmed=is_confirmed[rows],
        positive_fractions=positive_fractions[rows],
        is_term=is_term[rows],
    )


def _score_phrases(
    data: TrainingData, hints: EncodedHints, screened_keys: PhraseKeys, anchors: Sequence[Sequence[priors.AnchorWord]]
) -> _ScoredPhrases:
    """Add the words related to the terms or `anchors` to `screened_keys`, and evaluate equations 4, 6 and 7."""
    word_relatedness = priors.compute_word_relatedness(data, hints, anchors)
    related_ids = np.flatnonzero(word_relatedness.max(1) > MIN_RELATEDNESS)
    keys = np.union1d(screened_keys, PhraseArray.from_unigrams(related_ids, data.affirmed_status).keys)
    phrases = PhraseArray.from_keys(keys)
    relatedness_priors = priors.compute_relatedness_prior(word_relatedness, phrases, hints)
    is_non_affirmed = phrases.statuses != data.affirmed_status
    return _ScoredPhrases(
        phrases=phrases,
        statistics=_compute_label_statistics(data, keys),
        relatedness_priors=relatedness_priors,
        hint_priors=relatedness_priors + priors.compute_citation_prior(data, keys, hints),
        complexity_penalties=(BIGRAM_PENALTY * phrases.is_bigram + NON_AFFIRMED_PENALTY * is_non_affirmed)[:, None],
    )


def _select_candidates(data: TrainingData, hints: EncodedHints, scored: _ScoredPhrases) -> BoolArray:
    """Return whether each phrase is among each fold's best by equation 9: [phrases, folds]."""
    g_statistics, _, negative_counts = scored.statistics
    accepts_prior = _is_affirmed_unigram(data, scored.phrases) | np.isin(scored.phrases.keys, hints.term_keys)
    is_related = (scored.relatedness_priors > MIN_RELATEDNESS) & accepts_prior[:, None]
    is_eligible = (g_statistics > MIN_G_STATISTIC) | is_related
    scores = g_statistics / 2 + scored.hint_priors + scored.complexity_penalties
    scores += NEGATIVE_CHART_PENALTY * negative_counts * (g_statistics == 0)
    scores = np.where(is_eligible, scores, EXCLUDED_LOG_ODDS)
    cutoffs = np.sort(scores, axis=0)[-MAX_CANDIDATES:][:1]
    return np.asarray(is_eligible & (scores >= cutoffs))


def _select_confirmed(data: TrainingData, hints: EncodedHints, scored: _ScoredPhrases) -> BoolArray:
    """Choose one phrase of each confirmed passage, preferring rare words and those of few negative charts."""
    g_statistics, _, negative_counts = scored.statistics
    # Ids are in order of descending frequency.
    rarities = np.log(np.maximum(scored.phrases.first_ids, scored.phrases.second_ids))[:, None]
    scores = g_statistics / 2 + scored.relatedness_priors + scored.complexity_penalties / 2
    scores = scores + 2 * NEGATIVE_CHART_PENALTY * negative_counts + rarities
    return priors.select_confirmed_phrases(data, scored.phrases.keys, hints, scores)


def _select_anchors(data: TrainingData, estimate: PhraseWeights) -> list[list[priors.AnchorWord]]:
    """Return each fold's most probable evidence words, weighted by that probability and by their coverage."""
    phrases = PhraseArray.from_keys(estimate.keys)
    probabilities = estimate.evidence_probabilities
    coverage = np.maximum(estimate.positive_fractions / FULL_ANCHOR_COVERAGE, estimate.is_confirmed / 2).clip(max=1)
    is_eligible = (probabilities > MIN_ANCHOR_PROBABILITY) & _is_affirmed_unigram(data, phrases)[:, None]
    anchors = []
    for weights in (probabilities * coverage * is_eligible).T:
        best_rows = np.argsort(-weights)[:MAX_ANCHORS]
        anchors.append([priors.AnchorWord(phrases.first_ids[row], weights[row]) for row in best_rows if weights[row]])
    return anchors


def _compute_label_statistics(data: TrainingData, keys: PhraseKeys) -> _LabelStatistics:
    class_masks = np.stack([data.positive_mask, data.negative_mask], axis=1)  # [charts, classes, folds]
    counts = data.dataset.phrase_index.get_postings(keys).count_charts(class_masks)
    positive_counts, negative_counts = counts.transpose(1, 0, 2)
    positive_totals, negative_totals = class_masks.sum(0)
    g_statistics = compute_g_statistic(positive_counts, positive_totals, negative_counts, negative_totals)
    g_statistics *= positive_counts >= MIN_CHART_COUNT
    return _LabelStatistics(g_statistics, positive_counts / positive_totals.clip(1), negative_counts)


def _is_affirmed_unigram(data: TrainingData, phrases: PhraseArray) -> BoolArray:
    return np.asarray(~phrases.is_bigram & (phrases.statuses == data.affirmed_status))
