"""Evaluating a rule, which is a list of conditions on an encounter joined by "and" and "or".

"And" binds more tightly, so a rule is met if all the conditions between two "or"s are met. A condition on a
measurement is met by a chart's notes, and needs no roster.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Self

from django.db.models import Exists, OuterRef, Q

from chartreview.lib.db.expressions import ValueList
from chartreview.lib.exceptions import UserError
from chartreview.notes.queries import get_published_charts
from chartreview.notes.search.comparisons import ComparisonTerm, require_comparison_term
from chartreview.notes.search.measurements import find_matching_notes
from chartreview.records.icd import split_icd_version
from chartreview.records.models import Fact, FactKind, normalize_fact_name, normalize_sex
from chartreview.records.queries import find_encounter_charts
from chartreview.records.scope import WHOLE_CHART_SCOPE, NoteScope
from chartreview.studies.models import Study

MAX_CONDITIONS = 60
MAX_VALUES = 200
MAX_COMPARISONS = 10
MAX_DISPLAYED_VALUES = 4
ADMISSION_WINDOW = timedelta(days=365)


@dataclass(frozen=True)
class ConditionType:
    title: str
    sentence: str
    """A format string that describes a condition. Its fields, `values` and `number`, are those that it requires."""
    fact_kind: FactKind | None = None
    """The kind of fact whose names `values` are matched with. If None, the condition is on the encounter itself."""
    number_lookup: str = ""
    """The ORM lookup, on the fact or the encounter, that compares with `number`."""
    reads_notes: bool = False
    """Whether `values` are comparisons, such as "LVEF <= 30", that are matched with the chart's notes."""

    @property
    def needs_values(self) -> bool:
        return "{values}" in self.sentence

    @property
    def needs_number(self) -> bool:
        return "{number" in self.sentence


# The keys are stored in rules, so they must never change.
CONDITION_TYPES = {
    "code": ConditionType("has a code that starts with", "has a code that starts with {values}", FactKind.CODE),
    "medication": ConditionType("has a medication named", "has a medication named {values}", FactKind.MEDICATION),
    "tested": ConditionType("was tested for", "was tested for {values}", FactKind.RESULT),
    "positive": ConditionType("tested positive for", "tested positive for {values}", FactKind.RESULT),
    "at-least": ConditionType(
        "has a result of at least", "has {number:g} or more for {values}", FactKind.RESULT, number_lookup="number__gte"
    ),
    "at-most": ConditionType(
        "has a result of at most", "has {number:g} or less for {values}", FactKind.RESULT, number_lookup="number__lte"
    ),
    "older": ConditionType("is aged at least", "is aged {number:g} or more", number_lookup="age__gte"),
    "younger": ConditionType("is aged at most", "is aged {number:g} or less", number_lookup="age__lte"),
    "sex": ConditionType("has the sex", "has the sex {values}"),
    "admissions": ConditionType(
        "had admissions in 365 days: at least", "had {number:g} or more admissions within 365 days"
    ),
    "measurement": ConditionType("has a measurement in the notes", "has {values} in the notes", reads_notes=True),
}


@dataclass(frozen=True)
class RuleCondition:
    test: str
    """A key of `CONDITION_TYPES`."""
    values: Sequence[str] = ()
    """Names or codes, of which any one must match."""
    number: float | None = None
    negated: bool = False
    join: str = "and"
    """The operator between the previous condition and this one: "and" or "or"."""

    def __post_init__(self) -> None:
        title = self.condition_type.title
        fact_kind = self.condition_type.fact_kind
        if self.condition_type.reads_notes:
            self._validate_comparisons()
        if self.condition_type.needs_values and not 0 < len(self.values) <= MAX_VALUES:
            raise UserError(f"“{title}” needs 1 to {MAX_VALUES} names or codes.")
        if fact_kind and not all(normalize_fact_name(fact_kind, split_icd_version(value)[1]) for value in self.values):
            raise UserError(f"“{title}” has a blank name or code, which everything would match.")
        if self.condition_type.needs_number and self.number is None:
            raise UserError(f"“{title}” needs a number.")

    def __str__(self) -> str:
        values = " or ".join(self.values[:MAX_DISPLAYED_VALUES])
        if len(self.values) > MAX_DISPLAYED_VALUES:
            values += f" (or {len(self.values) - MAX_DISPLAYED_VALUES} more)"
        sentence = self.condition_type.sentence.format(values=values, number=self.number)
        return f"not: {sentence}" if self.negated else sentence

    @property
    def condition_type(self) -> ConditionType:
        return CONDITION_TYPES[self.test]

    @property
    def comparisons(self) -> list[ComparisonTerm]:
        return list(map(require_comparison_term, self.values)) if self.condition_type.reads_notes else []

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        """Read the keys that `to_json` writes. Only `test` is required."""
        return cls(
            test=data["test"],
            values=data.get("values", ()),
            number=data.get("number"),
            negated=data.get("negated", False),
            join=data.get("join", "and"),
        )

    def to_json(self) -> dict[str, Any]:
        """Return the form that rules, rounds and models store. Its keys must never change."""
        return {
            "test": self.test,
            "values": list(self.values),
            "number": self.number,
            "negated": self.negated,
            "join": self.join,
        }

    def build_encounter_filter(self, study: Study) -> Q:
        if self.test == "admissions":
            is_met = Q(patient__in=ValueList(_find_frequent_patients(study, int(self.number or 0))))
        elif self.test == "sex":
            is_met = Q(sex__in=[normalize_sex(value) for value in self.values])
        elif self.condition_type.fact_kind:
            is_met = self._build_fact_filter(self.condition_type.fact_kind)
        else:
            is_met = self._build_number_filter()
        return ~is_met if self.negated else is_met

    def find_measured_charts(self, study: Study, scope: NoteScope) -> set[int]:
        """Return the primary keys of the charts with a note in `scope` that satisfies any of `comparisons`."""
        chart_ids_by_note: dict[int, int] = {}
        for comparison in self.comparisons:
            chart_ids_by_note |= find_matching_notes(study, comparison)
        excluded_ids = scope.find_excluded_notes(study, set(chart_ids_by_note.values()))
        return {chart_id for note_id, chart_id in chart_ids_by_note.items() if note_id not in excluded_ids}

    def _validate_comparisons(self) -> None:
        title = self.condition_type.title
        if not 0 < len(self.values) <= MAX_COMPARISONS:
            raise UserError(f"“{title}” needs 1 to {MAX_COMPARISONS} comparisons, such as LVEF <= 30.")
        for value in self.values:
            require_comparison_term(value)
        if self.number is not None:
            raise UserError(f"“{title}” takes its number in the comparison, as in LVEF <= 30. Leave Number empty.")

    def _build_fact_filter(self, kind: FactKind) -> Q:
        has_name = Q()
        for value in self.values:
            if kind == FactKind.CODE:
                has_name |= _build_code_filter(value)
            else:
                has_name |= Q(name__contains=normalize_fact_name(kind, value))
        facts = Fact.objects.filter(has_name, self._build_number_filter(), encounter=OuterRef("pk"), kind=kind)
        if self.test == "positive":
            facts = facts.filter(positive=True)
        return Q(Exists(facts))

    def _build_number_filter(self) -> Q:
        return Q((self.condition_type.number_lookup, self.number)) if self.condition_type.number_lookup else Q()


