"""The app that provides the `serve`, `backup` and `restore` commands, and configures database sessions."""

from django.apps import AppConfig
from django.db.backends.signals import connection_created

from chartreview.lib.db.postgresql import configure_session


class ChartReviewConfig(AppConfig):
    name = "chartreview"

    def ready(self) -> None:
        connection_created.connect(configure_session)
