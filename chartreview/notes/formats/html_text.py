"""The visible text of an HTML document. This module is slow to import."""

import re
from collections.abc import Iterator
from typing import Any

import lxml.html
import tinycss2
from cssselect2 import ElementWrapper, Matcher, SelectorError, compile_selector_list
from inscriptis.css_profiles import CSS_PROFILES
from inscriptis.html_engine import Inscriptis
from inscriptis.model.config import ParserConfig
from lxml.html import HtmlElement

from chartreview.notes.formats.decoding import sanitize_text
from chartreview.notes.formats.symbol_fonts import is_symbol_font, translate_symbols
from chartreview.notes.formats.visible_text import format_checkbox, get_superscript_prefix, trim_whitespace

MAX_SELECTORS = 1000
MAX_SELECTOR_STEPS = 2_000_000
XML_DECLARATION_PATTERN = re.compile(r"\A\s*<\?xml[^>]*>")
STYLE_PROPERTIES = {"display", "visibility", "text-decoration", "vertical-align", "font-family", "mso-hide"}
# Most documents have none of these, and then their CSS is not parsed.
STYLE_KEYWORDS = (
    "display",
    "visibility",
    "hidden",
    "line-through",
    "vertical-align",
    "symbol",
    "wingdings",
    "webdings",
    "mso-hide",
)
DEFAULT_STYLES = {
    "s": {"text-decoration": "line-through"},
    "strike": {"text-decoration": "line-through"},
    "del": {"text-decoration": "line-through"},
    "sup": {"vertical-align": "super"},
}
REWRITTEN_TAGS = (*DEFAULT_STYLES, "input", "select", "textarea")
INVISIBLE_INPUT_TYPES = {"hidden", "password", "submit", "reset", "button", "image", "file"}

type Style = dict[str, str]
type Declaration = tuple[str, str, bool]
"""A CSS property, its value, and whether it is `!important`."""


def convert_html_to_text(html: str) -> str:
    """Return the visible text of `html`. Raise `ValueError` if it cannot be parsed whole."""
    # Without `huge_tree`, libxml2 silently drops all that follows the 256th unclosed tag.
    parser = lxml.html.HTMLParser(huge_tree=True, remove_comments=True, remove_pis=True)
    parser.feed(sanitize_text(XML_DECLARATION_PATTERN.sub("", html)) or " ")
    root = parser.close()
    if root is None:
        return ""
    try:
        lowercase_html = html.lower()
        styles = _compute_styles(root) if any(keyword in lowercase_html for keyword in STYLE_KEYWORDS) else {}
        if styles or "aria-checked" in lowercase_html or next(root.iter(*REWRITTEN_TAGS), None) is not None:
            _apply_formatting(root, styles, font_name="")
        return trim_whitespace(Inscriptis(root, ParserConfig(css=CSS_PROFILES["strict"])).get_text())
    except RecursionError:
        raise ValueError("elements are nested too deeply") from None


def _compute_styles(root: HtmlElement) -> dict[HtmlElement, Style]:
    """Return the cascaded `STYLE_PROPERTIES` of each element, from the style sheets and its own style attribute."""
    matcher = _build_matcher(root)
    styles = {}
    for wrapper in _wrap_with_step_limit(root).iter_subtree():
        declarations = []
        for _, _, pseudo_element, rule_declarations in matcher.match(wrapper):  # in ascending specificity
            if not pseudo_element:
                declarations += rule_declarations
        if inline_style := wrapper.etree_element.get("style"):
            declarations += _parse_declarations(inline_style)
        declarations.sort(key=lambda declaration: declaration[2])
        styles[wrapper.etree_element] = {name: value for name, value, _ in declarations}
    return styles


def _wrap_with_step_limit(root: HtmlElement) -> Any:
    """Return an `ElementWrapper` that limits matching, whose time is exponential in a selector's combinators."""
    step_count = 0

    def count_steps(wrappers: tuple[Any, ...]) -> tuple[Any, ...]:
        nonlocal step_count
        step_count += len(wrappers)
        if step_count > MAX_SELECTOR_STEPS:
            raise ValueError(f"matching the style sheets takes more than {MAX_SELECTOR_STEPS} steps")
        return wrappers

    class LimitedWrapper(ElementWrapper):  # type: ignore[misc]
        @property
        def ancestors(self) -> tuple[Any, ...]:
            return count_steps(super().ancestors)

        @property
        def previous_siblings(self) -> tuple[Any, ...]:
            return count_steps(super().previous_siblings)

    return LimitedWrapper.from_html_root(root)


