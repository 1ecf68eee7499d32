"""A trie with a dense transition table, for matching a few thousand trigger phrases in millions of tokens."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phenotyping.engine.arrays import BoolArray, IndexArray, Int32Array
from phenotyping.engine.preprocessing.memoization import MemoizedFunction
from phenotyping.engine.preprocessing.normalization import fold_word

_UNKNOWN_WORD_ID = 0
_NO_NODE = 0
_ROOT_NODE = 1
_ANY_NUMBER = "0"  # In a phrase, it matches every whole number.


class TriggerMatches(NamedTuple):
    """Occurrences of triggers, as half-open ranges of tokens."""

    starts: IndexArray
    ends: IndexArray
    roles: Int32Array
    """Bit masks of `TriggerRole`."""

    def select(self, index: BoolArray | IndexArray) -> TriggerMatches:
        return TriggerMatches._make(column[index] for column in self)

    def has_role(self, role: int) -> BoolArray:
        """Return whether each match has any of the bits of `role`."""
        return np.asarray(self.roles & int(role) > 0)


NO_MATCHES = TriggerMatches(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0, np.int32))


class TriggerTrie:
    """A trie of `phrases`, each of which is a sequence of folded words.

    Phrase `i` has the role `roles[i]` for the pair of language index and modifier index `keys[i]`.

    Attributes:
        roles: The roles of the phrase that ends at each node, with shape [node, language, modifier].
        get_word_id: Returns the id that `match_prefixes` expects for a token's surface form.
    """

    def __init__(self, phrases: Sequence[Sequence[str]], keys: Sequence[tuple[int, int]], roles: Sequence[int]) -> None:
        word_ids: dict[str, int] = {}
        children: dict[tuple[int, int], int] = {}
        final_nodes = []
        for phrase in phrases:
            node = _ROOT_NODE
            for word in phrase:
                word_id = word_ids.setdefault(word, len(word_ids) + 1)
                node = children.setdefault((node, word_id), _ROOT_NODE + 1 + len(children))
            final_nodes.append(node)

        node_count = _ROOT_NODE + 1 + len(children)
        self._transitions = np.zeros((node_count, len(word_ids) + 1), np.min_scalar_type(node_count - 1))
        parents, edge_words = np.array(list(children)).T
        self._transitions[parents, edge_words] = list(children.values())

        languages, modifiers = np.transpose(keys)
        self.roles = np.zeros((node_count, languages.max() + 1, modifiers.max() + 1), np.int32)
        np.bitwise_or.at(self.roles, (final_nodes, languages, modifiers), roles)
        self.get_word_id = MemoizedFunction(lambda form: word_ids.get(_fold_form(form), _UNKNOWN_WORD_ID)).__getitem__

    def match_prefixes(self, word_ids: Int32Array) -> Iterator[tuple[IndexArray, NDArray[np.integer]]]:
        """For each length from 1, yield the start tokens and the nodes of the phrase prefixes in `word_ids`."""
        word_ids = np.append(word_ids, np.int32(_UNKNOWN_WORD_ID))
        root_transitions = self._transitions[_ROOT_NODE]
        starts = np.flatnonzero(root_transitions.astype(bool).take(word_ids))
        nodes = root_transitions.take(word_ids[starts])
        length = 1
        while len(starts):
            yield starts, nodes
            nodes = self._transitions[nodes, word_ids[starts + length]]
            continuing = np.flatnonzero(nodes != _NO_NODE)
            starts = starts[continuing]
            nodes = nodes[continuing]
            length += 1


def _fold_form(form: str) -> str:
    return _ANY_NUMBER if form.isdecimal() else fold_word(form)
