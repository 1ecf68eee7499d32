"""Phenotypes and their versioned definitions."""

from functools import lru_cache

from django.db import models

from annotations.phenotypes.scales import AnswerScale
from chartreview.records.models import Rule
from chartreview.studies.models import Study, User

MAX_PHENOTYPE_COUNT = 100
MAX_PHENOTYPE_NAME_LENGTH = 100
COLOUR_COUNT = 10
SHORTCUT_KEYS = "1234567890"

_parse_scale = lru_cache(AnswerScale.parse)


class ActivePhenotypeManager(models.Manager["Phenotype"]):
    def get_queryset(self) -> models.QuerySet[Phenotype]:
        return super().get_queryset().filter(retired=False)


class Phenotype(models.Model):
    """A condition to find in charts.

    `objects` and related managers such as `study.phenotypes` exclude retired rows; `all_objects` includes them.
    """

    study = models.ForeignKey(Study, models.CASCADE, related_name="phenotypes")
    name = models.CharField(max_length=MAX_PHENOTYPE_NAME_LENGTH)
    position = models.PositiveSmallIntegerField()
    keywords = models.JSONField(default=list)
    rule = models.ForeignKey(Rule, models.SET_NULL, null=True, related_name="phenotypes")
    dictionary = models.JSONField(default=list, help_text="The ids of the concepts that a clinician chose for it.")
    definition = models.OneToOneField("Definition", models.RESTRICT, null=True, related_name="+")
    retired = models.BooleanField(default=False, db_default=False, help_text="Not asked, trained, scored or offered.")

    objects = ActivePhenotypeManager()
    all_objects = models.Manager["Phenotype"]()

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="one_phenotype_a_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def colour(self) -> int:
        """The index into the stylesheet's palette."""
        return self.position % COLOUR_COUNT

    @property
    def shortcut_key(self) -> str:
        """The digit key that selects this phenotype. It is empty from the eleventh position on."""
        return SHORTCUT_KEYS[self.position] if self.position < len(SHORTCUT_KEYS) else ""

    @property
    def symbol(self) -> str:
        """The number that pages show beside the colour, so that colour is never the only cue."""
        return self.shortcut_key or str(self.position + 1)

    @property
    def current_definition(self) -> Definition:
        assert self.definition  # null only inside the transaction that creates both rows
        return self.definition


class Definition(models.Model):
    """One immutable version of a phenotype's text and answer scale.

    Every edit increments `version`. Only an edit that invalidates earlier answers increments `meaning`.
    """

    phenotype = models.ForeignKey(Phenotype, models.CASCADE, related_name="definitions")
    version = models.PositiveSmallIntegerField()
    meaning = models.PositiveSmallIntegerField(help_text="Answers are pooled only between versions that share this.")
    text = models.TextField(blank=True)
    scale_text = models.TextField()
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["phenotype", "version"], name="one_definition_a_version")]

    def __str__(self) -> str:
        return f"Definition {self.version}"

    @property
    def scale(self) -> AnswerScale:
        return _parse_scale(self.scale_text)

    @property
    def has_earlier_meaning(self) -> bool:
        """Whether the phenotype's meaning changed in this version or before it."""
        return self.meaning > 1
