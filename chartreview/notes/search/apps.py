"""The Django application of the search index."""

from django.apps import AppConfig


class SearchConfig(AppConfig):
    name = "chartreview.notes.search"

    def ready(self) -> None:
        from chartreview.notes.search.actions import remove_notes_from_index, request_indexing
        from chartreview.notes.signals import notes_added, notes_removing

        notes_added.connect(request_indexing)
        notes_removing.connect(remove_notes_from_index)
