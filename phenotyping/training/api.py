"""The actions of the `models` endpoint that train and activate models, and the `terms` endpoint."""

from collections.abc import Iterable
from typing import Any, cast

from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.blinding import READER_ROLES
from annotations.phenotypes.models import Phenotype
from annotations.phenotypes.queries import get_phenotype_by_name
from chartreview.jobs.api import JobSerializer, build_accepted_response
from chartreview.lib.api.schema import declare_schema
from chartreview.studies.models import Role
from chartreview.studies.viewsets import StudyScopedViewSet
from phenotyping.classifiers.api import BaseModelViewSet, TrainedModelSerializer
from phenotyping.training.actions import request_activation, request_retraining
from phenotyping.training.derived_terms import list_term_rows, set_terms_removed
from phenotyping.training.options import TrainingOptions
from phenotyping.training.serializers import (
    DerivedTermChangeSerializer,
    DerivedTermSerializer,
    TermFilterSerializer,
    TrainingSerializer,
)


class TrainingActionsViewSet(BaseModelViewSet):
    @declare_schema(request=TrainingSerializer, responses={202: JobSerializer})
    def create(self, request: Request, **_: Any) -> Response:
        """Starts training, as the Train button does. An omitted option keeps each phenotype's stored value."""
        self.actor.require_role(Role.ADMIN)
        body = self.parse_body(TrainingSerializer)
        phenotypes = [get_phenotype_by_name(self.actor.study, name) for name in body.pop("phenotypes")]
        job = request_retraining(actor=self.actor, phenotypes=phenotypes, options=cast(TrainingOptions, body))
        return build_accepted_response(job)

    @declare_schema(request=None, responses={200: TrainedModelSerializer, 202: JobSerializer})
    @action(detail=True, methods=["post"], roles=(Role.ADMIN,))
    def activate(self, request: Request, **_: Any) -> Response:
        """Answers with a job if the model has charts to score first."""
        job = request_activation(actor=self.actor, model=self.get_object())
        return build_accepted_response(job) if job else self.build_model_response()


class DerivedTermViewSet(StudyScopedViewSet):
    """The terms that training derived from each phenotype's name, definition and keywords."""

    roles = READER_ROLES
    pagination_class = None

    @declare_schema(parameters=[TermFilterSerializer], responses=DerivedTermSerializer(many=True))
    def list(self, request: Request, **_: Any) -> Response:
        name = self.parse_query(TermFilterSerializer).get("phenotype")
        study = self.actor.study
        return _build_terms_response([get_phenotype_by_name(study, name)] if name else study.phenotypes.all())

    @declare_schema(request=DerivedTermChangeSerializer, responses={200: DerivedTermSerializer(many=True)})
    def create(self, request: Request, **_: Any) -> Response:
        """Removes terms from later trainings, or restores them. Answers with all of the phenotype's terms."""
        self.actor.require_role(Role.ADMIN)
        body = self.parse_body(DerivedTermChangeSerializer)
        phenotype = get_phenotype_by_name(self.actor.study, body["phenotype"])
        set_terms_removed(actor=self.actor, phenotype=phenotype, texts=body["terms"], removed=body["removed"])
        return _build_terms_response([phenotype])


def _build_terms_response(phenotypes: Iterable[Phenotype]) -> Response:
    terms = [
        {"phenotype": phenotype.name, **row._asdict()} for phenotype in phenotypes for row in list_term_rows(phenotype)
    ]
    return Response(DerivedTermSerializer(terms, many=True).data)
