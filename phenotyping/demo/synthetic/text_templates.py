"""The template language of the files in `phrases/`.

`{a|b}` chooses one alternative and can be nested. `{2-9}` and `{0.5-1.5}` draw a number. `{name}` inserts a fact or a
pronoun. `[Square brackets]` mark evidence of a condition.
"""

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

from phenotyping.demo.synthetic.conditions import CONDITIONS

EvidenceSpans = dict[str, tuple[tuple[int, int], ...]]
"""The (start, end) offsets of the evidence for each condition, by condition name."""

_PHRASES_DIRECTORY = Path(__file__).with_name("phrases")
_MISSPELLING_RATE = 0.08
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_NUMBER_RANGE = re.compile(r"(?P<low>\d+(?:\.(?P<decimals>\d+))?)-(?P<high>[\d.]+)")
# Control characters delimit the evidence until the text is final, so that no edit can shift a span.
_START_MARKER_BY_CONDITION = {condition.name: chr(0x10 + index) for index, condition in enumerate(CONDITIONS)}
_CONDITION_BY_START_MARKER = {marker: name for name, marker in _START_MARKER_BY_CONDITION.items()}
_END_MARKER = "\x03"
_MARKED_SPAN = re.compile(f"(?P<marker>[{''.join(_CONDITION_BY_START_MARKER)}])(?P<text>.*?){_END_MARKER}")


@cache
def load_phrases(file_stem: str) -> dict[str, Any]:
    return tomllib.loads((_PHRASES_DIRECTORY / f"{file_stem}.toml").read_text("utf-8"))


def render_template(rng: Random, template: str, facts: Mapping[str, str]) -> str:
    """Replace the placeholders of `template`, innermost first."""

    def render_placeholder(match: re.Match[str]) -> str:
        content: str = match[1]
        if "|" in content:
            return rng.choice(content.split("|"))
        if bounds := _NUMBER_RANGE.fullmatch(content):
            number = rng.uniform(float(bounds["low"]), float(bounds["high"]))
            decimal_count = len(bounds["decimals"] or "")
            return f"{number:.{decimal_count}f}"
        return facts[content]

    replacement_count = 1
    while replacement_count and "{" in template:
        template, replacement_count = _PLACEHOLDER.subn(render_placeholder, template)
    return template


def draw_facts(rng: Random, templates: Mapping[str, str], facts: dict[str, str]) -> None:
    """Render `templates` into `facts` in order, so that each can refer to the earlier ones."""
    for name, template in templates.items():
        facts[name] = render_template(rng, template, facts)


def capitalize_text(text: str) -> str:
    """Upper-case the first character that is not an evidence marker."""
    end = 2 if text[:1] in _CONDITION_BY_START_MARKER else 1
    return text[:end].upper() + text[end:]


def add_misspellings(rng: Random, text: str) -> str:
    for word, misspelling in load_phrases("note")["misspellings"].items():
        if rng.random() < _MISSPELLING_RATE:
            text = text.replace(word, misspelling, 1)
    return text


def mark_evidence(text: str, condition_name: str) -> str:
    return text.replace("[", _START_MARKER_BY_CONDITION[condition_name]).replace("]", _END_MARKER)


def extract_evidence(marked_text: str) -> tuple[str, EvidenceSpans]:
    """Return `marked_text` without its markers, and the spans that they delimited."""
    evidence: EvidenceSpans = {}
    for index, match in enumerate(_MARKED_SPAN.finditer(marked_text)):
        name = _CONDITION_BY_START_MARKER[match["marker"]]
        start = match.start() - 2 * index  # Each earlier span loses its two markers.
        evidence[name] = (*evidence.get(name, ()), (start, start + len(match["text"])))
    return _MARKED_SPAN.sub(r"\g<text>", marked_text), evidence
