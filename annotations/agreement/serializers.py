"""The API's representation of an estimate with its interval."""

from typing import Any

from rest_framework import serializers


class IntervalEstimateSerializer(serializers.Serializer[Any]):
    value = serializers.FloatField(allow_null=True)
    low = serializers.FloatField(allow_null=True, help_text="The lower bound of the 95% interval.")
    high = serializers.FloatField(allow_null=True)
