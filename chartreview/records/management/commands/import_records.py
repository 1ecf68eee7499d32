"""The `import_records` command."""

from itertools import chain
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from chartreview.jobs.foreground import run_in_foreground
from chartreview.lib.commands import StudyCommand, parse_readable_path
from chartreview.notes.dates import DateOrder
from chartreview.notes.management.options import add_column_option, add_skipped_option, write_skipped_rows
from chartreview.records.importing.actions import request_record_import
from chartreview.records.importing.columns import RECORD_COLUMN_MEANINGS, RECORD_KINDS
from chartreview.studies.access import get_study_operator


class Command(StudyCommand):
    help = "Import a roster of encounters, or their codes, results or medications."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("kind", choices=RECORD_KINDS)
        parser.add_argument("file", type=parse_readable_path)
        parser.add_argument("--date-order", choices=DateOrder.values, default="")
        all_meanings = dict.fromkeys(chain.from_iterable(RECORD_COLUMN_MEANINGS.values()))
        add_column_option(parser, all_meanings)
        add_skipped_option(parser)

    def handle(self, kind: str, file: Path, study: str, date_order: str, skipped: Path | None, **options: Any) -> None:
        actor = get_study_operator(study)
        columns = dict(options["column"])
        job = request_record_import(actor=actor, kind=kind, path=file, date_order=date_order, columns=columns)
        run_in_foreground(job)
        write_skipped_rows(actor.study.imports.get(job=job), skipped)
