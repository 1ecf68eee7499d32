"""The API representations of results, evaluations, threshold targets and suspected label errors."""

from typing import Any

from rest_framework import serializers

from chartreview.lib.web.downloads import TableRows
from phenotyping.classifiers.models import TARGET_METRICS
from phenotyping.evaluation.models import TestSetEvaluation

MAX_REFERRED_LABEL_COUNT = 1000


class ModelResultsSerializer(serializers.Serializer[Any]):
    basis = serializers.CharField()
    threshold = serializers.FloatField()
    figures = serializers.DictField(source="metrics", help_text="By metric, its value, low and high.")
    cells = serializers.DictField(
        source="confusion_counts",
        child=serializers.IntegerField(),
        help_text="The confusion matrix: `found` (TP), `missed` (FN), `mistaken` (FP) and `cleared` (TN).",
    )
    computed_at = serializers.DateTimeField(allow_null=True, help_text="Null if the metrics use the current labels.")
    changes_since = serializers.ListField(
        child=serializers.CharField(), help_text="How the threshold, definition or labels differ now. Empty if current."
    )


class EvaluationSerializer(serializers.ModelSerializer[TestSetEvaluation]):
    phenotype = serializers.CharField(source="phenotype.name")
    state = serializers.CharField()

    class Meta:
        model = TestSetEvaluation
        fields = [
            "phenotype",
            "model",
            "model_version",
            "model_title",
            "threshold",
            "chart_count",
            "created_at",
            "state",
        ]


class ThresholdTargetSerializer(serializers.Serializer[Any]):
    figure = serializers.ChoiceField(list(TARGET_METRICS), source="metric")
    target = serializers.FloatField(min_value=0.01, max_value=1)


class SuspectedLabelErrorSerializer(serializers.Serializer[Any]):
    label = serializers.IntegerField(source="label.pk")  # type: ignore[assignment]
    chart_id = serializers.CharField(source="label.chart.external_id")
    positive = serializers.BooleanField(source="label.positive")
    probability = serializers.FloatField()


class ReferralSerializer(serializers.Serializer[Any]):
    labels = serializers.ListField(child=serializers.IntegerField(), max_length=MAX_REFERRED_LABEL_COUNT)


def convert_to_records(table: TableRows) -> list[dict[object, object]]:
    """Return a dictionary for each row of `table` after the first, which holds the column names."""
    header, *rows = table
    return [dict(zip(header, row, strict=True)) for row in rows]


class MeasurementBoundSerializer(serializers.Serializer[Any]):
    operator = serializers.CharField(help_text="One of <, <=, > and >=.")
    value = serializers.FloatField(source="cut")


class MeasurementThresholdSerializer(serializers.Serializer[Any]):
    description = serializers.CharField(help_text="Such as “LVEF at or below 32%”.")
    name = serializers.CharField(source="threshold.name")
    synonyms = serializers.ListField(source="threshold.synonyms", child=serializers.CharField())
    bounds = MeasurementBoundSerializer(many=True, help_text="One, or a lower and an upper one.")
    unit = serializers.CharField(source="threshold.unit")
    weight = serializers.FloatField(source="threshold.weight", help_text="In log odds.")
    from_keyword = serializers.BooleanField(source="threshold.is_stated")
