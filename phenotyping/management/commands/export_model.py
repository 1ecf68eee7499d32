"""The `export_model` command."""

from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotations.phenotypes.queries import get_phenotype_by_name
from chartreview.lib.commands import StudyCommand
from chartreview.studies.access import get_study_operator
from phenotyping.classifiers.queries import require_active_model
from phenotyping.sharing.exporting import export_bundle


class Command(StudyCommand):
    help = "Write a phenotype's active model as a bundle to share."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("file", type=Path)
        parser.add_argument("--phenotype", required=True)

    def handle(self, file: Path, study: str, phenotype: str, **_: Any) -> None:
        actor = get_study_operator(study)
        model = require_active_model(get_phenotype_by_name(actor.study, phenotype))
        file.write_bytes(export_bundle(actor=actor, model=model))
        self.stderr.write(f"Wrote {model} to {file}.")
