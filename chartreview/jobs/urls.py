"""The pages and API endpoints of jobs."""

from django.urls import path

from chartreview.jobs import views
from chartreview.jobs.api import JobViewSet

study_patterns = [
    path("jobs/", views.list_jobs, name="jobs"),
    path("jobs/<int:job_id>/progress/", views.show_job_progress, name="job-progress"),
    path("jobs/<int:job_id>/cancel/", views.cancel_job, name="cancel-job"),
]

endpoints = {"jobs": JobViewSet}
