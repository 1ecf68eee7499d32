"""Recognising RTF and HTML in the text of a note, and converting them to their visible text."""

import re

from chartreview.notes.formats.rtf import convert_rtf_to_text

RTF_START_PATTERN = re.compile(r"\s*\{\\rtf")
HTML_START_PATTERN = re.compile(
    r"\s*+(<\?xml[^>]*>\s*+)?(<!--.{0,500}?-->\s*+)?"
    r"<(!doctype html|html|head|body|div|p|span|table|h[1-6]|pre|font|meta|ul|ol|dl|section|article|center|form)[\s>]",
    re.IGNORECASE | re.DOTALL,
)
# In a note that does not start as HTML, a tag is text, unless the note would be misread without one of these.
HTML_FRAGMENT_PATTERN = re.compile(
    r"""<(?:br\s{0,3}/?>|/(?:s|strike|del|p|li|td)>|input\s[^<>]{0,200}?type=["']?(?:checkbox|radio))""", re.IGNORECASE
)
# In such a fragment, any other angle bracket is text, as in "<PERSON>" or "BP <90".
LITERAL_BRACKET_PATTERN = re.compile(
    r"<(?!/?(?:a|b|br|del|div|em|font|h[1-6]|hr|i|input|ins|label|li|ol|p|s|span|strike|strong|sub|sup|t[dhr]"
    r"|table|tbody|thead|u|ul)(?:\s[^<>]{0,1000})?/?>)",
    re.IGNORECASE,
)
BREAK_BEFORE_LINE_FEED_PATTERN = re.compile(r"<br\s{0,3}/?>(?=\n)", re.IGNORECASE)


def is_markup(text: str) -> bool:
    """Return whether `text` starts an RTF or HTML document."""
    return bool(RTF_START_PATTERN.match(text) or HTML_START_PATTERN.match(text))


def strip_markup(text: str) -> str:
    """Return the visible text if `text` is RTF or HTML, and otherwise `text`. Raise `ValueError` if it is damaged."""
    if RTF_START_PATTERN.match(text):
        return convert_rtf_to_text(text)
    if "<" not in text:
        return text
    if HTML_START_PATTERN.match(text):
        return convert_html(text)
    if HTML_FRAGMENT_PATTERN.search(text):
        fragment = LITERAL_BRACKET_PATTERN.sub("&lt;", BREAK_BEFORE_LINE_FEED_PATTERN.sub("", text))
        return convert_html(f"<pre>{fragment}</pre>")
    return text


def convert_html(html: str) -> str:
    from chartreview.notes.formats.html_text import convert_html_to_text  # slow to import, and most files have no HTML

    return convert_html_to_text(html)
