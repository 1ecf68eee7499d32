"""The word lists in the `data` directory."""

from functools import cache
from pathlib import Path

from phenotyping.engine.preprocessing.phrase_lists import read_toml

DATA_DIRECTORY = Path(__file__).with_name("data")


@cache
def load_common_words() -> frozenset[str]:
    """Return the common English words that are also an abbreviation, brand name or synonym of some concept."""
    return frozenset(read_toml(DATA_DIRECTORY / "common_words.toml")["words"].split())
