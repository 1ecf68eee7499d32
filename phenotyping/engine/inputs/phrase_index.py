"""An inverted index from phrases to the charts that contain them.

A phrase is a unigram or a bigram with an assertion status, packed into one integer key. The status is AFFIRMED for
all tokens that count and UNCOUNTED for the others, or ANY if assertions are not detected.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from phenotyping.engine.arrays import BoolArray, FloatArray, IndexArray
from phenotyping.engine.preprocessing.assertion import IS_COUNTED, AssertionStatus, AssertionStatuses
from phenotyping.engine.preprocessing.batch import DEVICE
from phenotyping.engine.preprocessing.positions import expand_ranges
from phenotyping.engine.preprocessing.symbols import FIRST_SYMBOL_ID, PADDING_ID, SymbolIds

PhraseKeys = NDArray[np.int64]

_ID_BITS = 20
_STATUS_BITS = 3
_PHRASE_STATUSES = np.where(IS_COUNTED, AssertionStatus.AFFIRMED, AssertionStatus.UNCOUNTED).astype(np.uint8)


class PhraseArray(NamedTuple):
    """Unpacked phrases. The second id of a unigram is padding."""

    first_ids: NDArray[np.int64]
    second_ids: NDArray[np.int64]
    statuses: NDArray[np.int64] | AssertionStatuses

    @classmethod
    def from_keys(cls, keys: PhraseKeys) -> PhraseArray:
        packed_ids, statuses = np.divmod(keys, 2**_STATUS_BITS)
        first_ids, second_ids = np.divmod(packed_ids, 2**_ID_BITS)
        return cls(first_ids, second_ids, statuses)

    @classmethod
    def from_unigrams(cls, ids: NDArray[np.integer], status: AssertionStatus) -> PhraseArray:
        return cls(ids.astype(np.int64), np.full(len(ids), PADDING_ID, np.int64), np.full(len(ids), status, np.int64))

    @property
    def is_bigram(self) -> BoolArray:
        return np.asarray(self.second_ids != PADDING_ID)

    @property
    def keys(self) -> PhraseKeys:
        return np.asarray((self.first_ids << _ID_BITS | self.second_ids) << _STATUS_BITS | self.statuses)

    def select(self, rows: BoolArray | IndexArray | slice) -> PhraseArray:
        return PhraseArray._make(column[rows] for column in self)

    def drop_redundant_bigrams(self) -> PhraseArray:
        """Return these phrases without the bigrams that contain one of the unigrams."""
        unigram_ids = self.first_ids[~self.is_bigram]
        has_unigram = np.isin(self.first_ids, unigram_ids) | np.isin(self.second_ids, unigram_ids)
        return self.select(~(self.is_bigram & has_unigram))

    def with_status(self, status: AssertionStatus) -> PhraseArray:
        return self._replace(statuses=np.full(len(self.statuses), status, np.int64))


def extract_phrase_keys(ids: SymbolIds, statuses: AssertionStatuses | None) -> PhraseKeys:
    """Return the key of every unigram and bigram of known symbols. Both symbols of a bigram have the same status."""
    statuses = np.zeros(len(ids), np.uint8) if statuses is None else _PHRASE_STATUSES.take(statuses)
    is_known = ids >= FIRST_SYMBOL_ID
    unigram_starts = np.flatnonzero(is_known)
    bigram_starts = np.flatnonzero(is_known[:-1] & is_known[1:] & (statuses[:-1] == statuses[1:]))
    starts = np.concatenate([unigram_starts, bigram_starts])
    wide_ids = ids.astype(np.int64)
    second_ids = np.concatenate([np.full_like(unigram_starts, PADDING_ID), wide_ids[bigram_starts + 1]])
    return PhraseArray(wide_ids[starts], second_ids, statuses[starts]).keys


def look_up_values(sorted_keys: PhraseKeys, values: FloatArray, keys: PhraseKeys) -> FloatArray:
    """Return the row of `values` for each of `keys`, which is 0 for a key that is not in `sorted_keys`."""
    rows = sorted_keys.searchsorted(keys)
    is_present = np.append(sorted_keys, -1)[rows] == keys
    found_values = np.zeros((len(keys), *values.shape[1:]))
    found_values[is_present] = values[rows[is_present]]
    return found_values


class Postings(NamedTuple):
    """The indices of the charts that contain each phrase, in compressed sparse row layout."""

    charts: IndexArray
    offsets: IndexArray

    def get_charts(self, phrase_index: int) -> IndexArray:
        return self.charts[self.offsets[phrase_index] : self.offsets[phrase_index + 1]]

    def select_ranges(self, starts: IndexArray, ends: IndexArray) -> Postings:
        """Return one posting list for each half-open range of phrases."""
        start_offsets = self.offsets[starts]
        end_offsets = self.offsets[ends]
        offsets = np.concatenate([[0], (end_offsets - start_offsets).cumsum()])
        return Postings(self.charts[expand_ranges(start_offsets, end_offsets)], offsets)

    def sum_values(self, values: Tensor) -> Tensor:
        """Sum `values` [charts, ...] over the charts of each phrase: [phrases, ...]."""
        charts = torch.from_numpy(self.charts).to(DEVICE)
        offsets = torch.from_numpy(self.offsets).to(DEVICE)
        sums = functional.embedding_bag(charts, values.flatten(1), offsets, mode="sum", include_last_offset=True)
        return torch.unflatten(sums, 1, values.shape[1:])

    def count_charts(self, mask: BoolArray) -> FloatArray:
        """Count the charts of each phrase that `mask` [charts, ...] selects: [phrases, ...]."""
        return self.sum_values(torch.tensor(mask, dtype=torch.float32, device=DEVICE)).double().numpy(force=True)


class PhraseIndex:
    """The index of a list of charts. It omits bigrams of a single chart, which are most bigrams and carry no signal."""

    def __init__(self, charts: Sequence[SymbolIds], statuses: Sequence[AssertionStatuses] | None) -> None:
        entries = []
        for index, chart in enumerate(charts):
            chart_keys = extract_phrase_keys(chart, statuses[index] if statuses else None)
            entries.append(_deduplicate_keys(chart_keys) * len(charts) + index)
        sorted_entries = np.concatenate(entries)
        sorted_entries.sort()
        keys, chart_indices = np.divmod(sorted_entries, len(charts))
        offsets = np.append(np.flatnonzero(np.diff(keys, prepend=-1)), len(keys))
        is_unigram = ~PhraseArray.from_keys(keys[offsets[:-1]]).is_bigram
        kept_rows = np.flatnonzero((np.diff(offsets) > 1) | is_unigram)

        self.keys: PhraseKeys = keys[offsets[kept_rows]]  # Sorted
        self.postings = Postings(chart_indices, offsets).select_ranges(kept_rows, kept_rows + 1)
        second_ids = PhraseArray.from_keys(self.keys).second_ids
        self._second_id_order = second_ids.argsort(kind="stable")
        self._sorted_second_ids = second_ids[self._second_id_order]

    def get_postings(self, keys: PhraseKeys) -> Postings:
        """Return the posting list of each key, which is empty for a key that is not in the index."""
        return self.postings.select_ranges(self.keys.searchsorted(keys), self.keys.searchsorted(keys, "right"))

    def find_bigrams(self, unigrams: PhraseArray) -> PhraseArray:
        """Return the bigrams that contain any of `unigrams` and have the status of any of them."""
        ids = unigrams.first_ids
        lower_keys = PhraseArray.from_unigrams(ids, AssertionStatus.ANY).keys
        upper_keys = PhraseArray.from_unigrams(ids + 1, AssertionStatus.ANY).keys
        rows_as_first = expand_ranges(self.keys.searchsorted(lower_keys), self.keys.searchsorted(upper_keys))
        ranks = expand_ranges(self._sorted_second_ids.searchsorted(ids), self._sorted_second_ids.searchsorted(ids + 1))
        rows_as_second = self._second_id_order[ranks]
        phrases = PhraseArray.from_keys(self.keys[np.union1d(rows_as_first, rows_as_second)])
        return phrases.select(phrases.is_bigram & np.isin(phrases.statuses, unigrams.statuses))


def _deduplicate_keys(keys: PhraseKeys) -> PhraseKeys:
    """Sort `keys` in place and return the distinct ones, several times faster than `np.unique`."""
    keys.sort()
    return np.concatenate([keys[:1], keys[1:][keys[1:] != keys[:-1]]])
