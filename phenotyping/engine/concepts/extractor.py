"""Extraction of concept mentions, with their ConText modifiers, from the text of notes."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from phenotyping.engine.concepts.matching.matcher import TermMatcher
from phenotyping.engine.concepts.mentions import ConceptMention, MentionArrays
from phenotyping.engine.concepts.vocabulary import Vocabulary
from phenotyping.engine.preprocessing.context.detector import ContextDetector
from phenotyping.engine.preprocessing.tokenized_text import TokenizedText

EXTRACTOR_VERSION = 2
"""Increment it whenever tokenization, matching or triggers change. Bundles and packed mentions record it."""
EXTRACTION_BATCH_CHARACTERS = 600_000
"""The best size for `extract_batch`. A larger batch uses more memory and is no faster."""


class ConceptExtractor:
    """Finds the concepts of `vocabulary`. Construction indexes every term and is slow, so reuse the instance."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._matcher = TermMatcher(vocabulary)

    def extract_mentions(self, text: str) -> list[ConceptMention]:
        """Return the mentions in text order. They overlap only where one term names several concepts."""
        return self.extract_batch([text])[0].to_mentions(self.vocabulary)

    def extract_batch(self, notes: Sequence[str]) -> list[MentionArrays]:
        """Return the mentions of each note. This is much faster than one call of `extract_mentions` per note."""
        text = TokenizedText(notes)
        starts, ends, concept_indices = self._matcher.find_matches(text)
        detector = ContextDetector(text, term_spans=np.stack([starts, ends], 1))
        flags = detector.classify_spans(starts, ends)

        note_bounds = starts.searchsorted(text.note_offsets)
        note_offsets = text.note_offsets[:-1].repeat(np.diff(note_bounds))
        columns = np.stack([starts - note_offsets, ends - note_offsets, concept_indices, flags]).astype(np.int32)
        return [MentionArrays(*columns[:, start:end]) for start, end in pairwise(note_bounds.tolist())]
