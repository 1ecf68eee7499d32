"""The Django application of structured data."""

from importlib import import_module

from django.apps import AppConfig


class RecordsConfig(AppConfig):
    name = "chartreview.records"

    def ready(self) -> None:
        import_module("chartreview.records.importing.jobs")  # registers the job kind
