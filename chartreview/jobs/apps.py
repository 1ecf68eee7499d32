"""The configuration of the jobs app."""

from django.apps import AppConfig


class JobsConfig(AppConfig):
    name = "chartreview.jobs"

    def ready(self) -> None:
        from chartreview.jobs.recovery import cancel_orphaned_jobs
        from chartreview.lib.commands import command_starting

        command_starting.connect(cancel_orphaned_jobs)
