"""Submissions and their ratings. Both are append-only, apart from the `first` and `current` flags."""

from django.db import models

from annotations.phenotypes.models import Definition, Phenotype
from annotations.phenotypes.scales import MAX_OPTION_LENGTH, AnswerSide
from annotations.rounds.models import Round, Worksheet
from chartreview.notes.models import Chart, Import
from chartreview.studies.models import User


class Submission(models.Model):
    """One rater's ratings of one chart at one time: a submitted worksheet, or one chart of an imported file."""

    chart = models.ForeignKey(Chart, models.CASCADE, related_name="submissions", db_index=False)
    rater = models.ForeignKey(User, models.PROTECT, related_name="submissions")
    round = models.ForeignKey(Round, models.RESTRICT, null=True, related_name="submissions")
    worksheet = models.ForeignKey(Worksheet, models.RESTRICT, null=True, related_name="submissions")
    imported = models.ForeignKey(Import, models.CASCADE, null=True, related_name="submissions")
    is_counted = models.BooleanField(help_text="False in pilot and qualifying rounds.")
    comment = models.TextField(blank=True)
    seconds = models.FloatField(null=True, help_text="Active time.")
    highlights_shown = models.BooleanField(default=False)
    assisted = models.BooleanField(
        default=False, help_text="The rater had seen other ratings, a label or model output."
    )
    last_note_id = models.BigIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        # Without this index, SQLite scans all of a rater's submissions to find those of one chart.
        indexes = [models.Index(fields=["chart", "rater", "round"], name="submissions_by_chart")]

    def __str__(self) -> str:
        return f"Submission {self.pk}"


class Rating(models.Model):
    """One rater's answer for a chart and phenotype.

    An amendment appends a row. Labels derive from the `current` rating, and agreement is measured on the `first`.
    """

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="ratings")
    phenotype = models.ForeignKey(Phenotype, models.CASCADE, related_name="ratings")
    definition = models.ForeignKey(Definition, models.RESTRICT, related_name="+", db_index=False)
    answer = models.CharField(max_length=MAX_OPTION_LENGTH)
    side = models.CharField(max_length=8, choices=AnswerSide)
    evidence = models.JSONField(default=list, help_text="Spans of [note id, start, end], with offsets in code points.")
    first = models.BooleanField()
    current = models.BooleanField(default=True)

    def __str__(self) -> str:
        return f"Rating {self.pk}"
