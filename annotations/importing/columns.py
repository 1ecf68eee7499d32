"""The options of a label import, the meanings that a column can have, and the charts that an id names.

A wide file has a column for each phenotype. A long file has a row for each answer, with the columns `phenotype` and
`answer`. A list file has a column that names the phenotypes that are present.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from chartreview.lib.db.expressions import ValueList
from chartreview.notes.queries import get_published_charts, get_published_notes
from chartreview.notes.tables import IGNORE_MEANING
from chartreview.studies.models import Study

ANSWERS_MEANING = "answers"
CHOICE_MEANING = "choice"
WIDE_MEANINGS = (ANSWERS_MEANING, CHOICE_MEANING)
NAMES_MEANING = "names"
QUALIFIER_MEANING = "status"
ANNOTATIONS_MEANING = "annotations"
ID_MEANINGS = {"chart_id": "Chart id", "note_id": "Note id", "encounter_id": "Encounter id", "patient_id": "Patient id"}
LABEL_COLUMN_MEANINGS = {
    **ID_MEANINGS,
    ANSWERS_MEANING: "A phenotype’s labels",
    CHOICE_MEANING: "Labels for the checkbox’s choice",
    "phenotype": "Name of the phenotype",
    "answer": "Label for that phenotype",
    NAMES_MEANING: "List of phenotypes found",
    QUALIFIER_MEANING: "Status of those found",
    ANNOTATIONS_MEANING: "Label Studio annotations",
    "rater": "Rater",
    IGNORE_MEANING: "Leave out",
}
REPEATABLE_MEANINGS = (*WIDE_MEANINGS, NAMES_MEANING, QUALIFIER_MEANING, IGNORE_MEANING)


@dataclass(frozen=True)
class LabelImportOptions:
    columns: dict[str, str] = field(default_factory=dict)
    """Maps a column's name to a key of `LABEL_COLUMN_MEANINGS`, overriding the detected meaning."""
    rater: str = ""
    """If set, the answers are imported as the ratings of the person with this name."""
    unmarked_absent: bool = False
    """Whether a phenotype that an annotator did not mark, list or tick counts as absent."""
    values: dict[str, str] = field(default_factory=dict)
    """Maps a cell's value to a key of `VALUE_MEANINGS`, overriding its usual meaning."""

    def to_json(self) -> dict[str, Any]:
        """Return the form that a job's arguments store. The keys must not change."""
        return asdict(self)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> LabelImportOptions:
        """Reverse `to_json`. A missing key gets its default, and any other key is ignored."""
        return cls(
            columns=data.get("columns", {}),
            rater=data.get("rater", ""),
            unmarked_absent=data.get("unmarked_absent", False),
            values=data.get("values", {}),
        )


def get_chart_ids_by_external_id(study: Study, meaning: str, external_ids: Collection[str]) -> dict[str, set[int]]:
    """Resolve the `external_ids` of a column with this `meaning`. An encounter or patient can have several charts."""
    if meaning == f"{study.unit}_id":
        meaning = "chart_id"
    queryset, id_field, chart_field = {
        "chart_id": (get_published_charts(study), "external_id", "pk"),
        "note_id": (get_published_notes(study), "external_id", "chart"),
        "encounter_id": (get_published_notes(study), "encounter_id", "chart"),
        "patient_id": (get_published_charts(study), "patient__external_id", "pk"),
    }[meaning]
    rows = queryset.filter(**{f"{id_field}__in": ValueList(external_ids, "text")})
    chart_ids = defaultdict(set)
    for external_id, chart_id in rows.values_list(id_field, chart_field):
        chart_ids[external_id].add(chart_id)
    return chart_ids
