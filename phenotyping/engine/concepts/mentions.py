"""Concept mentions, as records and as parallel arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phenotyping.engine.arrays import Int32Array
from phenotyping.engine.concepts.vocabulary import Vocabulary
from phenotyping.engine.errors import EngineError
from phenotyping.engine.preprocessing.context.modifiers import NOT_AFFIRMED, Modifier

NEGATED_FLAG = Modifier.NEGATED.value
# The Boolean fields of `ConceptMention` for each value of `MentionArrays.flags`
_FIELDS_BY_FLAGS = [tuple(bool(flags & modifier) for modifier in Modifier) for flags in range(2 ** len(Modifier))]
_FLAGS_BY_FIELDS = {fields: Modifier(flags) for flags, fields in enumerate(_FIELDS_BY_FLAGS)}


class ConceptMention(NamedTuple):
    """An occurrence of a concept at `text[start:end]` of a note. The Boolean fields are in the order of `Modifier`."""

    start: int
    end: int
    concept_id: str
    negated: bool = False
    family: bool = False
    history: bool = False
    hypothetical: bool = False
    uncertain: bool = False
    past: bool = False

    @property
    def modifiers(self) -> Modifier:
        return _FLAGS_BY_FIELDS[self.negated, self.family, self.history, self.hypothetical, self.uncertain, self.past]

    @property
    def is_affirmed(self) -> bool:
        return not self.modifiers & NOT_AFFIRMED


class MentionArrays(NamedTuple):
    """The mentions of one note, with one array per field."""

    starts: Int32Array
    ends: Int32Array
    concept_indices: Int32Array
    """Indices into `Vocabulary.concept_ids`."""
    flags: Int32Array
    """Bit masks of `Modifier`."""

    @classmethod
    def from_mentions(cls, mentions: Sequence[ConceptMention], vocabulary: Vocabulary) -> MentionArrays:
        rows = []
        for mention in mentions:
            if mention.concept_id not in vocabulary.concept_indices:
                raise EngineError(f"The concept {mention.concept_id} is not in the vocabulary.")
            rows.append((mention.start, mention.end, vocabulary.concept_indices[mention.concept_id], mention.modifiers))
        return cls(*np.array(rows, np.int32).reshape(-1, len(cls._fields)).T)

    def to_mentions(self, vocabulary: Vocabulary) -> list[ConceptMention]:
        concept_ids = vocabulary.concept_ids
        columns = [column.tolist() for column in self]
        return [
            ConceptMention(start, end, concept_ids[concept_index], *_FIELDS_BY_FLAGS[flags])
            for start, end, concept_index, flags in zip(*columns, strict=True)
        ]
