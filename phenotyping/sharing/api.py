"""The actions of the `models` endpoint that export, import, recalibrate and vet a model."""

from typing import Any

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from chartreview.jobs.api import JobSerializer, build_accepted_response
from chartreview.lib.api.schema import declare_schema
from chartreview.studies.models import Role
from phenotyping.classifiers.api import BaseModelViewSet
from phenotyping.sharing.exporting import export_bundle, request_vetted_refit
from phenotyping.sharing.importing import request_bundle_import, request_recalibration


class VettingSerializer(serializers.Serializer[Any]):
    struck = serializers.ListField(child=serializers.CharField(), help_text="The names of the features to strike out.")


class BundleSerializer(serializers.Serializer[Any]):
    file = serializers.FileField()


class SharingActionsViewSet(BaseModelViewSet):
    @declare_schema(request=VettingSerializer, responses={202: JobSerializer})
    @action(detail=True, methods=["post"], roles=(Role.ADMIN,))
    def vet(self, request: Request, **_: Any) -> Response:
        """Refits a sparse logistic model on the features that you have read and kept, so that it can be shared."""
        model = self.get_object()
        removed_features = self.parse_body(VettingSerializer)["struck"]
        job = request_vetted_refit(actor=self.actor, model=model, removed_features=removed_features)
        return build_accepted_response(job)

    @declare_schema(request=None, responses={(200, "application/octet-stream"): OpenApiTypes.BINARY})
    @action(detail=True, methods=["post"], roles=(Role.ADMIN,))
    def bundle(self, request: Request, **_: Any) -> HttpResponse:
        bundle = export_bundle(actor=self.actor, model=self.get_object())
        return HttpResponse(bundle, content_type="application/octet-stream")

    @declare_schema(request=BundleSerializer, responses={202: JobSerializer})
    @action(
        detail=False,
        methods=["post"],
        url_path="import",
        url_name="import",
        parser_classes=[MultiPartParser],
        roles=(Role.ADMIN,),
    )
    def import_bundle(self, request: Request, **_: Any) -> Response:
        file = self.parse_body(BundleSerializer)["file"]
        return build_accepted_response(request_bundle_import(actor=self.actor, file=file))

    @declare_schema(request=None, responses={202: JobSerializer})
    @action(detail=True, methods=["post"], roles=(Role.ADMIN,))
    def recalibrate(self, request: Request, **_: Any) -> Response:
        return build_accepted_response(request_recalibration(actor=self.actor, model=self.get_object()))
