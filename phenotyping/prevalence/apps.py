"""The app configuration of prevalence estimation."""

from django.apps import AppConfig


class PrevalenceConfig(AppConfig):
    name = "phenotyping.prevalence"