def group_alternatives(conditions: Iterable[Mapping[str, Any]]) -> list[list[RuleCondition]]:
    """Parse the stored `conditions`, and split them into a new group at each "or"."""
    groups: list[list[RuleCondition]] = []
    for condition in map(RuleCondition.from_json, conditions):
        if not groups or condition.join == "or":
            groups.append([])
        groups[-1].append(condition)
    return groups


def list_comparisons(conditions: Iterable[Mapping[str, Any]]) -> list[ComparisonTerm]:
    """Return the comparisons that the stored `conditions` match with notes."""
    return [
        comparison for condition in map(RuleCondition.from_json, conditions) for comparison in condition.comparisons
    ]


def find_matching_charts(
    study: Study, conditions: Iterable[Mapping[str, Any]], scope: NoteScope = WHOLE_CHART_SCOPE
) -> set[int]:
    """Return the primary keys of the charts that meet the stored `conditions`, of whose notes `scope` is read."""
    return set[int]().union(*(_find_group_charts(study, group, scope) for group in group_alternatives(conditions)))


def find_decidable_charts(
    study: Study, conditions: Sequence[Mapping[str, Any]], scope: NoteScope = WHOLE_CHART_SCOPE
) -> set[int]:
    """Return the charts that meet the stored `conditions` or have all the input that they read.

    Any other chart must never count as negative: it has no encounter in the roster, or no note in `scope`.
    """
    reads_notes = [RuleCondition.from_json(condition).condition_type.reads_notes for condition in conditions]
    if not any(reads_notes):
        return find_encounter_charts(study, study.encounters.all())
    chart_ids = _find_charts_with_notes(study, scope)
    if all(reads_notes):
        return chart_ids
    chart_ids &= find_encounter_charts(study, study.encounters.all())
    return chart_ids | find_matching_charts(study, conditions, scope)


def _build_code_filter(value: str) -> Q:
    """Match the facts whose code starts with `value`. A value such as "ICD9:V45" excludes codes of other versions.

    A code of unknown version matches, unless another import gave the same code a version.
    """
    version, code = split_icd_version(value)
    has_code = Q(name__startswith=normalize_fact_name(FactKind.CODE, code))
    if version is None:
        return has_code
    same_codes = Fact.objects.filter(encounter=OuterRef("encounter"), kind=FactKind.CODE, name=OuterRef("name"))
    return has_code & (Q(icd_version=version) | Q(~Exists(same_codes.exclude(icd_version=None))))


def _find_group_charts(study: Study, group: Sequence[RuleCondition], scope: NoteScope) -> set[int]:
    """Return the charts that meet every condition of `group`. One encounter must meet all those on structured data."""
    note_conditions = [condition for condition in group if condition.condition_type.reads_notes]
    filters = [condition.build_encounter_filter(study) for condition in group if condition not in note_conditions]
    chart_id_sets = [find_encounter_charts(study, study.encounters.filter(*filters))] if filters else []
    for condition in note_conditions:
        measured_ids = condition.find_measured_charts(study, scope)
        chart_id_sets.append(
            _find_charts_with_notes(study, scope) - measured_ids if condition.negated else measured_ids
        )
    return set.intersection(*chart_id_sets)


def _find_charts_with_notes(study: Study, scope: NoteScope) -> set[int]:
    chart_ids = set(get_published_charts(study).values_list("pk", flat=True))
    return chart_ids - scope.find_empty_charts(study, chart_ids)


def _find_frequent_patients(study: Study, min_admissions: int) -> set[int]:
    """Return the primary keys of the patients who have `min_admissions` within one `ADMISSION_WINDOW`."""
    times_by_patient: dict[int, list[datetime]] = defaultdict(list)
    for patient_id, admitted_at in study.encounters.order_by("admitted_at").values_list("patient", "admitted_at"):
        if admitted_at:
            times_by_patient[patient_id].append(admitted_at)

    patient_ids = set()
    for patient_id, times in times_by_patient.items():
        windows = zip(times, times[max(0, min_admissions - 1) :], strict=False)
        if any(last - first <= ADMISSION_WINDOW for first, last in windows):
            patient_ids.add(patient_id)
    return patient_ids
