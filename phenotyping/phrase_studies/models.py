"""Phrase studies, with their items, ratings and comments."""

from django.db import models

from annotations.phenotypes.models import Phenotype
from chartreview.studies.models import Study, User

MAX_PHRASE_STUDY_NAME_LENGTH = 100


class PhraseStudy(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="phrase_studies")
    name = models.CharField(max_length=MAX_PHRASE_STUDY_NAME_LENGTH)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name


class PhraseItem(models.Model):
    """A feature to rate. Items are inserted in random order, so that a primary key does not reveal the model."""

    phrase_study = models.ForeignKey(PhraseStudy, models.CASCADE, related_name="items")
    phenotype = models.ForeignKey(Phenotype, models.CASCADE, related_name="+")
    text = models.TextField()
    origins = models.JSONField(help_text="The titles of the models that have it among their top features.")
    charts = models.JSONField(default=list, help_text="The ids of the charts that it quotes, if it is a passage.")

    def __str__(self) -> str:
        return f"Phrase {self.pk}"


class PhraseRating(models.Model):
    """A score from 0 to 3. Only a user's latest rating of an item counts."""

    item = models.ForeignKey(PhraseItem, models.CASCADE, related_name="ratings")
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    score = models.PositiveSmallIntegerField()

    def __str__(self) -> str:
        return f"Phrase rating {self.pk}"


class PhraseComment(models.Model):
    phrase_study = models.ForeignKey(PhraseStudy, models.CASCADE, related_name="comments")
    phenotype = models.ForeignKey(Phenotype, models.CASCADE, related_name="+")
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    text = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"Phrase comment {self.pk}"
