"""The Django application of notes and charts."""

from importlib import import_module

from django.apps import AppConfig


class NotesConfig(AppConfig):
    name = "chartreview.notes"

    def ready(self) -> None:
        from chartreview.jobs.recovery import cleanup_due
        from chartreview.notes.uploads.actions import delete_expired_uploads

        cleanup_due.connect(delete_expired_uploads)
        import_module("chartreview.notes.importing.jobs")  # registers the job kind
