"""The interface of a search backend."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

from django.db.models import QuerySet

from chartreview.notes.models import Note
from chartreview.notes.search.parser import SearchTerm


class IndexEntry(NamedTuple):
    """The primary keys of a note and its chart, and one result of `SearchBackend.encode_text`."""

    note_id: int
    chart_id: int
    encoded_tokens: str


class SearchBackend(Protocol):
    """The functions that the module of a backend defines."""

    def encode_text(self, text: str) -> Iterable[str]:
        """Return the encoded tokens of each index entry for `text`. It is slow, so call it outside a transaction."""

    def add_entries(self, entries: Sequence[IndexEntry]) -> None:
        """Insert `entries`. Call it in a transaction. They are searchable once that commits."""

    def optimize_index(self) -> None:
        """Make the added entries fast to search."""

    def remove_notes(self, notes: QuerySet[Note]) -> None:
        """Delete the entries of `notes`, which must all be indexed."""

    def purge_deleted_tokens(self) -> Iterator[None]:
        """Remove the tokens of deleted entries from the database file. Each iteration is one short write."""

    def find_chart_ids(self, term: SearchTerm) -> list[int]:
        """Return the primary key of the chart of each entry that has `term`, across all studies."""

    def find_note_ids(self, terms: Sequence[SearchTerm]) -> list[int]:
        """Return the primary key of the note of each entry that has any of `terms`, across all studies."""
