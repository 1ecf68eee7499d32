"""The form of the "Try a note" page."""

from typing import Any

from django import forms

from chartreview.notes.formats.decoding import sanitize_text
from phenotyping.scoring.posted_text import MAX_TEXT_LENGTH


class NoteTextField(forms.CharField):
    def to_python(self, value: object) -> str:
        """Convert the browser's CRLF line ends before validation, so that offsets refer to the displayed text."""
        text = sanitize_text(super().to_python(value) or "")
        return text if text.strip() else ""


class PastedNoteForm(forms.Form):
    # A browser may keep the text for autocompletion, or send it to an online spelling checker.
    text = NoteTextField(
        label="Text of the note",
        max_length=MAX_TEXT_LENGTH,
        strip=False,
        widget=forms.Textarea(
            attrs={"rows": 16, "autofocus": True, "autocomplete": "off", "spellcheck": "false", "data-unstored": True}
        ),
    )

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        # With this attribute, a browser would silently cut off a longer text when it is pasted.
        del self.fields["text"].widget.attrs["maxlength"]
