"""The form of import options on the preview page."""

from collections.abc import Sequence
from typing import Any

from django import forms

from chartreview.notes.dates import DateOrder
from chartreview.notes.importing.options import LineSeparator
from chartreview.notes.models import MAX_ID_LENGTH

AUTODETECT_CHOICE = ("", "As the file shows it")


class NoteTypesField(forms.MultipleChoiceField):
    """Accepts any type, since its choices come from the preview that the submitted form configures."""

    def valid_value(self, value: str) -> bool:
        return len(value) <= MAX_ID_LENGTH and "\0" not in value


class ImportChoicesForm(forms.Form):
    """The options of every kind of import. `ImportPreview.asks` names those that apply to a file."""

    note_types = NoteTypesField(
        label="Import only these types of note",
        help_text="These occur near the top of the file. With none chosen, all types are imported.",
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    other_note_types = forms.CharField(
        label="Other types to import",
        help_text="One on each line.",
        required=False,
        max_length=5000,
        widget=forms.Textarea({"rows": 2}),
    )
    date_order = forms.ChoiceField(choices=[AUTODETECT_CHOICE, *DateOrder.choices], required=False)
    join_lines = forms.ChoiceField(
        label="Between a note’s numbered lines", choices=[AUTODETECT_CHOICE, *LineSeparator.choices], required=False
    )
    rater = forms.CharField(
        help_text="Leave empty for settled labels. Name someone to import these as their ratings.",
        required=False,
        max_length=150,
    )
    unmarked_absent = forms.BooleanField(label="What an annotator did not mark is absent", required=False)

    def clean(self) -> dict[str, Any]:
        """Merge the lines of `other_note_types` into `note_types`."""
        typed_types = map(str.strip, self.cleaned_data.pop("other_note_types", "").splitlines())
        note_types = [*self.cleaned_data.get("note_types", ()), *filter(None, typed_types)]
        return self.cleaned_data | {"note_types": list(dict.fromkeys(note_types))}

    def set_note_type_choices(self, listed_types: Sequence[str]) -> None:
        """Show a checkbox for each of `listed_types`, and the other chosen types as text."""
        self.fields["note_types"].choices = [(name, name) for name in listed_types]  # type: ignore[attr-defined]
        other_types = [name for name in self.initial.get("note_types", ()) if name not in listed_types]
        self.fields["other_note_types"].initial = "\n".join(other_types)
