"""The set-up steps that a new study has completed, so that each page can link to the next step."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from annotations.labels.models import Label
from chartreview.notes.queries import get_published_charts
from chartreview.studies.access import HAS_ANY_ROLE
from chartreview.studies.models import Study
from phenotyping.classifiers.queries import get_flagging_models


class OnboardingStep(NamedTuple):
    url_name: str
    instruction: str


@dataclass
class OnboardingStatus:
    study: Study

    @cached_property
    def has_notes(self) -> bool:
        return get_published_charts(self.study).exists()

    @cached_property
    def has_phenotypes(self) -> bool:
        return self.study.phenotypes.exists()

    @cached_property
    def has_team(self) -> bool:
        return self.study.members.filter(HAS_ANY_ROLE).count() > 1

    @cached_property
    def has_round(self) -> bool:
        return self.study.rounds.exists()

    @cached_property
    def has_labels(self) -> bool:
        return Label.objects.filter(phenotype__study=self.study, current=True).exists()

    def get_next_step(self) -> OnboardingStep | None:
        """Return None once the study has a round or a model that flags charts."""
        if self.has_round or get_flagging_models(self.study).exists():
            return None
        if not self.has_notes:
            return OnboardingStep("data", "import the notes")
        if self.has_labels:
            return OnboardingStep("models", "train the models")
        if not self.has_phenotypes:
            return OnboardingStep("new-phenotype", "define a phenotype")
        if not self.has_team:
            return OnboardingStep("members", "invite the team")
        return OnboardingStep("new-round", "open a round of labelling")
