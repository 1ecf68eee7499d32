"""The Django models of a running training, and of the training state that outlives a phenotype's classifiers."""

from django.db import models

from annotations.phenotypes.models import Phenotype
from chartreview.jobs.models import ClaimableSubtask, Job
from phenotyping.classifiers.models import ThresholdTarget, TrainedModel, Vectors
from phenotyping.concepts.models import StudyVocabulary
from phenotyping.engine.api import DerivedTerm, TermSource
from phenotyping.training.options import INPUT_OPTION, KIND_OPTION, SEARCH_OPTION, SEED_OPTION


class Trial(ClaimableSubtask):
    """One fit of a training job, which any worker may claim. It is deleted when the job ends."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="trials")
    phenotype = models.ForeignKey(Phenotype, models.CASCADE, related_name="+")
    recipe_index = models.PositiveSmallIntegerField()
    number = models.PositiveSmallIntegerField(help_text="Its index in a random search. Trial 0 has the defaults.")
    last_label_id = models.BigIntegerField(null=True, help_text="So that all trials of a job learn the same labels.")
    vectors = models.ForeignKey(Vectors, models.CASCADE, null=True, related_name="+")
    vocabulary = models.ForeignKey(StudyVocabulary, models.CASCADE, null=True, related_name="+")
    model = models.OneToOneField(TrainedModel, models.SET_NULL, null=True, related_name="+")
    skipped = models.TextField(blank=True, help_text="Why it made no model.")

    def __str__(self) -> str:
        return f"Trial {self.pk}"


class TrainingConfiguration(ThresholdTarget):
    """The options that a retrain uses. They are copied from each locally trained model that is activated."""

    phenotype = models.OneToOneField(Phenotype, models.CASCADE, primary_key=True, related_name="training_configuration")
    kind = models.CharField(max_length=30, default=KIND_OPTION.default)
    input = models.CharField(max_length=30, default=INPUT_OPTION.default)
    overrides = models.JSONField(default=dict, help_text="The settings that the admin specified, as text.")
    note_scope = models.JSONField(default=dict)
    trial_count = models.PositiveSmallIntegerField(
        default=SEARCH_OPTION.default, help_text="The size of the random search."
    )
    seed = models.BigIntegerField(default=SEED_OPTION.default)

    def __str__(self) -> str:
        return f"Training configuration of phenotype {self.pk}"


class ModelVersionCounter(models.Model):
    """The highest version ever assigned to a model of the phenotype, including deleted models."""

    phenotype = models.OneToOneField(Phenotype, models.CASCADE, primary_key=True, related_name="+")
    last_version = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return f"Version counter of phenotype {self.pk}"


class DerivedTermList(models.Model):
    """A stored result of `derive_terms`, so that a retrain does not load a vocabulary. Removed terms are included.

    It is deleted with its word vectors, since it can hold words from the notes.
    """

    phenotype = models.ForeignKey(Phenotype, models.CASCADE, related_name="+", db_index=False)
    vectors = models.ForeignKey(Vectors, models.CASCADE, related_name="+")
    input_digest = models.CharField(max_length=32, help_text="Of the name, definition, keywords and vocabulary.")
    terms = models.JSONField(help_text="Each a text, a source and a weight, by descending weight.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["phenotype", "vectors"], name="one_term_list_a_vector_set")]

    def __str__(self) -> str:
        return f"Derived terms {self.pk}"

    def list_terms(self) -> list[DerivedTerm]:
        return [DerivedTerm(text, TermSource(source), weight) for text, source, weight in self.terms]


class RemovedTerm(models.Model):
    """A derived term that an admin removed. It outlives an erasure, so it holds a digest and not the words."""

    phenotype = models.ForeignKey(Phenotype, models.CASCADE, related_name="+", db_index=False)
    digest = models.CharField(max_length=32)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["phenotype", "digest"], name="one_removal_a_term")]

    def __str__(self) -> str:
        return f"Removed term {self.pk}"
