"""Latent semantic analysis, which finds the words that occur in the same passages.

Word embeddings place a word near those that could replace it. Topic vectors place it near those that accompany it, so
that "angiogenesis" leads to "VEGF" and "kidney" to "dialysis".
"""

from collections.abc import Iterable, Sequence
from itertools import batched, islice

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.utils.extmath import randomized_svd

from phenotyping.engine.arrays import Float16Array

TOPIC_DIMENSIONS = 64
PASSAGE_TOKENS = 400
MAX_PASSAGES = 10_000
MIN_PASSAGE_COUNT = 5  # A word in fewer passages has no topic vector.
MAX_PASSAGE_FRACTION = 0.3  # Nor does a word in more than this fraction of them.
MIN_PASSAGES_PER_DIMENSION = 3  # With fewer, the topics would only reproduce single passages.
POWER_ITERATIONS = 3


def train_topic_vectors(documents: Iterable[Sequence[str]], words: Sequence[str], seed: int) -> Float16Array:
    """Return one row for each of the first `words`, which are in order of frequency, from tokenised `documents`.

    The dot product of two rows approximates the cosine similarity of the words' sets of passages. The result is empty
    if there are too few passages.
    """
    passages = (passage for document in documents for passage in batched(document, PASSAGE_TOKENS, strict=False))
    vectorizer = CountVectorizer(analyzer=list, vocabulary=words, binary=True, dtype=np.float32)
    presence = vectorizer.transform(islice(passages, MAX_PASSAGES))
    passage_counts = np.asarray(presence.sum(0)).ravel()
    is_kept = (passage_counts >= MIN_PASSAGE_COUNT) & (passage_counts <= MAX_PASSAGE_FRACTION * presence.shape[0])
    columns = np.flatnonzero(is_kept)
    if min(presence.shape[0], len(columns)) < MIN_PASSAGES_PER_DIMENSION * TOPIC_DIMENSIONS:
        return np.empty((0, TOPIC_DIMENSIONS), np.float16)

    normalized = presence[:, columns].multiply(passage_counts[columns] ** -0.5).tocsr()
    _, singular_values, components = randomized_svd(
        normalized, TOPIC_DIMENSIONS + 1, n_iter=POWER_ITERATIONS, random_state=seed
    )
    vectors = np.zeros((columns[-1] + 1, TOPIC_DIMENSIONS), np.float16)
    vectors[columns] = (components.T * singular_values)[:, 1:]  # The first component measures only frequency.
    return vectors
