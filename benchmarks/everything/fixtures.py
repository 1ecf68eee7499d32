"""The objects that requests refer to. Where there is a choice, each is the largest of its kind."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from annotations.adjudication import actions
from annotations.rating import claims
from benchmarks.everything import files
from chartreview.jobs.models import Worker
from chartreview.studies.access import Actor, get_member_actor
from chartreview.studies.models import Channel, User
from phenotyping.active_learning.actions import create_active_learning_round
from phenotyping.cohorts.actions.cohorts import save_cohort
from phenotyping.cohorts.criteria import CohortCriteria, PhenotypeCondition, PhenotypeStatus
from phenotyping.cohorts.visible_cohort import VisibleCohort
from tests.support.installation import PROGRAM
from tests.support.rating import build_sheet
from tests.support.servers import wait_until


class RequestFixtures:
    def __init__(self, base_arguments: dict[str, Any], directory: Path) -> None:
        self.ada, self.rater = (get_actor(name, base_arguments["study"]) for name in ("ada", "bystander"))
        self.study = self.ada.study
        self.directory = directory
        self.phenotype = self.study.phenotypes.get(pk=base_arguments["phenotype"])

        flagged = CohortCriteria((PhenotypeCondition(self.phenotype.pk, PhenotypeStatus.FLAGGED),))
        cohort = self.study.cohorts.filter(name="Flagged").first()
        cohort = cohort or save_cohort(actor=self.ada, name="Flagged", criteria=flagged)
        self.member = VisibleCohort(self.ada, cohort).cohort_charts.first().chart
        self.dispute = actions.claim_disputes(actor=self.ada)[0]
        worksheet = claims.claim_next_worksheet(actor=self.rater)
        self.sheet = build_sheet(self.rater, worksheet)
        self.url_arguments = base_arguments | {
            "cohort": cohort.pk,
            "dispute": self.dispute.pk,
            "import": self.study.imports.filter(content="notes").latest("pk").pk,
            "round": worksheet.item.round_id,
            "worksheet": worksheet.pk,
        }
        self.notes = files.write_notes(directory / "few-notes.csv", range(-100, 0))

    def add_keywords(self) -> dict[str, int]:
        self.study.phenotypes.filter(pk=self.phenotype.pk).update(keywords=["metastatic", "palliative care"])
        return {}

    def close_rounds(self) -> dict[str, int]:
        """Close every round, which frees its charts for a new one."""
        self.study.rounds.update(open=False)
        return {}

    def open_active_round(self) -> dict[str, int]:
        self.close_rounds()
        rating = {"name": "Active", "raters": [self.rater.user], "ratings_per_chart": 1}
        return {
            "steering": create_active_learning_round(actor=self.ada, size=20, phenotypes=[self.phenotype], **rating).pk
        }

    @contextmanager
    def start_worker(self) -> Iterator[None]:
        with subprocess.Popen(
            [PROGRAM, "worker"],
            env=os.environ | {"CHARTREVIEW_WORKER_NICENESS": "0"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as worker:
            try:
                wait_until(Worker.filter_alive().exists, "a worker")
                yield
            finally:
                worker.terminate()


def get_actor(name: str, study: int) -> Actor:
    return get_member_actor(User.objects.get(username=name), study, Channel.PAGE)
