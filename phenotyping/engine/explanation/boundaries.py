"""Adjustment of spans of tokens to the boundaries of whole phrases."""

from collections.abc import Container

import numpy as np

from phenotyping.engine.arrays import BoolArray, IndexArray
from phenotyping.engine.explanation.spans import Spans
from phenotyping.engine.inputs.encoding import TokenizedCharts
from phenotyping.engine.preprocessing.normalization import normalize_token
from phenotyping.engine.preprocessing.positions import expand_ranges

MAX_COMPOUND_PARTS = 3  # On each side of a span
_HYPHENS = [ord(character) for character in "-\N{HYPHEN}\N{NON-BREAKING HYPHEN}"]


def extend_to_compounds(tokenized: TokenizedCharts, spans: Spans) -> Spans:
    """Extend `spans` over the words that a hyphen joins to them, so that "smoker" becomes "ex-smoker"."""
    firsts = spans.firsts
    lasts = spans.lasts
    for _ in range(MAX_COMPOUND_PARTS):
        firsts = firsts - _is_hyphenated(tokenized, firsts - 1)
        lasts = lasts + _is_hyphenated(tokenized, lasts)
    return spans._replace(firsts=firsts, lasts=lasts)


def join_adjacent(tokenized: TokenizedCharts, spans: Spans) -> Spans:
    """Make each span overlap one that follows it after a single space, so that merging joins them into one phrase."""
    ends = tokenized.ends[spans.lasts]
    successors = np.minimum(spans.lasts + 1, tokenized.text.token_count)
    has_space = tokenized.text.code_points.take(ends, mode="clip") == ord(" ")
    is_joined = has_space & (tokenized.starts[successors] == ends + 1) & np.isin(successors, spans.firsts)
    return spans._replace(lasts=spans.lasts + is_joined)


def trim_function_words(
    tokenized: TokenizedCharts, spans: Spans, function_words: Container[str], protected: Spans
) -> Spans:
    """Remove `function_words` and punctuation from the edges of each span that has another word.

    The edges of `protected` are kept, because a name such as "BP" can be as frequent as a function word.
    """
    text = tokenized.text
    tokens = expand_ranges(spans.firsts, spans.lasts + 1)
    tokens = tokens[tokenized.is_word[tokens]]
    forms, form_rows = np.unique(text.form_indices[tokens], return_inverse=True)
    is_content_form = np.array(
        [normalize_token(text.surface_forms[form]) not in function_words for form in forms], bool
    )
    is_kept = np.zeros(len(tokenized.is_word), bool)
    is_kept[tokens] = (
        is_content_form[form_rows] | _is_hyphenated(tokenized, tokens) | _is_hyphenated(tokenized, tokens - 1)
    )
    is_kept[protected.firsts] = True
    is_kept[protected.lasts] = True
    return spans.trim(is_kept)


def has_other_word(tokenized: TokenizedCharts, spans: Spans, words: Container[str]) -> BoolArray:
    """Return whether each span has a token that is not in `words`."""
    text = tokenized.text
    lasts = np.minimum(spans.lasts, text.token_count - 1)
    forms, form_rows = np.unique(text.form_indices[expand_ranges(spans.firsts, lasts + 1)], return_inverse=True)
    is_other_form = np.array([normalize_token(text.surface_forms[form]) not in words for form in forms], bool)
    span_indices = np.arange(spans.size).repeat((lasts + 1 - spans.firsts).clip(0))
    return np.bincount(span_indices, is_other_form[form_rows], spans.size) > 0


def _is_hyphenated(tokenized: TokenizedCharts, tokens: IndexArray) -> BoolArray:
    """Return whether each of `tokens` and its successor are words with only a hyphen between them."""
    successors = np.minimum(tokens + 1, tokenized.text.token_count)  # The last token is an empty sentinel.
    ends = tokenized.ends[tokens]
    has_hyphen = np.isin(tokenized.text.code_points.take(ends, mode="clip"), _HYPHENS)
    is_adjacent = tokenized.starts[successors] == ends + 1
    return np.asarray(has_hyphen & is_adjacent & tokenized.is_word[tokens] & tokenized.is_word[successors])
