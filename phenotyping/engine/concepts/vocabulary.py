"""A vocabulary of clinical concepts, each with the terms that name it, and its stored format."""

import hashlib
import json
import string
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from phenotyping.engine.arrays import IndexArray
from phenotyping.engine.errors import EngineError
from phenotyping.engine.preprocessing.normalization import fold_word

_MAGIC_BYTES = b"CRV1"
_TERM_SEPARATOR = "\t"
_PUNCTUATION_TO_SPACE = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))


class SemanticGroup(StrEnum):
    DISORDER = "disorder"
    SYMPTOM = "symptom"
    DRUG = "drug"
    ANATOMY = "anatomy"
    PROCEDURE = "procedure"
    SOCIAL = "social"
    OTHER = "other"


class Concept(NamedTuple):
    """Stored by field position. `name` is for display, and is matched only if it is also listed as a term."""

    id: str
    name: str
    group: str = SemanticGroup.OTHER
    source: str = ""
    parent_ids: tuple[str, ...] = ()
    """The ids of the concepts that this one is a kind of."""


class VocabularySource(NamedTuple):
    """Stored by field position."""

    name: str
    licence: str = ""


VocabularyEntry = tuple[Concept, Iterable[str]]
"""A concept and its terms."""


class Vocabulary:
    """Entries with the same concept id are combined: their terms are pooled, and the first one's concept is kept."""

    def __init__(self, entries: Iterable[VocabularyEntry], sources: Iterable[VocabularySource] = ()) -> None:
        concepts: dict[str, Concept] = {}
        # One string per concept needs a fraction of the memory and loading time of one string per term.
        joined_terms: dict[str, list[str]] = {}
        for concept, terms in entries:
            concepts.setdefault(concept.id, concept)
            normalized_terms = (" ".join(term.split()) for term in terms)
            joined_terms.setdefault(concept.id, []).append(_TERM_SEPARATOR.join(normalized_terms))
        self.concepts: Mapping[str, Concept] = dict(sorted(concepts.items()))
        self._joined_terms = {concept_id: _merge_terms(joined_terms.pop(concept_id)) for concept_id in self.concepts}

        source_names = {concept.source for concept in concepts.values() if concept.source}
        source_by_name = {name: VocabularySource(name) for name in source_names}
        source_by_name |= {source.name: source for source in sources}
        self.sources = tuple(sorted(source_by_name.values()))

    def get_terms(self, concept_id: str) -> list[str]:
        joined = self._joined_terms[concept_id]
        return joined.split(_TERM_SEPARATOR) if joined else []

    def find_concepts(self, term: str) -> list[str]:
        """Return the ids of the concepts that have `term`, ignoring case, punctuation and a final "s" of each word."""
        term_hashes, concept_indices = self._term_index
        spellings = (" ".join(term.split()), " ".join(map(fold_word, term.split())))
        keys = filter(None, _build_term_keys(spellings))
        matched_indices = concept_indices[np.isin(term_hashes, list(map(hash, keys)))]
        return [self.concept_ids[index] for index in np.unique(matched_indices)]

    def list_narrower_concepts(self, concept_id: str) -> list[str]:
        """Return the ids of all descendants of `concept_id` in the is-a relation, in breadth-first order."""
        queue = [concept_id]
        visited = {concept_id}
        for parent_id in queue:
            child_ids = [child_id for child_id in self._child_ids.get(parent_id, ()) if child_id not in visited]
            visited.update(child_ids)
            queue += child_ids
        return queue[1:]

    @cached_property
    def _term_index(self) -> tuple[IndexArray, IndexArray]:
        """The hash of each term's key, and the index of its concept. A dictionary takes far longer to build."""
        joined_terms = self._joined_terms.values()
        term_hashes = np.fromiter(map(hash, _build_term_keys(joined_terms)), np.intp)
        term_counts = [joined.count(_TERM_SEPARATOR) + 1 for joined in joined_terms]
        return term_hashes[: sum(term_counts)], np.arange(len(term_counts)).repeat(term_counts)

    @cached_property
    def _child_ids(self) -> Mapping[str, list[str]]:
        child_ids = defaultdict(list)
        for concept in self.concepts.values():
            for parent_id in concept.parent_ids:
                child_ids[parent_id].append(concept.id)
        return child_ids

    @cached_property
    def term_count(self) -> int:
        return sum(joined.count(_TERM_SEPARATOR) + 1 for joined in self._joined_terms.values() if joined)

    @cached_property
    def concept_ids(self) -> tuple[str, ...]:
        """In sorted order. Packed mentions refer to a concept by its index here."""
        return tuple(self.concepts)

    @cached_property
    def concept_indices(self) -> Mapping[str, int]:
        return {concept_id: index for index, concept_id in enumerate(self.concept_ids)}

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the concepts, terms, relations and sources."""
        return _compute_fingerprint(self._to_json())

    def to_bytes(self) -> bytes:
        return _MAGIC_BYTES + zlib.compress(self._to_json())

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        if data[: len(_MAGIC_BYTES)] != _MAGIC_BYTES:
            raise EngineError("This is not a stored vocabulary, or another version of ChartReview wrote it.")
        vocabulary = cls(())
        try:
            content = zlib.decompress(data[len(_MAGIC_BYTES) :])
            columns, joined_terms, sources = json.loads(content)
            concept_ids, names, groups, source_names, *relations = columns
            parent_ids = [map(tuple, column) for column in relations]
            concepts = map(Concept, concept_ids, names, groups, source_names, *parent_ids, strict=True)
            vocabulary.concepts = dict(zip(concept_ids, concepts, strict=True))
            vocabulary._joined_terms = dict(zip(concept_ids, joined_terms, strict=True))
            vocabulary.sources = tuple(VocabularySource(*source) for source in sources)
        except zlib.error, ValueError, TypeError:
            raise EngineError("The stored vocabulary is damaged. Import it again.") from None
        vocabulary.fingerprint = _compute_fingerprint(content)
        return vocabulary

    def _to_json(self) -> bytes:
        columns = list(zip(*self.concepts.values(), strict=True)) or [()] * len(Concept._fields)
        if not any(columns[-1]):
            del columns[-1]  # Without `parent_ids`, the fingerprint is the one that earlier releases computed.
        return json.dumps([columns, list(self._joined_terms.values()), self.sources], separators=(",", ":")).encode()


def _build_term_keys(joined_terms: Iterable[str]) -> list[bytes]:
    """Return each term in lower case, without punctuation, spaces or the final "s" of a word.

    All terms are processed as one string, which is many times faster than a call for each.
    """
    separator = _TERM_SEPARATOR.encode()
    text = _TERM_SEPARATOR.join(joined_terms).lower().encode(errors="replace").translate(_PUNCTUATION_TO_SPACE)
    text = text.replace(separator, b" " + separator) + b" "
    return text.replace(b"s ", b" ").translate(None, b" ").split(separator)


def _merge_terms(joined_terms: list[str]) -> str:
    """Join the distinct non-empty terms of all `joined_terms`, in sorted order."""
    terms = set(_TERM_SEPARATOR.join(joined_terms).split(_TERM_SEPARATOR)) - {""}
    return _TERM_SEPARATOR.join(sorted(terms))


def _compute_fingerprint(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
