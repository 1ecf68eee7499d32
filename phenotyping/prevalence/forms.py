"""The forms that preview and open a survey."""

from typing import Any

from django import forms

from annotations.phenotypes.models import Phenotype
from annotations.rounds.forms import RoundOptionsForm
from chartreview.studies.models import Study


class SurveySizeForm(forms.Form):
    phenotype = forms.ModelChoiceField(
        Phenotype.objects.none(), empty_label=None, help_text="Its active model’s scores are frozen now."
    )
    size = forms.IntegerField(label="Charts", min_value=1)

    def set_phenotype_choices(self, study: Study) -> None:
        phenotypes = study.phenotypes.filter(trained_models__active=True, trained_models__ranks_only=False)
        self.fields["phenotype"].queryset = phenotypes  # type: ignore[attr-defined]


class SurveyForm(RoundOptionsForm, SurveySizeForm):
    by_patient = forms.BooleanField(
        label="Count patients too",
        help_text="When a chart is a case, raters also get its patient’s charts with higher scores, until one is too.",
        initial=True,
        required=False,
    )
    field_order = ["name", "phenotype", "size", "by_patient"]

    def __init__(self, study: Study, **kwargs: Any) -> None:
        super().__init__(study, **kwargs)
        self.set_phenotype_choices(study)
