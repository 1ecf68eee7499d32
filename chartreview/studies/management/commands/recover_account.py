"""The `recover_account` command."""

from typing import Any

from django.core.management.base import CommandParser

from chartreview.lib.commands import ChartReviewCommand
from chartreview.studies.accounts.recovery import recover_account


class Command(ChartReviewCommand):
    help = "Print a single-use link that lets a locked-out person back in."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--url", default="http://127.0.0.1:8000", help="the server's (default: %(default)s)")
        parser.add_argument("--keep-second-factor", action="store_true", help="when only the password is lost")

    def handle(self, name: str, url: str, keep_second_factor: bool, **_: Any) -> None:
        link_path = recover_account(username=name, keep_second_factor=keep_second_factor)
        self.stdout.write(url.rstrip("/") + link_path)
        message = "The link works once, within a day. The old password, sessions and tokens are ended."
        if not keep_second_factor:
            message += " Two-step sign-in is off."
        self.stderr.write(message)
