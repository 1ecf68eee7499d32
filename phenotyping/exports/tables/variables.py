"""The variables of the analysis dataset. Each defines both a column's values and its row in the codebook."""

import re
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from django.utils.text import slugify

from annotations.labels.models import LabelSource
from annotations.phenotypes.models import Phenotype
from annotations.phenotypes.queries import list_phenotypes
from chartreview.notes.queries import get_published_notes, iterate_note_batches
from chartreview.notes.timestamps import Timestamp
from chartreview.records.models import Encounter
from chartreview.studies.models import Study
from phenotyping.classifiers.models import TrainedModel
from phenotyping.classifiers.queries import get_flagging_models
from phenotyping.statistics.thresholds import reaches_threshold

NEGATIVE_NUMBER_PATTERN = re.compile(r"-\d{1,9}(\.\d{1,6})?")
JOINED_VALUES_NOTE = "Different values within a chart are joined by “ | ”."


class NoteMetadata(NamedTuple):
    """The fields of `Note` that the dataset reads, under their names in that model."""

    note_type: str
    written_at: datetime | None
    utc_offset: int | None
    attributes: dict[str, object]


@dataclass
class DatasetChart:
    """The data from which one row is computed. The dicts are keyed by primary key."""

    pk: int
    external_id: str
    patient_external_id: str
    split: str
    encounters: list[Encounter]
    sampling_weight: float | None
    notes: list[NoteMetadata] = field(default_factory=list)
    label_by_phenotype: dict[int, bool | None] = field(default_factory=dict)
    source_by_phenotype: dict[int, str] = field(default_factory=dict)
    probability_by_model: dict[int, float] = field(default_factory=dict)

    @property
    def has_results(self) -> bool:
        """Whether the row shows any label or model output."""
        return bool(self.label_by_phenotype or self.probability_by_model)

    def get_note_time(self, index: int) -> date | None:
        """Return the time at `index` among those of the dated notes in order, with the precision of its file."""
        timestamps = [Timestamp(note.written_at, note.utc_offset) for note in self.notes if note.written_at]
        return sorted(timestamps, key=attrgetter("instant"))[index].to_datetime() if timestamps else None


class DatasetVariable(NamedTuple):
    name: str
    type: str
    description: str
    get_value: Callable[[DatasetChart], object]
    values: str = ""
    """The codebook's description of the possible values."""


def build_variables(study: Study) -> dict[str, DatasetVariable]:
    """Return the variables of `study` by column name, in column order."""
    variables: dict[str, DatasetVariable] = {}
    for variable in _iterate_variables(study):
        variables[_build_column_name(variable.name, taken_names=variables)] = variable
    return variables


def _build_column_name(name: str, *, taken_names: Container[str]) -> str:
    """Return `name` as an identifier that statistics programs accept, with a numeric suffix if it is taken."""
    base_name = slugify(name.replace(".", " ")).replace("-", "_")
    if not base_name[0].isalpha():
        base_name = f"x_{base_name}"
    column_name = base_name
    suffix = 1
    while column_name in taken_names:
        suffix += 1
        column_name = f"{base_name}_{suffix}"
    return column_name


def _iterate_variables(study: Study) -> Iterator[DatasetVariable]:
    yield DatasetVariable("chart_id", "text", f"The {study.unit}’s id.", lambda chart: chart.external_id)
    yield DatasetVariable("patient_id", "text", "The patient’s id.", lambda chart: chart.patient_external_id)
    yield DatasetVariable("split", "category", "The patient’s share.", lambda chart: chart.split, "train; test")
    yield from _iterate_note_variables()
    for name in _list_attribute_names(study):
        description = f"The imported column “{name}”. {JOINED_VALUES_NOTE}"
        yield DatasetVariable(f"attribute {name}", "text", description, partial(_get_attribute_value, name))
    if study.encounters.exists():
        yield from _iterate_encounter_variables()
    yield DatasetVariable(
        "sampling_weight",
        "number",
        "1 over the chance of being drawn, if a round oversampled, and otherwise 1. "
        "0 if it was picked, and not drawn at random. Empty if never drawn or labelled.",
        _get_sampling_weight,
    )
    model_by_phenotype = {model.phenotype_id: model for model in get_flagging_models(study)}
    for phenotype in list_phenotypes(study):
        yield from _iterate_label_variables(phenotype)
        if model := model_by_phenotype.get(phenotype.pk):
            yield from _iterate_model_variables(model)


