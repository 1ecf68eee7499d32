"""Stores small concept vocabularies in process."""

from phenotyping.concepts.vocabularies import store_vocabulary
from phenotyping.engine.concepts.vocabulary import Concept, Vocabulary


def create_vocabulary(actor, terms):
    """Store a vocabulary in which each concept id of `terms` has one term."""
    entries = ((Concept(concept_id, term), [term]) for concept_id, term in terms.items())
    store_vocabulary(actor.study, Vocabulary(entries), "Terms")
