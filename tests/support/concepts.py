"""Small in-memory vocabularies and extractors."""

from phenotyping.engine.concepts.extractor import ConceptExtractor
from phenotyping.engine.concepts.vocabulary import Concept, Vocabulary


def build_vocabulary(**terms_by_concept):
    """Build a vocabulary in which each keyword is a concept id, and its value lists the terms separated by "|"."""
    return Vocabulary(
        (Concept(concept_id, concept_id), terms.split("|")) for concept_id, terms in terms_by_concept.items()
    )


def build_extractor(**terms_by_concept):
    return ConceptExtractor(build_vocabulary(**terms_by_concept))
