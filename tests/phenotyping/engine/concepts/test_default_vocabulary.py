"""The default vocabulary, and the merging of its sources."""

import re

import pytest

from phenotyping.engine.concepts.default_vocabulary import build_default_vocabulary, read_supplement
from phenotyping.engine.concepts.extractor import ConceptExtractor
from phenotyping.engine.concepts.merging import merge_entries
from phenotyping.engine.concepts.vocabulary import Concept, SemanticGroup, Vocabulary


@pytest.fixture(scope="module")
def extractor():
    return ConceptExtractor(build_default_vocabulary())


def extract_concepts(extractor, text):
    return [extractor.vocabulary.concepts[mention.concept_id] for mention in extractor.extract_mentions(text)]


@pytest.mark.slow
def test_every_semantic_group_is_covered(extractor):
    concepts = extract_concepts(extractor, "asthma, nausea, metformin, spleen, colonoscopy, homeless")
    expected = [group for group in SemanticGroup if group != SemanticGroup.OTHER]
    assert [concept.group for concept in concepts] == expected


@pytest.mark.slow
def test_synonyms_from_several_sources_share_one_cui(extractor):
    concepts = extract_concepts(extractor, "HTN, hypertension, high blood pressure")
    assert [concept.id for concept in concepts] == ["C0020538"] * 3


@pytest.mark.slow
def test_a_supplement_term_is_extracted(extractor):
    assert [concept.id for concept in extract_concepts(extractor, "smokes")] == ["CR:tobacco-use"]


@pytest.mark.slow
def test_common_words_are_not_concepts(extractor):
    text = "PLAN: She said all her family was tall, and the same red cold day was hard."
    assert extract_concepts(extractor, text) == []


@pytest.mark.slow
def test_each_combination_brand_is_one_drug_mention(extractor):
    concepts = extract_concepts(extractor, "Given Zosyn, then Augmentin with Norco. On Suboxone, was on Percocet.")
    assert [concept.group for concept in concepts] == [SemanticGroup.DRUG] * 5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("broader", "narrower"),
    [
        ("psychiatric disorders", "schizophrenia"),
        ("heart disease", "myocardial infarction"),
        ("opioid", "Percocet"),
        ("substance abuse", "IVDU"),
    ],
)
def test_narrower_concepts_include_indirect_descendants(extractor, broader, narrower):
    vocabulary = extractor.vocabulary
    [broader_id] = vocabulary.find_concepts(broader)
    [narrower_id] = vocabulary.find_concepts(narrower)
    assert narrower_id in vocabulary.list_narrower_concepts(broader_id)
    assert broader_id not in vocabulary.list_narrower_concepts(narrower_id)


def test_relations_survive_merging_and_storage_and_skip_a_concept_without_terms():
    entries = [
        (Concept("A:1", "Arthritis", source="A"), ["arthritis"]),
        (Concept("B:1", "Arthritis", source="B"), ["arthritis"]),
        (Concept("B:2", "Unnamed", source="B", parent_ids=("B:1",)), []),
        (Concept("B:3", "Gout", source="B", parent_ids=("B:2", "B:9")), ["gout"]),
        (Concept("B:4", "Tophus", source="B"), ["tophus"]),
    ]
    stored = Vocabulary(merge_entries(entries, relations=[("Tophus", "B:3")])).to_bytes()
    assert Vocabulary.from_bytes(stored).list_narrower_concepts("A:1") == ["B:3", "B:4"]


def test_a_cycle_of_relations_lists_each_concept_once():
    vocabulary = Vocabulary([(Concept("A", "a", parent_ids=("B",)), []), (Concept("B", "b", parent_ids=("A",)), [])])
    assert vocabulary.list_narrower_concepts("A") == ["B"]


@pytest.mark.parametrize(
    ("term", "expected"), [("Crohn diseases", ["A"]), ("ANAEMIA", ["B"]), ("Crohn", []), ("?", [])]
)
def test_a_concept_is_found_by_a_whole_term_in_any_spelling(term, expected):
    vocabulary = Vocabulary([(Concept("A", "a"), ["Crohn's disease"]), (Concept("B", "b"), ["anemia"])])
    assert vocabulary.find_concepts(term) == expected


def test_supplement_ids_are_prefixed_slugs():
    assert all(re.fullmatch("CR:[a-z0-9-]+", concept.id) for concept, _ in read_supplement())


def test_concepts_merge_on_a_shared_name_but_not_on_a_one_word_synonym():
    entries = [
        (Concept("A:1", "Gout", "symptom", "A"), ["Gout"]),
        (Concept("A:2", "Touchiness", "symptom", "A"), ["Touchiness", "sensitivity"]),
        (Concept("B:1", "gout", "disorder", "B"), ["gout", "podagra"]),
        (Concept("B:2", "Sensitivity", "disorder", "B"), ["sensitivity"]),
    ]
    assert {concept.id: (concept.group, list(terms)) for concept, terms in merge_entries(entries)} == {
        "A:1": ("disorder", ["gout", "podagra"]),
        "A:2": ("symptom", ["Touchiness"]),
        "B:2": ("disorder", ["sensitivity"]),
    }
