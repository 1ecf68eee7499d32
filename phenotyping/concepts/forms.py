"""The filters of a UMLS import."""

from django import forms

from chartreview.lib.web.forms import CommaSeparatedField


class UmlsFilterForm(forms.Form):
    sources = CommaSeparatedField(
        label="UMLS sources", help_text="Such as SNOMEDCT_US, RXNORM. Empty means all.", required=False
    )
    semantic_types = CommaSeparatedField(
        label="UMLS semantic types", help_text="Such as T047, T121. These need MRSTY.RRF.", required=False
    )
    languages = CommaSeparatedField(label="UMLS languages", help_text="Empty means ENG.", required=False)
