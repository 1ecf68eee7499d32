"""The API endpoints that erase a patient or the study."""

from typing import Any

from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from chartreview.jobs.api import JobSerializer, build_accepted_response
from chartreview.lib.api.schema import declare_schema
from chartreview.studies.models import Role
from chartreview.studies.viewsets import StudyScopedViewSet
from phenotyping.erasure import actions


class PatientErasureSerializer(serializers.Serializer[Any]):
    patient_id = serializers.CharField()


class StudyErasureSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(help_text="The study's name, to confirm.")


class ErasureViewSet(StudyScopedViewSet):
    """These cannot be taken back."""

    roles = (Role.ADMIN,)

    @declare_schema(request=PatientErasureSerializer, responses={202: JobSerializer})
    @action(detail=False, methods=["post"], url_path="patient", url_name="patient")
    def erase_patient(self, request: Request, **_: Any) -> Response:
        patient = actions.get_patient(self.actor.study, **self.parse_body(PatientErasureSerializer))
        return build_accepted_response(actions.erase_patient(actor=self.actor, patient=patient))

    @declare_schema(request=StudyErasureSerializer, responses={202: JobSerializer})
    @action(detail=False, methods=["post"], url_path="study", url_name="study")
    def erase_study(self, request: Request, **_: Any) -> Response:
        """The job is deleted with the study, so it is done once its URL returns 404."""
        job = actions.erase_study(actor=self.actor, **self.parse_body(StudyErasureSerializer))
        return build_accepted_response(job)
