"""The definitions, models and thresholds that selected a cohort's charts, and how they differ from those in use."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

from annotations.phenotypes.models import Phenotype
from chartreview.lib.formatting import format_precise_percent
from phenotyping.classifiers.models import TrainedModel
from phenotyping.cohorts.criteria import CohortCriteria, PhenotypeStatus

THRESHOLD_STATUSES = frozenset(
    {PhenotypeStatus.PRESENT, PhenotypeStatus.ABSENT, PhenotypeStatus.FLAGGED, PhenotypeStatus.UNFLAGGED}
)
MODEL_STATUSES = THRESHOLD_STATUSES | {PhenotypeStatus.PROBABILITY}


@dataclass(frozen=True)
class PhenotypeState:
    """What the conditions on one phenotype depend on. `Cohort.phenotype_states` stores its JSON form."""

    definition_version: int
    meaning: int
    model_version: int | None = None
    """None if the conditions use no model, or if none is active."""
    threshold: float | None = None
    """None if the conditions use no threshold."""
    is_model_recorded: bool = True
    """False if the cohort predates this record and its model or threshold may have changed since."""

    def __str__(self) -> str:
        parts = [f"definition version {self.definition_version}"]
        if self.model_version is not None:
            parts.append(f"model v{self.model_version}")
        if self.threshold is not None:
            parts.append(f"threshold {format_precise_percent(self.threshold)}")
        return ", ".join(parts)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        return cls(
            definition_version=data["definition_version"],
            meaning=data["meaning"],
            model_version=data.get("model_version"),
            threshold=data.get("threshold"),
            is_model_recorded=data.get("is_model_recorded", True),
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "definition_version": self.definition_version,
            "meaning": self.meaning,
            "model_version": self.model_version,
            "threshold": self.threshold,
            "is_model_recorded": self.is_model_recorded,
        }


def capture_states(
    criteria: CohortCriteria, phenotypes: Iterable[Phenotype], models: Mapping[int, TrainedModel]
) -> dict[int, PhenotypeState]:
    """Return the state of each of `phenotypes`. The result and the active `models` are keyed by phenotype id."""
    states = {}
    for phenotype in phenotypes:
        statuses = {condition.status for condition in criteria.phenotypes if condition.phenotype_id == phenotype.pk}
        model = models.get(phenotype.pk)
        states[phenotype.pk] = PhenotypeState(
            definition_version=phenotype.current_definition.version,
            meaning=phenotype.current_definition.meaning,
            model_version=model.version if model and statuses & MODEL_STATUSES else None,
            threshold=model.threshold if model and statuses & THRESHOLD_STATUSES else None,
        )
    return states


def serialize_states(states: Mapping[int, PhenotypeState]) -> dict[str, Any]:
    return {str(phenotype_id): state.to_json() for phenotype_id, state in states.items()}


def deserialize_states(data: Mapping[str, Any]) -> dict[int, PhenotypeState]:
    return {int(phenotype_id): PhenotypeState.from_json(state) for phenotype_id, state in data.items()}


def describe_changes(name: str, filled: PhenotypeState, current: PhenotypeState) -> Iterator[str]:
    """Yield a sentence for each difference that could change which charts the phenotype called `name` selects."""
    if filled.meaning != current.meaning:
        yield (
            f"The meaning of {name} has changed. These charts were selected under definition version "
            f"{filled.definition_version}, and version {current.definition_version} is in use now."
        )
    if not filled.is_model_recorded:
        yield f"The model or threshold of {name} may have changed. Those that selected these charts were not recorded."
    elif filled.model_version != current.model_version:
        yield (
            f"These charts were selected with {_format_model(filled)} for {name}, "
            f"and {_format_model(current)} is active now."
        )
    elif filled.threshold != current.threshold:
        yield (
            f"The threshold of {name} has changed. These charts were selected at "
            f"{format_precise_percent(filled.threshold)}, and it is {format_precise_percent(current.threshold)} now."
        )


def _format_model(state: PhenotypeState) -> str:
    return "no model" if state.model_version is None else f"model v{state.model_version}"
