"""The schema of a bundle's model card."""

from typing import Any

from rest_framework import serializers

from chartreview.records.scope import MAX_SCOPE_HOURS
from chartreview.studies.models import ChartUnit


class CardSerializer(serializers.Serializer[Any]):
    """Validates an imported model card, which is untrusted input. Bundles store these keys, so they never change."""

    phenotype = serializers.CharField(max_length=100)
    definition = serializers.CharField(max_length=5000, allow_blank=True)
    scale = serializers.CharField(max_length=1000)
    unit = serializers.ChoiceField(ChartUnit.values)
    note_types = serializers.ListField(child=serializers.CharField(max_length=200), max_length=200)
    hours = serializers.FloatField(allow_null=True, min_value=0.001, max_value=MAX_SCOPE_HOURS)
    trained_on_note_types = serializers.ListField(child=serializers.CharField(max_length=200), max_length=200)
    vocabulary = serializers.CharField(max_length=32, allow_blank=True)
    settings = serializers.CharField(max_length=1000, allow_blank=True)
    charts = serializers.IntegerField(min_value=0)
    positives = serializers.IntegerField(min_value=0)
    auroc = serializers.FloatField(allow_null=True, min_value=0, max_value=1)
