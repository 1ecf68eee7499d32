"""The `backup` command."""

from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.template.defaultfilters import filesizeformat

from chartreview.backups.backup import create_backup
from chartreview.lib.commands import ChartReviewCommand
from chartreview.lib.termination import exit_on_termination


class Command(ChartReviewCommand):
    help = "Save everything stored to one file, while people work."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="an earlier backup of this name is replaced once this is whole")

    def handle(self, file: Path, **_: Any) -> None:
        with exit_on_termination():
            create_backup(file)
        self.stderr.write(f"Saved {file} ({filesizeformat(file.stat().st_size)}). It holds patient data, unencrypted.")
