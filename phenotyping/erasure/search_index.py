"""Purges the tokens of deleted notes from the search index, in short steps."""

import time
from collections.abc import Callable

from chartreview.notes.models import Note
from chartreview.notes.search.backends.registry import get_search_backend
from phenotyping.erasure import checkpoints

COMPACTION_STAGE_NAME = "Clearing the search index"
SMALL_INDEX_NOTE_COUNT = 2000


class SearchIndexCompactor:
    """Compacts the index at the end of a removal, and during it whenever half of the notes have been deleted.

    SQLite ends a merge step after writing a fixed number of live pages. In an index that consists mostly of deleted
    entries, one step would therefore hold the write lock for a long time.
    """

    def __init__(self) -> None:
        self._note_count = Note.objects.count()
        self._note_count_at_last_compaction = self._note_count

    def record_removed_notes(self, removed_count: int, heartbeat: Callable[[], None]) -> None:
        """Compact the index if it has halved since the last compaction and is not small."""
        self._note_count -= removed_count
        if SMALL_INDEX_NOTE_COUNT < self._note_count <= self._note_count_at_last_compaction // 2:
            self.compact_index(heartbeat)

    def compact_index(self, heartbeat: Callable[[], None]) -> None:
        """Purge all deleted tokens. `heartbeat` is called before each step, and may raise to stop the job."""
        self._note_count_at_last_compaction = self._note_count
        heartbeat()
        for _ in get_search_backend().purge_deleted_tokens():
            heartbeat()
            time.sleep(checkpoints.STEP_PAUSE_SECONDS)
