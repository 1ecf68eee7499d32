"""The forms of studies and members."""

from django import forms

from chartreview.studies.models import MAX_STUDY_NAME_LENGTH, ChartUnit, Role

ROLE_CHOICES = [
    (Role.RATER.value, "Rater: labels charts"),
    (Role.SENIOR.value, "Senior: settles disputes"),
    (Role.REVIEWER.value, "Reviewer: reads charts with highlights"),
    (Role.ADMIN.value, "Admin: people, import, export and training"),
]


class StudyForm(forms.Form):
    name = forms.CharField(max_length=MAX_STUDY_NAME_LENGTH, widget=forms.TextInput(attrs={"autofocus": True}))
    unit = forms.ChoiceField(
        label="What is one chart?",
        help_text="A chart is what gets labelled and scored. This is fixed once notes are in.",
        choices=ChartUnit.choices,
        initial=ChartUnit.NOTE,
        widget=forms.RadioSelect,
    )


class RolesForm(forms.Form):
    roles = forms.TypedMultipleChoiceField(choices=ROLE_CHOICES, coerce=Role, required=False)


class NewMemberForm(forms.Form):
    username = forms.CharField(max_length=150, help_text="A new name gets an invitation link for you to pass on.")
    roles = forms.TypedMultipleChoiceField(choices=ROLE_CHOICES, coerce=Role, widget=forms.CheckboxSelectMultiple)
