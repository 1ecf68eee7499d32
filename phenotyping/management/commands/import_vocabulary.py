"""The `import_vocabulary` command."""

from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from chartreview.jobs.foreground import run_in_foreground
from chartreview.lib.commands import StudyCommand
from chartreview.lib.exceptions import UserError
from chartreview.studies.actions import get_or_create_study_operator
from phenotyping.concepts.actions import request_vocabulary_import


class Command(StudyCommand):
    help = "Use a vocabulary of your own, or cTAKES output, in place of the default."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("path", type=Path, nargs="+", help="files or a folder")
        for name, example in (("source", "SNOMEDCT_US"), ("semantic-type", "T047"), ("language", "ENG")):
            parser.add_argument(
                f"--{name}", action="append", default=[], help=f"of UMLS, such as {example}; may be repeated"
            )

    def handle(
        self, path: list[Path], study: str, source: list[str], semantic_type: list[str], language: list[str], **_: Any
    ) -> None:
        paths = _resolve_paths(path)
        filters = {"sources": source, "semantic_types": semantic_type, "languages": language}
        actor = get_or_create_study_operator(study)
        run_in_foreground(request_vocabulary_import(actor=actor, paths=paths, filters=filters))


def _resolve_paths(paths: list[Path]) -> list[Path]:
    """Return the distinct absolute `paths`, and any MRSTY.RRF that is in the same directory as an MRCONSO file."""
    resolved_paths = set()
    for path in paths:
        if not path.exists():
            raise UserError(f"There is no file or folder at {path}.")
        resolved_paths.add(path.resolve())
        if path.name.startswith("MRCONSO"):
            resolved_paths.update(sibling.resolve() for sibling in path.parent.glob("MRSTY.RRF*"))
    return sorted(resolved_paths)
