"""Detection of section headings in a logical text, by their format and their words."""

import re
from collections.abc import Iterator
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

import regex

from notelayout.words import build_heading_index, list_phrases, split_folded_words


class SectionKind(StrEnum):
    FAMILY = "family"
    HISTORY = "history"
    PROBLEMS = "problems"
    PRECAUTIONS = "precautions"
    DIFFERENTIAL = "differential"
    NEGATIVES = "negatives"
    OTHER = "other"
    FIELD = "field"  # A label such as "Tobacco:", which ends a section but is too minor for an outline
    UNKNOWN = "unknown"  # Recognized by its format alone


class Heading(NamedTuple):
    """`end` is after the colon, if there is one."""

    start: int
    end: int
    kind: SectionKind


MAX_TITLE_WORDS = 6
MIN_CAPITALS_TITLE_LENGTH = 6  # A shorter one is usually an abbreviation in a list.
MAX_PLAIN_TITLE_WORDS = 4  # A longer label that is not in title case is a sentence.

_KIND_BY_WORDS = {words: SectionKind(kind) for words, kind in build_heading_index().items()}
_HEADING_NOUNS = frozenset(list_phrases("heading_nouns"))
_NEGATIVE_WORDS = frozenset(list_phrases("no"))
_TITLE_CHARACTER = r"[\p{L}\p{M} /&'’()-]"
_CELL_START = r"(?:\A|[\n\t\f])[ #*=_]*+"
# The words before a colon, and the words of a cell that has no punctuation. Each search starts at the final character.
_LABEL = regex.compile(rf":(?<=(?<!\w)(?P<title>\p{{L}}{_TITLE_CHARACTER}{{0,48}})[ *_]*:)")
_BARE_TITLE = rf"(?<={_CELL_START}(?P<title>\p{{L}}{_TITLE_CHARACTER}{{1,48}}?)[ #*=_]*+"
_BARE_TITLES = {end: regex.compile(rf"{end}(?<![.:\n\t]{end}){_BARE_TITLE}{end})") for end in "\n\t"}
_STARTS_CELL = regex.compile(rf"(?<={_CELL_START})")
_STARTS_SENTENCE = regex.compile(rf"(?<={_CELL_START}|[.,][ ]*)")
_ENDS_LINE = re.compile(r"[ ,*_]*(?:\n|\Z)")
_MARKDOWN_PREFIX = regex.compile(r"(?<=(?:\A|\n)(?:#{2,6}[ ]|\*\*))")
_PRECEDES_PROSE = regex.compile(r"[ ]*\n(?:[-=_]{3}|\n?\p{Lu}\p{Ll}*[ ]\p{Ll}+[ ]\p{Ll})")
_WORD_START = re.compile(r"(?<= )[^\W\d]")


def find_headings(logical_text: str) -> list[Heading]:
    return sorted([*_iterate_labelled_headings(logical_text), *_iterate_bare_headings(logical_text)])


def _iterate_labelled_headings(text: str) -> Iterator[Heading]:
    """Yield the headings that end in a colon."""
    for match in _LABEL.finditer(text, concurrent=False):
        title = match["title"].rstrip()
        start = match.start("title")
        if known := _find_known_suffix(title):
            offset, kind = known
            if kind is SectionKind.FIELD and _has_heading_format(text, title, start, match.end()):
                kind = SectionKind.OTHER
            yield Heading(start + offset, match.end(), kind)
        elif _has_heading_format(text, title, start, match.end()):
            yield Heading(start, match.end(), SectionKind.UNKNOWN)


def _has_heading_format(text: str, title: str, start: int, end: int) -> bool:
    """Return whether a label is capitalized and alone on its line, or is in capitals and starts a sentence."""
    if len(title) >= 4 and title.isupper():
        return bool(_STARTS_SENTENCE.match(text, start))
    is_phrase = len(title.split()) <= MAX_PLAIN_TITLE_WORDS or _is_title_case(title)
    is_title = len(title) >= 3 and title[0].isupper() and is_phrase
    return is_title and bool(_ENDS_LINE.match(text, end) and _STARTS_CELL.match(text, start))


def _iterate_bare_headings(text: str) -> Iterator[Heading]:
    """Yield the headings that are alone in their line or cell and have no colon."""
    text += "\n"  # The last line needs a terminator too.
    for terminator, pattern in _BARE_TITLES.items():
        for match in pattern.finditer(text, concurrent=False) if terminator in text else ():
            title = match["title"].rstrip()
            start = match.start("title")
            kind = _classify_title(title, has_colon=False)
            if kind is None and _has_bare_heading_format(text, title, start):
                kind = SectionKind.UNKNOWN
            if kind is not None:
                yield Heading(start, start + len(title), kind)


def _has_bare_heading_format(text: str, title: str, start: int) -> bool:
    """Return whether a title is a Markdown heading, or is in capitals above a rule or a line of prose."""
    if title.isupper() and len(title) >= MIN_CAPITALS_TITLE_LENGTH and _PRECEDES_PROSE.match(text, start + len(title)):
        return True
    return bool(_MARKDOWN_PREFIX.match(text, start))


@lru_cache(maxsize=10_000)
def _find_known_suffix(title: str) -> tuple[int, SectionKind] | None:
    """Return the offset and kind of the heading that ends `title`, which flattened text can join to other words."""
    offsets = [0, *(match.start() for match in _WORD_START.finditer(title))]
    kind_by_offset = {offset: _KIND_BY_WORDS.get(split_folded_words(title[offset:])) for offset in offsets}
    if kind := kind_by_offset[0]:
        return 0, kind
    # "Discharge Medications" is one heading, but "gout FH" is a word and a heading.
    is_whole_title = _classify_title(title, has_colon=True) is not None
    for offset, kind in kind_by_offset.items():
        if kind and (title[offset].isupper() or kind is SectionKind.FAMILY):
            is_qualified = is_whole_title or title.istitle() or title.isupper()
            return 0 if is_qualified else offset, kind
    return (0, SectionKind.OTHER) if is_whole_title else None


@lru_cache(maxsize=10_000)
def _classify_title(title: str, *, has_colon: bool) -> SectionKind | None:
    """Return the kind of a known heading, `OTHER` for a short title that ends in a heading noun, or else None."""
    words = split_folded_words(title)
    if kind := _KIND_BY_WORDS.get(words):
        return kind if has_colon or kind is not SectionKind.FIELD else None
    if not 2 <= len(words) <= MAX_TITLE_WORDS or words[0] in _NEGATIVE_WORDS or not title[0].isupper():
        return None
    if _is_title_case(title):
        has_noun = words[-1] in _HEADING_NOUNS or (words[0] in _HEADING_NOUNS and words[1] in ("in", "on", "at"))
    else:
        has_noun = has_colon and len(words) <= 3 and words[-1] in _HEADING_NOUNS
    return SectionKind.OTHER if has_noun else None


def _is_title_case(title: str) -> bool:
    return not any(word[0].islower() for word in title.split() if len(word) > 3)
