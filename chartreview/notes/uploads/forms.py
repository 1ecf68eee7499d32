"""The form that uploads a file or chooses one in the server's import directory."""

from typing import Any

from django import forms

from chartreview.lib.web.forms import TableFileField
from chartreview.notes.models import TABLE_CONTENT_CHOICES
from chartreview.notes.uploads import import_directory


class UploadForm(forms.Form):
    content = forms.ChoiceField(choices=TABLE_CONTENT_CHOICES, widget=forms.HiddenInput)
    file = TableFileField(required=False)
    server_file = forms.ChoiceField(label="Or one in the server’s import folder", required=False)

    def __init__(self, content: str = "", **kwargs: Any) -> None:
        super().__init__(initial={"content": content}, auto_id=f"{content or 'upload'}-%s", **kwargs)
        self.fields["file"].label = f"File of {content}" if content else "File"
        if names := import_directory.list_entries():
            choices = [(name, name) for name in names]
            self.fields["server_file"].choices = [("", "–"), *choices]  # type: ignore[attr-defined]
        else:
            del self.fields["server_file"]
            self.fields["file"].required = True
