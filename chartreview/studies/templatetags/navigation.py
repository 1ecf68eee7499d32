"""The template tag for links in a study's navigation bars."""

from functools import lru_cache

from django import template
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

register = template.Library()


@register.simple_tag(name="nav_link", takes_context=True)
def render_navigation_link(
    context: template.Context,
    url_name: str,
    title: str,
    *related_url_names: str,
    exact: bool = False,
    key: int | None = None,
) -> SafeString:
    """Render a link to the study's page `url_name`. `key` is the primary key for a URL that takes a second argument.

    The link has `aria-current` on its own page. Unless `exact`, it also has it on every page whose path starts with
    its URL or with that of one of `related_url_names`.
    """
    study_id = context["study"].pk
    arguments = (study_id, key) if key else (study_id,)
    url = _reverse_url(url_name, arguments)
    related_urls = [_reverse_url(name, arguments) for name in related_url_names]
    path = context["request"].path
    is_current = path == url if exact else path.startswith((url, *related_urls))
    if is_current:
        return format_html('<a href="{}" aria-current="page">{}</a>', url, title)
    return format_html('<a href="{}">{}</a>', url, title)


@lru_cache(maxsize=1024)
def _reverse_url(url_name: str, arguments: tuple[int, ...]) -> str:
    return reverse(url_name, args=arguments)
