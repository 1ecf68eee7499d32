"""The API endpoint for jobs."""

from http import HTTPStatus
from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from chartreview.jobs import queue
from chartreview.jobs.models import Job
from chartreview.lib.api.schema import declare_schema
from chartreview.studies.models import Role
from chartreview.studies.viewsets import ReadOnlyStudyScopedViewSet


class JobSerializer(serializers.ModelSerializer[Job]):
    seconds_left = serializers.FloatField(read_only=True, allow_null=True)

    class Meta:
        model = Job
        fields = [
            "id",
            "kind",
            "state",
            "stage",
            "progress",
            "seconds_left",
            "curve",
            "report",
            "error",
            "attempts",
            "worker",
            "parent",
            "created_at",
            "ended_at",
        ]


def build_accepted_response(job: Job) -> Response:
    """Return the 202 response of an action that has queued `job`."""
    return Response(JobSerializer(job).data, status=HTTPStatus.ACCEPTED)


class JobViewSet(ReadOnlyStudyScopedViewSet):
    """Background work. Poll a job until its state is done, failed or cancelled."""

    roles = (Role.ADMIN,)
    serializer_class = JobSerializer

    def get_visible_queryset(self) -> QuerySet[Job]:
        return self.actor.study.jobs.all()

    @declare_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, **_: Any) -> Response:
        job = self.get_object()
        queue.cancel_job(actor=self.actor, job=job)
        job.refresh_from_db()
        return Response(JobSerializer(job).data)
