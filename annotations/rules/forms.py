"""The form for a rule's name and phenotypes. `RuleConditionFormSet` edits its conditions."""

from typing import Any

from django import forms

from annotations.phenotypes.models import Phenotype
from chartreview.studies.models import Study


class RuleForm(forms.Form):
    name = forms.CharField(max_length=100)
    phenotypes = forms.ModelMultipleChoiceField(
        Phenotype.objects.none(),
        label="Evaluate it beside the models of",
        required=False,
        widget=forms.CheckboxSelectMultiple({"class": "columns"}),
    )

    def __init__(self, study: Study, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fields["phenotypes"].queryset = study.phenotypes.all()  # type: ignore[attr-defined]
