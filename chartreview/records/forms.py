"""Forms for uploading structured data, choosing a note scope, and editing a rule's conditions."""

from typing import Any

from django import forms

from chartreview.lib.exceptions import UserError
from chartreview.lib.web.forms import CommaSeparatedField
from chartreview.notes.queries import list_note_types
from chartreview.notes.uploads.forms import UploadForm
from chartreview.records.criteria import CONDITION_TYPES, MAX_CONDITIONS, RuleCondition
from chartreview.records.importing.columns import RECORD_KINDS
from chartreview.records.scope import MAX_SCOPE_HOURS, NoteScope
from chartreview.studies.models import ChartUnit, Study

CONDITION_TYPE_CHOICES = [(name, condition_type.title) for name, condition_type in CONDITION_TYPES.items()]


class RecordUploadForm(UploadForm):
    content = forms.ChoiceField(label="The file holds", choices=list(RECORD_KINDS.items()))


class NoteScopeForm(forms.Form):
    """Has no fields if each chart is one note, and no `note_types` field if the notes have no types."""

    note_types = forms.MultipleChoiceField(
        label="Only these types of note",
        help_text="With none ticked, all.",
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    hours = forms.FloatField(
        label="Only the first hours",
        help_text="From admission.",
        min_value=0.1,
        max_value=MAX_SCOPE_HOURS,
        required=False,
    )

    def __init__(self, study: Study, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.study = study
        if study.unit == ChartUnit.NOTE:
            del self.fields["note_types"]
            del self.fields["hours"]
        elif note_types := list_note_types(study):
            self.fields["note_types"].choices = [(name, name) for name in note_types]  # type: ignore[attr-defined]
        else:
            del self.fields["note_types"]


def pop_note_scope(cleaned_data: dict[str, Any]) -> NoteScope:
    """Remove the fields of `NoteScopeForm` from `cleaned_data`, and return them as a scope."""
    return NoteScope(note_types=cleaned_data.pop("note_types", ()), hours=cleaned_data.pop("hours", None))


class RuleConditionForm(forms.Form):
    """One row of a rule. Unless the row is blank, `cleaned_data["condition"]` is its `RuleCondition`."""

    join = forms.ChoiceField(
        choices=[("and", "and"), ("or", "or")], initial="and", widget=forms.Select({"aria-label": "And, or"})
    )
    negated = forms.BooleanField(required=False, widget=forms.CheckboxInput({"aria-label": "Not"}))
    test = forms.ChoiceField(
        choices=[("", "–"), *CONDITION_TYPE_CHOICES], required=False, widget=forms.Select({"aria-label": "The patient"})
    )
    number = forms.FloatField(required=False, widget=forms.NumberInput({"aria-label": "Number"}))
    values = CommaSeparatedField(
        required=False, max_length=4000, widget=forms.TextInput({"aria-label": "Any of these"})
    )

    def clean(self) -> None:
        if self.errors or not self.cleaned_data["test"]:
            return
        try:
            self.cleaned_data["condition"] = RuleCondition.from_json(self.cleaned_data)
        except UserError as error:
            self.add_error(None, str(error))


RuleConditionFormSet = forms.formset_factory(
    RuleConditionForm, extra=4, max_num=MAX_CONDITIONS, absolute_max=MAX_CONDITIONS
)
