"""The form that opens an active learning round."""

from typing import Any

from django import forms

from annotations.phenotypes.models import Phenotype
from annotations.rounds.forms import ScopedRoundOptionsForm
from chartreview.studies.models import Study


class ActiveLearningRoundForm(ScopedRoundOptionsForm):
    size = forms.IntegerField(label="Charts", help_text="You can close the round before it has them all.", min_value=1)
    phenotypes = forms.ModelMultipleChoiceField(
        Phenotype.objects.none(),
        label="Pick charts for",
        help_text="The fewer, the more each gains. Raters answer for every phenotype either way.",
        widget=forms.CheckboxSelectMultiple,
    )
    field_order = ["name", "size", "phenotypes"]

    def __init__(self, study: Study, **kwargs: Any) -> None:
        super().__init__(study, **kwargs)
        phenotypes = study.phenotypes.all()
        self.fields["phenotypes"].queryset = phenotypes  # type: ignore[attr-defined]
        self.initial["phenotypes"] = phenotypes
