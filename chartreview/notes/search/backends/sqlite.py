"""The SQLite search backend: a contentless FTS5 table.

A rowid has the chart's primary key in its high 32 bits and the note's in its low 32 bits, so a search needs no join.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter

from django.db import connection
from django.db.models import QuerySet

from chartreview.notes.models import Note
from chartreview.notes.queries import iterate_note_batches
from chartreview.notes.search.backends.base import IndexEntry
from chartreview.notes.search.parser import SearchTerm
from chartreview.notes.search.tokens import fold_text, separate_tokens

# Both take the fields of an `IndexEntry`. A contentless table needs the original tokens to delete a row.
INSERT_SQL = "INSERT INTO search_words (rowid, words) VALUES (%s + (%s << 32), %s)"
DELETE_SQL = "INSERT INTO search_words (search_words, rowid, words) VALUES ('delete', %s + (%s << 32), %s)"

PAGES_PER_MERGE_STEP = 1000
SMALL_INDEX_PAGES = 10_000
PADDING_ENTRY = IndexEntry(note_id=0, chart_id=0, encoded_tokens="0 " * 12_000)
"""It belongs to no note. It takes several pages of the index, and its delete marker takes less than one."""


def encode_text(text: str) -> Iterable[str]:
    return [separate_tokens(fold_text(text))]


def add_entries(entries: Sequence[IndexEntry]) -> None:
    # FTS5 flushes its buffer whenever a rowid is lower than the previous one.
    sorted_entries = sorted(entries, key=attrgetter("chart_id", "note_id"))
    with connection.cursor() as cursor:
        cursor.executemany(INSERT_SQL, sorted_entries)


def optimize_index() -> None:
    """Do nothing, because FTS5 merges its segments during inserts."""


def remove_notes(notes: QuerySet[Note]) -> None:
    with connection.cursor() as cursor:
        for batch in iterate_note_batches(notes):
            rows = batch.values_list("pk", "chart", "text")
            entries = [IndexEntry(note_id, chart_id, *encode_text(text)) for note_id, chart_id, text in rows]
            cursor.executemany(DELETE_SQL, entries)


def purge_deleted_tokens() -> Iterator[None]:
    """Merge all of the index's segments, which drops deleted tokens and the delete markers that repeat them.

    FTS5 keeps the markers if every segment is on one level when the merge starts. Deleting `PADDING_ENTRY` therefore
    adds a segment on level 0, and an index that is small enough to fit on that level is first merged onto a higher one.
    """
    with connection.cursor() as cursor:
        cursor.execute(INSERT_SQL, PADDING_ENTRY)
        [page_count] = cursor.execute("SELECT count(*) FROM search_words_data").fetchone()
    if page_count < SMALL_INDEX_PAGES:
        yield from _merge_all_segments()
    with connection.cursor() as cursor:
        cursor.execute(DELETE_SQL, PADDING_ENTRY)
    yield from _merge_all_segments()


def find_chart_ids(term: SearchTerm) -> list[int]:
    return _select_ids("rowid >> 32", [term])


def find_note_ids(terms: Sequence[SearchTerm]) -> list[int]:
    return _select_ids("rowid & 0xFFFFFFFF", terms)


def _select_ids(id_expression: str, terms: Sequence[SearchTerm]) -> list[int]:
    query = " OR ".join(map(_format_phrase, terms))
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT json_group_array({id_expression}) FROM search_words WHERE search_words MATCH %s", [query]
        )
        [ids_json] = cursor.fetchone()
    return list(json.loads(ids_json))


def _format_phrase(term: SearchTerm) -> str:
    phrase = f'"{" ".join(term.tokens)}"'
    return phrase + "*" if term.prefix else phrase


def _merge_all_segments() -> Iterator[None]:
    # A negative count starts a merge of all segments, and a positive count continues it.
    page_count = -PAGES_PER_MERGE_STEP
    while _run_merge_step(page_count):
        page_count = PAGES_PER_MERGE_STEP
        yield


def _run_merge_step(page_count: int) -> bool:
    """Return whether there was anything to merge, which FTS5 reports only by making at least two changes."""
    with connection.cursor() as cursor:
        initial_change_count = connection.connection.total_changes
        cursor.execute("INSERT INTO search_words (search_words, rank) VALUES ('merge', %s)", [page_count])
    return bool(connection.connection.total_changes - initial_change_count >= 2)
