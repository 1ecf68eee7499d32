"""Base serializers with the options that every kind of round has."""

from typing import Any

from rest_framework import serializers

from annotations.rounds import options
from annotations.rounds.models import MAX_ROUND_NAME_LENGTH


class ScopeSerializer(serializers.Serializer[Any]):
    note_types = serializers.ListField(child=serializers.CharField(), default=list, help_text="Empty means all.")
    hours = serializers.FloatField(default=None, allow_null=True, help_text="Only the first, from admission.")


class RoundOptionsSerializer(serializers.Serializer[Any]):
    """The options that every kind of round takes."""

    name = serializers.CharField(max_length=MAX_ROUND_NAME_LENGTH)
    raters = serializers.ListField(child=serializers.CharField(), help_text="Usernames.")
    ratings_per_chart = options.RATINGS_PER_CHART.build_serializer_field()
    share_rated_twice = options.SHARE_RATED_TWICE.build_serializer_field()
    keywords = serializers.BooleanField(default=True)
    seed = options.SEED.build_serializer_field()
