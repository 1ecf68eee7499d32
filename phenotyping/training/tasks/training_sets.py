"""Loading a phenotype's training set. Nothing here reads a test label."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from annotations.labels.queries import get_settled_labels
from annotations.phenotypes.models import Phenotype
from chartreview.notes.models import Split
from chartreview.records.scope import WHOLE_CHART_SCOPE, NoteScope
from phenotyping.classifiers.samples import get_training_weights
from phenotyping.corrections.models import Correction
from phenotyping.engine.api import Document
from phenotyping.engine.worker_api import TrainingExample
from phenotyping.scoring.tasks.documents import DocumentLoader, Heartbeat
from phenotyping.training.tasks.duplicates import TrainingChart, resolve_duplicates


class LabelRow(NamedTuple):
    """A training label. Rows sort by external id, so that a model does not depend on a database's primary keys."""

    chart_external_id: str
    label_id: int
    chart_id: int
    last_note_id: int
    round_id: int | None
    positive: bool
    patient_external_id: str
    patient_id: int


LABEL_ROW_LOOKUPS = (
    *("chart__external_id", "pk", "chart", "last_note_id", "round", "positive"),
    *("chart__patient__external_id", "chart__patient"),
)


class RatedNotes(NamedTuple):
    """Identifies the notes that a label's raters saw, which are the only ones that it trains on."""

    chart_id: int
    last_note_id: int
    round_scope: NoteScope


@dataclass(frozen=True)
class TrainingSet:
    phenotype: Phenotype
    rows: list[LabelRow]
    examples: list[TrainingExample]
    """One for each row."""
    duplicate_count: int
    """The number of labelled charts that were excluded as duplicates."""
    last_label_id: int
    corrections: Sequence[Correction] = ()

    @property
    def grouped_patient_count(self) -> int:
        return len({example.patient for example in self.examples if example.group})


class TrainingSetLoader:
    """Loads training sets, and caches each chart's documents for all the phenotypes that it is labelled for."""

    def __init__(self, document_loader: DocumentLoader, last_label_id: int | None = None) -> None:
        self.document_loader = document_loader
        self._study = document_loader.study
        self._labels = get_settled_labels(self._study).filter(chart__patient__split=Split.TRAIN)
        if last_label_id is not None:
            self._labels = self._labels.filter(pk__lte=last_label_id)
        self._documents: dict[RatedNotes, tuple[Document, ...]] = {}

    def load(self, phenotype: Phenotype, heartbeat: Heartbeat = lambda: None) -> TrainingSet:
        """Return the labelled training charts of `phenotype`, without those that are empty or leak as duplicates."""
        all_rows = sorted(map(LabelRow._make, self._labels.filter(phenotype=phenotype).values_list(*LABEL_ROW_LOOKUPS)))
        charts = {
            row.chart_id: TrainingChart(row.patient_external_id, row.last_note_id, documents)
            for row, documents in zip(all_rows, self._load_documents(all_rows, heartbeat), strict=True)
            if any(document.text for document in documents)
        }
        excluded_chart_ids, patient_groups = resolve_duplicates(self._study, charts)
        rows = [row for row in all_rows if row.chart_id in charts and row.chart_id not in excluded_chart_ids]
        weights = get_training_weights(phenotype, [row.chart_id for row in rows])
        examples = [
            TrainingExample(
                chart=charts[row.chart_id].documents,
                patient=row.patient_external_id,
                positive=row.positive,
                weight=weight,
                group=patient_groups.get(row.patient_external_id),
            )
            for row, weight in zip(rows, weights, strict=True)
        ]
        last_label_id = max((row.label_id for row in all_rows), default=0)
        return TrainingSet(phenotype, rows, examples, len(excluded_chart_ids), last_label_id)

    def _load_documents(self, rows: list[LabelRow], heartbeat: Heartbeat) -> list[tuple[Document, ...]]:
        """Return the documents of each row, and load those that are not cached."""
        round_scopes: dict[int | None, NoteScope] = {round.pk: round.scope for round in self._study.rounds.all()}
        keys = [
            RatedNotes(row.chart_id, row.last_note_id, round_scopes.get(row.round_id, WHOLE_CHART_SCOPE))
            for row in rows
        ]
        uncached_by_scope: dict[NoteScope, dict[int, int]] = defaultdict(dict)
        for key in set(keys) - self._documents.keys():
            uncached_by_scope[key.round_scope][key.chart_id] = key.last_note_id
        for scope, last_note_ids in uncached_by_scope.items():
            unrated_note_ids = scope.find_excluded_notes(self._study, last_note_ids)
            charts = self.document_loader.load_charts(
                last_note_ids, excluded_note_ids=unrated_note_ids, heartbeat=heartbeat
            )
            for chart_id, documents in charts.items():
                self._documents[RatedNotes(chart_id, last_note_ids[chart_id], scope)] = documents
        return [self._documents[key] for key in keys]
