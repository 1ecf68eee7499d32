"""Form fields, and helpers for views that handle forms."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.conf import settings
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest

from chartreview.lib.exceptions import UserError
from chartreview.lib.lists import split_list

MAX_SEED = 2**31 - 1
MAX_INTEGER_DIGITS = 18  # Any such number fits a signed 64-bit column.


class FormRenderer(TemplatesSetting):
    form_template_name = "chartreview/lib/forms/form.html"
    field_template_name = "chartreview/lib/forms/field.html"


class CommaSeparatedField(forms.CharField):
    """A list of distinct strings, entered with commas, semicolons or line breaks between them."""

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list | tuple) else value

    def clean(self, value: Any) -> list[str]:
        return split_list(super().clean(value))


class TableFileField(forms.FileField):
    """An uploaded table. It shows the size limit, which a script also checks before the upload starts."""

    def __init__(self, **options: Any) -> None:
        widget = forms.FileInput(attrs={"data-max-bytes": settings.MAX_UPLOAD_BYTES})
        help_text = f"Gzipped or not, up to {settings.MAX_UPLOAD_BYTES // 2**20} MB."
        super().__init__(widget=widget, help_text=help_text, **options)


def get_form_kwargs(request: HttpRequest) -> dict[str, Any]:
    """Return the keyword arguments that bind a form to a POST request, even an empty one, or else leave it unbound."""
    return {"data": request.POST, "files": request.FILES} if request.method == "POST" else {}


def parse_whole_number(text: str | None) -> int | None:
    """Return `text` as a non-negative integer that a primary key can hold, or None if it is anything else."""
    return int(text) if text and text.isdecimal() and len(text) <= MAX_INTEGER_DIGITS else None


@contextmanager
def catch_user_errors(form: forms.BaseForm) -> Iterator[None]:
    """Suppress a UserError from the block, and add its message to the non-field errors of `form`."""
    try:
        yield
    except UserError as error:
        form.add_error(None, str(error))
