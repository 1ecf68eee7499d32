"""Conversion of rejected passages ("not evidence") into phrases that are masked for all filters.

A rejected phrase is masked everywhere, unless it was not affirmed in its passage or the phenotype depends on it. In
those cases the error was its context, as with "hypertension" in "portal hypertension", and it is masked only together
with the same neighbouring tokens.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from phenotyping.engine.arrays import BoolArray, Int32Array
from phenotyping.engine.estimators.seeded_cnn.encoded_hints import EncodedHints, RejectedPassage
from phenotyping.engine.estimators.seeded_cnn.phrase_weights import (
    MIN_TERM_RELATEDNESS,
    STRONG_WEIGHT,
    estimate_phrase_weights,
)
from phenotyping.engine.estimators.seeded_cnn.priors import compute_word_relatedness
from phenotyping.engine.estimators.training_data import TrainingData
from phenotyping.engine.inputs.phrase_index import PhraseArray
from phenotyping.engine.limits import MAX_MASKED_PHRASE_LENGTH
from phenotyping.engine.preprocessing.symbols import FIRST_SYMBOL_ID, SymbolIds

MIN_DEPENDENT_FRACTION = 0.25  # A phrase is essential if it is the only evidence in this fraction of positive charts.


def select_masked_phrases(data: TrainingData, hints: EncodedHints) -> Int32Array:
    """Return one padded row of ids for each distinct phrase to mask."""
    rejections = [rejection for rejection in hints.rejected if (rejection.ids >= FIRST_SYMBOL_ID).any()]
    if not rejections:
        return pad_phrases([])
    lacks_other_evidence = _find_positives_without_evidence(data, hints, [rejection.ids for rejection in rejections])
    relatedness = compute_word_relatedness(data, hints, anchors=[[]] * data.fold_count)
    is_term = relatedness.mean(1) >= MIN_TERM_RELATEDNESS
    confirmed_keys = np.concatenate([np.empty(0, np.int64), *(passage.keys for passage in hints.confirmed)])
    confirmed_ids = PhraseArray.from_keys(confirmed_keys).first_ids

    phrases = []
    for rejection in rejections:
        dependent_count = (lacks_other_evidence & _find_charts(data, rejection.ids)).sum()
        needs_context = (
            not rejection.is_affirmed
            or dependent_count >= MIN_DEPENDENT_FRACTION * data.labels.sum()
            or is_term[rejection.ids].any()
            or np.isin(rejection.ids, confirmed_ids).all()
        )
        phrases.append(_add_context(data, rejection) if needs_context else rejection.ids)
    return pad_phrases(phrases)


def _find_positives_without_evidence(
    data: TrainingData, hints: EncodedHints, masked_phrases: Sequence[SymbolIds]
) -> BoolArray:
    """Return whether each chart is positive and has no strong evidence once `masked_phrases` are masked."""
    estimate = estimate_phrase_weights(data.mask_phrases(pad_phrases(masked_phrases)), hints)
    strong_keys = estimate.keys[estimate.weights.mean(1) > STRONG_WEIGHT]
    lacks_evidence = data.labels.copy()
    lacks_evidence[data.dataset.phrase_index.get_postings(strong_keys).charts] = False
    return lacks_evidence


def _add_context(data: TrainingData, rejection: RejectedPassage) -> SymbolIds:
    """Return the extension of the rejected phrase that is in the fewest positive charts, and then the shortest."""
    left, ids, right, _ = rejection
    extensions = [
        np.concatenate([left[len(left) - left_length :], ids, right[:right_length]])
        for left_length, right_length in product(range(len(left) + 1), range(len(right) + 1))
        if left_length or right_length
    ]
    return min(
        extensions, key=lambda phrase: ((data.labels & _find_charts(data, phrase)).sum(), len(phrase)), default=ids
    )


def _find_charts(data: TrainingData, phrase: SymbolIds) -> BoolArray:
    """Return whether each chart contains `phrase`."""
    has_phrase = np.zeros(len(data.labels), bool)
    for first_chart, batch in data.dataset.batches:
        positions = batch.find_phrase(phrase[:MAX_MASKED_PHRASE_LENGTH].tolist())
        has_phrase[batch.get_chart_indices(positions).numpy(force=True) + first_chart] = True
    return has_phrase


def pad_phrases(phrases: Sequence[SymbolIds]) -> Int32Array:
    """Return the distinct `phrases`, padded or truncated to `MAX_MASKED_PHRASE_LENGTH`."""
    rows = [np.pad(phrase, (0, MAX_MASKED_PHRASE_LENGTH))[:MAX_MASKED_PHRASE_LENGTH] for phrase in phrases]
    return np.unique(np.array(rows, np.int32).reshape(-1, MAX_MASKED_PHRASE_LENGTH), axis=0)
