"""The Django models of trained classifiers, their output for each chart, and word vectors."""

from typing import Any

from django.db import models

from annotations.phenotypes.models import Definition, Phenotype
from chartreview.jobs.models import Job
from chartreview.lib.formatting import format_count
from chartreview.lib.intervals import UNDEFINED_ESTIMATE, IntervalEstimate
from chartreview.notes.models import Chart
from chartreview.records.scope import NoteScope
from chartreview.studies.models import Study
from phenotyping.engine.api import PROVISIONAL_PATIENT_LIMIT, Capabilities, SharingPolicy, get_capabilities
from phenotyping.statistics.sample import MIN_CLASS_COUNT
from phenotyping.statistics.thresholds import reaches_threshold

TARGET_METRICS = {"sensitivity": "sensitivity", "ppv": "PPV"}
CHANCE_AUROC = 0.5


class Vectors(models.Model):
    """Word vectors that were trained on a study's notes, and that retrains reuse."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="vectors")
    characters = models.BigIntegerField(help_text="The size of the training corpus.")
    created_at = models.DateTimeField(auto_now_add=True)
    widespread = models.BinaryField(null=True, help_text="One byte per word: whether several patients' notes have it.")
    data = models.BinaryField()

    def __str__(self) -> str:
        return f"Vectors {self.pk}"


class VectorCorpus(models.Model):
    """The range of notes that word vectors may have been trained on.

    It is a separate table because a new column of `Vectors` would be stored after its large binary columns.
    """

    vectors = models.OneToOneField(Vectors, models.CASCADE, primary_key=True, related_name="corpus")
    last_note_id = models.BigIntegerField(help_text="No note with a higher primary key was in the corpus.")

    def __str__(self) -> str:
        return f"Corpus of vectors {self.pk}"


class ThresholdTarget(models.Model):
    """The minimum sensitivity or PPV on the training set that a threshold is chosen to reach."""

    target_metric = models.CharField(max_length=20, blank=True, db_default="", default="", help_text="Empty if unset.")
    target_value = models.FloatField(null=True)

    class Meta:
        abstract = True

    @property
    def target_text(self) -> str:
        """For example, “a sensitivity of at least 95%”. Empty if there is no target."""
        if self.target_value is None:
            return ""
        return f"a {TARGET_METRICS[self.target_metric]} of at least {100 * self.target_value:g}%"


class TrainedModel(ThresholdTarget):
    """One classifier for one phenotype. Its weights never change, but its threshold can."""

    phenotype = models.ForeignKey(Phenotype, models.CASCADE, related_name="trained_models")
    definition = models.ForeignKey(Definition, models.RESTRICT, related_name="+")
    version = models.PositiveIntegerField(null=True, help_text="Null until the model is ready.")
    job = models.ForeignKey(Job, models.RESTRICT, related_name="trained_models")
    recipe_index = models.PositiveSmallIntegerField(default=0, help_text="An index into its job's recipes.")
    title = models.CharField(max_length=300)
    kind = models.CharField(max_length=30)
    input = models.CharField(max_length=30)
    settings = models.JSONField()
    note_scope = models.JSONField(default=dict)
    seed = models.BigIntegerField(default=0)
    search = models.JSONField(default=list, help_text="The settings and score of each trial, if it won a search.")
    vectors = models.ForeignKey(Vectors, models.RESTRICT, null=True, related_name="+")
    # Named by a string, because `concepts` imports this feature.
    vocabulary = models.ForeignKey("phenotyping.StudyVocabulary", models.RESTRICT, null=True, related_name="+")

    positives = models.PositiveIntegerField(default=0)
    negatives = models.PositiveIntegerField(default=0)
    positive_patients = models.PositiveIntegerField(default=0)
    duplicates = models.PositiveIntegerField(
        default=0, help_text="Training charts excluded as duplicates of a test chart or of a chart in another fold."
    )
    grouped_patients = models.PositiveIntegerField(
        default=0, db_default=0, help_text="Patients kept in one fold with another, for having duplicate charts."
    )
    last_label_id = models.BigIntegerField(default=0, help_text="The newest label that was available for training.")
    correction_ids = models.JSONField(default=list, help_text="The corrections that it was trained on.")
    threshold = models.FloatField()
    metrics = models.JSONField(default=dict, help_text="On held-out training charts, each with a 95% interval.")
    losses = models.JSONField(default=list)

    vetted = models.BooleanField(
        default=False, help_text="An admin read its features, and it was refitted on those kept."
    )
    card = models.JSONField(null=True, help_text="The model card of an imported model. Null for any other.")
    validated = models.BooleanField(default=False, help_text="An imported model was evaluated on local test charts.")
    ranks_only = models.BooleanField(
        default=False,
        db_default=False,
        help_text="It had too few labels for cross-validation, so its scores only rank the charts and it flags none.",
    )

    ready = models.BooleanField(default=False, help_text="False until its job has scored its charts.")
    active = models.BooleanField(default=False)
    activated_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["phenotype", "version"], name="one_model_a_version"),
            models.UniqueConstraint(fields=["phenotype"], condition=models.Q(active=True), name="one_active_model"),
        ]

    def __str__(self) -> str:
        return f"{self.phenotype} v{self.version}"

    @property
    def capabilities(self) -> Capabilities:
        """What the model's estimator needs and supports. Branch on these, and never on `kind`."""
        return get_capabilities(self.kind, self.input)

    @property
    def scope(self) -> NoteScope:
        return NoteScope.from_json(self.note_scope)

    @property
    def is_trained_locally(self) -> bool:
        """False for a rule or an imported model, which has seen none of this study's labels."""
        return self.card is None and self.capabilities.is_trainable

    @property
    def needs_validation(self) -> bool:
        """Whether it could not be cross-validated, or was imported and has not been evaluated here."""
        return self.ranks_only or (self.card is not None and not self.validated)

    def flags_score(self, probability: float) -> bool:
        """Return whether the model flags a chart to which it gives `probability`."""
        return not self.ranks_only and reaches_threshold(probability, self.threshold)

    @property
    def is_outdated(self) -> bool:
        """Whether the phenotype's meaning has changed since the model was trained."""
        return self.definition.meaning != self.phenotype.current_definition.meaning

    @property
    def is_provisional(self) -> bool:
        return self.is_trained_locally and not self.ranks_only and self.positive_patients < PROVISIONAL_PATIENT_LIMIT

    @property
    def can_be_vetted(self) -> bool:
        """Whether the model becomes shareable once an admin has reviewed its features."""
        return self.is_trained_locally and self.capabilities.sharing is SharingPolicy.AFTER_VETTING

    @property
    def settings_text(self) -> str:
        return format_settings(self.settings) if self.capabilities.is_trainable else ""

    @property
    def duplicates_text(self) -> str:
        sentences = []
        if self.duplicates:
            charts = format_count(self.duplicates, "chart")
            sentences.append(f"Left out of training as duplicates of a test chart or of another fold: {charts}.")
        if self.grouped_patients:
            patients = format_count(self.grouped_patients, "patient")
            sentences.append(f"Kept in one fold with their duplicates: {patients}.")
        return " ".join(sentences)

    def get_metric(self, name: str) -> IntervalEstimate:
        estimate: IntervalEstimate = self.metrics.get(name, UNDEFINED_ESTIMATE)
        return estimate

    @property
    def auroc(self) -> IntervalEstimate:
        return self.get_metric("auroc")

    @property
    def has_metrics(self) -> bool:
        return self.auroc["value"] is not None and min(self.positives, self.negatives) >= MIN_CLASS_COUNT

    @property
    def beats_chance(self) -> bool:
        """Whether the point estimate of the AUROC is above chance."""
        return (self.auroc["value"] or 0) > CHANCE_AUROC

    @property
    def may_be_chance(self) -> bool:
        """Whether the lower confidence limit of the AUROC is at or below chance."""
        return self.auroc["low"] is not None and self.auroc["low"] <= CHANCE_AUROC


