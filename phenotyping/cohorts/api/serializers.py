"""The API representations of criteria and rows. They name a phenotype where the stored JSON has its id."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from annotations.phenotypes.queries import get_all_phenotypes, get_phenotype_by_name
from chartreview.notes.search.attributes import AttributeComparison
from chartreview.notes.search.parser import MAX_QUERY_LENGTH
from phenotyping.cohorts.criteria import MAX_CONDITIONS, MatchMode, PhenotypeStatus
from phenotyping.cohorts.rows import CohortRow


class PhenotypeNameField(serializers.CharField):
    """A phenotype's name in the API, and its id internally."""

    def run_validation(self, data: Any = serializers.empty) -> Any:
        study = self.context["view"].actor.study
        # A cohort with a retired phenotype can still be renamed. `ChartSelection` rejects any other use.
        return get_phenotype_by_name(study, super().run_validation(data), include_retired=True).pk

    def to_representation(self, value: Any) -> str:
        return str(get_all_phenotypes(self.context["view"].actor.study).get(pk=value).name)


class PhenotypeConditionSerializer(serializers.Serializer[Any]):
    phenotype = PhenotypeNameField()
    status = serializers.ChoiceField(PhenotypeStatus.choices, default=PhenotypeStatus.FLAGGED.value)
    low = serializers.FloatField(min_value=0, max_value=1, default=0, help_text="For the status `probability`.")
    high = serializers.FloatField(min_value=0, max_value=1, default=1)


class AttributeConditionSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(max_length=200)
    comparison = serializers.ChoiceField(AttributeComparison.choices, default=AttributeComparison.IS.value)
    value = serializers.CharField(max_length=200)


class CriteriaSerializer(serializers.Serializer[Any]):
    """A chart must meet `phenotypes` and `search`, and have one note that meets all the other fields."""

    phenotypes = serializers.ListField(child=PhenotypeConditionSerializer(), max_length=MAX_CONDITIONS, default=list)
    match = serializers.ChoiceField(MatchMode.choices, default=MatchMode.ALL.value, help_text="Of the phenotypes.")
    search = serializers.CharField(
        max_length=MAX_QUERY_LENGTH, allow_blank=True, default="", help_text='Words, "phrases", stem*, OR, -exclusions.'
    )
    note_type = serializers.CharField(max_length=200, allow_blank=True, default="")
    since = serializers.DateField(allow_null=True, default=None)
    until = serializers.DateField(allow_null=True, default=None)
    attributes = serializers.ListField(child=AttributeConditionSerializer(), max_length=MAX_CONDITIONS, default=list)


class CohortSizeSerializer(serializers.Serializer[Any]):
    charts = serializers.IntegerField()
    patients = serializers.IntegerField()


class ResolvedAnswerSerializer(serializers.Serializer[Any]):
    present = serializers.BooleanField(allow_null=True)
    decided_by = serializers.CharField(allow_null=True, help_text="`person` or `model`.")
    source = serializers.CharField(allow_null=True, help_text="How people decided, or which model did.")  # type: ignore[assignment]
    person = serializers.CharField(allow_null=True, help_text="The reviewer, if it was one who decided.")
    probability = serializers.FloatField(allow_null=True)
    model_version = serializers.IntegerField(allow_null=True)
    validated = serializers.BooleanField(allow_null=True)
    threshold = serializers.FloatField(allow_null=True)
    model_outdated = serializers.BooleanField(allow_null=True, help_text="It was trained for an earlier meaning.")
    review_decision = serializers.CharField(allow_null=True, help_text="Also where a label outranks the review.")
    reviewer = serializers.CharField(allow_null=True)


class PhenotypeStateSerializer(serializers.Serializer[Any]):
    definition_version = serializers.IntegerField()
    model_version = serializers.IntegerField(allow_null=True)
    threshold = serializers.FloatField(allow_null=True)


class SnippetSerializer(serializers.Serializer[Any]):
    note_id = serializers.CharField()
    start = serializers.IntegerField(help_text="In code points of the note's text.")
    end = serializers.IntegerField()
    before = serializers.CharField(source="excerpt.before")
    match = serializers.CharField(source="excerpt.phrase")
    after = serializers.CharField(source="excerpt.after")


class CohortRowSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(source="pk")
    chart_id = serializers.CharField()
    patient_id = serializers.CharField()
    phenotypes = serializers.SerializerMethodField()
    snippets = SnippetSerializer(many=True)

    @extend_schema_field(serializers.DictField(child=ResolvedAnswerSerializer()))
    def get_phenotypes(self, row: CohortRow) -> dict[str, Any]:
        return {phenotype.name: ResolvedAnswerSerializer(answer).data for phenotype, answer in row.answers}
