"""Prior knowledge about a phenotype that users provide in addition to labels."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple, Self


class Passage(NamedTuple):
    """The characters `note[start:end]` of a training-set patient, who need not be labelled."""

    note: str
    start: int
    end: int
    patient: str


class TermSource(StrEnum):
    NAME = "name"
    DEFINITION = "definition"
    SYNONYM = "synonym"  # In the vocabulary, of the name or a keyword
    NARROWER = "narrower"  # A term of a narrower concept in the vocabulary
    SIMILAR = "similar"  # By the study's word vectors and by spelling
    TOPIC = "topic"  # It occurs in the same passages as the other terms.


class DerivedTerm(NamedTuple):
    """A phrase that is presumed to be evidence until labels show otherwise."""

    text: str  # Normalised words, separated by spaces
    source: TermSource
    weight: float  # From 0 to 1. A keyword has weight 1.


@dataclass(frozen=True)
class Hints:
    name: str = ""
    keywords: Sequence[str] = ()
    cited: Sequence[Passage] = ()  # Evidence spans that raters gave for a positive rating
    confirmed: Sequence[Passage] = ()  # Marked "this is evidence" by a reviewer
    rejected: Sequence[Passage] = ()  # Marked "not evidence" by a reviewer
    definition: str = ""
    removed_terms: Sequence[str] = ()  # Derived terms that a user removed. Labels can still make them evidence.
    derived_terms: Sequence[DerivedTerm] | None = None  # A stored result of `derive_terms`. If None, it is called.

    def exclude_patients(self, patients: Container[str]) -> Self:
        """Return these hints without the passages of `patients`."""
        return replace(
            self,
            cited=[passage for passage in self.cited if passage.patient not in patients],
            confirmed=[passage for passage in self.confirmed if passage.patient not in patients],
            rejected=[passage for passage in self.rejected if passage.patient not in patients],
        )
