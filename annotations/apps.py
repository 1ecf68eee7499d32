"""The Django configuration of the `annotations` app."""

from importlib import import_module

from django.apps import AppConfig


class AnnotationsConfig(AppConfig):
    name = "annotations"

    def ready(self) -> None:
        import_module("annotations.importing.jobs")  # registers the job kind
        import_module("annotations.qualifying.receivers")
