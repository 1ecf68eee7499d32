"""Patients, charts and notes, and the uploads and imports that create them."""

import hashlib

from django.db import models
from django.utils import timezone

from chartreview.studies.models import Study, User

MAX_ID_LENGTH = 200
TEST_FRACTION = 0.2


class Split(models.TextChoices):
    """The training set or the test set. All charts of a patient are in the same one."""

    TRAIN = "train"
    TEST = "test"

    @classmethod
    def from_hash(cls, patient_id: str) -> Split:
        """Return the default split of `patient_id`. Stored splits depend on this hash, so it must never change."""
        uniform_value = int.from_bytes(hashlib.sha256(patient_id.encode()).digest()[:8]) / 2**64
        return cls.TEST if uniform_value < TEST_FRACTION else cls.TRAIN


class ImportContent(models.TextChoices):
    """What an imported file contains."""

    NOTES = "notes"
    LABELS = "labels"
    ENCOUNTERS = "encounters"
    CODES = "codes"
    RESULTS = "results"
    MEDICATIONS = "medications"
    VOCABULARY = "vocabulary"


TABLE_CONTENT_CHOICES = [
    (content.value, content.label) for content in ImportContent if content != ImportContent.VOCABULARY
]
"""The choices of content that is imported from one table, and so can be previewed."""


class Upload(models.Model):
    """A file that is held while an admin previews its import. Its content is in `chunks`, or on disk at `path`."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="uploads")
    content = models.CharField(max_length=20, choices=ImportContent)
    path = models.TextField(blank=True, help_text="Set if it lies in the server's import folder.")
    size = models.BigIntegerField(default=0)
    job = models.OneToOneField("jobs.Job", models.CASCADE, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    choices = models.JSONField(default=dict, help_text="The corrections and options last entered in its preview.")
    error = models.TextField(blank=True, db_default="", help_text="Why its last import failed.")

    def __str__(self) -> str:
        return f"Upload {self.pk}"


class UploadChunk(models.Model):
    """The bytes of an upload from the offset `start`."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="chunks", db_index=False)
    start = models.BigIntegerField()
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["upload", "start"], name="one_chunk_a_place")]

    def __str__(self) -> str:
        return f"Chunk {self.pk}"


class Import(models.Model):
    """One imported file, which its rows refer to as `source`. The file name can identify a patient, so is not kept."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="imports")
    content = models.CharField(max_length=20, choices=ImportContent, default=ImportContent.NOTES)
    job = models.OneToOneField("jobs.Job", models.CASCADE, null=True, related_name="+")
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    format = models.CharField(max_length=100, blank=True)
    report = models.JSONField(default=list, help_text="What happened, in sentences.")
    skipped = models.JSONField(default=dict, db_default={}, help_text="The runs of a SkippedRows.")
    finished = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Import {self.pk}"


class ImportWithoutPatients(models.Model):
    """Marks an import of notes that had no patient column. Its charts take their patients from the roster."""

    source = models.OneToOneField(Import, models.CASCADE, primary_key=True, related_name="without_patients")

    def __str__(self) -> str:
        return f"Import {self.pk}"


class Patient(models.Model):
    """A patient of one study. As on `Chart` and `Note`, `external_id` is the id in the imported file."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="patients", db_index=False)
    external_id = models.CharField(max_length=MAX_ID_LENGTH)
    split = models.CharField(max_length=5, choices=Split)
    split_is_final = models.BooleanField(default=False, help_text="The patient was drawn, trained on or tested.")
    default_split = models.CharField(
        max_length=5, choices=Split, blank=True, db_default="", help_text="The split that an assignment overrode."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "external_id"], name="one_patient_an_id")]

    def __str__(self) -> str:
        return f"Patient {self.pk}"


class Chart(models.Model):
    """The unit that is labelled and scored: one note, or all notes of an encounter or a patient.

    Its published notes are those up to `last_note_id`. An import advances that value only when it succeeds, so a partly
    imported file is never visible. Labels and predictions copy the value to record which notes they are based on.
    """

    study = models.ForeignKey(Study, models.CASCADE, related_name="+")
    patient = models.ForeignKey(Patient, models.CASCADE, related_name="charts")
    external_id = models.CharField(max_length=MAX_ID_LENGTH)
    last_note_id = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "external_id"], name="one_chart_an_id")]

    def __str__(self) -> str:
        return f"Chart {self.pk}"


class SplitAssignment(models.Model):
    """Overrides the split of the chart's patient. It refers to the chart, since a chart can change its patient."""

    chart = models.ForeignKey(Chart, models.CASCADE, related_name="split_assignments", db_index=False)
    source = models.ForeignKey(
        Import,
        models.CASCADE,
        null=True,
        related_name="split_assignments",
        help_text="The file that named the split. Null if the split was final when the chart changed its patient.",
    )
    split = models.CharField(max_length=5, choices=Split)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["chart", "source"], name="unique_split_assignment")]

    def __str__(self) -> str:
        return f"Split assignment {self.pk}"


class Note(models.Model):
    """One clinical document. Its text never changes after import."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="+", db_index=False)
    chart = models.ForeignKey(Chart, models.CASCADE, related_name="notes", db_index=False)
    source = models.ForeignKey(Import, models.CASCADE, related_name="notes", db_index=False)
    external_id = models.CharField(max_length=MAX_ID_LENGTH)
    encounter_id = models.CharField(max_length=MAX_ID_LENGTH, blank=True, db_default="")
    note_type = models.CharField(max_length=MAX_ID_LENGTH, blank=True, db_default="")
    written_at = models.DateTimeField(null=True, help_text="Timestamp.local: the clock time that the file gave.")
    digest = models.CharField(max_length=32, db_index=True)
    length = models.PositiveIntegerField()
    attributes = models.JSONField(default=dict)
    text = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "external_id"], name="one_note_an_id")]
        # Covering indexes, so that counting and listing millions of notes does not read the pages with their text.
        indexes = [
            models.Index(fields=["study", "id", "chart", "length"], name="notes_by_study"),
            models.Index(fields=["chart", "id", "length", "encounter_id"], name="notes_by_chart"),
            models.Index(fields=["source", "chart"], name="notes_by_source"),
            models.Index(fields=["study", "note_type", "encounter_id", "chart"], name="notes_by_type"),
        ]

    def __str__(self) -> str:
        return f"Note {self.pk}"


class NoteOffset(models.Model):
    """The UTC offset of a note's `written_at`, if its file gave one.

    It is not a column of `Note`, because SQLite would have to copy every note to place a new column before `text`.
    """

    note = models.OneToOneField(Note, models.CASCADE, primary_key=True, related_name="offset")
    minutes = models.SmallIntegerField(help_text="Timestamp.utc_offset.")

    def __str__(self) -> str:
        return f"Offset of note {self.pk}"


def compute_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
