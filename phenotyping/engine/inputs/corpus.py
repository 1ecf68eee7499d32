"""Training charts as symbol ids, cached so that all phenotypes share one encoding pass."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from itertools import groupby

import numpy as np

from phenotyping.engine.arrays import IndexArray
from phenotyping.engine.documents import ChartDocuments, Document, Resources
from phenotyping.engine.errors import TooFewLabelsError
from phenotyping.engine.inputs.chart_batch import Encoding, SymbolEncoder
from phenotyping.engine.inputs.encoding import TokenizedCharts
from phenotyping.engine.inputs.phrase_index import PhraseIndex
from phenotyping.engine.inputs.rare_words import mask_rare_words
from phenotyping.engine.measurements.chart_index import ChartIndex
from phenotyping.engine.measurements.number_index import IndexedNote
from phenotyping.engine.preprocessing.batch import SymbolBatch, TokenContexts, iterate_batches
from phenotyping.engine.preprocessing.symbols import FIRST_SYMBOL_ID, SymbolIds, SymbolTable, get_concept_id

CHUNK_CHARACTERS = 1_000_000

ChartKey = tuple[Document, ...]


class EncodedDataset:
    """Each chart's symbol ids. The cached properties serve every phenotype that is labelled on the same charts."""

    def __init__(self, symbol_ids: list[SymbolIds], contexts: list[TokenContexts] | None) -> None:
        self.symbol_ids = symbol_ids
        self.contexts = contexts

    @cached_property
    def batches(self) -> list[tuple[int, SymbolBatch]]:
        """Batches of bounded size, each with the index of its first chart."""
        return list(iterate_batches(self.symbol_ids, self.contexts))

    @cached_property
    def phrase_index(self) -> PhraseIndex:
        return PhraseIndex(self.symbol_ids, [statuses for statuses, _ in self.contexts or ()])

    def transform(self, transform_batch: Callable[[int, SymbolBatch], SymbolBatch]) -> EncodedDataset:
        """Return the dataset of `transform_batch(first_chart, batch)`, or this one if that returns each `batch`."""
        batches = [transform_batch(first_chart, batch) for first_chart, batch in self.batches]
        if batches == [batch for _, batch in self.batches]:
            return self
        dataset = EncodedDataset([], [])
        dataset.batches = [(first_chart, batch) for (first_chart, _), batch in zip(self.batches, batches, strict=True)]
        dataset.symbol_ids = [
            ids for batch in batches for ids in batch.split_charts(batch.symbol_ids.numpy(force=True))
        ]
        dataset.contexts = [contexts for batch in batches for contexts in batch.split_charts(batch.contexts)]
        return dataset


