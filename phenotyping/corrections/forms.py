"""The form that the chart page's script submits to create a correction."""

from django import forms

from chartreview.lib.web.forms import parse_whole_number


class CorrectionForm(forms.Form):
    note = forms.IntegerField(min_value=0, max_value=2**62)
    phenotype = forms.IntegerField(min_value=0, max_value=2**62)
    start = forms.IntegerField()
    end = forms.IntegerField()
    is_evidence = forms.BooleanField(required=False)
    seen_correction_ids = forms.Field(required=False)

    def clean_seen_correction_ids(self) -> set[int]:
        """Parse the comma-separated ids, ignoring invalid ones."""
        ids = map(parse_whole_number, (self.cleaned_data["seen_correction_ids"] or "").split(","))
        return {correction_id for correction_id in ids if correction_id}
