"""Search and look-up of a study's concepts, for building a phenotype's dictionary."""

from collections.abc import Collection
from functools import lru_cache
from heapq import nsmallest
from typing import NamedTuple

from chartreview.lib.exceptions import UserError
from chartreview.studies.models import Study
from phenotyping.concepts.vocabularies import get_vocabularies, load_vocabulary
from phenotyping.engine.api import Concept, Vocabulary

MAX_SEARCH_RESULTS = 40
MAX_QUERY_LENGTH = 200


class CatalogEntry(NamedTuple):
    concept: Concept
    chart_count: int
    """The number of charts with an affirmed mention."""
    terms: list[str]


class ConceptCatalog:
    """The concepts of the current vocabulary of `study`, with their chart counts."""

    def __init__(self, study: Study) -> None:
        study_vocabulary = get_vocabularies(study).first()
        if study_vocabulary is None:
            raise UserError("An admin must first have the concepts found in the notes.")
        self.vocabulary = load_vocabulary(study_vocabulary.pk)
        self.counted_chart_count = study_vocabulary.counted_charts
        self._chart_counts: dict[str, int] = study_vocabulary.counts

    def get_entries(self, concept_ids: Collection[str]) -> list[CatalogEntry]:
        return [self._get_entry(concept_id) for concept_id in concept_ids]

    def search_entries(self, query: str) -> list[CatalogEntry]:
        """Return the most frequent concepts whose id, name or terms contain every word of `query`.

        An empty `query` matches every concept that occurs in the study.
        """
        concept_ids = list(self._chart_counts)
        if words := query.casefold().split():
            concept_ids = [
                concept_id
                for concept_id, text in _build_search_texts(self.vocabulary)
                # Testing one word first avoids creating a generator for most concepts.
                if words[0] in text and all(word in text for word in words)
            ]
        return self.get_entries(nsmallest(MAX_SEARCH_RESULTS, concept_ids, key=self._get_sort_key))

    def _get_entry(self, concept_id: str) -> CatalogEntry:
        concept = self.vocabulary.concepts.get(concept_id)
        if concept is None:  # A dictionary can list the ids of an earlier vocabulary.
            return CatalogEntry(Concept(concept_id, "Not in this vocabulary"), 0, [])
        return CatalogEntry(concept, self._chart_counts.get(concept_id, 0), self.vocabulary.get_terms(concept_id))

    def _get_sort_key(self, concept_id: str) -> tuple[int, int]:
        return -self._chart_counts.get(concept_id, 0), len(self.vocabulary.concepts[concept_id].name)


@lru_cache(maxsize=1)
def _build_search_texts(vocabulary: Vocabulary) -> list[tuple[str, str]]:
    return [
        (concept_id, " ".join([concept_id, concept.name, *vocabulary.get_terms(concept_id)]).casefold())
        for concept_id, concept in vocabulary.concepts.items()
    ]