class ModelArtifact(models.Model):
    """The large columns of a `TrainedModel`, in a separate table so that lists of models do not load them."""

    model = models.OneToOneField(TrainedModel, models.CASCADE, primary_key=True, related_name="artifact")
    label_ids = models.JSONField(default=list, help_text="The labels that it was trained on.")
    held_out = models.JSONField(default=list, help_text="Out-of-fold predictions, as the rows of a ScoredSample.")
    folds = models.JSONField(default=dict, help_text="By patient primary key, the fold that held the patient out.")
    weights = models.BinaryField(help_text="safetensors")

    def __str__(self) -> str:
        return f"Weights {self.pk}"


class ChartOutput(models.Model):
    """One model's highlights in one chart. It is stale once the chart's `last_note_id` differs from its own."""

    model = models.ForeignKey(TrainedModel, models.CASCADE, db_index=False)
    chart = models.ForeignKey(Chart, models.CASCADE)
    last_note_id = models.BigIntegerField(help_text="The last of the chart's notes that the model read.")
    highlights = models.BinaryField(help_text="Packed records, which unpack_highlights decodes.")

    class Meta:
        abstract = True
        constraints = [models.UniqueConstraint(fields=["model", "chart"], name="one_%(class)s_a_chart")]


class Prediction(ChartOutput):
    probability = models.FloatField()

    class Meta(ChartOutput.Meta):
        default_related_name = "predictions"
        indexes = [models.Index(fields=["model", "probability", "chart"], name="predictions_by_probability")]

    def __str__(self) -> str:
        return f"Prediction {self.pk}"

    @property
    def is_flagged(self) -> bool:
        return self.model.flags_score(self.probability)


class Attribution(ChartOutput):
    """Word-level highlights from integrated gradients, which are computed on request."""

    class Meta(ChartOutput.Meta):
        default_related_name = "attributions"

    def __str__(self) -> str:
        return f"Attribution {self.pk}"


def format_settings(settings: dict[str, Any]) -> str:
    """Return `settings` as space-separated KEY=VALUE pairs, the form in which an admin enters them."""
    return " ".join(f"{key}={_format_setting_value(value)}" for key, value in settings.items())


def _format_setting_value(value: object) -> str:
    match value:
        case list():
            return ",".join(map(str, value))
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.3g}"
    return str(value)
