"""The API endpoint for rounds."""

from typing import Any

from django.db.models import F, QuerySet
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.qualifying.actions import admit_candidate
from annotations.qualifying.retries import create_retry_round
from annotations.rating.claims import RATING_ROLES, get_rater
from annotations.round_management.serializers import (
    CandidateSerializer,
    NewRoundSerializer,
    OwnRoundSerializer,
    RoundChangeSerializer,
    RoundSerializer,
)
from annotations.rounds import actions
from annotations.rounds.models import Round
from annotations.rounds.queries import get_member_by_username
from annotations.rounds.sampling import Enrichment
from chartreview.lib.api.schema import declare_schema
from chartreview.lib.exceptions import UserError
from chartreview.records.scope import NoteScope
from chartreview.studies.models import Role, User
from chartreview.studies.viewsets import ReadOnlyStudyScopedViewSet


class RoundViewSet(ReadOnlyStudyScopedViewSet):
    """Rounds of labelling, with their progress."""

    roles = (Role.ADMIN,)
    serializer_class = RoundSerializer

    def get_visible_queryset(self) -> QuerySet[Round]:
        return self.actor.study.rounds.all()

    @declare_schema(request=NewRoundSerializer, responses={201: RoundSerializer})
    def create(self, request: Request, **_: Any) -> Response:
        round_options = self.parse_body(NewRoundSerializer)
        round_options["raters"] = [self._find_member(username) for username in round_options["raters"]]
        round_options["senior"] = self._find_member(round_options.get("senior"))
        if "enrichment" in round_options:
            round_options["enrichment"] = self._build_enrichment(round_options["enrichment"])
        round_options["scope"] = NoteScope(**round_options.get("scope", {}))
        round = actions.create_round(actor=self.actor, **round_options)
        return Response(RoundSerializer(round).data, status=201)

    def destroy(self, request: Request, **_: Any) -> Response:
        """Deletes a round that has no ratings or labels. Otherwise the status is 409."""
        actions.delete_round(actor=self.actor, round=self.get_object())
        return Response(status=204)

    @declare_schema(request=RoundChangeSerializer)
    @action(detail=True, methods=["post"])
    def change(self, request: Request, **_: Any) -> Response:
        """Renames, closes or reopens the round, or adds or removes a rater."""
        round = self.get_object()
        body = self.parse_body(RoundChangeSerializer)
        actions.update_round(
            actor=self.actor,
            round=round,
            name=body["name"],
            is_open=body["open"],
            added_rater=self._find_member(body.get("add")),
            removed_rater=self._find_member(body.get("remove")),
        )
        return Response(RoundSerializer(round).data)

    @declare_schema(request=CandidateSerializer)
    @action(detail=True, methods=["post"])
    def admit(self, request: Request, **_: Any) -> Response:
        """Admits a candidate who did not pass this qualifying round."""
        round = self.get_object()
        user = get_member_by_username(self.actor.study, self.parse_body(CandidateSerializer)["username"])
        admit_candidate(actor=self.actor, round=round, user=user)
        return Response(RoundSerializer(round).data)

    @declare_schema(request=None, responses={201: RoundSerializer})
    @action(detail=True, methods=["post"])
    def retry(self, request: Request, **_: Any) -> Response:
        """Opens a further qualifying round with likely cases, for the candidates whose kappa was undefined."""
        retry_round = create_retry_round(actor=self.actor, round=self.get_object())
        return Response(RoundSerializer(retry_round).data, status=201)

    @declare_schema(responses=OwnRoundSerializer(many=True))
    @action(detail=False, roles=RATING_ROLES)
    def mine(self, request: Request, **_: Any) -> Response:
        """The rounds that you take part in."""
        rounds = self.get_visible_queryset().filter(participants__user=self.actor.user)
        page = self.paginate_queryset(rounds.annotate(passed=F("participants__passed"), kappa=F("participants__kappa")))
        return self.get_paginated_response(OwnRoundSerializer(page, many=True).data)

    @declare_schema(request=None, responses={204: None})
    @action(detail=True, methods=["post"], roles=RATING_ROLES)
    def leave(self, request: Request, **_: Any) -> Response:
        """Takes you out of the round. Your ratings stay."""
        actions.remove_rater(actor=self.actor, round=self.get_object(), user=get_rater(self.actor))
        return Response(status=204)

    def _find_member(self, username: str | None) -> User | None:
        """Return None if `username` is None. An unknown `username` raises `UserError`."""
        return None if username is None else get_member_by_username(self.actor.study, username)

    def _build_enrichment(self, data: dict[str, Any]) -> Enrichment:
        rule = self.actor.study.rules.filter(pk=data["rule"]).first()
        if rule is None:
            raise UserError("This study has no rule with that id.")
        return Enrichment(rule.conditions, rule_fraction=data["share"], match_controls=data["matched"])
