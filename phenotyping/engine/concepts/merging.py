"""Merging of equivalent concepts from several sources, so that each term belongs to one concept."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable

from phenotyping.engine.concepts.abbreviations import get_required_case
from phenotyping.engine.concepts.vocabulary import Concept, SemanticGroup, VocabularyEntry
from phenotyping.engine.preprocessing.memoization import MemoizedFunction
from phenotyping.engine.preprocessing.normalization import fold_word

_WORD = re.compile(r"(?<!')\w+")


def merge_entries(
    entries: Iterable[VocabularyEntry],
    *,
    overrides: Iterable[VocabularyEntry] = (),
    relations: Iterable[tuple[str, str]] = (),
) -> list[VocabularyEntry]:
    """Merge each concept into an earlier one that has its id, or that is from another source and has its name.

    A term belongs to the concept that lists it in `overrides`, or else to the concept whose name it is, or else to the
    first concept that lists it.

    A merged concept has the parents of all its parts. `relations` are further pairs of a narrower and a broader
    concept, each given by its id or by a term.
    """
    merger = _ConceptMerger()
    for concept, terms in entries:
        merger.add_concept(concept, terms, is_override=False)
    for concept, terms in overrides:
        merger.add_concept(concept, terms, is_override=True)
    for narrower, broader in relations:
        merger.add_relation(narrower, broader)
    return merger.list_entries()


class _ConceptMerger:
    """A term's key is its normalized form: two terms with one key match about the same text."""

    def __init__(self) -> None:
        self._concepts: dict[str, Concept] = {}
        self._concept_id_by_key: dict[str, str] = {}
        self._terms_by_key: dict[str, list[str]] = {}
        self._merged_ids: dict[str, str] = {}
        self._parent_ids = defaultdict[str, set[str]](set)
        self._name_keys: set[str] = set()
        self._stems = MemoizedFunction(lambda word: fold_word(word).removesuffix("s"))

    def add_concept(self, concept: Concept, terms: Iterable[str], *, is_override: bool) -> None:
        name_key = self._get_key(concept.name)
        key_by_term = {term: self._get_key(term) for term in terms}
        merged = (
            self._concepts.get(concept.id)
            or self._find_equivalent(concept, set(key_by_term.values()), is_override=is_override)
            or concept
        )
        # HPO classifies everything as a symptom, including diabetes.
        if is_override or (merged.group == SemanticGroup.SYMPTOM and concept.group == SemanticGroup.DISORDER):
            merged = merged._replace(group=concept.group)
        self._concepts[merged.id] = merged
        self._merged_ids[concept.id] = merged.id
        self._parent_ids[merged.id].update(concept.parent_ids)

        for term, key in key_by_term.items():
            is_new_name = key == name_key and key not in self._name_keys
            if is_override or is_new_name or key not in self._concept_id_by_key:
                self._concept_id_by_key[key] = merged.id
            self._terms_by_key.setdefault(key, []).append(term)
        self._name_keys.add(name_key)

    def add_relation(self, narrower: str, broader: str) -> None:
        """Each argument is a concept id or a term. The relation is ignored if either is unknown."""
        narrower_id = self._find_concept_id(narrower)
        broader_id = self._find_concept_id(broader)
        if narrower_id and broader_id:
            self._parent_ids[narrower_id].add(broader_id)

    def list_entries(self) -> list[VocabularyEntry]:
        """Return the concepts that have a term. Of terms that differ only in case, the last is kept."""
        terms_by_concept: dict[str, dict[tuple[str, str], str]] = {}
        for key, concept_id in self._concept_id_by_key.items():
            terms = terms_by_concept.setdefault(concept_id, {})
            for term in self._terms_by_key[key]:
                terms[key, term.lower()] = term
        entries: list[VocabularyEntry] = []
        for concept_id, terms in terms_by_concept.items():
            parent_ids = self._find_parent_ids(concept_id, kept_ids=terms_by_concept)
            entries.append((self._concepts[concept_id]._replace(parent_ids=parent_ids), terms.values()))
        return entries

    def _find_concept_id(self, id_or_term: str) -> str | None:
        return self._merged_ids.get(id_or_term) or self._concept_id_by_key.get(self._get_key(id_or_term))

    def _find_parent_ids(self, concept_id: str, kept_ids: Container[str]) -> tuple[str, ...]:
        """Return the nearest ancestors of `concept_id` that are among `kept_ids`."""
        visited = {concept_id}
        pending = list(self._parent_ids[concept_id])
        parent_ids = []
        while pending:
            ancestor_id = self._merged_ids.get(pending.pop())
            if ancestor_id is None or ancestor_id in visited:
                continue
            visited.add(ancestor_id)
            if ancestor_id in kept_ids:
                parent_ids.append(ancestor_id)
            else:
                pending += self._parent_ids[ancestor_id]
        return tuple(sorted(parent_ids))

    def _find_equivalent(self, concept: Concept, term_keys: set[str], *, is_override: bool) -> Concept | None:
        """Return the concept from another source that has the name of `concept` as a term, if they are equivalent."""
        name_key = self._get_key(concept.name)
        candidate = self._concepts.get(self._concept_id_by_key.get(name_key, ""))
        if candidate is None or candidate.source == concept.source:
            return None
        candidate_name_key = self._get_key(candidate.name)
        if candidate_name_key == name_key:
            return candidate
        if is_override:
            return candidate if candidate_name_key in term_keys else None
        # A one-word synonym is weak evidence: "emotional hypersensitivity" lists "hypersensitivity".
        shared_term_count = sum(self._concept_id_by_key.get(key) == candidate.id for key in term_keys)
        return candidate if " " in name_key or shared_term_count > 1 else None

    def _get_key(self, term: str) -> str:
        return get_required_case(term, ()) or " ".join(self._stems.get_many(_WORD.findall(term)))
