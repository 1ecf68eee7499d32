"""Selects the rows that depend on an import or a patient, and so must be deleted with it."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from django.db.models import Exists, Min, OuterRef, Q, QuerySet

from annotations.importing.undo import build_derived_label_filter
from annotations.labels.models import Dispute, Label
from annotations.rating.models import Submission
from chartreview.lib.db.expressions import Unindexed, ValueList
from chartreview.notes.models import Import, ImportContent, Note, Patient, Upload
from chartreview.studies.models import Study
from phenotyping.classifiers.models import ModelArtifact, TrainedModel, Vectors
from phenotyping.corrections.models import Correction


@dataclass
class RemovalSet:
    """The rows to delete, as lazy querysets. The confirmation pages count them, and the jobs delete them."""

    study: Study
    notes: QuerySet[Note]
    labels: QuerySet[Label]
    submissions: QuerySet[Submission]
    disputes: QuerySet[Dispute]
    uploads: QuerySet[Upload] = field(default_factory=Upload.objects.none)

    @classmethod
    def for_import(cls, source: Import, chart_ids: Collection[int] | None = None) -> Self:
        """Return the rows of an import of notes or labels, limited to `chart_ids` if they are given."""
        in_charts = Q() if chart_ids is None else Q(chart__in=ValueList(chart_ids))
        if source.content == ImportContent.NOTES:
            return cls.for_notes(source.study, source.notes.filter(in_charts))
        # SQLite must look these up by chart, and not by the import, which matches far more rows.
        imported_submissions = Submission.objects.alias(import_id=Unindexed("imported")).filter(import_id=source.pk)
        submissions = source.submissions.all() if chart_ids is None else imported_submissions.filter(in_charts)
        labels = Label.objects.filter(in_charts, Q(imported=source) | build_derived_label_filter(imported_submissions))
        return cls(source.study, Note.objects.none(), labels, submissions, source.disputes.filter(in_charts))

    @classmethod
    def for_patient(cls, patient: Patient) -> Self:
        """Return the patient's rows and all pending uploads, since any file may hold the patient in any encoding."""
        removal = cls.for_notes(patient.study, Note.objects.filter(chart__patient=patient))
        return replace(removal, uploads=patient.study.uploads.filter(job=None))

    @classmethod
    def for_notes(cls, study: Study, notes: QuerySet[Note]) -> Self:
        """Return `notes`, with the ratings and labels that were given after seeing any of them."""
        in_charts = Q(chart__in=notes.values("chart"))
        saw_notes = Q(Exists(notes.filter(chart=OuterRef("chart"), pk__lte=OuterRef("last_note_id"))))
        is_derived = build_derived_label_filter(Submission.objects.filter(saw_notes))
        labels = Label.objects.filter(in_charts, saw_notes | is_derived)
        submissions = Submission.objects.filter(in_charts, saw_notes)
        return cls(study, notes, labels, submissions, Dispute.objects.none())

    @property
    def corrections(self) -> QuerySet[Correction]:
        return Correction.objects.filter(note__in=self.notes.values("pk"))

    @cached_property
    def vectors(self) -> QuerySet[Vectors]:
        """The word vectors that were trained after any of the notes was imported, and so may contain its words."""
        first_note_id = self.notes.aggregate(first_id=Min("pk"))["first_id"]
        if first_note_id is None:
            return Vectors.objects.none()
        return self.study.vectors.exclude(corpus__last_note_id__lt=first_note_id)

    @cached_property
    def models(self) -> QuerySet[TrainedModel]:
        """The models that were trained with any of the labels, corrections or word vectors."""
        removed_label_ids = set(self.labels.values_list("pk", flat=True))
        removed_correction_ids = set(self.corrections.values_list("pk", flat=True))
        artifacts = ModelArtifact.objects.filter(model__phenotype__study=self.study)
        model_ids = [
            model_id
            for model_id, label_ids, correction_ids in artifacts.values_list(
                "model", "label_ids", "model__correction_ids"
            )
            if removed_label_ids.intersection(label_ids) or removed_correction_ids.intersection(correction_ids)
        ]
        return TrainedModel.objects.filter(Q(pk__in=model_ids) | Q(vectors__in=self.vectors))

    @property
    def chart_data_counts(self) -> dict[str, int]:
        return _count_rows(
            {
                "note": self.notes,
                "submitted rating": self.submissions,
                "label": self.labels,
                "correction": self.corrections,
            }
        )

    @property
    def upload_counts(self) -> dict[str, int]:
        return _count_rows({"waiting file": self.uploads})

    @property
    def counts(self) -> dict[str, int]:
        """The number of rows by the noun that pages and reports show. Nouns with no rows are omitted."""
        return self.chart_data_counts | _count_rows({"model": self.models}) | self.upload_counts


def _count_rows(querysets_by_noun: dict[str, QuerySet[Any]]) -> dict[str, int]:
    counts = {noun: queryset.count() for noun, queryset in querysets_by_noun.items()}
    return {noun: count for noun, count in counts.items() if count}
