"""The forms of the comparison page, the threshold target and the sample size planner."""

from collections.abc import Mapping
from typing import Any, cast

from django import forms

from chartreview.notes.models import TEST_FRACTION
from phenotyping.classifiers.models import TARGET_METRICS
from phenotyping.evaluation.comparison import DEFAULT_METRIC
from phenotyping.statistics.metrics import METRIC_TITLES
from phenotyping.statistics.sample_size import SampleSizePlan


class ComparisonOptionsForm(forms.Form):
    metric = forms.ChoiceField(
        label="Metric",
        choices=[
            ("", METRIC_TITLES[DEFAULT_METRIC]),
            *((name, title) for name, title in METRIC_TITLES.items() if name != DEFAULT_METRIC),
        ],
        required=False,
    )
    reference = forms.TypedChoiceField(label="Test against", coerce=int, empty_value=None, required=False)

    def __init__(self, recipe_titles: Mapping[int, str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        cast(forms.ChoiceField, self.fields["reference"]).choices = list(recipe_titles.items())


class ThresholdForm(forms.Form):
    # `figure` is the metric's name in the page's URL and in the API.
    figure = forms.ChoiceField(label="Aim for", choices=[(name, METRIC_TITLES[name]) for name in TARGET_METRICS])
    target = forms.FloatField(label="of at least, in %", min_value=1, max_value=100, initial=90)

    @property
    def metric(self) -> str:
        return str(self.cleaned_data["figure"])

    @property
    def target_fraction(self) -> float:
        return float(self.cleaned_data["target"]) / 100


class SampleSizeForm(forms.Form):
    charts = forms.IntegerField(label="Charts to label", min_value=1, max_value=10**7, initial=1000)
    prevalence = forms.FloatField(label="Expected prevalence, in %", min_value=0.01, max_value=100, initial=15)
    sensitivity = forms.FloatField(label="Expected sensitivity, in %", min_value=1, max_value=100, initial=85)
    ratings_per_chart = forms.FloatField(label="Ratings a chart", min_value=1, max_value=20, initial=2)
    minutes = forms.FloatField(label="Minutes a rating", min_value=0.1, max_value=600, initial=5)

    def build_plan(self) -> SampleSizePlan:
        return SampleSizePlan(
            chart_count=self.cleaned_data["charts"],
            prevalence=self.cleaned_data["prevalence"] / 100,
            sensitivity=self.cleaned_data["sensitivity"] / 100,
            test_fraction=TEST_FRACTION,
            ratings_per_chart=self.cleaned_data["ratings_per_chart"],
            minutes_per_rating=self.cleaned_data["minutes"],
        )
