"""The app configuration of active learning."""

from django.apps import AppConfig


class ActiveLearningConfig(AppConfig):
    name = "phenotyping.active_learning"
    label = "active"  # Table names, applied migrations and backups store this label.
