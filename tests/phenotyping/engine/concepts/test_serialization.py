"""The stored formats of vocabularies and mentions."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phenotyping.engine.concepts.mentions import ConceptMention, MentionArrays
from phenotyping.engine.concepts.packing import pack_mentions, unpack_mentions
from phenotyping.engine.concepts.vocabulary import Concept, Vocabulary, VocabularySource
from phenotyping.engine.errors import EngineError
from phenotyping.engine.preprocessing.context.modifiers import Modifier
from tests.support.concepts import build_vocabulary

VOCABULARY = build_vocabulary(b="y", a="x")
OFFSETS = st.integers(0, 10**8)
FLAGS = st.booleans()


def serialize_mentions(mentions):
    return pack_mentions(MentionArrays.from_mentions(mentions, VOCABULARY), VOCABULARY)


def test_a_vocabulary_round_trips():
    gout = Concept("C1", "Gota 😀", "disorder", "Ours")
    source = VocabularySource("Ours", "CC0")
    vocabulary = Vocabulary([(gout, ["gota", " la\tgota "]), (gout, ["gota"])], [source])
    loaded = Vocabulary.from_bytes(vocabulary.to_bytes())
    assert loaded.concepts == {"C1": gout}
    assert loaded.get_terms("C1") == ["gota", "la gota"]
    assert loaded.sources == (source,)
    assert loaded.fingerprint == vocabulary.fingerprint


def test_a_fingerprint_does_not_depend_on_order():
    assert build_vocabulary(a="x|y", b="z").fingerprint == build_vocabulary(b="z", a="y|x").fingerprint


def test_a_fingerprint_depends_on_the_terms():
    assert build_vocabulary(a="x|y", b="z").fingerprint != build_vocabulary(a="x", b="z").fingerprint


@pytest.mark.parametrize("length", [0, 4, -3])
def test_a_truncated_vocabulary_is_rejected(length):
    with pytest.raises(EngineError):
        Vocabulary.from_bytes(VOCABULARY.to_bytes()[:length])


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(st.lists(st.builds(ConceptMention, OFFSETS, OFFSETS, st.sampled_from("ab"), FLAGS, FLAGS, FLAGS)))
def test_mentions_round_trip(mentions):
    assert unpack_mentions(serialize_mentions(mentions), VOCABULARY).to_mentions(VOCABULARY) == mentions


def test_mentions_unpack_to_parallel_arrays():
    data = serialize_mentions([ConceptMention(3, 5, "b", negated=True, history=True), ConceptMention(9, 12, "a")])
    columns = [column.tolist() for column in unpack_mentions(memoryview(data), VOCABULARY)]
    assert columns == [[3, 9], [5, 12], [1, 0], [Modifier.NEGATED | Modifier.HISTORY, 0]]


def test_mentions_of_another_vocabulary_are_rejected():
    with pytest.raises(EngineError, match="another vocabulary"):
        unpack_mentions(serialize_mentions([ConceptMention(0, 1, "a")]), build_vocabulary(a="y"))


def test_truncated_mentions_are_rejected():
    with pytest.raises(EngineError, match="damaged"):
        unpack_mentions(serialize_mentions([ConceptMention(0, 1, "a")])[:-2], VOCABULARY)


def test_a_mention_of_an_unknown_concept_is_rejected():
    with pytest.raises(EngineError, match="not in the vocabulary"):
        serialize_mentions([ConceptMention(0, 1, "c")])