def _build_matcher(root: HtmlElement) -> Matcher:
    matcher = Matcher()
    selector_count = 0
    for rule in _iterate_style_rules(root):
        declarations = _parse_declarations(rule.content)
        try:
            selectors = compile_selector_list(rule.prelude) if declarations else []
        except SelectorError:
            continue  # as a browser does
        for selector in selectors:
            matcher.add_selector(selector, declarations)
        selector_count += len(selectors)
        if selector_count > MAX_SELECTORS:
            raise ValueError(f"the style sheets have more than {MAX_SELECTORS} selectors")
    return matcher


def _iterate_style_rules(root: HtmlElement) -> Iterator[Any]:
    """Yield the rules that apply on a screen of any size."""
    for element in root.iter("style"):
        if not _is_screen_media(element.get("media", "all")):
            continue
        for rule in tinycss2.parse_stylesheet(element.text or ""):
            is_media_rule = rule.type == "at-rule" and rule.lower_at_keyword == "media"
            if is_media_rule and rule.content and _is_screen_media(tinycss2.serialize(rule.prelude)):
                yield from (inner for inner in tinycss2.parse_rule_list(rule.content) if inner.type == "qualified-rule")
            elif rule.type == "qualified-rule":
                yield rule


def _is_screen_media(media_queries: str) -> bool:
    return any(query.strip().lower() in ("", "all", "screen") for query in media_queries.split(","))


def _parse_declarations(content: Any) -> list[Declaration]:
    declarations = []
    for node in tinycss2.parse_blocks_contents(content):
        name = node.lower_name.removesuffix("-line") if node.type == "declaration" else ""
        if name in STYLE_PROPERTIES:
            declarations.append((name, tinycss2.serialize(node.value).strip().lower(), node.important))
    return declarations


def _apply_formatting(element: HtmlElement, styles: dict[HtmlElement, Style], font_name: str) -> None:
    """Rewrite the subtree of `element`, so that its text alone says what its formatting and form controls show."""
    style = DEFAULT_STYLES.get(element.tag, {}) | styles.get(element, {})
    if _is_omitted(element, style):
        is_cell = element.tag in ("td", "th")
        element.clear(keep_tail=True)
        if not is_cell:  # an empty cell keeps the columns aligned
            element.tag = "span"
        return
    if (value := _get_control_text(element)) is not None:
        element.clear(keep_tail=True)
        element.tag = "span"
        element.text = value
        return

    if font_family := style.get("font-family") or element.get("face"):
        font_name = font_family.split(",")[0].strip("\"' ")
    for child in element:
        _apply_formatting(child, styles, font_name)
    if is_symbol_font(font_name):
        _translate_own_text(element, font_name)
    if element.get("role") in ("checkbox", "radio", "switch") and element.get("aria-checked"):
        _prepend_text(element, f" {format_checkbox(element.get('aria-checked') == 'true')} ")
    if style.get("vertical-align") == "super":
        _prepend_text(element, get_superscript_prefix(element.text_content()))
    if element.tag == "textarea":
        element.tag = "pre"


def _is_omitted(element: HtmlElement, style: Style) -> bool:
    return (
        style.get("display") == "none"
        or style.get("visibility") in ("hidden", "collapse")
        or style.get("mso-hide") == "all"
        or "line-through" in style.get("text-decoration", "")
        or "hidden" in element.attrib
    )


def _get_control_text(element: HtmlElement) -> str | None:
    """Return what an `input` or `select` element displays, or None for any other element."""
    if element.tag == "select":
        options = list(element.iter("option"))
        selected_options = [option for option in options if "selected" in option.attrib]
        if "multiple" not in element.attrib:
            selected_options = selected_options[-1:] or options[:1]
        return f" {', '.join(option.text_content().strip() for option in selected_options)} "
    if element.tag != "input":
        return None
    input_type = element.get("type", "text").lower()
    if input_type in ("checkbox", "radio"):
        return f" {format_checkbox('checked' in element.attrib)} "
    return "" if input_type in INVISIBLE_INPUT_TYPES else f" {element.get('value', '')} "


def _translate_own_text(element: HtmlElement, font_name: str) -> None:
    # A no-break space pads list markers, and is no glyph of the font.
    def translate(text: str | None) -> str:
        return translate_symbols((text or "").replace("\N{NO-BREAK SPACE}", " "), font_name)

    element.text = translate(element.text)
    for child in element:
        child.tail = translate(child.tail)


def _prepend_text(element: HtmlElement, text: str) -> None:
    element.text = text + (element.text or "")
