"""The `models` endpoint, composed of the actions that each feature defines."""

from drf_spectacular.utils import extend_schema_view

from chartreview.lib.api.schema import declare_schema
from phenotyping.classifiers.api import ModelFilterSerializer
from phenotyping.evaluation.model_endpoint import EvaluationActionsViewSet
from phenotyping.sharing.api import SharingActionsViewSet
from phenotyping.training.api import TrainingActionsViewSet


@extend_schema_view(list=declare_schema(parameters=[ModelFilterSerializer]))
class TrainedModelViewSet(TrainingActionsViewSet, EvaluationActionsViewSet, SharingActionsViewSet):
    """Trained models, with their metrics on held-out training charts."""
