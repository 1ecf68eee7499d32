"""The API endpoint for rules."""

from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.phenotypes.queries import get_phenotype_by_name
from annotations.rules.actions import save_rule_with_phenotypes
from annotations.rules.presets import PRESET_NAMES, add_preset
from chartreview.lib.api.schema import declare_schema
from chartreview.records.criteria import CONDITION_TYPES, RuleCondition
from chartreview.records.models import Rule
from chartreview.studies.models import Role
from chartreview.studies.viewsets import ReadOnlyStudyScopedViewSet


class RuleConditionSerializer(serializers.Serializer[Any]):
    join = serializers.ChoiceField(["and", "or"], default="and")
    negated = serializers.BooleanField(default=False)
    test = serializers.ChoiceField(list(CONDITION_TYPES))
    values = serializers.ListField(child=serializers.CharField(max_length=200), default=list)
    number = serializers.FloatField(default=None, allow_null=True, min_value=-1e12, max_value=1e12)


class RuleSerializer(serializers.ModelSerializer[Rule]):
    conditions = serializers.ListField(child=RuleConditionSerializer())
    phenotypes = serializers.ListField(child=serializers.CharField(), default=list, source="phenotype_names")

    class Meta:
        model = Rule
        fields = ["id", "name", "conditions", "phenotypes"]


class PresetSerializer(serializers.Serializer[Any]):
    preset = serializers.ChoiceField(list(PRESET_NAMES))


class RuleViewSet(ReadOnlyStudyScopedViewSet):
    """Criteria on structured data."""

    roles = (Role.ADMIN,)
    serializer_class = RuleSerializer

    def get_visible_queryset(self) -> QuerySet[Rule]:
        return self.actor.study.rules.all()

    @declare_schema(responses={201: RuleSerializer})
    def create(self, request: Request, **_: Any) -> Response:
        rule = self._save_rule(None)
        return Response(RuleSerializer(rule).data, status=201)

    def update(self, request: Request, **_: Any) -> Response:
        rule = self._save_rule(self.get_object())
        return Response(RuleSerializer(rule).data)

    @declare_schema(request=PresetSerializer, responses={204: None})
    @action(detail=False, methods=["post"])
    def preset(self, request: Request, **_: Any) -> Response:
        add_preset(actor=self.actor, **self.parse_body(PresetSerializer))
        return Response(status=204)

    def _save_rule(self, rule: Rule | None) -> Rule:
        """Update `rule` from the request's body, or create one if it is None."""
        body = self.parse_body(RuleSerializer)
        phenotypes = [get_phenotype_by_name(self.actor.study, name) for name in body["phenotype_names"]]
        conditions = [RuleCondition(**condition) for condition in body["conditions"]]
        return save_rule_with_phenotypes(
            actor=self.actor, name=body["name"], conditions=conditions, phenotypes=phenotypes, rule=rule
        )
