"""The request and response bodies of the round endpoint."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from annotations.round_management.progress import RaterStatus, compute_round_progress
from annotations.rounds import options
from annotations.rounds.models import MAX_ROUND_NAME_LENGTH, Round, RoundPurpose
from annotations.rounds.serializers import RoundOptionsSerializer, ScopeSerializer


class RaterProgressSerializer(serializers.Serializer[Any]):
    username = serializers.CharField(source="user.username")
    status = serializers.ChoiceField(RaterStatus.choices, help_text="Only an active rater is given charts.")
    done = serializers.IntegerField(source="rating_count", help_text="Ratings submitted.")
    passed = serializers.BooleanField(source="participant.passed", allow_null=True, help_text="In a qualifying round.")
    kappa = serializers.FloatField(source="participant.kappa", allow_null=True)


class RoundProgressSerializer(serializers.Serializer[Any]):
    charts = serializers.IntegerField(source="chart_count")
    done = serializers.IntegerField(source="rating_count", help_text="Ratings submitted.")
    needed = serializers.IntegerField(source="required_rating_count")
    seconds_a_chart = serializers.FloatField(source="median_seconds", allow_null=True)
    finished = serializers.BooleanField(source="is_finished", help_text="No rating or adjudication is outstanding.")
    stuck = serializers.BooleanField(
        source="is_stalled", help_text="It needs ratings that none of its active raters may give."
    )
    raters = RaterProgressSerializer(many=True)


class RoundSerializer(serializers.ModelSerializer[Round]):
    progress = serializers.SerializerMethodField()

    class Meta:
        model = Round
        fields = [
            "id",
            "name",
            "purpose",
            "selection",
            "open",
            "ratings_per_chart",
            "share_rated_twice",
            "assisted",
            "seed",
            "enrichment",
            "note_scope",
            "progress",
        ]

    @extend_schema_field(RoundProgressSerializer)
    def get_progress(self, round: Round) -> Any:
        return RoundProgressSerializer(compute_round_progress(round)).data


class OwnRoundSerializer(serializers.ModelSerializer[Round]):
    passed = serializers.BooleanField(allow_null=True, help_text="Your result in a qualifying round.")
    kappa = serializers.FloatField(allow_null=True)

    class Meta:
        model = Round
        fields = ["id", "name", "purpose", "open", "passed", "kappa"]


class EnrichmentSerializer(serializers.Serializer[Any]):
    rule = serializers.IntegerField(help_text="The id of the rule whose charts to oversample.")
    share = options.RULE_FRACTION.build_serializer_field(
        default=options.DEFAULT_RULE_FRACTION, help_text="The fraction of the sample that meets the rule."
    )
    matched = serializers.BooleanField(default=False, help_text="Matches the other charts to those by sex and age.")


class NewRoundSerializer(RoundOptionsSerializer):
    purpose = serializers.ChoiceField(RoundPurpose.choices, required=False)
    size = options.SIZE.build_serializer_field(help_text="Without it, every eligible chart.")
    include_labelled = serializers.BooleanField(default=False)
    assisted = serializers.BooleanField(default=False)
    senior = serializers.CharField(required=False, help_text="For a qualifying round.")
    pass_kappa = options.PASS_KAPPA.build_serializer_field()
    enrichment = EnrichmentSerializer(required=False)
    note_scope = ScopeSerializer(source="scope", required=False)


class RoundChangeSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(max_length=MAX_ROUND_NAME_LENGTH, default=None)
    open = serializers.BooleanField(default=None, allow_null=True)
    add = serializers.CharField(required=False, help_text="A rater's username.")
    remove = serializers.CharField(required=False)


class CandidateSerializer(serializers.Serializer[Any]):
    username = serializers.CharField()
