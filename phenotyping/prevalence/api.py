"""The API endpoint for prevalence surveys."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.agreement.serializers import IntervalEstimateSerializer
from annotations.phenotypes.queries import get_phenotype_by_name
from annotations.rounds.queries import get_member_by_username
from annotations.rounds.serializers import RoundOptionsSerializer
from chartreview.lib.api.pagination import OneToOnePagination
from chartreview.lib.api.schema import declare_schema
from chartreview.studies.models import Role
from chartreview.studies.viewsets import ReadOnlyStudyScopedViewSet
from phenotyping.prevalence.actions import create_survey
from phenotyping.prevalence.methods import describe_survey_methods
from phenotyping.prevalence.models import Survey
from phenotyping.prevalence.queries import are_results_withheld, get_surveys
from phenotyping.prevalence.results import SurveyResults
from phenotyping.prevalence.sampling_frame import SamplingFrame


class PrevalenceEstimateSerializer(serializers.Serializer[Any]):
    total = serializers.IntegerField()
    flagged = serializers.IntegerField(help_text="By the frozen model. A patient is flagged if any chart of theirs is.")
    prevalence = IntervalEstimateSerializer()
    cases = IntervalEstimateSerializer()
    missed = IntervalEstimateSerializer(help_text="Cases that were not flagged.")


class AnswerCountsSerializer(serializers.Serializer[Any]):
    present = serializers.IntegerField()
    absent = serializers.IntegerField()
    unsettled = serializers.IntegerField(help_text="Disputed, undeterminable or skipped.")


class StratumSerializer(serializers.Serializer[Any]):
    title = serializers.CharField(source="band.title")
    flagged = serializers.BooleanField(source="band.is_flagged")
    lowest_score = serializers.FloatField(allow_null=True)
    highest_score = serializers.FloatField(allow_null=True)
    pool = serializers.IntegerField(source="stratum.pool_size", help_text="The charts that could be drawn.")
    drawn = serializers.IntegerField(source="drawn_count")
    sampled = AnswerCountsSerializer(source="stratum.sampled", help_text="The drawn charts that raters have reached.")
    known = AnswerCountsSerializer(source="stratum.known", help_text="Charts that were labelled or rated before.")
    cases = IntervalEstimateSerializer()


class SurveyResultsSerializer(serializers.Serializer[Any]):
    complete = serializers.BooleanField(source="is_complete", help_text="False while the estimates are interim.")
    by_chart = PrevalenceEstimateSerializer()
    by_patient = PrevalenceEstimateSerializer()
    strata = StratumSerializer(many=True)
    methods = serializers.SerializerMethodField()

    def get_methods(self, results: SurveyResults) -> str:
        return describe_survey_methods(results)


class SurveySerializer(serializers.ModelSerializer[Survey]):
    id = serializers.IntegerField(source="pk", help_text="The id of its round.")
    name = serializers.CharField(source="round.name")
    phenotype = serializers.CharField(source="phenotype.name")
    results = serializers.SerializerMethodField(help_text="Null while the round has charts for you to rate.")

    class Meta:
        model = Survey
        fields = ["id", "name", "phenotype", "model_version", "threshold", "by_patient", "results"]

    @extend_schema_field(SurveyResultsSerializer(allow_null=True))
    def get_results(self, survey: Survey) -> Any:
        if are_results_withheld(self.context["view"].actor, survey):
            return None
        return SurveyResultsSerializer(SurveyResults(survey)).data


class SurveySizeSerializer(serializers.Serializer[Any]):
    phenotype = serializers.CharField(help_text="Its name. Its active model is used.")
    size = serializers.IntegerField(min_value=1)


class NewSurveySerializer(RoundOptionsSerializer, SurveySizeSerializer):
    by_patient = serializers.BooleanField(
        default=True, help_text="Rate the further charts that counting patients needs."
    )


class PrecisionForecastSerializer(serializers.Serializer[Any]):
    size = serializers.IntegerField()
    stratified = IntervalEstimateSerializer()
    at_random = IntervalEstimateSerializer(
        source="simple_random", help_text="From a simple random sample of the same size."
    )


class SurveyViewSet(ReadOnlyStudyScopedViewSet):
    """Prevalence rounds, with their estimates. Close one, or change its raters, as any other round."""

    roles = (Role.ADMIN,)
    serializer_class = SurveySerializer
    pagination_class = OneToOnePagination

    def get_visible_queryset(self) -> QuerySet[Survey]:
        return get_surveys(self.actor.study)

    @declare_schema(request=NewSurveySerializer, responses={201: SurveySerializer})
    def create(self, request: Request, **_: Any) -> Response:
        study = self.actor.study
        options = self.parse_body(NewSurveySerializer)
        options["raters"] = [get_member_by_username(study, username) for username in options["raters"]]
        options["phenotype"] = get_phenotype_by_name(study, options["phenotype"])
        survey = create_survey(actor=self.actor, **options)
        return Response(self.get_serializer(survey).data, status=201)

    @declare_schema(parameters=[SurveySizeSerializer], responses=PrecisionForecastSerializer)
    @action(detail=False)
    def preview(self, request: Request, **_: Any) -> Response:
        """The prevalence and interval that a sample size would give if the model is calibrated."""
        parameters = self.parse_query(SurveySizeSerializer)
        frame = SamplingFrame.load(get_phenotype_by_name(self.actor.study, parameters["phenotype"]))
        return Response(PrecisionForecastSerializer(frame.forecast_precision(parameters["size"])).data)
