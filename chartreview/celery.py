"""The Celery application, configured only by the Django settings."""

import os

from celery import Celery

# Celery prefers these variables to its settings, so another application's values would override REDIS_URL.
for variable in ("CELERY_BROKER_URL", "CELERY_BROKER_READ_URL", "CELERY_BROKER_WRITE_URL", "CELERY_RESULT_BACKEND"):
    os.environ.pop(variable, None)

app = Celery("chartreview", include=["chartreview.jobs.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
