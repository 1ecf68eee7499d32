"""The `predictions` endpoint, for stored output, and the `scores` endpoint, for posted text."""

from typing import Any

from django.db.models import F, Q, QuerySet
from drf_spectacular.utils import extend_schema_field, extend_schema_view
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.blinding import READER_ROLES, build_unblinded_filter, record_reveal
from annotations.phenotypes.serializers import PhenotypeFilterSerializer
from chartreview.lib.api.schema import declare_schema
from chartreview.studies.viewsets import ReadOnlyStudyScopedViewSet, StudyScopedViewSet
from phenotyping.classifiers.models import ChartOutput, Prediction
from phenotyping.classifiers.queries import NoteIds, build_flagged_condition, get_active_models, get_note_ids_by_chart
from phenotyping.engine.api import unpack_highlights
from phenotyping.scoring.posted_text import MAX_TEXT_LENGTH, score_text


class SpanSerializer(serializers.Serializer[Any]):
    start = serializers.IntegerField(help_text="In code points of the text.")
    end = serializers.IntegerField()
    weight = serializers.FloatField(help_text="In log odds. Positive is evidence for. Zero is not counted.")
    echo = serializers.BooleanField(help_text="A further occurrence, which is not part of the score.")


class HighlightSerializer(SpanSerializer):
    note_id = serializers.CharField()


def serialize_highlights(output: ChartOutput, note_ids: list[NoteIds]) -> list[dict[str, Any]]:
    """Return the highlights of `output` in the form of `HighlightSerializer`. `note_ids` are its chart's notes."""
    return [
        {"note_id": note_ids[note_index].external_id, "start": start, "end": end, "weight": weight, "echo": echo}
        for note_index, start, end, weight, echo in unpack_highlights(bytes(output.highlights))
    ]


class PredictionSerializer(serializers.ModelSerializer[Prediction]):
    chart_id = serializers.CharField(source="chart.external_id")
    phenotype = serializers.CharField(source="model.phenotype.name")
    positive = serializers.BooleanField(source="is_flagged")
    split = serializers.CharField(source="chart.patient.split")
    not_validated = serializers.BooleanField(source="model.needs_validation")
    highlights = serializers.SerializerMethodField()

    class Meta:
        model = Prediction
        fields = [
            *("id", "chart_id", "phenotype", "model", "probability", "positive", "split", "not_validated"),
            "highlights",
        ]

    @extend_schema_field(HighlightSerializer(many=True))
    def get_highlights(self, prediction: Prediction) -> list[dict[str, Any]]:
        return serialize_highlights(prediction, self.context["view"].note_ids_by_chart[prediction.chart_id])


class PredictionFilterSerializer(PhenotypeFilterSerializer):
    chart_id = serializers.CharField(source="chart__external_id", required=False)
    phenotype = serializers.CharField(source="model__phenotype__name", required=False)
    positive = serializers.BooleanField(required=False, help_text="Whether the chart is flagged.")
    min_probability = serializers.FloatField(source="probability__gte", min_value=0, max_value=1, required=False)


@extend_schema_view(list=declare_schema(parameters=[PredictionFilterSerializer]))
class PredictionViewSet(ReadOnlyStudyScopedViewSet):
    """The active models' probabilities, each with its highlights. A model that only ranks flags no chart."""

    roles = READER_ROLES
    serializer_class = PredictionSerializer
    filter_serializer_class = PredictionFilterSerializer

    def get_visible_queryset(self) -> QuerySet[Prediction]:
        active_model_ids = list(get_active_models(self.actor.study).values_list("pk", flat=True))
        # Adding 0 hides the index on `model`, with which SQLite would read and sort every row for each page.
        is_flagged = build_flagged_condition(F("model__threshold")) & Q(model__ranks_only=False)
        predictions = Prediction.objects.alias(unindexed_model_id=F("model") + 0, positive=is_flagged)
        predictions = predictions.filter(build_unblinded_filter(self.actor), unindexed_model_id__in=active_model_ids)
        return predictions.select_related("chart__patient").prefetch_related("model__phenotype")

    def record_access(self, items: list[Prediction]) -> None:
        """Also load the note ids of `items` in one query, for `PredictionSerializer`."""
        chart_ids = {prediction.chart_id for prediction in items}
        record_reveal(self.actor, "predictions", chart_ids)
        self.note_ids_by_chart = get_note_ids_by_chart(chart_ids)


class TextSerializer(serializers.Serializer[Any]):
    text = serializers.CharField(max_length=MAX_TEXT_LENGTH, trim_whitespace=False)


class ScoreSerializer(serializers.Serializer[Any]):
    phenotype = serializers.CharField()
    model = serializers.IntegerField()
    probability = serializers.FloatField()
    positive = serializers.BooleanField()
    not_validated = serializers.BooleanField()
    highlights = SpanSerializer(many=True)


class ScoreViewSet(StudyScopedViewSet):
    roles = READER_ROLES
    pagination_class = None

    @declare_schema(request=TextSerializer, responses={200: ScoreSerializer(many=True)})
    def create(self, request: Request, **_: Any) -> Response:
        """Scores a text with each active model, and waits for the answer. The text is deleted, whatever happens."""
        scores = score_text(actor=self.actor, text=self.parse_body(TextSerializer)["text"])
        return Response(ScoreSerializer(scores, many=True).data)
