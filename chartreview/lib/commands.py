"""Base classes and argument parsers for management commands."""

import argparse
import os
import sys
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandParser, OutputWrapper
from django.dispatch import Signal

from chartreview.lib.db.migrator import apply_pending_migrations
from chartreview.lib.exceptions import UserError

command_starting = Signal()
"""Sent after migrating and before a command runs, so that receivers can clean up after commands that were killed."""


class ChartReviewCommand(BaseCommand):
    """A command that applies pending migrations first, and exits with the message of any UserError."""

    migrates_first = True
    requires_system_checks = []
    suppressed_base_arguments = {
        "--force-color",
        "--no-color",
        "--pythonpath",
        "--settings",
        "--traceback",
        "--verbosity",
        "--version",
    }

    def execute(self, *args: Any, **options: Any) -> str | None:
        self.stderr = OutputWrapper(sys.stderr)  # Django's wrapper prints in red, but most of this output is progress.
        if self.migrates_first:
            apply_pending_migrations()
            command_starting.send(type(self))
        try:
            return super().execute(*args, **options)
        except UserError as error:
            sys.exit(str(error))


class StudyCommand(ChartReviewCommand):
    """A command that acts on the study that `--study` names."""

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--study", required=True, help="the study's name")


def parse_readable_path(argument: str) -> Path:
    """Convert a command-line argument to the path of a readable file. Pass it to argparse as `type`."""
    path = Path(argument)
    if not path.is_file() or not os.access(path, os.R_OK):
        raise argparse.ArgumentTypeError(f"there is no readable file at {argument}")
    return path
