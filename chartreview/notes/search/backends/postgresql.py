"""The PostgreSQL search backend: a GIN index over one tsvector per passage.

A tsvector drops a token's positions after its 256th, and all positions above 16,383, so a long note is split into
passages.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from django.db import connection, transaction
from django.db.models import QuerySet

from chartreview.notes.models import Note
from chartreview.notes.search.backends.base import IndexEntry
from chartreview.notes.search.parser import MAX_PHRASE_TOKENS, SearchTerm
from chartreview.notes.search.tokens import tokenize_text

MAX_PASSAGE_TOKENS = 5000  # Keeps positions below 16,384 and each tsvector below 1 MB.
MAX_TOKEN_OCCURRENCES = 250
POSITION_SUFFIXES = [f":{position}" for position in range(1, MAX_PASSAGE_TOKENS + 1)]


def encode_text(text: str) -> Iterable[str]:
    for passage in _split_into_passages(tokenize_text(text), MAX_PASSAGE_TOKENS):
        if max(Counter(passage).values(), default=0) <= MAX_TOKEN_OCCURRENCES:
            yield _format_tsvector(passage)
        else:
            # In a passage of this length, no token can exceed the limit on its positions.
            yield from map(_format_tsvector, _split_into_passages(passage, MAX_TOKEN_OCCURRENCES))


def add_entries(entries: Sequence[IndexEntry]) -> None:
    with connection.cursor() as cursor:
        # Each flush of the pending list rewrites pages throughout the index, so the default of 4 MB scales badly.
        cursor.execute("SET LOCAL gin_pending_list_limit = '32MB'; SET LOCAL work_mem = '64MB'")
        cursor.execute(
            "INSERT INTO search_words (note_id, chart_id, words) "
            "SELECT note_id, chart_id, words::tsvector "
            "FROM unnest(%s::bigint[], %s::bigint[], %s::text[]) AS entry(note_id, chart_id, words)",
            [
                [entry.note_id for entry in entries],
                [entry.chart_id for entry in entries],
                [entry.encoded_tokens for entry in entries],
            ],
        )


def optimize_index() -> None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT gin_clean_pending_list('search_words_by_word')")


def remove_notes(notes: QuerySet[Note]) -> None:
    note_ids = list(notes.values_list("pk", flat=True))
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM search_words WHERE note_id = ANY(%s)", [note_ids])


def purge_deleted_tokens() -> Iterator[None]:
    """Do nothing, because VACUUM removes them."""
    return iter(())


def find_chart_ids(term: SearchTerm) -> list[int]:
    return _select_ids("chart_id", [term])


def find_note_ids(terms: Sequence[SearchTerm]) -> list[int]:
    return _select_ids("note_id", terms)


def _select_ids(id_column: str, terms: Sequence[SearchTerm]) -> list[int]:
    tsquery = " | ".join(map(_format_phrase, terms))
    with transaction.atomic(), connection.cursor() as cursor:
        # The planner ignores the cost of decompressing vectors, and would scan them all for a common token.
        cursor.execute("SET LOCAL enable_seqscan = off")
        cursor.execute(f"SELECT json_agg({id_column}) FROM search_words WHERE words @@ %s::tsquery", [tsquery])
        [ids] = cursor.fetchone()
        cursor.execute("SET LOCAL enable_seqscan = DEFAULT")
    return list(ids or [])


def _format_phrase(term: SearchTerm) -> str:
    phrase = " <-> ".join(f"'{token}'" for token in term.tokens)
    return phrase + ":*" if term.prefix else phrase


def _split_into_passages(tokens: list[str], size: int) -> Iterator[list[str]]:
    """Yield passages of `size` tokens. They overlap by `MAX_PHRASE_TOKENS`, so that every phrase lies within one."""
    stride = size - MAX_PHRASE_TOKENS
    for start in range(0, max(1, len(tokens) - MAX_PHRASE_TOKENS), stride):
        yield tokens[start : start + size]


def _format_tsvector(tokens: list[str]) -> str:
    """Return `a:1 b:2 a:3`, whose repeats PostgreSQL merges. A token has no ASCII punctuation, so needs no quotes."""
    return " ".join(map(str.__add__, tokens, POSITION_SUFFIXES, strict=False))
