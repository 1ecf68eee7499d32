"""Encounters, their codes, results and medications, and rules over them."""

import unicodedata
from datetime import datetime

from django.db import models

from chartreview.notes.models import MAX_ID_LENGTH, Import, Patient
from chartreview.notes.timestamps import Timestamp
from chartreview.studies.models import Study


class Encounter(models.Model):
    """An admission or visit that a roster lists. Notes refer to it by `external_id`."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="encounters", db_index=False)
    patient = models.ForeignKey(Patient, models.CASCADE, related_name="encounters")
    external_id = models.CharField(max_length=MAX_ID_LENGTH)
    admitted_at = models.DateTimeField(null=True)  # With the offset in minutes below, this forms a `Timestamp`.
    admitted_utc_offset = models.SmallIntegerField(null=True)
    age = models.FloatField(null=True)
    sex = models.CharField(max_length=MAX_ID_LENGTH, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "external_id"], name="one_encounter_an_id")]

    def __str__(self) -> str:
        return f"Encounter {self.pk}"

    @property
    def admission_timestamp(self) -> Timestamp | None:
        return Timestamp(self.admitted_at, self.admitted_utc_offset) if self.admitted_at else None

    @property
    def local_admission_time(self) -> datetime | None:
        return self.admission_timestamp.to_datetime() if self.admission_timestamp else None


class RosterEntry(models.Model):
    """One roster's row for an encounter. The encounter's details are those of its entries, merged in order."""

    encounter = models.ForeignKey(Encounter, models.CASCADE, related_name="roster_entries")
    source = models.ForeignKey(
        Import, models.CASCADE, null=True, related_name="roster_entries", help_text="Null if from an earlier release."
    )
    details = models.JSONField(help_text="The fields of EncounterDetails that the file had columns for.")

    def __str__(self) -> str:
        return f"Roster entry {self.pk}"


class FactKind(models.TextChoices):
    CODE = "codes", "Diagnosis or procedure codes"
    RESULT = "results", "Laboratory results"
    MEDICATION = "medications", "Medications"


class Fact(models.Model):
    """A code, laboratory result or medication of an encounter. Only a result has `positive` or `number`."""

    encounter = models.ForeignKey(Encounter, models.CASCADE, related_name="facts", db_index=False)
    kind = models.CharField(max_length=12, choices=FactKind)
    name = models.TextField(help_text="In lower case. A code has no dots or spaces.")
    icd_version = models.SmallIntegerField(null=True)  # Null unless the fact is a code whose file gave its version.
    positive = models.BooleanField(null=True)
    number = models.FloatField(null=True)
    source = models.ForeignKey(
        Import, models.CASCADE, null=True, related_name="facts", help_text="Null if from an earlier release."
    )

    class Meta:
        indexes = [models.Index(fields=["encounter", "kind"], name="facts_by_encounter")]

    def __str__(self) -> str:
        return f"Fact {self.pk}"


class RepeatedFact(models.Model):
    """A fact that `source` did not store, because an earlier import had. It stays until both are undone."""

    fact = models.ForeignKey(Fact, models.CASCADE, related_name="repeats")
    source = models.ForeignKey(Import, models.CASCADE, related_name="repeated_facts")

    def __str__(self) -> str:
        return f"Repeated fact {self.pk}"


class Rule(models.Model):
    """Conditions on structured data, used to sample a round's charts or as a baseline for the models."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="rules")
    name = models.CharField(max_length=100)
    conditions = models.JSONField(help_text="A list of RuleCondition.to_json() values.")

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def phenotype_names(self) -> list[str]:
        return [phenotype.name for phenotype in self.phenotypes.all()]


def get_fact_noun(kind: str) -> str:
    """Return the singular noun for a `FactKind`, such as "code"."""
    return kind.removesuffix("s")


def normalize_fact_name(kind: str, name: str) -> str:
    """Return `name` in the form that `Fact.name` stores and that rules match."""
    name = " ".join(unicodedata.normalize("NFC", name.casefold()).split())
    return name.replace(".", "").replace(" ", "") if kind == FactKind.CODE else name


def normalize_sex(text: str) -> str:
    text = text.strip().casefold()
    return {"f": "female", "m": "male"}.get(text, text)
