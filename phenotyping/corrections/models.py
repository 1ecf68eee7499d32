"""Corrections, and the records of their being undone or replaced."""

from django.db import models

from annotations.phenotypes.models import Definition, Phenotype
from chartreview.notes.models import Chart, Note
from chartreview.notes.viewer import Excerpt, build_excerpt
from chartreview.studies.models import User


class Correction(models.Model):
    """A reviewer's statement that a span of a note is, or is not, evidence of a phenotype. It is never updated."""

    phenotype = models.ForeignKey(Phenotype, models.CASCADE, related_name="corrections")
    definition = models.ForeignKey(Definition, models.RESTRICT, related_name="+", db_index=False)
    chart = models.ForeignKey(Chart, models.CASCADE, related_name="corrections")
    note = models.ForeignKey(Note, models.CASCADE, related_name="corrections")
    start = models.PositiveIntegerField(help_text="In code points of the note's text.")
    end = models.PositiveIntegerField()
    is_evidence = models.BooleanField()
    author = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Correction {self.pk}"

    @property
    def verdict(self) -> str:
        return "Evidence" if self.is_evidence else "Not evidence"

    @property
    def style(self) -> str:
        """The CSS class of its mark."""
        return "confirmed" if self.is_evidence else "rejected"

    @property
    def excerpt(self) -> Excerpt:
        return build_excerpt(self.note.text, self.start, self.end)

    def overlaps(self, note_id: int, start: int, end: int) -> bool:
        return note_id == self.note_id and start < self.end and self.start < end


class CorrectionRevocation(models.Model):
    """Records that a correction was undone, or was replaced by a later one that overlaps it."""

    correction = models.OneToOneField(Correction, models.CASCADE, primary_key=True, related_name="revocation")
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    replaced = models.BooleanField(default=False, help_text="A later correction of the same words took its place.")
    replaced_by = models.ForeignKey(
        Correction, models.SET_NULL, null=True, related_name="replacements", help_text="Undoing it deletes this row."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Revocation of correction {self.pk}"
