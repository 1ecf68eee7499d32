"""What remains after a removal: references to removed charts, and purges that are still due."""

import hashlib

from django.db import models

from chartreview.jobs.models import Job
from chartreview.studies.models import Study


class RemovedChart(models.Model):
    """Maps a patient to a chart that an undo removed, since the audit trail names charts by primary key."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="removed_charts", db_index=False)
    patient_digest = models.CharField(max_length=32)
    chart_id = models.BigIntegerField()
    imported_at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["study", "patient_digest"], name="removed_charts_by_patient")]

    def __str__(self) -> str:
        return f"Removed chart {self.chart_id}"


def hash_patient_id(study: Study, patient_id: str) -> str:
    """Return the `patient_digest` of `patient_id`. It is stored, so the formula never changes.

    It does not use the secret key, because a backup does not contain that key.
    """
    return hashlib.sha256(f"{study.pk}:{patient_id}".encode(errors="surrogatepass")).hexdigest()[:32]


class PendingPurge(models.Model):
    """Marks that copies of deleted rows may remain in SQLite's write-ahead log or in PostgreSQL's statistics."""

    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+", help_text="The removal, if it remains.")

    def __str__(self) -> str:
        return f"Pending purge {self.pk}"
