"""The phrase lists of `words.toml`."""

import re
import tomllib
import unicodedata
from pathlib import Path

_TABLES = tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))
_ACCENT = re.compile("[\u0300-\u036f]")
_WORD = re.compile(r"[^\W_]+")


def split_folded_words(text: str) -> tuple[str, ...]:
    """Return the words of `text` in lower case and without accents."""
    return tuple(_WORD.findall(_remove_accents(text.lower())))


def list_phrases(name: str) -> list[str]:
    return _split_phrases(_TABLES[name])


def build_alternation(name: str) -> str:
    """Return a case-insensitive regular expression that matches any phrase of the list `name`, longest first."""
    phrases = {spelling for phrase in list_phrases(name) for spelling in (phrase, _remove_accents(phrase))}
    longest_first = sorted(phrases, key=lambda phrase: (-len(phrase), phrase))
    return f"(?i:{'|'.join(map(re.escape, longest_first))})"


def build_heading_index() -> dict[tuple[str, ...], str]:
    """Return the section kind of each known heading, by its folded words."""
    headings = _TABLES["headings"].items()
    return {split_folded_words(title): kind for kind, titles in headings for title in _split_phrases(titles)}


def _split_phrases(text: str) -> list[str]:
    return [phrase.strip() for phrase in re.split(r"[|\n]", text) if phrase.strip()]


def _remove_accents(text: str) -> str:
    return _ACCENT.sub("", unicodedata.normalize("NFD", text))
