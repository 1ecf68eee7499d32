"""A template tag that embeds a static file in the page, as a self-contained HTML report needs."""

import re
from functools import cache
from pathlib import Path

from django import template
from django.conf import settings
from django.utils.safestring import SafeString, mark_safe

CSS_IMPORT_PATTERN = re.compile(r'^@import "(?P<path>[^"]+)";$', re.MULTILINE)

register = template.Library()


@register.simple_tag
@cache
def inline_static(path: str) -> SafeString:
    """Return the content of the file at `path` in static/, with each `@import "…";` line replaced by its file."""
    return mark_safe(_read_with_imports(settings.STATIC_DIRECTORY / path))


def _read_with_imports(path: Path) -> str:
    content = path.read_text(encoding="utf-8")
    return CSS_IMPORT_PATTERN.sub(lambda match: _read_with_imports(path.parent / match["path"]), content)
