"""The data that the application passes to the engine: notes, and a study's resources for encoding them."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from phenotyping.engine.concepts.vocabulary import Vocabulary
from phenotyping.engine.embeddings.word_vectors import WordVectors
from phenotyping.engine.errors import EngineError


class Document(NamedTuple):
    """One note."""

    text: str
    mentions: bytes = b""  # From `pack_mentions`. Only the inputs that contain concepts use them.


ChartDocuments = Sequence[Document]


@dataclass(frozen=True)
class Resources:
    """A study's data that estimators may need in addition to the charts."""

    vectors: WordVectors | None = None
    vocabulary: Vocabulary | None = None
    # Takes a rule's conditions and returns the ids of the charts that meet them.
    find_matching_charts: Callable[[Any], Container[int]] | None = None

    def require_vectors(self) -> WordVectors:
        if self.vectors is None:
            raise EngineError("This model needs the study's word vectors, and there are none.")
        return self.vectors

    def require_vocabulary(self) -> Vocabulary:
        if self.vocabulary is None:
            raise EngineError("This model needs a vocabulary of concepts, and there is none.")
        return self.vocabulary
