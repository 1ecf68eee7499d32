"""The criteria that select a cohort's charts, and their JSON form.

The JSON keys are stored in `Cohort.criteria`, and the builder's form and the API produce the same structure.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from math import isfinite
from typing import Any, Self

from django.db import models

from annotations.phenotypes.models import Phenotype
from annotations.phenotypes.queries import get_all_phenotypes
from chartreview.lib.exceptions import UserError
from chartreview.lib.formatting import format_percent
from chartreview.notes.search.attributes import AttributeComparison
from chartreview.notes.search.parser import SearchQuery, parse_query
from chartreview.studies.models import Study

MAX_CONDITIONS = 20


class PhenotypeStatus(models.TextChoices):
    PRESENT = "present", "is present, by a person or else the model"
    ABSENT = "absent", "is absent, by a person or else the model"
    FLAGGED = "flagged", "is flagged by the model"
    UNFLAGGED = "unflagged", "is not flagged by the model"
    PROBABILITY = "probability", "has a probability"
    LABELLED_PRESENT = "labelled_present", "is labelled present"
    LABELLED_ABSENT = "labelled_absent", "is labelled absent"
    UNLABELLED = "unlabelled", "has no label"
    CONFIRMED = "confirmed", "was confirmed by a reviewer"
    REJECTED = "rejected", "was rejected by a reviewer"
    UNREVIEWED = "unreviewed", "has not been reviewed"


class MatchMode(models.TextChoices):
    ALL = "all", "All of these"
    ANY = "any", "Any of these"


@dataclass(frozen=True)
class PhenotypeCondition:
    """A condition on a chart's status for one phenotype. Only the status PROBABILITY uses the bounds."""

    phenotype_id: int
    status: str = PhenotypeStatus.FLAGGED.value
    min_probability: float = 0
    max_probability: float = 1

    def __post_init__(self) -> None:
        if not 0 <= self.min_probability <= self.max_probability <= 1:
            raise UserError("A range of probabilities goes from the lower to the higher.")

    def __str__(self) -> str:
        label = str(PhenotypeStatus(self.status).label)
        if self.status != PhenotypeStatus.PROBABILITY:
            return label
        return f"{label} from {format_percent(self.min_probability)} to {format_percent(self.max_probability)}"

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        return cls(
            phenotype_id=data["phenotype"],
            status=data.get("status", cls.status),
            min_probability=data.get("low", cls.min_probability),
            max_probability=data.get("high", cls.max_probability),
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "phenotype": self.phenotype_id,
            "status": self.status,
            "low": self.min_probability,
            "high": self.max_probability,
        }

    def normalize_bounds(self) -> Self:
        """Return a copy whose bounds are as the builder's form shows them: rounded, and reset if they are unused."""
        if self.status != PhenotypeStatus.PROBABILITY:
            return replace(self, min_probability=0, max_probability=1)
        return replace(
            self, min_probability=float(f"{self.min_probability:g}"), max_probability=float(f"{self.max_probability:g}")
        )


@dataclass(frozen=True)
class AttributeCondition:
    """A condition on one of the extra columns that were imported with a note."""

    name: str
    value: str
    comparison: str = AttributeComparison.IS.value

    def __post_init__(self) -> None:
        if AttributeComparison(self.comparison).is_numeric and not _is_finite_number(self.value):
            raise UserError("“At least” and “at most” need a number, such as 65 or 7.5.")

    def __str__(self) -> str:
        return f"{self.name} {AttributeComparison(self.comparison).label} {self.value}"

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        return cls(name=data["name"], value=data["value"], comparison=data.get("comparison", cls.comparison))

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, "value": self.value, "comparison": self.comparison}


@dataclass(frozen=True)
class CohortCriteria:
    """A chart must meet `phenotypes` and `search`, and have one note that meets all the other fields."""

    phenotypes: tuple[PhenotypeCondition, ...] = ()
    match: str = MatchMode.ALL.value
    """Whether all of `phenotypes` must hold, or any of them."""
    search: str = ""
    note_type: str = ""
    since: date | None = None
    until: date | None = None
    attributes: tuple[AttributeCondition, ...] = ()

    def __post_init__(self) -> None:
        if self.since and self.until and self.since > self.until:
            raise UserError("A range of dates goes from the earlier to the later.")

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        """Invert `to_json`. A missing key takes its default, and a date may also be a `date`."""
        return cls(
            phenotypes=tuple(map(PhenotypeCondition.from_json, data.get("phenotypes", ()))),
            match=data.get("match", cls.match),
            search=data.get("search", ""),
            note_type=data.get("note_type", ""),
            since=_parse_date(data.get("since")),
            until=_parse_date(data.get("until")),
            attributes=tuple(map(AttributeCondition.from_json, data.get("attributes", ()))),
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "phenotypes": [condition.to_json() for condition in self.phenotypes],
            "match": self.match,
            "search": self.search,
            "note_type": self.note_type,
            "since": self.since.isoformat() if self.since else None,
            "until": self.until.isoformat() if self.until else None,
            "attributes": [condition.to_json() for condition in self.attributes],
        }

    @property
    def phenotype_ids(self) -> list[int]:
        """Without duplicates, in the order of the conditions."""
        return list(dict.fromkeys(condition.phenotype_id for condition in self.phenotypes))

    @property
    def search_error(self) -> str:
        """Why `search` is rejected, or an empty string if it is valid."""
        try:
            self.parse_search()
        except UserError as error:
            return str(error)
        return ""

    def parse_search(self) -> SearchQuery | None:
        """Raise UserError for an invalid `search`, which a cohort saved by an earlier release may have."""
        return parse_query(self.search) if self.search else None

    def is_equivalent(self, other: Self) -> bool:
        """Return whether `other` differs only as a round trip through the builder's form can change it."""
        return self._normalize_bounds() == other._normalize_bounds()

    def list_phenotypes(self, study: Study) -> list[Phenotype]:
        """Return the phenotypes of `phenotype_ids`, including retired ones."""
        phenotypes = get_all_phenotypes(study).in_bulk(self.phenotype_ids)
        return [phenotypes[phenotype_id] for phenotype_id in self.phenotype_ids]

    def describe(self, study: Study) -> list[str]:
        """Return one line for each requirement that a chart must meet."""
        names = {phenotype.pk: phenotype.name for phenotype in self.list_phenotypes(study)}
        lines = [f"{names[condition.phenotype_id]} {condition}" for condition in self.phenotypes]
        if self.match == MatchMode.ANY and lines:
            lines = ["; or ".join(lines)]
        if self.search:
            lines.append(f"The notes match: {self.search}")
        if note_clauses := self._describe_note():
            lines.append(f"Has a note {', '.join(note_clauses)}")
        return lines or ["Every chart"]

    def _describe_note(self) -> list[str]:
        clauses = []
        if self.note_type:
            clauses.append(f"of type {self.note_type}")
        if self.since:
            clauses.append(f"written on or after {self.since}")
        if self.until:
            clauses.append(f"written on or before {self.until}")
        return clauses + [f"whose {condition}" for condition in self.attributes]

    def _normalize_bounds(self) -> Self:
        return replace(self, phenotypes=tuple(condition.normalize_bounds() for condition in self.phenotypes))


def _parse_date(value: str | date | None) -> date | None:
    return date.fromisoformat(str(value)) if value else None


def _is_finite_number(text: str) -> bool:
    try:
        return isfinite(float(text))
    except ValueError:
        return False
