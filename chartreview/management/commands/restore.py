"""The `restore` command."""

from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from chartreview.backups.restore import restore_backup
from chartreview.lib.commands import ChartReviewCommand, parse_readable_path


class Command(ChartReviewCommand):
    help = "Load a backup into an empty database."
    migrates_first = False  # The backup of an earlier release is loaded into that release's schema.

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=parse_readable_path)

    def handle(self, file: Path, **_: Any) -> None:
        created_at = restore_backup(file)
        self.stderr.write(f"Restored the backup of {created_at}. Everyone must sign in again.")
