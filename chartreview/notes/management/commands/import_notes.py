"""The `import_notes` command."""

from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from chartreview.jobs.foreground import run_in_foreground
from chartreview.lib.commands import StudyCommand, parse_readable_path
from chartreview.notes.actions import set_chart_unit
from chartreview.notes.dates import DateOrder
from chartreview.notes.importing.actions import request_note_import
from chartreview.notes.importing.options import NOTE_COLUMN_MEANINGS, LineSeparator, NoteImportOptions
from chartreview.notes.management.options import add_column_option, add_skipped_option, write_skipped_rows
from chartreview.studies.actions import get_or_create_study_operator
from chartreview.studies.models import ChartUnit


class Command(StudyCommand):
    help = "Import a file or folder of notes, creating the study if it is new."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("path", type=_parse_file_or_directory)
        parser.add_argument("--unit", choices=ChartUnit.values, help="what one chart is (default: note)")
        add_column_option(parser, NOTE_COLUMN_MEANINGS)
        parser.add_argument(
            "--note-type", action="append", default=[], metavar="TYPE", help="import only this type; may be repeated"
        )
        parser.add_argument("--date-order", choices=DateOrder.values, default="", help="how to read 03/04/2024")
        parser.add_argument(
            "--join-lines", choices=LineSeparator.values, default="", help="what goes between numbered lines"
        )
        add_skipped_option(parser)

    def handle(self, path: Path, study: str, unit: str | None, skipped: Path | None, **options: Any) -> None:
        actor = get_or_create_study_operator(study)
        if unit:
            set_chart_unit(actor=actor, unit=unit)
        import_options = NoteImportOptions(
            columns=dict(options["column"]),
            note_types=options["note_type"],
            date_order=options["date_order"],
            join_lines=options["join_lines"],
        )
        job = request_note_import(actor=actor, path=path, options=import_options, send=False)
        run_in_foreground(job)
        write_skipped_rows(actor.study.imports.get(job=job), skipped)


def _parse_file_or_directory(argument: str) -> Path:
    return Path(argument) if Path(argument).is_dir() else parse_readable_path(argument)
