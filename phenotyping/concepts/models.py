"""Stored vocabularies, their imports, and the mentions extracted from each note."""

from django.db import models

from chartreview.notes.models import Import, Note
from chartreview.studies.models import Study


class StudyVocabulary(models.Model):
    """A serialized vocabulary. A study uses its newest one, and a trained model keeps the one that it was trained with.

    `concepts` and `terms` are counts. `counts` was computed from `counted_charts` charts.
    """

    study = models.ForeignKey(Study, models.CASCADE, related_name="vocabularies")
    name = models.CharField(max_length=200)
    fingerprint = models.CharField(max_length=32)
    concepts = models.PositiveIntegerField()
    terms = models.PositiveIntegerField()
    sources = models.JSONField(help_text="Each a name and a licence.")
    counted_charts = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)
    counts = models.JSONField(default=dict, help_text="By concept, the charts that affirm it.")
    data = models.BinaryField()

    def __str__(self) -> str:
        return self.name


class VocabularyImport(models.Model):
    """Links an import to the vocabulary that it stored."""

    source = models.OneToOneField(Import, models.CASCADE, primary_key=True, related_name="vocabulary_link")
    vocabulary = models.OneToOneField(StudyVocabulary, models.CASCADE, related_name="import_link")
    base = models.ForeignKey(
        StudyVocabulary,
        models.SET_NULL,
        null=True,
        related_name="+",
        help_text="The earlier cTAKES output that the vocabulary includes.",
    )

    def __str__(self) -> str:
        return f"Vocabulary import {self.pk}"


class NoteConcepts(models.Model):
    """The mentions of one vocabulary's concepts in one note."""

    vocabulary = models.ForeignKey(StudyVocabulary, models.CASCADE, related_name="notes", db_index=False)
    note = models.ForeignKey(Note, models.CASCADE, related_name="concepts")
    from_ctakes = models.BooleanField(default=False)
    mentions = models.BinaryField(help_text="Packed by phenotyping.engine.concepts.packing.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["vocabulary", "note"], name="one_extraction_a_note")]

    def __str__(self) -> str:
        return f"Concepts of note {self.note_id}"
