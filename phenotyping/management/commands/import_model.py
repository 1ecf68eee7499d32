"""The `import_model` command."""

from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from chartreview.jobs.foreground import run_in_foreground
from chartreview.lib.commands import StudyCommand, parse_readable_path
from chartreview.studies.actions import get_or_create_study_operator
from phenotyping.sharing.importing import request_bundle_import


class Command(StudyCommand):
    help = "Add and activate a shared model, marked as not validated here."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("file", type=parse_readable_path)

    def handle(self, file: Path, study: str, **_: Any) -> None:
        with file.open("rb") as bundle:
            run_in_foreground(request_bundle_import(actor=get_or_create_study_operator(study), file=bundle, send=False))
