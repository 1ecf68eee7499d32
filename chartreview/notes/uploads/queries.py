"""Queries of uploads that no job has taken."""

from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from chartreview.notes.models import Upload
from chartreview.studies.models import Study

UPLOAD_RETENTION = timedelta(hours=24)


def get_pending_uploads(study: Study) -> QuerySet[Upload]:
    """Return the uploads of `study` that can still be previewed and imported."""
    return study.uploads.filter(job=None, created_at__gt=timezone.now() - UPLOAD_RETENTION)


def get_expired_uploads() -> QuerySet[Upload]:
    return Upload.objects.filter(job=None, created_at__lte=timezone.now() - UPLOAD_RETENTION)