def _iterate_note_variables() -> Iterator[DatasetVariable]:
    yield DatasetVariable("notes", "integer", "How many notes the chart has.", lambda chart: len(chart.notes))
    yield DatasetVariable(
        "note_type",
        "text",
        f"The notes’ type. {JOINED_VALUES_NOTE}",
        lambda chart: _join_distinct_values(note.note_type for note in chart.notes),
    )
    yield DatasetVariable(
        "first_note_at",
        "time",
        "When the earliest dated note was written.",
        lambda chart: chart.get_note_time(0),
    )
    yield DatasetVariable(
        "last_note_at",
        "time",
        "When the latest dated note was written.",
        lambda chart: chart.get_note_time(-1),
    )


def _iterate_encounter_variables() -> Iterator[DatasetVariable]:
    yield DatasetVariable(
        "encounters", "integer", "How many of the roster’s it covers.", lambda chart: len(chart.encounters)
    )
    for name, field_name, value_type, description in (
        ("encounter_id", "external_id", "text", "The id of its first encounter in the roster."),
        ("admitted_at", "local_admission_time", "time", "When that encounter began."),
        ("age", "age", "number", "The patient’s age at that encounter."),
        ("sex", "sex", "text", "The patient’s sex, as the roster gives it."),
    ):
        yield DatasetVariable(name, value_type, description, partial(_get_first_encounter_value, field_name))


def _iterate_label_variables(phenotype: Phenotype) -> Iterator[DatasetVariable]:
    phenotype_pk = phenotype.pk
    definition = phenotype.current_definition
    yield DatasetVariable(
        f"{phenotype} label",
        "binary",
        f"The settled label for {phenotype}, definition {definition.version}. {definition.text}".strip(),
        lambda chart: chart.label_by_phenotype.get(phenotype_pk),
        "1 = present; 0 = absent; empty = not settled, which is not a no",
    )
    yield DatasetVariable(
        f"{phenotype} label source",
        "category",
        "How it was settled.",
        lambda chart: chart.source_by_phenotype.get(phenotype_pk),
        "; ".join(LabelSource.values),
    )


def _iterate_model_variables(model: TrainedModel) -> Iterator[DatasetVariable]:
    model_pk = model.pk

    def get_probability(chart: DatasetChart) -> float | None:
        return chart.probability_by_model.get(model_pk)

    def is_flagged(chart: DatasetChart) -> bool | None:
        probability = get_probability(chart)
        return None if probability is None else reaches_threshold(probability, model.threshold)

    description = f"The probability of {model.phenotype} by its active model: {model.title}, version {model.version}."
    if model.needs_validation:
        description += " It has not been validated here."
    yield DatasetVariable(
        f"{model.phenotype} probability", "number", description, get_probability, "0 to 1; empty = not scored yet"
    )
    yield DatasetVariable(
        f"{model.phenotype} flagged",
        "binary",
        f"Whether that probability reaches the threshold, {model.threshold:.6g}. A flag is not a label.",
        is_flagged,
        "1 = flagged; 0 = not flagged",
    )


def _list_attribute_names(study: Study) -> list[str]:
    names: set[str] = set()
    for notes in iterate_note_batches(get_published_notes(study)):
        for attributes in notes.values_list("attributes", flat=True):
            names.update(attributes)
    return sorted(names)


def _get_attribute_value(name: str, chart: DatasetChart) -> str | float | None:
    value = _join_distinct_values(note.attributes.get(name) for note in chart.notes)
    # As a string, a negative number would be escaped in CSV like a spreadsheet formula.
    return float(value) if value and NEGATIVE_NUMBER_PATTERN.fullmatch(value) else value


def _get_first_encounter_value(field_name: str, chart: DatasetChart) -> object:
    return getattr(chart.encounters[0], field_name) if chart.encounters else None


def _get_sampling_weight(chart: DatasetChart) -> float | None:
    """Return the chart's weight. A chart that has a label without having been drawn has weight 1."""
    if chart.sampling_weight is None and chart.label_by_phenotype:
        return 1
    return chart.sampling_weight


def _join_distinct_values(values: Iterable[object]) -> str | None:
    distinct_values = dict.fromkeys(str(value) for value in values if value not in (None, ""))
    return " | ".join(distinct_values) or None
