"""Matching of trigger phrases in the languages of each note."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray

from phenotyping.engine.arrays import BoolArray, IndexArray, Int32Array
from phenotyping.engine.preprocessing.context.trie import TriggerMatches
from phenotyping.engine.preprocessing.context.triggers import TriggerRole, load_trigger_trie
from phenotyping.engine.preprocessing.tokenized_text import TokenizedText

# A language applies to a note if its function-word count, plus the smoothing, is at least this fraction of the highest
# count. The smoothing makes every language apply to a note that is too short to identify.
_MIN_LANGUAGE_FRACTION = 0.5
_LANGUAGE_COUNT_SMOOTHING = 0.5


def match_triggers(text: TokenizedText) -> Iterator[TriggerMatches]:
    """For each length from 1, yield the trigger matches, whose `roles` have one column per modifier.

    Only the triggers of a note's own languages apply: "no" means "in the" in Portuguese, and "son" means "are" in
    Spanish.
    """
    trie = load_trigger_trie()
    for length, (starts, nodes) in enumerate(trie.match_prefixes(text.encode_tokens(trie.get_word_id)), 1):
        if length == 1:
            # Function words are single tokens, so the first pass identifies the languages for all passes.
            language_sets, set_indices = _identify_languages(nodes, starts.searchsorted(text.note_token_bounds))
            tables = [_get_node_roles(tuple(languages)) for languages in language_sets]
            roles = np.concatenate([node_roles for node_roles, _ in tables])
            is_trigger = np.any([has_role for _, has_role in tables], 0)
        rows = np.flatnonzero(is_trigger.take(nodes))
        starts = starts[rows]
        row_sets = set_indices.repeat(np.diff(starts.searchsorted(text.note_token_bounds)))
        yield TriggerMatches(starts, starts + length, roles.take(row_sets * len(is_trigger) + nodes[rows], 0))


def _identify_languages(nodes: NDArray[np.integer], note_bounds: IndexArray) -> tuple[BoolArray, IndexArray]:
    """Return the distinct sets of languages, as rows of a mask, and the index of each note's set.

    The one-word matches of note `i` are `nodes[note_bounds[i] : note_bounds[i + 1]]`.
    """
    language_sets, set_indices = _get_function_word_languages()
    note_count = len(note_bounds) - 1
    set_count = len(language_sets)
    cells = np.arange(note_count).repeat(np.diff(note_bounds)) * set_count + set_indices.take(nodes)
    counts = np.bincount(cells, minlength=note_count * set_count).reshape(note_count, set_count) @ language_sets
    has_language = counts + _LANGUAGE_COUNT_SMOOTHING >= _MIN_LANGUAGE_FRACTION * counts.max(1, keepdims=True)
    return np.unique(has_language, axis=0, return_inverse=True)


@cache
def _get_function_word_languages() -> tuple[BoolArray, IndexArray]:
    """Return the distinct sets of languages that share a function word, and the index of each trie node's set."""
    is_function_word = load_trigger_trie().roles[:, :, 0] & TriggerRole.FUNCTION_WORD.value > 0
    return np.unique(is_function_word, axis=0, return_inverse=True)


@cache
def _get_node_roles(has_language: tuple[bool, ...]) -> tuple[Int32Array, BoolArray]:
    """Return each trie node's roles in the selected languages, with one column per modifier, and whether it has any."""
    roles = np.bitwise_or.reduce(load_trigger_trie().roles[:, np.array(has_language)], 1)
    roles &= ~TriggerRole.FUNCTION_WORD.value
    return roles, np.asarray(roles.any(1))
