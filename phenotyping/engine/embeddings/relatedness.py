"""The relatedness of words, which combines the similarity of their embeddings and of their spellings."""

from functools import lru_cache

import numpy as np

from phenotyping.engine.arrays import Float32Array
from phenotyping.engine.embeddings.character_ngrams import CharacterNgramIndex
from phenotyping.engine.preprocessing.symbols import FIRST_SYMBOL_ID, SymbolTable

CHANCE_COSINE = 0.3  # Unrelated words reach this cosine similarity.
EMBEDDING_WEIGHT = 8.0
SPELLING_WEIGHT = 8.0
INTERACTION_WEIGHT = 6.0
MAX_RELATEDNESS = EMBEDDING_WEIGHT + SPELLING_WEIGHT + INTERACTION_WEIGHT  # Of a word to itself
MAX_CACHED_WORDS = 64


class WordRelatedness:
    def __init__(self, symbol_table: SymbolTable, matrix: Float32Array) -> None:
        self._symbol_table = symbol_table
        self._matrix = matrix
        self._ngram_index = CharacterNgramIndex(symbol_table.symbols)
        self.get_scores = lru_cache(MAX_CACHED_WORDS)(self._compute_scores)

    def _compute_scores(self, word: str) -> Float32Array:
        """Return the relatedness of each word id to `word`, which need not have a vector (equation 5)."""
        cosines = self._matrix @ self._matrix[self._symbol_table.get_word_id(word)]
        embedding_similarities = ((cosines - CHANCE_COSINE) / (1 - CHANCE_COSINE)).clip(0)
        spelling_similarities = np.pad(self._ngram_index.compute_similarities(word), (FIRST_SYMBOL_ID, 0))
        scores = (
            EMBEDDING_WEIGHT * embedding_similarities
            + SPELLING_WEIGHT * spelling_similarities
            + INTERACTION_WEIGHT * np.sqrt(embedding_similarities * spelling_similarities)
        )
        return np.asarray(scores, np.float32)
