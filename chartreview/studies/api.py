"""The API endpoints of studies and members."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema_view
from rest_framework import status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from chartreview.lib.api.schema import declare_schema
from chartreview.lib.api.validation import get_validated_data, reject_undeclared_input
from chartreview.studies import actions
from chartreview.studies.access import get_memberships
from chartreview.studies.accounts import links, totp
from chartreview.studies.models import Channel, Member, Role, Study
from chartreview.studies.serializers import (
    InvitationSerializer,
    MemberFilterSerializer,
    MemberSerializer,
    RequirementSerializer,
    RolesSerializer,
    StudySerializer,
)
from chartreview.studies.shortcuts import get_signed_in_user
from chartreview.studies.viewsets import ReadOnlyStudyScopedViewSet


class StudyViewSet(viewsets.ReadOnlyModelViewSet[Study]):
    """The studies that you are a member of."""

    serializer_class = StudySerializer
    lookup_value_converter = "int"

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        reject_undeclared_input(self)

    def get_queryset(self) -> QuerySet[Study]:
        return Study.objects.filter(pk__in=get_memberships(self.request.user).values("study"))

    @declare_schema(responses={201: StudySerializer})
    def create(self, request: Request, **_: Any) -> Response:
        """For those who are an admin of some study. You become this one's admin and a reviewer."""
        data = get_validated_data(StudySerializer(data=request.data))
        study = actions.create_study(user=get_signed_in_user(request), via=Channel.API, **data)
        return Response(StudySerializer(study).data, status=status.HTTP_201_CREATED)


@extend_schema_view(list=declare_schema(parameters=[MemberFilterSerializer]))
class MemberViewSet(ReadOnlyStudyScopedViewSet):
    """The study's people and their roles."""

    roles = (Role.ADMIN,)
    serializer_class = MemberSerializer
    filter_serializer_class = MemberFilterSerializer

    def get_visible_queryset(self) -> QuerySet[Member]:
        return self.actor.study.members.select_related("user")

    @declare_schema(responses={201: MemberSerializer})
    def create(self, request: Request, **_: Any) -> Response:
        """Adds a person, or adds to their roles. A new name gets an account, and then needs an invitation."""
        data = self.parse_body(MemberSerializer)
        member = actions.add_member(actor=self.actor, username=data["user"]["username"], roles=data["roles"])
        return Response(MemberSerializer(member).data, status=status.HTTP_201_CREATED)

    @declare_schema(request=RolesSerializer)
    def update(self, request: Request, **_: Any) -> Response:
        """Replaces the person's roles."""
        user = self.get_object().user
        member = actions.set_roles(actor=self.actor, user=user, **self.parse_body(RolesSerializer))
        return Response(MemberSerializer(member).data)

    @declare_schema(request=None, responses=InvitationSerializer)
    @action(detail=True, methods=["post"])
    def invite(self, request: Request, **_: Any) -> Response:
        """A link to pass on to someone who is new, or has forgotten their password."""
        path = links.issue_link(actor=self.actor, user=self.get_object().user)
        return Response({"link": request.build_absolute_uri(path)})

    @declare_schema(request=None)
    @action(detail=True, methods=["post"], url_path="reset-second-factor")
    def reset_second_factor(self, request: Request, **_: Any) -> Response:
        """Turns off the two-step sign-in of someone who has lost their phone and recovery codes."""
        member = self.get_object()
        totp.reset_second_factor(actor=self.actor, user=member.user)
        return Response(MemberSerializer(member).data)

    @declare_schema(request=RequirementSerializer, responses=RequirementSerializer)
    @action(detail=False, methods=["post"], url_path="require-second-factor")
    def require_second_factor(self, request: Request, **_: Any) -> Response:
        """Whether the study admits only sessions and tokens that passed two-step sign-in."""
        data = self.parse_body(RequirementSerializer)
        actions.set_second_factor_requirement(actor=self.actor, **data)
        return Response(data)
