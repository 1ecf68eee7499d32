"""Training and storage of word vectors."""

import random
import threading

import numpy as np
import pytest

from phenotyping.engine.embeddings.word2vec import train_word_vectors
from phenotyping.engine.embeddings.word_vectors import WordVectors
from phenotyping.engine.errors import EngineError
from phenotyping.engine.preprocessing.symbols import FIRST_SYMBOL_ID, UNKNOWN_ID

# 50 topics of 20 one-character words, which share no character n-grams
TOPICS = [[chr(0x4E00 + 20 * topic + word) for word in range(20)] for topic in range(50)]


def train_vectors(texts, *, seed=0, on_progress=lambda fraction: None):
    return train_word_vectors(lambda: texts, seed=seed, on_progress=on_progress)


def generate_texts(count, topics=TOPICS):
    """Return texts that each draw their words from one topic."""
    rng = random.Random(0)
    return [" ".join(rng.choices(rng.choice(topics), k=20)) for _ in range(count)]


def get_embeddings(vectors, words):
    return vectors.matrix[vectors.symbol_table.encode(words)]


@pytest.fixture
def small_vectors():
    return WordVectors(["fever", "fièvre"], np.array([[0.6, 0.8], [0.0, 1.0]], np.float32))


@pytest.mark.slow
def test_words_with_similar_contexts_get_similar_vectors_even_late_in_a_long_note():
    vectors = train_vectors([" ".join([*generate_texts(1000, TOPICS[20:]), *generate_texts(700, TOPICS[:20])])])
    first_topic = get_embeddings(vectors, TOPICS[0])
    second_topic = get_embeddings(vectors, TOPICS[1])
    assert (first_topic[:10] @ first_topic[10:].T).mean() > (first_topic @ second_topic.T).mean() + 0.3


def test_words_with_similar_spellings_get_similar_vectors():
    other_words = [word for topic in TOPICS[:5] for word in topic]
    vectors = train_vectors(["smoker", "smokers", *other_words] * 2)
    singular, plural = get_embeddings(vectors, ["smoker", "smokers"])
    assert plural @ singular > (get_embeddings(vectors, other_words) @ singular).mean() + 0.1


def test_the_seed_determines_the_vectors():
    texts = generate_texts(50)
    data = train_vectors(texts).to_bytes()
    assert train_vectors(texts).to_bytes() == data
    assert train_vectors(texts, seed=1).to_bytes() != data


@pytest.mark.parametrize("texts", [[], [""], ["once"], ["twice twice", ""], ["a b", "b a"]])
def test_a_tiny_corpus_gives_valid_vectors(texts):
    vectors = WordVectors.from_bytes(train_vectors(texts).to_bytes())
    assert np.isfinite(vectors.matrix).all()
    assert not vectors.matrix[:FIRST_SYMBOL_ID].any()
    assert vectors.symbol_table.encode(["once"]).tolist() == [UNKNOWN_ID]


def test_callbacks_run_only_on_the_calling_thread():
    threads = set()

    def read_texts():
        for text in generate_texts(20):
            threads.add(threading.current_thread())
            yield text

    train_word_vectors(read_texts, seed=0, on_progress=lambda fraction: threads.add(threading.current_thread()))
    assert threads == {threading.current_thread()}


def test_progress_increases_to_one():
    fractions = []
    train_vectors(generate_texts(20), on_progress=fractions.append)
    assert fractions == sorted(fractions)
    assert fractions[-1] == pytest.approx(1)


def test_an_exception_from_the_progress_callback_cancels_training():
    def cancel_training(fraction):
        if fraction > 0:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        train_vectors(generate_texts(20), on_progress=cancel_training)


def test_vectors_round_trip(small_vectors):
    loaded = WordVectors.from_bytes(small_vectors.to_bytes())
    assert loaded.words == small_vectors.words
    assert np.array_equal(loaded.matrix, small_vectors.matrix)


def test_truncated_vectors_are_rejected(small_vectors):
    with pytest.raises(EngineError, match="damaged"):
        WordVectors.from_bytes(small_vectors.to_bytes()[:-1])
