import sys
from typing import Any

from django.core.management.base import CommandParser

from chartreview.lib.commands import StudyCommand
from chartreview.lib.exceptions import UserError
from chartreview.lib.tabular.formats import TABLE_FORMATS
from chartreview.studies.access import get_study_operator
from phenotyping.exports.actions import export_table
from phenotyping.exports.registry import EXPORTS


class Command(StudyCommand):
    help = "Write a table to standard output."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("table", choices=EXPORTS)
        parser.add_argument("--format", choices=TABLE_FORMATS, default="csv")

    def handle(self, table: str, study: str, format: str, **_: Any) -> None:
        if format == "xlsx" and sys.stdout.isatty():
            raise UserError(f"A workbook cannot be shown here. Send it to a file: add > {table}.xlsx")
        actor = get_study_operator(study)
        # As bytes, so that neither the locale nor the platform's line ends can change a note.
        sys.stdout.buffer.writelines(export_table(actor, table, format))
        sys.stdout.buffer.flush()
        if list_warnings := EXPORTS[table].list_warnings:
            for warning in list_warnings(actor.study):
                self.stderr.write(f"Warning: {warning}")
