"""Ranges of tokens that a modifier applies to, each with the trigger that caused it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from phenotyping.engine.arrays import IndexArray
from phenotyping.engine.preprocessing.context.trie import TriggerMatches
from phenotyping.engine.preprocessing.tokenized_text import TokenizedText


class Scopes(NamedTuple):
    """Half-open ranges of tokens. A trigger has character offsets instead, because a checkbox need not be a token."""

    starts: IndexArray
    ends: IndexArray
    trigger_starts: IndexArray
    trigger_ends: IndexArray

    @classmethod
    def from_triggers(
        cls, text: TokenizedText, starts: IndexArray, ends: IndexArray, triggers: TriggerMatches
    ) -> Scopes:
        return cls(starts, ends, text.starts[triggers.starts], text.ends[triggers.ends - 1])

    @classmethod
    def from_offsets(cls, text: TokenizedText, rows: Sequence[tuple[int, int, int, int]]) -> Scopes:
        """Each of `rows` has the start and end offsets of a scope, and then those of its trigger."""
        starts, ends, trigger_starts, trigger_ends = np.array(rows, np.intp).reshape(-1, len(cls._fields)).T
        return cls(*text.find_token_ranges(starts, ends), trigger_starts, trigger_ends)

    @classmethod
    def concatenate(cls, parts: Iterable[Scopes]) -> Scopes:
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))
