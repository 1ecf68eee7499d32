"""The Django configuration of the erasure app."""

from django.apps import AppConfig


class ErasureConfig(AppConfig):
    name = "phenotyping.erasure"

    def ready(self) -> None:
        from chartreview.jobs.recovery import cleanup_due
        from phenotyping.erasure import jobs  # noqa: F401  (registers the job kinds)
        from phenotyping.erasure.purging import retry_purge_in_background

        cleanup_due.connect(retry_purge_in_background)
