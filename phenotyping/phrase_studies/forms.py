"""The form that starts a phrase study."""

from collections.abc import Iterable
from typing import Any, cast

from django import forms

from phenotyping.phrase_studies.models import MAX_PHRASE_STUDY_NAME_LENGTH


class PhraseStudyForm(forms.Form):
    name = forms.CharField(max_length=MAX_PHRASE_STUDY_NAME_LENGTH, initial="Phrase study")
    models = forms.MultipleChoiceField(
        help_text="Each phenotype’s latest model of each sort.", widget=forms.CheckboxSelectMultiple
    )

    def __init__(self, model_titles: Iterable[str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        cast(forms.ChoiceField, self.fields["models"]).choices = [(title, title) for title in model_titles]
