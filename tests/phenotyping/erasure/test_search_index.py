"""Purging the tokens of deleted notes from the search index."""

import random

import pytest
from django.db import connection, transaction

from chartreview.notes.models import Note
from chartreview.notes.search.backends.registry import get_search_backend
from tests.support.files import build_csv
from tests.support.studies import import_notes_csv, run_queued_jobs


def read_index_bytes():
    query_by_vendor = {
        "sqlite": "SELECT block FROM search_words_data",
        "postgresql": "SELECT words::text::bytea FROM search_words",
    }
    with connection.cursor() as cursor:
        cursor.execute(query_by_vendor[connection.vendor])
        return b"".join(block for [block] in cursor.fetchall())


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_purge_leaves_no_removed_word_after_any_sequence_of_imports_and_removals(operator, seed):
    """FTS5 stores only the suffix by which a word differs from the one before it, so the test looks for suffixes."""
    generator = random.Random(seed)
    indexed_words = set()
    for _ in range(12):
        words = ["".join(generator.choices("abcdefghij", k=16)) for _ in range(generator.choice([5, 30, 100]))]
        import_notes_csv(operator, build_csv(["note_id", "text"], *([word, word] for word in words)))
        run_queued_jobs(operator)
        indexed_words.update(words)
        removed_words = generator.sample(sorted(indexed_words), generator.choice([1, len(indexed_words) - 1]))
        indexed_words.difference_update(removed_words)
        with transaction.atomic():
            get_search_backend().remove_notes(Note.objects.filter(external_id__in=removed_words))
        list(get_search_backend().purge_deleted_tokens())
        index_bytes = read_index_bytes()
        stored_words = {word for word in [*removed_words, *indexed_words] if word[-10:].encode() in index_bytes}
        assert stored_words == indexed_words
