"""The form that adds keywords."""

from django import forms

from annotations.phenotypes.validation import MAX_KEYWORD_LIST_LENGTH
from chartreview.lib.web.forms import CommaSeparatedField


class AddKeywordsForm(forms.Form):
    add = CommaSeparatedField(required=False, max_length=MAX_KEYWORD_LIST_LENGTH)
