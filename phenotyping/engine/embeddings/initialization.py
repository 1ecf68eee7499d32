"""Initial values for a network's embedding table."""

from collections.abc import Sequence

import numpy as np

from phenotyping.engine.arrays import Float32Array
from phenotyping.engine.embeddings.word_vectors import EMBEDDING_DIMENSIONS, WordVectors
from phenotyping.engine.preprocessing.symbols import FIRST_SYMBOL_ID


def initialize_embeddings(symbols: Sequence[str], word_vectors: WordVectors | None, seed: int) -> Float32Array:
    """Return one row per symbol: its vector in `word_vectors`, or else a random unit vector that depends on no note."""
    dimensions = word_vectors.matrix.shape[1] if word_vectors else EMBEDDING_DIMENSIONS
    embeddings = np.random.default_rng(seed % 2**63).standard_normal((len(symbols), dimensions), np.float32)
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
    if word_vectors:
        word_ids = word_vectors.symbol_table.encode(symbols)
        has_vector = word_ids >= FIRST_SYMBOL_ID
        embeddings[has_vector] = word_vectors.matrix[word_ids[has_vector]]
    return embeddings
