"""Training of word embeddings: skip-gram word2vec, combined with a projection of each word's character n-grams."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice

import numpy as np
from gensim.models import Word2Vec
from scipy.sparse import csc_array

from phenotyping.engine.arrays import Float32Array
from phenotyping.engine.embeddings.character_ngrams import CharacterNgramIndex
from phenotyping.engine.embeddings.topics import MAX_PASSAGES, PASSAGE_TOKENS, train_topic_vectors
from phenotyping.engine.embeddings.word_vectors import EMBEDDING_DIMENSIONS, WordVectors
from phenotyping.engine.preprocessing.normalization import normalize_token
from phenotyping.engine.preprocessing.tokenizer import tokenize

MIN_WORD_COUNT = 2
MAX_VOCABULARY_SIZE = 200_000
MAX_EPOCHS = 10
TARGET_TRAINING_TOKENS = 15_000_000  # Over all epochs
MAX_EPOCH_TOKENS = 100_000_000  # A larger corpus is sampled.
MAX_SENTENCE_TOKENS = 10_000  # gensim silently ignores the rest of a longer sentence.
CHUNK_TOKENS = 200_000  # A fraction of a second of training, between two progress reports
ORTHOGRAPHIC_WEIGHT = 0.4  # The fraction of two words' similarity that comes from their character n-grams


def train_word_vectors(
    read_texts: Callable[[], Iterable[str]], *, seed: int, on_progress: Callable[[float], None]
) -> WordVectors:
    """Train unit-length vectors on the corpus that `read_texts` returns, once per epoch and twice more.

    Both callables run only on the calling thread. `on_progress` may raise an exception to cancel the training.
    """
    seed %= 2**32
    word_counts = _count_words(read_texts(), on_progress)
    vocabulary = {
        word: count for word, count in word_counts.most_common(MAX_VOCABULARY_SIZE) if count >= MIN_WORD_COUNT
    }
    if not vocabulary:
        return WordVectors([], np.zeros((0, EMBEDDING_DIMENSIONS), np.float32))

    # With more than one worker, the result would differ between runs.
    model = Word2Vec(sg=1, vector_size=EMBEDDING_DIMENSIONS, min_count=1, workers=1, seed=seed)
    model.build_vocab_from_freq(vocabulary)
    _run_epochs(model, read_texts, word_counts.total(), on_progress)

    # Distributional similarity alone places "hypertension" next to "diabetes". Orthographic similarity separates them,
    # and brings "smoker" close to "smokes".
    words = model.wv.index_to_key
    distributional = _normalize_rows(model.wv.vectors - model.wv.vectors.mean(0))
    orthographic = _project_character_ngrams(words, seed)
    combined = distributional * (1 - ORTHOGRAPHIC_WEIGHT) ** 0.5 + orthographic * ORTHOGRAPHIC_WEIGHT**0.5
    stride = 1 + word_counts.total() // (MAX_PASSAGES * PASSAGE_TOKENS // 2)  # Spreads the sample over the corpus.
    documents = chain.from_iterable(_iterate_chunks(islice(read_texts(), 0, None, stride)))
    return WordVectors(words, _normalize_rows(combined), train_topic_vectors(documents, words, seed))


def _count_words(texts: Iterable[str], on_progress: Callable[[float], None]) -> Counter[str]:
    word_counts: Counter[str] = Counter()
    for chunk in _iterate_chunks(texts):
        for sentence in chunk:
            word_counts.update(sentence)
        on_progress(0.0)
    return word_counts


def _run_epochs(
    model: Word2Vec, read_texts: Callable[[], Iterable[str]], token_count: int, on_progress: Callable[[float], None]
) -> None:
    """Train `model` one chunk at a time, with a learning rate that decays linearly over all epochs.

    gensim iterates its corpus on another thread, so it receives finished lists and never `read_texts`.
    """
    epoch_count = min(max(round(TARGET_TRAINING_TOKENS / token_count), 1), MAX_EPOCHS)
    stride = 1 + token_count // MAX_EPOCH_TOKENS
    learning_rates = (model.alpha, model.min_alpha)
    progress = 0.0
    for _ in range(epoch_count):
        for chunk in _iterate_chunks(islice(read_texts(), 0, None, stride)):
            next_progress = min(progress + sum(map(len, chunk)) * stride / token_count / epoch_count, 1.0)
            start_rate, end_rate = np.interp([progress, next_progress], (0, 1), learning_rates)
            model.train(chunk, total_examples=len(chunk), epochs=1, start_alpha=start_rate, end_alpha=end_rate)
            progress = next_progress
            on_progress(progress)


def _project_character_ngrams(words: Sequence[str], seed: int) -> Float32Array:
    """Return a random Gaussian projection of each word's IDF-weighted character n-grams, with unit length."""
    index = CharacterNgramIndex(words)
    ngrams = csc_array((index.weights, index.word_indices, index.column_bounds))
    projection = np.random.default_rng(seed).standard_normal((ngrams.shape[1], EMBEDDING_DIMENSIONS), np.float32)
    return _normalize_rows(ngrams @ projection)


def _iterate_chunks(texts: Iterable[str]) -> Iterator[list[list[str]]]:
    """Yield `texts` as lists of gensim sentences, each list with about `CHUNK_TOKENS` normalized tokens."""
    normalize = lru_cache(MAX_VOCABULARY_SIZE)(normalize_token)
    chunk = []
    token_count = 0
    for text in texts:
        words = list(map(normalize, tokenize(text).surface_forms))
        chunk += [words[start : start + MAX_SENTENCE_TOKENS] for start in range(0, len(words), MAX_SENTENCE_TOKENS)]
        token_count += len(words)
        if token_count >= CHUNK_TOKENS:
            yield chunk
            chunk = []
            token_count = 0
    if chunk:
        yield chunk


def _normalize_rows(vectors: Float32Array) -> Float32Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12), np.float32)
