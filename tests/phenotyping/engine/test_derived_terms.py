"""The terms that a model starts from, and the model that it is before it can be cross-validated."""

import random

import pytest

from phenotyping.engine.api import (
    Concept,
    DerivedTerm,
    Hints,
    Resources,
    TermSource,
    Vocabulary,
    WordVectors,
    derive_terms,
)
from phenotyping.engine.embeddings.topics import train_topic_vectors
from tests.support.engine import build_random_vectors
from tests.support.seeded_cnn import TrainedCnn, build_examples, build_resources

VOCABULARY = Vocabulary(
    [
        (Concept("C1", "Mood disorder"), ["mood disorder", "affective illness"]),
        (Concept("C2", "Mania", parent_ids=("C1",)), ["mania", "acute mania", "ADD"]),
        (Concept("C3", "Lithium"), ["lithium"]),
        (Concept("C4", "Grief"), ["grief"]),
        (Concept("C5", "Brain", "anatomy"), ["brain"]),
    ]
)


def get_sources(hints, resources):
    return {term.text: term.source for term in derive_terms(hints, resources)}


@pytest.fixture(scope="module")
def resources():
    return build_resources("mood disorder acute mania lithium grief brain add manic", vocabulary=VOCABULARY)


@pytest.fixture(scope="module")
def topic_vectors():
    """Vectors of a corpus in which each note has the words of one of 30 topics."""
    generator = random.Random(0)
    topics = [[f"t{topic}w{index}" for index in range(10)] for topic in range(30)]
    words = [word for topic in topics for word in topic]
    notes = [generator.sample(topic, 6) for topic in topics * 15]
    return WordVectors(words, build_random_vectors(words).matrix[2:], train_topic_vectors(notes, words, seed=0))


def test_a_name_gives_its_words_synonyms_and_narrower_concepts():
    assert get_sources(Hints("Mood_disorder"), Resources(vocabulary=VOCABULARY)) == {
        "mood disorder": TermSource.NAME,
        "affective illness": TermSource.SYNONYM,
        "mania": TermSource.NARROWER,
        "mood": TermSource.NAME,
        "disorder": TermSource.NAME,
    }


def test_a_term_that_the_notes_cannot_contain_is_omitted(resources):
    assert "affective illness" not in get_sources(Hints("Mood disorder"), resources)


def test_a_definition_gives_its_findings_but_not_those_that_it_excludes(resources):
    hints = Hints(definition="On lithium for the brain. Do not count grief.\nExcludes mania")
    assert get_sources(hints, resources) == {"lithium": TermSource.DEFINITION}


def test_a_comparison_keyword_gives_no_term(resources):
    model = TrainedCnn(resources, [], keywords=["lithium > 1"])
    assert model.get_evidence("lithium") == ""


def test_words_of_the_same_passages_are_topic_terms(topic_vectors):
    terms = derive_terms(Hints("t3w0"), Resources(topic_vectors))
    texts = {term.text for term in terms if term.source == TermSource.TOPIC and term.weight > 0.05}
    assert texts
    assert all(text.startswith("t3w") for text in texts)


def test_topic_vectors_are_stored_without_changing_the_fingerprint(topic_vectors):
    loaded = WordVectors.from_bytes(topic_vectors.to_bytes())
    assert (loaded.topics == topic_vectors.topics).all()
    assert loaded.fingerprint == WordVectors(loaded.words, loaded.matrix[2:]).fingerprint


def test_a_topic_word_ranks_below_the_name_and_is_not_highlighted(resources):
    terms = [DerivedTerm("mania", TermSource.NAME, 1.0), DerivedTerm("lithium", TermSource.TOPIC, 0.2)]
    model = TrainedCnn(resources, [], derived_terms=terms)
    assert model.get_probability("mania") > model.get_probability("lithium") > model.get_probability("grief")
    assert model.get_evidence("mania. lithium") == "mania"


def test_without_labels_a_narrower_concept_is_evidence_unless_it_is_removed(resources):
    model = TrainedCnn(resources, [], name="Mood disorder")
    stored_terms = model.fit.derived_terms
    reduced = TrainedCnn(resources, [], name="Mood disorder", derived_terms=stored_terms, removed_terms=["mania"])
    assert model.get_evidence("w1 mania w2") == "mania"
    assert reduced.get_evidence("w1 mania w2") == ""


@pytest.mark.parametrize(
    ("positive_count", "negative_count", "is_validated"),
    [(0, 0, False), (0, 9, False), (2, 0, False), (2, 9, False), (3, 3, True)],
)
def test_any_number_of_labels_gives_a_model(resources, positive_count, negative_count, is_validated):
    examples = build_examples(["Mania."])
    examples = examples[:positive_count] + examples[20:][:negative_count]
    model = TrainedCnn(resources, examples, name="Mania")
    assert model.fit.is_validated == is_validated
    assert len(model.fit.probabilities) == len(examples)
    assert model.get_probability("w1 mania") > model.get_probability("w1 grief")


def test_negative_labels_alone_weaken_a_derived_term(resources):
    negatives = build_examples([""], ["Mania."])[20:26]
    before = TrainedCnn(resources, [], name="Mood disorder")
    after = TrainedCnn(resources, negatives, name="Mood disorder")
    assert after.get_probability("mania") < before.fit.threshold < before.get_probability("mania")
    assert after.get_probability("mood disorder") > after.fit.threshold


def test_a_name_that_matches_nothing_gives_a_model_without_evidence(resources):
    model = TrainedCnn(resources, [], name="???")
    assert not model.is_flagged("mania")
