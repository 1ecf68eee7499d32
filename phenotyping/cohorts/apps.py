"""The app configuration of cohorts."""

from django.apps import AppConfig


class CohortsConfig(AppConfig):
    name = "phenotyping.cohorts"
