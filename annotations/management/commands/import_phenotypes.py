"""The `import_phenotypes` command."""

from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.db import transaction

from annotations.phenotype_management.importing import DefinitionChange, import_phenotypes
from chartreview.lib.commands import StudyCommand, parse_readable_path
from chartreview.studies.actions import get_or_create_study_operator


class Command(StudyCommand):
    help = "Create or update phenotypes from a table of name, definition and keywords, creating the study if it is new."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("file", type=parse_readable_path)
        parser.add_argument(
            "--definition-change",
            choices=DefinitionChange.values,
            default="",
            help="what changed, if the file replaces the definition of a phenotype that has answers",
        )

    def handle(self, file: Path, study: str, definition_change: str, **options: Any) -> None:
        with file.open("rb") as stream, transaction.atomic():  # A rejected file leaves no new study.
            actor = get_or_create_study_operator(study)
            report = import_phenotypes(actor=actor, file=stream, definition_change=definition_change)
        self.stderr.write("\n".join(report))
