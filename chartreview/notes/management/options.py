"""Command-line options that the imports of notes, labels and structured data share."""

import argparse
from collections.abc import Collection
from pathlib import Path

from chartreview.notes.models import Import
from chartreview.notes.skipped_rows import SkippedRows


def add_column_option(parser: argparse.ArgumentParser, meanings: Collection[str]) -> None:
    """Add `--column NAME=MEANING`, which is parsed into a list of (name, meaning) pairs."""
    help_text = f"read the column NAME as one of: {', '.join(meanings)}"

    def parse_override(argument: str) -> tuple[str, str]:
        name, _, meaning = argument.rpartition("=")
        if not name or meaning not in meanings:
            raise argparse.ArgumentTypeError(f"write NAME=MEANING, to {help_text}")
        return name, meaning

    parser.add_argument(
        "--column", type=parse_override, action="append", default=[], metavar="NAME=MEANING", help=help_text
    )


def add_skipped_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--skipped", type=Path, metavar="FILE", help="list every skipped row there, with the reason")


def write_skipped_rows(source: Import, path: Path | None) -> None:
    """Write the rows that `source` skipped to `path` as CSV, unless `path` is None."""
    if path:
        with path.open("w", encoding="utf-8", newline="") as file:
            file.writelines(SkippedRows(source.skipped).iterate_csv())
