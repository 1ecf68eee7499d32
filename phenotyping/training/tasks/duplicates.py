"""Keep duplicate charts from leaking a label into the test set or into another cross-validation fold."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

from scipy.cluster.hierarchy import DisjointSet

from chartreview.lib.db.expressions import ValueList
from chartreview.notes.duplicates.grouping import MIN_SHARED_FRACTION
from chartreview.notes.duplicates.matching import MAX_COPIES
from chartreview.notes.duplicates.queries import (
    find_duplicate_charts,
    find_duplicate_note_charts,
    get_group_keys,
    get_test_group_keys,
)
from chartreview.notes.models import Chart, Split
from chartreview.notes.queries import get_note_values
from chartreview.studies.models import Study
from phenotyping.engine.api import Document

MAX_GROUP_FRACTION = 0.1
"""Of the training patients. A chain of duplicates could otherwise put all of them into one fold."""


class TrainingChart(NamedTuple):
    patient_external_id: str
    last_note_id: int
    documents: tuple[Document, ...]
    """One for each note up to `last_note_id`. A note that the model does not read has no text."""


class DuplicateResolution(NamedTuple):
    excluded_chart_ids: set[int]
    patient_groups: dict[str, str]
    """For each patient who must share a fold with others, the id of one patient of their group."""


def resolve_duplicates(study: Study, charts: Mapping[int, TrainingChart]) -> DuplicateResolution:
    """Exclude the duplicates of test charts, and group the patients of the remaining `charts`, in their order."""
    duplicates = find_duplicate_charts(charts)
    for chart, other_chart in _find_duplicates_of_read_notes(charts):
        duplicates[chart].add(other_chart)
        duplicates[other_chart].add(chart)
    test_charts = Chart.objects.filter(pk__in=ValueList(duplicates.keys() - charts.keys()), patient__split=Split.TEST)
    test_chart_ids = set(test_charts.values_list("pk", flat=True))
    test_group_keys = get_test_group_keys(study)
    group_keys = get_group_keys(charts)
    patients = {
        chart: training_chart.patient_external_id
        for chart, training_chart in charts.items()
        if group_keys[chart].isdisjoint(test_group_keys) and duplicates[chart].isdisjoint(test_chart_ids)
    }
    chain_breaks, patient_groups = group_patients(patients, duplicates)
    return DuplicateResolution(chain_breaks | (charts.keys() - patients.keys()), patient_groups)


def group_patients(patients: Mapping[int, str], duplicates: Mapping[int, Collection[int]]) -> DuplicateResolution:
    """Merge the patients whose charts are duplicates, and exclude each chart that would make a group too large.

    `patients` maps each chart to its patient, and `duplicates` maps a chart to its duplicates.
    """
    groups = DisjointSet(patients.values())
    max_group_size = max(MAX_COPIES, MAX_GROUP_FRACTION * len(groups))
    included_charts: set[int] = set()
    for chart, patient in patients.items():
        linked_charts = included_charts.intersection(duplicates.get(chart, ()))
        roots = {groups[patient], *(groups[patients[other_chart]] for other_chart in linked_charts)}
        if sum(map(groups.subset_size, roots)) <= max_group_size:
            included_charts.add(chart)
            for root in roots:
                groups.merge(patient, root)
    patient_groups: dict[str, str] = {}
    for members in groups.subsets():
        if len(members) > 1:
            patient_groups |= dict.fromkeys(members, min(members))
    return DuplicateResolution(patients.keys() - included_charts, patient_groups)


def _find_duplicates_of_read_notes(charts: Mapping[int, TrainingChart]) -> list[tuple[int, int]]:
    """Pair each chart with those that duplicate most of the text that the model reads of it.

    The stored groups compare whole charts, but a model may read one type of note, and a label only the earlier notes.
    """
    note_ids = get_note_values({chart: training_chart.last_note_id for chart, training_chart in charts.items()}, "pk")
    duplicate_charts = find_duplicate_note_charts([int(note) for notes in note_ids.values() for note in notes])
    pairs = []
    for chart, notes in note_ids.items():
        lengths = [len(document.text) for document in charts[chart].documents]
        shared_lengths = Counter[int]()
        for note, length in zip(notes, lengths, strict=True):
            shared_lengths.update(dict.fromkeys(duplicate_charts[int(note)] - {chart}, length))
        min_length = MIN_SHARED_FRACTION * sum(lengths)
        pairs += [(chart, other_chart) for other_chart, length in shared_lengths.items() if length >= min_length]
    return pairs
