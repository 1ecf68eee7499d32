"""A model's metrics within subgroups of charts, by note type, imported column, sex or age."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from chartreview.lib.db.expressions import ValueList
from chartreview.lib.intervals import IntervalEstimate
from chartreview.lib.web.downloads import TableRows
from chartreview.notes.models import Chart, Note
from chartreview.records.queries import get_encounters_by_chart
from phenotyping.evaluation.results import ModelResults
from phenotyping.statistics.metrics import estimate_metrics, unpack_estimate
from phenotyping.statistics.sample import ScoredSample

MAX_SUBGROUP_COUNT = 20
AGE_BAND_YEARS = 20


class Subgroup(NamedTuple):
    value: str
    sample: ScoredSample
    metrics: dict[str, IntervalEstimate] | None
    """None if `sample` has too few cases."""


def load_grouping_columns(results: ModelResults) -> dict[str, dict[int, str]]:
    """Return each chart's value by chart id, for each column with 2 to `MAX_SUBGROUP_COUNT` distinct values.

    A chart takes the values of its first note and its first encounter.
    """
    columns: dict[str, dict[int, str]] = defaultdict(dict)
    charts = Chart.objects.filter(pk__in=ValueList(results.sample.chart_ids.tolist()))
    notes = Note.objects.filter(chart__in=charts).order_by("-pk")
    for chart_id, note_type, attributes in notes.values_list("chart", "note_type", "attributes"):
        for name, value in {**attributes, "note type": note_type}.items():
            columns[name][chart_id] = str(value)
    for chart_id, encounters in get_encounters_by_chart(results.model.phenotype.study, charts).items():
        columns["sex (roster)"][chart_id] = encounters[0].sex
        columns["age (roster)"][chart_id] = _format_age_band(encounters[0].age)
    return {
        name: values for name, values in sorted(columns.items()) if 1 < len(set(values.values())) <= MAX_SUBGROUP_COUNT
    }


def evaluate_subgroups(results: ModelResults, values_by_chart: Mapping[int, str]) -> list[Subgroup]:
    """Split the sample of `results` by `values_by_chart`, and estimate the metrics of each part."""
    values = np.array([values_by_chart.get(chart_id, "") for chart_id in results.sample.chart_ids.tolist()])
    subgroups = []
    for value in sorted(set(values.tolist())):
        sample = results.sample.select(values == value)
        metrics = estimate_metrics(sample, results.threshold) if sample.has_enough_cases else None
        subgroups.append(Subgroup(value or "Not given", sample, metrics))
    return subgroups


def build_subgroup_table(column: str, subgroups: Iterable[Subgroup]) -> TableRows:
    rows: TableRows = [[column, "n", "metric", "value", "low", "high"]]
    for subgroup in subgroups:
        for name, estimate in (subgroup.metrics or {}).items():
            rows.append([subgroup.value, len(subgroup.sample), name, *unpack_estimate(estimate)])
    return rows


def _format_age_band(age: float | None) -> str:
    if age is None:
        return ""
    min_age = int(age // AGE_BAND_YEARS * AGE_BAND_YEARS)
    return f"{min_age} to {min_age + AGE_BAND_YEARS - 1}"
