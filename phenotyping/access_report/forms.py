"""The form that names the patient of an access report."""

from django import forms

from chartreview.notes.models import MAX_ID_LENGTH


class PatientLookupForm(forms.Form):
    patient_id = forms.CharField(
        label="Patient’s id", max_length=MAX_ID_LENGTH, widget=forms.TextInput(attrs={"autocomplete": "off"})
    )
