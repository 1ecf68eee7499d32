"""Parsing of the packaged TOML files that list triggers and terms."""

import tomllib
from pathlib import Path
from typing import Any


def read_toml(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text(encoding="utf-8"))


def split_phrase_list(text: str) -> list[str]:
    """Return the non-empty phrases of `text`, which are separated by "|" or line breaks."""
    phrases = (phrase.strip() for phrase in text.replace("\n", "|").split("|"))
    return [phrase for phrase in phrases if phrase]
