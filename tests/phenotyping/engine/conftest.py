import random
from functools import cache

import pytest

from phenotyping.engine.api import (
    Concept,
    ConceptExtractor,
    Document,
    Resources,
    Vocabulary,
    pack_mentions,
    resolve_settings,
)
from phenotyping.engine.worker_api import Scorer, Trainer, TrainingExample
from tests.support.engine import KIND_INPUT_PAIRS, build_random_vectors

TERMS = {"C1": "cirrhosis", "C2": "ascites", "C3": "fever", "C4": "cough", "C5": "rash", "C6": "gout"}
FILLER_WORDS = [*(f"w{number}" for number in range(60)), "fever", "cough", "rash"]
DICTIONARY = ["C1", "C3"]
POOLING_OVERRIDES = {"epochs": "25", "batch_size": "40", "folds": "3"}
SMALL_MODEL_OVERRIDES = {
    "paper-cnn": {"epochs": "12", "filters": "16", "folds": "3", "batch_size": "8"},
    "forest": {"trees": "10", "feature_share": "0.5", "folds": "3"},
    **dict.fromkeys(("average", "maxpool", "average-maxpool"), POOLING_OVERRIDES),
}


@pytest.fixture(scope="session")
def vectors():
    return build_random_vectors([*FILLER_WORDS, "cirrhosis", "ascites", "ñandú", "癌", ".", ","])


@pytest.fixture(scope="session")
def resources(vectors):
    return Resources(vectors, Vocabulary((Concept(concept_id, term), [term]) for concept_id, term in TERMS.items()))


@pytest.fixture(scope="session")
def build_chart(resources):
    get_extractor = cache(ConceptExtractor)

    def build_chart(*texts, vocabulary=resources.vocabulary):
        """Return one document per text, with its mentions of the concepts of `vocabulary`."""
        mentions = [get_extractor(vocabulary).extract_batch([text])[0] for text in texts]
        return [Document(text, pack_mentions(arrays, vocabulary)) for text, arrays in zip(texts, mentions, strict=True)]

    return build_chart


@pytest.fixture(scope="session")
def examples(build_chart):
    """Two charts of two notes for each of 60 patients. The positive third mention cirrhosis."""
    generator = random.Random(0)

    def build_note(*extra_words):
        words = [*generator.choices([*FILLER_WORDS, ".", ","], k=generator.randint(5, 30)), *extra_words]
        return " ".join(generator.sample(words, len(words)))

    def build_example(patient, positive):
        evidence = ["Cirrhosis"] if positive else []
        return TrainingExample(build_chart(build_note(), build_note(*evidence)), patient, positive)

    labels = [True, False, False] * 20
    return [build_example(f"patient-{number}", label) for number, label in enumerate(labels) for _ in range(2)]


@pytest.fixture(scope="session")
def train_model(resources):
    def train_model(examples, kind="cnn", input="words", *, seed=0, on_progress=None, allowed=None, **overrides):
        settings = resolve_settings(kind, SMALL_MODEL_OVERRIDES.get(kind, {}) | overrides, input)
        trainer = Trainer(kind=kind, input=input, settings=settings, resources=resources, seed=seed)
        if input == "dictionary" and allowed is None:
            allowed = DICTIONARY
        return trainer.fit(examples, on_progress or (lambda fraction, loss: None), allowed_features=allowed)

    return train_model


@pytest.fixture(scope="session")
def get_fit(train_model, examples):
    """Return the result of training a kind and input on `examples`, which is computed once."""
    return cache(lambda kind, input: train_model(examples, kind, input))


@pytest.fixture(params=[pytest.param(pair, marks=pytest.mark.slow) for pair in KIND_INPUT_PAIRS], ids="-".join)
def fit(request, get_fit):
    """The result of training each kind on each of its inputs."""
    return get_fit(*request.param)


@pytest.fixture(scope="session")
def score_chart(resources):
    def score_chart(classifier, chart, fold=None, resources=resources):
        return Scorer([classifier], resources).score([chart], [[fold]])[0][0]

    return score_chart
