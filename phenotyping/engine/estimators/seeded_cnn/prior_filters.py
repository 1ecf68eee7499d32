"""Fixed filters that rank charts by their resemblance to the phenotype's terms, until labels take over."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from phenotyping.engine.derived_terms import SYNONYM_WEIGHT
from phenotyping.engine.estimators.cnn.network import FilterBank, concatenate_banks
from phenotyping.engine.estimators.seeded_cnn.encoded_hints import EncodedHints
from phenotyping.engine.estimators.seeded_cnn.filters import FoldBanks, build_exact_bank
from phenotyping.engine.estimators.training_data import TrainingData
from phenotyping.engine.inputs.phrase_index import PhraseArray
from phenotyping.engine.preprocessing.batch import DEVICE

CENTROID_BIAS = -0.35
CENTROID_OUTPUT_WEIGHT = 4.0
TOPIC_WEIGHT_FACTOR = 5.0  # Converts the weight of a topic term to an output weight.
MIN_OUTPUT_WEIGHT = 0.1  # Weaker filters would only slow scoring down.
HALF_WEIGHT_POSITIVE_COUNT = 30  # This many positive charts halve the output weights.


def build_prior_filters(data: TrainingData, hints: EncodedHints) -> FoldBanks:
    """Build an exact-match filter for each topic word, and a soft filter for the centroid of the other terms."""
    topic_words = PhraseArray.from_unigrams(np.array(list(hints.topic_weights), int), data.affirmed_status)
    topic_weights = TOPIC_WEIGHT_FACTOR * np.array(list(hints.topic_weights.values()))
    bank = build_exact_bank(data, topic_words, topic_weights, width=1)
    if hints.centroid_weights:
        kernels = _compute_centroid(data.embedding, hints)[None, None]
        confidence = min(max(hints.centroid_weights.values()) / SYNONYM_WEIGHT, 1)
        parameters = kernels.new_tensor([[CENTROID_BIAS], [CENTROID_OUTPUT_WEIGHT * confidence]])
        bank = concatenate_banks([bank, FilterBank(kernels, *parameters)])
    scales = HALF_WEIGHT_POSITIVE_COUNT / (HALF_WEIGHT_POSITIVE_COUNT + data.positive_mask.sum(0))
    banks = [bank.select(bank.output_weights * scale >= MIN_OUTPUT_WEIGHT) for scale in scales.tolist()]
    return FoldBanks(banks, data.affirmed_status).scale(scales)


def _compute_centroid(embedding: Tensor, hints: EncodedHints) -> Tensor:
    """Return the terms' weighted mean direction, less its projection on the removed words, which must not fire it."""
    weights = embedding.new_tensor(list(hints.centroid_weights.values()))
    centroid = functional.normalize(weights.square() @ embedding[list(hints.centroid_weights)], dim=0)
    removed_vectors = embedding[torch.tensor(hints.removed_ids, dtype=torch.long, device=DEVICE)]
    removed_vectors = removed_vectors[removed_vectors @ centroid > -CENTROID_BIAS / 2]
    projection: Tensor = torch.linalg.pinv(removed_vectors) @ (removed_vectors @ centroid)
    return centroid - projection
