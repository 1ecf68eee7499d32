"""The terms of a phrase's prior log odds of being evidence that come from hints and from related words."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from phenotyping.engine.arrays import BoolArray, Float32Array, FloatArray, IndexArray
from phenotyping.engine.embeddings.relatedness import MAX_RELATEDNESS
from phenotyping.engine.embeddings.word_vectors import WordVectors
from phenotyping.engine.estimators.seeded_cnn.encoded_hints import EncodedHints, PassagePhrases
from phenotyping.engine.estimators.training_data import TrainingData
from phenotyping.engine.inputs.phrase_index import PhraseArray, PhraseKeys
from phenotyping.engine.preprocessing.positions import expand_ranges
from phenotyping.engine.preprocessing.symbols import FIRST_SYMBOL_ID

BIGRAM_RELATEDNESS_FACTOR = 0.5  # A bigram gets this fraction of the relatedness of its more related word.
TERM_BIGRAM_BONUS = 3.0  # Cancels the penalty on bigrams.
FULL_WEIGHT_PRECISION = 0.5  # A term with at least this precision has weight 1.
CITATION_RATE = 0.7  # The assumed probability that a rater cites a true evidence phrase of a chart
MIN_CHANCE_CITATION_RATE = 0.01
MIN_CITATION_LOG_ODDS = -4.0
MAX_CITATION_LOG_ODDS = 8.0


class AnchorWord(NamedTuple):
    """A word that the labels show to be evidence, which raises the prior of related words."""

    id: int
    weight: float


def compute_word_relatedness(
    data: TrainingData, hints: EncodedHints, anchors: Sequence[Sequence[AnchorWord]]
) -> Float32Array:
    """Return each id's weighted relatedness to the phenotype's terms or to each fold's `anchors`: [ids, folds]."""
    relatedness = np.zeros((data.fold_count, len(data.embedding)), np.float32)
    vectors = data.shared_vectors
    if vectors is None:
        return relatedness.T
    word_id_count = len(vectors.matrix)
    term_weights = _compute_term_weights(data, hints.term_words, vectors)
    for fold in range(data.fold_count):
        scores = relatedness[fold, :word_id_count]
        weighted_words = list(zip(hints.term_words, term_weights[fold], strict=True))
        for anchor in anchors[fold]:
            if anchor.id < word_id_count:  # Higher ids are concepts.
                weighted_words.append((vectors.words[anchor.id - FIRST_SYMBOL_ID], anchor.weight))
        for word, weight in weighted_words:
            np.maximum(scores, weight * vectors.relatedness.get_scores(word), out=scores)
    relatedness[:, hints.removed_ids] = 0
    return relatedness.T


def compute_relatedness_prior(word_relatedness: Float32Array, phrases: PhraseArray, hints: EncodedHints) -> FloatArray:
    """Return equation 6: [phrases, folds]."""
    word_maxima = np.maximum(word_relatedness[phrases.first_ids], word_relatedness[phrases.second_ids])
    relatedness = word_maxima * np.where(phrases.is_bigram, BIGRAM_RELATEDNESS_FACTOR, 1)[:, None]
    term_weights = hints.get_term_weights(phrases.keys)
    term_priors = MAX_RELATEDNESS * term_weights + TERM_BIGRAM_BONUS * (phrases.is_bigram & (term_weights > 0))
    return np.asarray(np.maximum(relatedness, term_priors[:, None]))


def compute_citation_prior(data: TrainingData, keys: PhraseKeys, hints: EncodedHints) -> FloatArray:
    """Return equation 7, which assumes that raters cite evidence often and other phrases rarely: [phrases, folds]."""
    cited_counts = np.zeros((len(keys), data.fold_count))
    if not hints.cited:
        return cited_counts
    for citation in hints.cited:
        cited_counts[_find_passage_rows(keys, citation)] += _get_fold_mask(data, citation)
    has_citation = np.isin(data.context.patients, [citation.patient for citation in hints.cited])
    chart_counts = data.dataset.phrase_index.get_postings(keys).count_charts(data.positive_mask & has_citation[:, None])
    uncited_counts = (chart_counts - cited_counts).clip(0)
    chance_rate = (cited_counts.sum(0) / chart_counts.sum(0).clip(1)).clip(MIN_CHANCE_CITATION_RATE, CITATION_RATE)
    log_odds = cited_counts * np.log(CITATION_RATE / chance_rate)
    log_odds += uncited_counts * np.log((1 - CITATION_RATE) / (1 - chance_rate))
    return np.asarray(log_odds.clip(MIN_CITATION_LOG_ODDS, MAX_CITATION_LOG_ODDS))


def select_confirmed_phrases(
    data: TrainingData, keys: PhraseKeys, hints: EncodedHints, scores: FloatArray
) -> BoolArray:
    """Return whether each phrase has the highest of `scores` in some confirmed passage: [phrases, folds]."""
    is_confirmed = np.zeros(scores.shape, bool)
    for passage in hints.confirmed:
        rows = _find_passage_rows(keys, passage)
        if len(rows):
            best_rows = rows[scores[rows].argmax(0)]
            is_confirmed[best_rows, range(data.fold_count)] |= _get_fold_mask(data, passage)
    return is_confirmed


def _compute_term_weights(data: TrainingData, terms: Mapping[str, float], vectors: WordVectors) -> FloatArray:
    """Return [folds, terms], low for a term mostly in negative charts, such as "disorder" in "mood disorder"."""
    keys = PhraseArray.from_unigrams(vectors.symbol_table.encode(list(terms)), data.affirmed_status).keys
    postings = data.dataset.phrase_index.get_postings(keys)
    precisions = (postings.count_charts(data.positive_mask) + 1) / (postings.count_charts(data.training_mask) + 2)
    return np.asarray((precisions.T / FULL_WEIGHT_PRECISION).clip(max=1) * list(terms.values()))


def _get_fold_mask(data: TrainingData, passage: PassagePhrases) -> BoolArray:
    """Return whether each fold may learn from `passage`. The fold that holds out its patient may not."""
    return np.asarray(np.arange(data.fold_count) != passage.fold)


def _find_passage_rows(keys: PhraseKeys, passage: PassagePhrases) -> IndexArray:
    """Return the indices of the sorted `keys` that occur in `passage`."""
    return np.unique(expand_ranges(keys.searchsorted(passage.keys), keys.searchsorted(passage.keys, "right")))
