"""The `import_labels` command."""

from argparse import ArgumentTypeError
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotations.importing.actions import get_unfinished_removals, import_labels
from annotations.importing.columns import LABEL_COLUMN_MEANINGS, LabelImportOptions
from annotations.importing.values import VALUE_MEANINGS
from chartreview.jobs.foreground import run_in_foreground
from chartreview.lib.commands import StudyCommand, parse_readable_path
from chartreview.notes.management.options import add_column_option, add_skipped_option, write_skipped_rows
from chartreview.studies.access import get_study_operator

VALUE_HELP = f"read cells that hold VALUE as one of: {', '.join(VALUE_MEANINGS)}"


class Command(StudyCommand):
    help = "Import labels, or one person's ratings."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("file", type=parse_readable_path)
        parser.add_argument("--rater", default="", metavar="NAME", help="import the answers as this person's ratings")
        parser.add_argument(
            "--unmarked-absent", action="store_true", help="what an annotator did not mark, list or tick is absent"
        )
        parser.add_argument(
            "--value", type=_parse_value_option, action="append", default=[], metavar="VALUE=MEANING", help=VALUE_HELP
        )
        add_column_option(parser, LABEL_COLUMN_MEANINGS)
        add_skipped_option(parser)

    def handle(self, file: Path, study: str, skipped: Path | None, **options: Any) -> None:
        import_options = LabelImportOptions(
            columns=dict(options["column"]),
            rater=options["rater"],
            unmarked_absent=options["unmarked_absent"],
            values=dict(options["value"]),
        )
        actor = get_study_operator(study)
        # The import is rejected while a removal is unfinished, and there might be no worker to finish it.
        for removal in get_unfinished_removals(actor):
            run_in_foreground(removal, quiet=True)
        with file.open("rb") as stream:
            source = import_labels(actor=actor, file=stream, options=import_options)
        self.stderr.write("\n".join(source.report))
        write_skipped_rows(source, skipped)


def _parse_value_option(argument: str) -> tuple[str, str]:
    value, _, meaning = argument.rpartition("=")
    if not value or meaning not in VALUE_MEANINGS:
        raise ArgumentTypeError(f"write VALUE=MEANING, to {VALUE_HELP}")
    return value, meaning
