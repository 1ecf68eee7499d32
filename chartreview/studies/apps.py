"""The Django configuration of the studies app."""

from django.apps import AppConfig
from django.contrib.auth import signals


class StudiesConfig(AppConfig):
    name = "chartreview.studies"

    def ready(self) -> None:
        from chartreview.studies.accounts import sessions

        signals.user_logged_in.connect(sessions.handle_sign_in)
        signals.user_logged_out.connect(sessions.handle_sign_out)
