"""One fold's CNN as tensors, and its conversion to and from `CnnParameters`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import batched, cycle
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from phenotyping.engine.arrays import Float32Array, Int32Array
from phenotyping.engine.embeddings.word_vectors import WordVectors
from phenotyping.engine.estimators.cnn.parameters import CnnParameters
from phenotyping.engine.limits import MAX_MASKED_PHRASE_LENGTH
from phenotyping.engine.preprocessing.assertion import AssertionStatus
from phenotyping.engine.preprocessing.batch import DEVICE, SymbolBatch


class FilterBank(NamedTuple):
    """Filters of one width."""

    kernels: Tensor  # [filters, width, dimensions]. One row of a kernel is called a tap.
    biases: Tensor  # [filters]
    output_weights: Tensor  # [filters]

    @property
    def width(self) -> int:
        return self.kernels.shape[1]

    @property
    def filter_count(self) -> int:
        return len(self.biases)

    def select(self, filters: Tensor) -> FilterBank:
        return FilterBank._make(weights[filters] for weights in self)


@dataclass(frozen=True)
class Network:
    """One fold's CNN. `statuses`, `masked_phrases` and `position_weight` are the same in every fold."""

    banks: list[FilterBank]
    intercept: Tensor
    # Only the embedding rows that training changed are stored.
    tuned_ids: Tensor = field(default_factory=lambda: torch.empty(0, dtype=torch.long, device=DEVICE))
    tuned_vectors: Tensor = field(default_factory=lambda: torch.empty(0, device=DEVICE))
    statuses: Sequence[AssertionStatus] = ()  # The status that each bank reads. If empty, all read every symbol.
    masked_phrases: Int32Array = field(default_factory=lambda: np.zeros((0, MAX_MASKED_PHRASE_LENGTH), np.int32))
    position_weight: float = 0.0  # If positive, evidence counts for more the later it is in the chart.

    def get_status(self, bank_index: int) -> AssertionStatus:
        return self.statuses[bank_index] if self.statuses else AssertionStatus.ANY

    def get_bank_input(self, batch: SymbolBatch, bank_index: int) -> SymbolBatch:
        """Return `batch` as the bank at `bank_index` reads it."""
        masked = batch.mask_phrases(self.masked_phrases)
        return masked.select_status(self.get_status(bank_index)).with_position_weight(self.position_weight)

    def get_tuned_embedding(self, embedding: Tensor) -> Tensor:
        """Return `embedding` with this fold's fine-tuned rows."""
        if not len(self.tuned_ids):
            return embedding
        return embedding.index_copy(0, self.tuned_ids, self.tuned_vectors.to(embedding.dtype))


def concatenate_banks(banks: Sequence[FilterBank]) -> FilterBank:
    return FilterBank._make(map(torch.cat, zip(*banks, strict=True)))


def get_bank_indices(banks: Sequence[FilterBank]) -> Tensor:
    """Return, for each filter of `concatenate_banks(banks)`, the index of the bank that it came from."""
    return torch.repeat_interleave(torch.tensor([bank.filter_count for bank in banks], device=banks[0].biases.device))


def pack_networks(
    networks: Sequence[Network], symbols: list[str], symbol_vectors: Float32Array, shared_vectors: WordVectors | None
) -> CnnParameters:
    """Return the parameters of one network per fold."""
    first_network = networks[0]
    banks = [bank for network in networks for bank in network.banks]
    tuned_vectors = [network.tuned_vectors.half().reshape(-1, symbol_vectors.shape[1]) for network in networks]
    return CnnParameters(
        symbols=symbols,
        intercepts=torch.stack([network.intercept for network in networks]).numpy(force=True),
        symbol_vectors=symbol_vectors,
        shared_word_count=np.array(len(shared_vectors.words) if shared_vectors else 0, np.int32),
        widths=np.array([bank.width for bank in first_network.banks], np.int32),
        statuses=np.array([first_network.get_status(index) for index in range(len(first_network.banks))], np.int32),
        masked_phrases=first_network.masked_phrases,
        position_weight=np.array(first_network.position_weight, np.float32),
        filter_counts=np.array([bank.filter_count for bank in banks], np.int32).reshape(len(networks), -1),
        taps=torch.cat([bank.kernels.flatten(0, 1) for bank in banks]).numpy(force=True),
        biases=torch.cat([bank.biases for bank in banks]).numpy(force=True),
        output_weights=torch.cat([bank.output_weights for bank in banks]).numpy(force=True),
        tuned_counts=np.array([len(vectors) for vectors in tuned_vectors], np.int32),
        tuned_ids=torch.cat([network.tuned_ids for network in networks]).int().numpy(force=True),
        tuned_vectors=torch.cat(tuned_vectors).numpy(force=True),
    )


def unpack_networks(parameters: CnnParameters) -> list[Network]:
    """Invert `pack_networks`."""
    widths = parameters.widths.tolist()
    taps = _split_array(parameters.taps, parameters.filter_counts * parameters.widths)
    kernels = [bank_taps.view(-1, width, bank_taps.shape[1]) for bank_taps, width in zip(taps, cycle(widths))]
    biases = _split_array(parameters.biases, parameters.filter_counts)
    output_weights = _split_array(parameters.output_weights, parameters.filter_counts)
    banks_by_fold = batched(map(FilterBank, kernels, biases, output_weights, strict=True), len(widths))
    intercepts = torch.tensor(parameters.intercepts, device=DEVICE)
    tuned_ids = _split_array(parameters.tuned_ids, parameters.tuned_counts)
    tuned_vectors = _split_array(parameters.tuned_vectors, parameters.tuned_counts)
    return [
        Network(
            banks=list(banks),
            intercept=intercepts[fold],
            tuned_ids=tuned_ids[fold].long(),
            tuned_vectors=tuned_vectors[fold],
            statuses=list(map(AssertionStatus, parameters.statuses)),
            masked_phrases=parameters.masked_phrases,
            position_weight=float(parameters.position_weight),
        )
        for fold, banks in enumerate(banks_by_fold)
    ]


def _split_array(array: NDArray[Any], sizes: Int32Array) -> tuple[Tensor, ...]:
    return torch.split(torch.tensor(array, device=DEVICE), sizes.ravel().tolist())
