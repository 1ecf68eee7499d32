"""The read-only part of the `models` endpoint, which higher features extend with their actions."""

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.response import Response

from annotations.blinding import READER_ROLES
from annotations.phenotypes.serializers import PhenotypeFilterSerializer
from chartreview.studies.viewsets import ReadOnlyStudyScopedViewSet
from phenotyping.classifiers.models import TrainedModel
from phenotyping.classifiers.queries import get_ready_models


class TrainedModelSerializer(serializers.ModelSerializer[TrainedModel]):
    phenotype = serializers.CharField(source="phenotype.name")
    provisional = serializers.BooleanField(source="is_provisional")
    not_validated = serializers.BooleanField(
        source="needs_validation", help_text="It only ranks, or it is a shared model that has not been evaluated here."
    )
    outdated = serializers.BooleanField(
        source="is_outdated", help_text="The definition's meaning has changed since the model was made."
    )

    class Meta:
        model = TrainedModel
        fields = [
            *("id", "phenotype", "version", "active", "provisional", "not_validated", "title", "kind", "input"),
            *("settings", "note_scope", "seed", "search", "positives", "negatives", "threshold", "figures", "card"),
            *("created_at", "outdated", "target_metric", "target_value", "duplicates", "grouped_patients"),
            "ranks_only",
        ]
        extra_kwargs = {"figures": {"source": "metrics"}}


class ModelFilterSerializer(PhenotypeFilterSerializer):
    active = serializers.BooleanField(required=False)


class BaseModelViewSet(ReadOnlyStudyScopedViewSet):
    """Lists and retrieves ready models. `dashboard.api` combines the subclasses into one endpoint."""

    roles = READER_ROLES
    serializer_class = TrainedModelSerializer
    filter_serializer_class = ModelFilterSerializer

    def get_visible_queryset(self) -> QuerySet[TrainedModel]:
        return get_ready_models(self.actor.study)

    def build_model_response(self) -> Response:
        """Reload the requested model, so that the response shows what an action changed."""
        return Response(TrainedModelSerializer(self.get_object()).data)
