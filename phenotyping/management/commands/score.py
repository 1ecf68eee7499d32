"""The `score` command."""

from typing import Any

from chartreview.jobs.foreground import run_in_foreground
from chartreview.lib.commands import StudyCommand
from chartreview.lib.exceptions import UserError
from chartreview.studies.access import get_study_operator
from phenotyping.classifiers.queries import get_active_models
from phenotyping.scoring.actions import request_scoring


class Command(StudyCommand):
    help = "Score and highlight what the active models have not seen."

    def handle(self, study: str, **_: Any) -> None:
        actor = get_study_operator(study)
        if not get_active_models(actor.study).exists():
            raise UserError("This study has no active model. Run train first.")
        run_in_foreground(request_scoring(actor=actor, send=False))
