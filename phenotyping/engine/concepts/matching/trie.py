"""A trie of terms that stores only its edges, since a vocabulary is too large for a dense transition table."""

from collections.abc import Iterator

import numpy as np

from phenotyping.engine.arrays import IndexArray, Int32Array
from phenotyping.engine.preprocessing.positions import MAX_POSITION

UNKNOWN_WORD_ID = 0


class TermTrie:
    """A trie in which term `i` is `word_ids[term_bounds[i] : term_bounds[i + 1]]`. Word ids start at 1.

    The node of a one-word prefix is that word's id. Every deeper node has one edge in a sorted array of
    (parent node, word id) keys, and nodes are numbered in the order of that array.

    Attributes:
        term_nodes: The node at which each term ends.
    """

    def __init__(self, word_ids: Int32Array, term_bounds: IndexArray) -> None:
        self._word_count = int(word_ids.max(initial=0)) + 1
        self.node_count = self._word_count
        lengths = np.diff(term_bounds)
        first_words = np.append(word_ids, np.int32(UNKNOWN_WORD_ID))[term_bounds[:-1]]
        self.term_nodes: IndexArray = np.where(lengths, first_words, UNKNOWN_WORD_ID).astype(np.intp)

        keys_by_depth = []
        terms = np.arange(len(lengths))
        for depth in range(1, lengths.max(initial=0)):
            terms = terms[lengths[terms] > depth]
            keys = self._get_edge_keys(self.term_nodes[terms], word_ids[term_bounds[terms] + depth])
            distinct_keys, key_indices = np.unique(keys, return_inverse=True)
            self.term_nodes[terms] = self.node_count + key_indices
            self.node_count += len(distinct_keys)
            keys_by_depth.append(distinct_keys)
        self._edge_keys = np.concatenate([*keys_by_depth, [MAX_POSITION]])

    def match_prefixes(self, word_ids: Int32Array) -> Iterator[tuple[IndexArray, IndexArray, IndexArray]]:
        """For each length from 1, yield the starts, exclusive ends and nodes of the term prefixes in `word_ids`."""
        word_ids = np.append(word_ids, np.int32(UNKNOWN_WORD_ID))
        starts = np.flatnonzero(word_ids)
        nodes = word_ids[starts].astype(np.intp)
        length = 1
        yield starts, starts + length, nodes
        while len(starts):
            keys = self._get_edge_keys(nodes, word_ids[starts + length])
            edges = self._edge_keys.searchsorted(keys)
            has_edge = self._edge_keys[edges] == keys
            starts = starts[has_edge]
            nodes = edges[has_edge] + self._word_count
            length += 1
            yield starts, starts + length, nodes

    def _get_edge_keys(self, nodes: IndexArray, word_ids: Int32Array) -> IndexArray:
        return nodes * self._word_count + word_ids
