"""Encoding charts as symbol ids, and mapping spans of symbols back to tokens and characters."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain, islice, pairwise

import numpy as np

from phenotyping.engine.documents import ChartDocuments, Resources
from phenotyping.engine.explanation.highlights import HIGHLIGHT_DTYPE, MAX_HIGHLIGHT_LENGTH
from phenotyping.engine.explanation.spans import Spans
from phenotyping.engine.inputs.encoders import INPUT_ENCODERS, SymbolSequence
from phenotyping.engine.inputs.gaps import compute_gap_flags
from phenotyping.engine.measurements.chart_index import ChartIndex
from phenotyping.engine.measurements.number_index import IndexedNote, index_notes
from phenotyping.engine.preprocessing.assertion import AssertionStatuses, detect_assertion_statuses
from phenotyping.engine.preprocessing.batch import SymbolBatch, TokenContexts, join_with_padding
from phenotyping.engine.preprocessing.symbols import PADDING_ID, SymbolIds, SymbolTable
from phenotyping.engine.preprocessing.tokenized_text import TokenizedText


class TokenizedCharts:
    """The tokens of several charts, which all inputs share.

    `starts`, `ends` and `is_word` end with an empty sentinel token, for the spans that cover no token.
    """

    def __init__(self, charts: Sequence[ChartDocuments]) -> None:
        self.charts = charts
        self.notes = [note for chart in charts for note in chart]
        self.text = TokenizedText([note.text for note in self.notes])
        self.starts = np.append(self.text.starts, self.text.note_offsets[-1])
        self.ends = np.append(self.text.ends, self.text.note_offsets[-1])
        self.is_word = np.append(~self.text.is_punctuation, False)
        self._indices_in_chart = np.array([index for chart in charts for index in range(len(chart))], np.intp)

    @cached_property
    def statuses(self) -> AssertionStatuses:
        """The assertion status of each token of `text`."""
        return detect_assertion_statuses(self.text)

    @cached_property
    def indexed_notes(self) -> list[list[IndexedNote]]:
        """Each chart's notes, with the index of their numbers."""
        notes = iter(index_notes([note.text for note in self.notes], self.text, self.statuses))
        return [list(islice(notes, len(chart))) for chart in self.charts]

    @cached_property
    def measurement_index(self) -> ChartIndex:
        return ChartIndex(self.indexed_notes)

    def pack_highlights(self, phrases: Spans, echoes: Spans | None = None) -> list[bytes]:
        """Serialize spans of tokens as each chart's highlights: `phrases`, then `echoes`, by descending weight."""
        spans = phrases if echoes is None else Spans.concatenate([phrases, echoes])
        note_indices = self.text.note_token_bounds.searchsorted(spans.firsts, "right") - 1
        note_offsets = self.text.note_offsets[note_indices]

        records = np.empty(len(spans.charts), HIGHLIGHT_DTYPE)
        records["note"] = self._indices_in_chart[note_indices]
        records["start"] = self.starts[spans.firsts] - note_offsets
        ends = self.ends[spans.lasts]
        ends += self.text.code_points.take(ends, mode="clip") == ord("%")  # It is no token, but belongs to its number.
        records["end"] = np.minimum(ends - note_offsets, records["start"] + MAX_HIGHLIGHT_LENGTH)
        records["weight"] = spans.weights
        records["echo"] = np.arange(len(records)) >= len(phrases.charts)

        order = np.lexsort((spans.firsts, -spans.weights, records["echo"], spans.charts))
        packed = records[order].tobytes()
        byte_bounds = np.searchsorted(spans.charts[order], np.arange(len(self.charts) + 1)) * HIGHLIGHT_DTYPE.itemsize
        return [packed[start:end] for start, end in pairwise(byte_bounds.tolist())]


class EncodedCharts:
    """The charts of `tokenized` as the symbols of one input, such as "words" or "concepts".

    Attributes:
        symbol_ids: The padded symbol ids of each chart.
        contexts: With `detect_assertions`, each chart's statuses and gaps. A symbol has those of its first token.
        batch: Both of those as tensors.
    """

    def __init__(
        self,
        tokenized: TokenizedCharts,
        input: str,
        symbol_table: SymbolTable,
        resources: Resources,
        *,
        detect_assertions: bool = False,
    ) -> None:
        self._tokenized = tokenized
        self.symbol_ids: list[SymbolIds] = []
        first_tokens = []
        last_tokens = []
        for sequences in _encode_charts(tokenized, input, symbol_table, resources):
            self.symbol_ids.append(join_with_padding([sequence.ids for sequence in sequences]))
            first_tokens.append(join_with_padding([sequence.first_tokens for sequence in sequences]))
            last_tokens.append(join_with_padding([sequence.last_tokens for sequence in sequences]))
        self._first_tokens = np.concatenate(first_tokens)
        self._last_tokens = np.concatenate(last_tokens)
        self._is_symbol = np.concatenate(self.symbol_ids) != PADDING_ID
        self.contexts = self._build_contexts() if detect_assertions else None
        self.batch = SymbolBatch(self.symbol_ids, self.contexts)

    def to_token_spans(self, spans: Spans) -> Spans:
        """Convert spans of batch positions to spans of tokens, and trim punctuation from those that contain a word."""
        spans = spans.trim(self._is_symbol)
        first_tokens = self._first_tokens[spans.firsts]
        last_tokens = self._last_tokens[spans.lasts]
        has_tokens = first_tokens <= last_tokens
        sentinel = self._tokenized.text.token_count
        token_spans = Spans(
            spans.charts,
            np.where(has_tokens, first_tokens, sentinel).astype(np.intp),
            np.where(has_tokens, last_tokens, sentinel).astype(np.intp),
            spans.weights * has_tokens,
        )
        return token_spans.trim(self._tokenized.is_word)

    def _build_contexts(self) -> list[TokenContexts]:
        token_contexts = np.pad([self._tokenized.statuses, compute_gap_flags(self._tokenized.text)], ((0, 0), (0, 1)))
        contexts = token_contexts.take(self._first_tokens, axis=1) * self._is_symbol  # Padding has the status ANY.
        return np.split(contexts, np.cumsum([len(chart) for chart in self.symbol_ids[:-1]], dtype=np.intp), axis=1)


def _encode_charts(
    tokenized: TokenizedCharts, input: str, symbol_table: SymbolTable, resources: Resources
) -> list[list[SymbolSequence]]:
    """Return each chart's symbol sequences: one per note and encoder of `input`, in the order of the notes."""
    by_encoder = [encode(tokenized.notes, tokenized.text, symbol_table, resources) for encode in INPUT_ENCODERS[input]]
    by_note = zip(*by_encoder, strict=True)
    return [list(chain.from_iterable(islice(by_note, len(chart)))) for chart in tokenized.charts]
