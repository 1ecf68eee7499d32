"""Sketches and duplicate groups. Two notes or charts are duplicates if they share a group, which is not transitive."""

from django.db import models

from chartreview.notes.models import Chart, Note


class NoteSketch(models.Model):
    """The MinHash sketch of a note's text."""

    note = models.OneToOneField(Note, models.CASCADE, primary_key=True, related_name="sketch")
    data = models.BinaryField(help_text="One record of sketches.SKETCH_DTYPE.")

    def __str__(self) -> str:
        return f"Sketch of note {self.pk}"


class DuplicateNote(models.Model):
    """A note's membership of a group of notes that share their distinctive text."""

    note = models.ForeignKey(Note, models.CASCADE, related_name="duplicate_memberships")
    group_key = models.BigIntegerField(db_index=True)

    def __str__(self) -> str:
        return f"Note {self.note_id} in group {self.group_key}"


class DuplicateChart(models.Model):
    """A chart's membership of a group of charts that all duplicate each other."""

    chart = models.ForeignKey(Chart, models.CASCADE, related_name="duplicate_memberships")
    group_key = models.BigIntegerField(db_index=True)
    is_template = models.BooleanField(
        help_text="The charts are identical but have no distinctive text. Only such a group has no size limit."
    )

    def __str__(self) -> str:
        return f"Chart {self.chart_id} in group {self.group_key}"