class Corpus:
    """Encodes training charts with a symbol table that grows as new symbols occur."""

    def __init__(self, encoding: Encoding, resources: Resources) -> None:
        shared_vectors = encoding.shared_vectors
        self._shared_words = shared_vectors.words if shared_vectors else []
        if shared_vectors and encoding.input == "words":
            # Use the fixed symbol table of `shared_vectors`. Other words map to the unknown id.
            symbol_table = shared_vectors.symbol_table
        else:
            symbol_table = SymbolTable(self._shared_words, growable=True)
        self.encoder = SymbolEncoder(encoding, symbol_table, resources)
        self._symbol_ids: dict[ChartKey, SymbolIds] = {}
        self._contexts: dict[ChartKey, TokenContexts] = {}
        self._latest_keys: list[ChartKey] = []
        self._latest_dataset = EncodedDataset([], None)
        self._indexed_notes: dict[ChartKey, list[IndexedNote]] = {}
        self._latest_index: tuple[EncodedDataset, ChartIndex] | None = None

    def encode(self, charts: Sequence[ChartDocuments], heartbeat: Callable[[], None] = lambda: None) -> EncodedDataset:
        """Return `charts` as ids of the encoder's symbol table, calling `heartbeat` before each uncached chunk."""
        keys = [tuple(chart) for chart in charts]
        if keys == self._latest_keys:
            return self._latest_dataset
        for chunk in _split_into_chunks([key for key in dict.fromkeys(keys) if key not in self._symbol_ids]):
            heartbeat()
            tokenized = TokenizedCharts(chunk)
            if self.encoder.encoding.detect_assertions:
                self._indexed_notes.update(zip(chunk, tokenized.indexed_notes, strict=True))
            encoded = self.encoder.encode(tokenized)
            self._symbol_ids.update(zip(chunk, encoded.symbol_ids, strict=True))
            if encoded.contexts:
                self._contexts.update(zip(chunk, encoded.contexts, strict=True))
        contexts = [self._contexts[key] for key in keys] if self.encoder.encoding.detect_assertions else None
        self._latest_keys = keys
        self._latest_dataset = EncodedDataset([self._symbol_ids[key] for key in keys], contexts)
        return self._latest_dataset

    def get_measurement_index(self, charts: Sequence[ChartDocuments]) -> ChartIndex:
        """Return the index of `charts`. The encoding must detect assertions."""
        dataset = self.encode(charts)
        if self._latest_index is None or self._latest_index[0] is not dataset:
            self._latest_index = dataset, ChartIndex([self._indexed_notes[key] for key in self._latest_keys])
        return self._latest_index[1]

    def select_symbols(
        self,
        charts: Sequence[ChartDocuments],
        patients: Sequence[str],
        *,
        min_patient_count: int,
        dictionary: Collection[str] | None,
    ) -> tuple[list[str], EncodedDataset]:
        """Return the symbols that a model may learn, most frequent first, and `charts` encoded with only those.

        A symbol must occur in `min_patient_count` patients, and be a concept of `dictionary` if there is one. The words
        of the shared vectors are always kept and take the first ids, and are not in the returned list.
        """
        if self.encoder.encoding.input == "chars":
            # A character model can be shared, so it must not memorise rare words such as patients' names.
            dataset = self._encode_uncached(mask_rare_words(charts, patients))
        else:
            dataset = self.encode(charts)
        symbol_table = self.encoder.symbol_table
        if not symbol_table.growable:
            return [], dataset

        patient_counts = _count_patients(dataset.symbol_ids, patients, symbol_table.size)[FIRST_SYMBOL_ID:]
        counts = dict(zip(symbol_table.symbols, patient_counts.tolist(), strict=True))
        corpus_symbols = symbol_table.symbols[len(self._shared_words) :]
        symbols = [symbol for symbol in corpus_symbols if counts[symbol] >= min_patient_count]
        symbols.sort(key=lambda symbol: (-counts[symbol], symbol))
        if dictionary is not None:
            symbols = [symbol for symbol in symbols if get_concept_id(symbol) in dictionary]
            if not symbols:
                raise TooFewLabelsError(
                    f"No concept of the dictionary is in the labelled charts of {min_patient_count} or more patients."
                )
        id_mapping = symbol_table.build_id_mapping([*self._shared_words, *symbols])
        return symbols, EncodedDataset([id_mapping[chart] for chart in dataset.symbol_ids], dataset.contexts)

    def _encode_uncached(self, charts: Sequence[ChartDocuments]) -> EncodedDataset:
        symbol_ids = []
        for chunk in _split_into_chunks(charts):
            symbol_ids.extend(self.encoder.encode(TokenizedCharts(chunk)).symbol_ids)
        return EncodedDataset(symbol_ids, None)


def _split_into_chunks[Chart: ChartDocuments](charts: Sequence[Chart]) -> list[list[Chart]]:
    """Split `charts` into consecutive lists of about `CHUNK_CHARACTERS` characters."""
    lengths = [sum(len(note.text) for note in chart) for chart in charts]
    chunk_indices = np.cumsum(lengths) // CHUNK_CHARACTERS
    chunks = groupby(range(len(charts)), key=lambda row: chunk_indices[row])
    return [[charts[row] for row in rows] for _, rows in chunks]


def _count_patients(charts: Sequence[SymbolIds], patients: Sequence[str], id_count: int) -> IndexArray:
    """Return the number of patients in whose charts each id occurs."""
    charts_by_patient = defaultdict(list)
    for chart, patient in zip(charts, patients, strict=True):
        charts_by_patient[patient].append(chart)
    counts = np.zeros(id_count, np.intp)
    for patient_charts in charts_by_patient.values():
        counts[np.concatenate(patient_charts)] += 1  # NumPy increments a repeated index only once.
    return counts
