"""The batch of charts that an estimator receives, and the encoders that turn it into symbol ids."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple, Self

import numpy as np
import torch

from phenotyping.engine.arrays import FloatArray, IndexArray
from phenotyping.engine.base import Capabilities
from phenotyping.engine.documents import ChartDocuments, Resources
from phenotyping.engine.embeddings.word_vectors import WordVectors
from phenotyping.engine.inputs.encoding import EncodedCharts, TokenizedCharts
from phenotyping.engine.preprocessing.batch import DEVICE, SymbolBatch
from phenotyping.engine.preprocessing.symbols import SymbolTable


class Encoding(NamedTuple):
    """How an estimator's charts are encoded. Estimators with equal encodings can share the result."""

    input: str
    shared_vectors: WordVectors | None  # The study's vectors, if the estimator references them
    detect_assertions: bool

    @classmethod
    def from_capabilities(cls, input: str, capabilities: Capabilities, resources: Resources) -> Self:
        shared_vectors = resources.require_vectors() if capabilities.references_embeddings else None
        return cls(input, shared_vectors, capabilities.detects_assertions)

    def build_symbol_table(self, symbols: Sequence[str]) -> SymbolTable:
        """Return a table of the words of `shared_vectors` followed by `symbols`."""
        if self.shared_vectors is None:
            return SymbolTable(symbols)
        if not symbols:
            return self.shared_vectors.symbol_table
        return SymbolTable([*self.shared_vectors.words, *symbols])


@dataclass(frozen=True, eq=False)
class SymbolEncoder:
    """An encoding with the symbol table that assigns its ids."""

    encoding: Encoding
    symbol_table: SymbolTable
    resources: Resources

    def encode(self, charts: TokenizedCharts) -> EncodedCharts:
        input, _, detect_assertions = self.encoding
        return EncodedCharts(charts, input, self.symbol_table, self.resources, detect_assertions=detect_assertions)

    def adapt_predictor[Output](
        self, predictor: Callable[[SymbolBatch, FloatArray], Output], symbols: Sequence[str]
    ) -> Callable[[SymbolBatch, FloatArray], Output]:
        """Wrap the `predictor` of a model with its own `symbols`, so that it accepts batches from this encoder."""
        model_table = self.encoding.build_symbol_table(symbols)
        if model_table is self.symbol_table:
            return predictor
        id_mapping = torch.from_numpy(self.symbol_table.build_id_mapping(model_table.symbols)).to(DEVICE)
        return lambda batch, fold_weights: predictor(batch.remap_ids(id_mapping), fold_weights)


class ChartBatch:
    """Charts to fit or score. Iterating yields each chart's notes. Tokens and ids are computed on first use."""

    def __init__(self, charts: Sequence[ChartDocuments], *, chart_ids: Sequence[int] | None = None) -> None:
        self.documents = charts
        self.chart_ids = chart_ids
        self.fold_weights: FloatArray = np.ones((len(charts), 1))  # [charts, folds]. Each row sums to 1.
        # The copies that `with_fold_weights` returns share these two caches.
        self._tokenize = cache(partial(TokenizedCharts, charts))
        self._encoded: dict[SymbolEncoder, EncodedCharts] = {}

    def __len__(self) -> int:
        return len(self.documents)

    def __iter__(self) -> Iterator[ChartDocuments]:
        return iter(self.documents)

    @property
    def tokenized(self) -> TokenizedCharts:
        return self._tokenize()

    def encode(self, encoder: SymbolEncoder) -> EncodedCharts:
        if encoder not in self._encoded:
            self._encoded[encoder] = encoder.encode(self.tokenized)
        return self._encoded[encoder]

    def select(self, rows: IndexArray) -> ChartBatch:
        """Return a new batch of the charts at the indices `rows`."""
        chart_ids = None if self.chart_ids is None else [self.chart_ids[row] for row in rows]
        return ChartBatch([self.documents[row] for row in rows], chart_ids=chart_ids)

    def with_fold_weights(self, fold_weights: FloatArray) -> Self:
        batch = copy(self)
        batch.fold_weights = fold_weights
        return batch
