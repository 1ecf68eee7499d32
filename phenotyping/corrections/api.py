"""The `corrections` endpoint."""

from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema_view
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.blinding import READER_ROLES, get_unblinded_charts
from annotations.phenotypes.queries import get_phenotype_by_name
from annotations.phenotypes.serializers import PhenotypeFilterSerializer
from chartreview.lib.api.pagination import OffsetLimitSerializer
from chartreview.lib.api.schema import declare_schema
from chartreview.notes.queries import get_published_notes
from chartreview.studies.viewsets import ReadOnlyStudyScopedViewSet
from phenotyping.classifiers.queries import get_ready_models
from phenotyping.corrections import actions
from phenotyping.corrections.effects import EFFECT_GROUP_TITLES, CorrectionEffects
from phenotyping.corrections.models import Correction, CorrectionRevocation
from phenotyping.corrections.queries import get_visible_corrections, record_corrections_shown


class UndoingSerializer(serializers.ModelSerializer[CorrectionRevocation]):
    author = serializers.CharField(source="author.username", allow_null=True)

    class Meta:
        model = CorrectionRevocation
        fields = ["author", "replaced", "replaced_by", "created_at"]


class CorrectionSerializer(serializers.ModelSerializer[Correction]):
    phenotype = serializers.CharField(source="phenotype.name")
    chart_id = serializers.CharField(source="chart.external_id")
    note_id = serializers.CharField(source="note.external_id")
    phrase = serializers.CharField(source="excerpt.phrase")
    author = serializers.CharField(source="author.username")
    undoing = UndoingSerializer(source="revocation", allow_null=True)

    class Meta:
        model = Correction
        fields = [
            *("id", "phenotype", "chart_id", "note_id", "start", "end", "phrase", "is_evidence"),
            *("author", "created_at", "undoing"),
        ]


class ReplacedCorrectionSerializer(serializers.Serializer[CorrectionRevocation]):
    id = serializers.IntegerField(source="correction_id")
    author = serializers.CharField(source="correction.author.username")


class CreatedCorrectionSerializer(CorrectionSerializer):
    replaced = ReplacedCorrectionSerializer(source="replacements", many=True)

    class Meta(CorrectionSerializer.Meta):
        fields = [*CorrectionSerializer.Meta.fields, "replaced"]


class NewCorrectionSerializer(serializers.Serializer[Any]):
    note_id = serializers.CharField()
    phenotype = serializers.CharField()
    start = serializers.IntegerField(min_value=0, help_text="In code points, as highlights are.")
    end = serializers.IntegerField(min_value=1)
    is_evidence = serializers.BooleanField()
    seen_correction_ids = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**62),
        required=False,
        max_length=actions.MAX_CORRECTIONS_PER_PHENOTYPE,
        help_text="The ids of the corrections that it may replace. Rejected if it would overrule any other.",
    )


class CorrectionFilterSerializer(PhenotypeFilterSerializer):
    chart_id = serializers.CharField(source="chart__external_id", required=False)
    standing = serializers.BooleanField(source="revocation__isnull", required=False, help_text="Nobody has undone it.")


class EffectFilterSerializer(OffsetLimitSerializer):
    model = serializers.IntegerField()
    group = serializers.ChoiceField(list(EFFECT_GROUP_TITLES.items()), default="new")


class PhraseReadingSerializer(serializers.Serializer[Any]):
    weight = serializers.FloatField(allow_null=True, help_text="Of the phrase's highlights, if it has any.")
    probability = serializers.FloatField(allow_null=True, help_text="Null if the model only ranks.")
    flagged = serializers.BooleanField(source="is_flagged")


class EffectSerializer(serializers.Serializer[Any]):
    correction = CorrectionSerializer()
    before = PhraseReadingSerializer(
        source="previous", allow_null=True, help_text="By the version before, if its output is kept."
    )
    now = PhraseReadingSerializer(source="current", allow_null=True)


class EffectsSerializer(serializers.Serializer[Any]):
    groups = serializers.DictField(child=serializers.IntegerField(), help_text="How many corrections each has.")
    results = EffectSerializer(many=True)


@extend_schema_view(list=declare_schema(parameters=[CorrectionFilterSerializer]))
class CorrectionViewSet(ReadOnlyStudyScopedViewSet):
    """Spans of training charts that a reviewer says are, or are not, evidence. The next training uses them."""

    roles = READER_ROLES
    serializer_class = CorrectionSerializer
    filter_serializer_class = CorrectionFilterSerializer

    def get_visible_queryset(self) -> QuerySet[Correction]:
        return get_visible_corrections(self.actor)

    def record_access(self, items: list[Correction]) -> None:
        record_corrections_shown(self.actor, items)

    @declare_schema(request=NewCorrectionSerializer, responses={201: CreatedCorrectionSerializer})
    def create(self, request: Request, **_: Any) -> Response:
        """Creates a correction, which replaces any of the same phenotype that it overlaps."""
        body = self.parse_body(NewCorrectionSerializer)
        notes = get_published_notes(self.actor.study).filter(chart__in=get_unblinded_charts(self.actor))
        note = get_object_or_404(notes, external_id=body.pop("note_id"))
        phenotype = get_phenotype_by_name(self.actor.study, body.pop("phenotype"))
        correction = actions.create_correction(actor=self.actor, phenotype=phenotype, note=note, **body)
        self.record_access([correction])
        return Response(CreatedCorrectionSerializer(correction).data, status=201)

    @declare_schema(request=None)
    @action(detail=True, methods=["post"])
    def undo(self, request: Request, **_: Any) -> Response:
        """For its author or an admin. It stays on record, and the corrections that it replaced stand again."""
        correction = self.get_object()
        actions.undo_correction(actor=self.actor, correction=correction)
        return Response(CorrectionSerializer(correction).data)

    @declare_schema(parameters=[EffectFilterSerializer], responses=EffectsSerializer)
    @action(detail=False)
    def effects(self, request: Request, **_: Any) -> Response:
        """Which corrections a model learned or waits for, and what became of each phrase and its chart."""
        query = self.parse_query(EffectFilterSerializer)
        model = get_object_or_404(get_ready_models(self.actor.study), pk=query["model"])
        effects = CorrectionEffects(self.actor, model)
        correction_ids = effects.list_visible_ids(query["group"])[query["offset"] : query["offset"] + query["limit"]]
        data = {"groups": effects.counts_by_group, "results": effects.load_and_audit_effects(correction_ids)}
        return Response(EffectsSerializer(data).data)
