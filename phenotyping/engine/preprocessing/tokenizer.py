"""A language-independent tokenizer that reports offsets in code points.

A token is a run of letters and digits, one character of a script written without spaces, one symbol, or one mark of
sentence punctuation. Boundaries are computed with array operations, so there is no Python loop over tokens.
"""

import sys
from functools import cache
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from phenotyping.engine.arrays import BoolArray, IndexArray

CodePoints = NDArray[np.unsignedinteger]

TOKENIZER_VERSION = 1
"""Increment it whenever tokenization changes. Bundles record it, so that an import can report a mismatch."""

# Character classes
SEPARATOR, ALPHANUMERIC, STANDALONE, PUNCTUATION, COMBINING = range(5)
# A character that matches several patterns takes the class of the last one.
_CLASS_PATTERNS = {
    ALPHANUMERIC: r"[\p{L}\p{N}]+",
    STANDALONE: r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=Complex_Context}\p{Sm}\p{So}]+",
    PUNCTUATION: r"\p{Terminal_Punctuation}+",
    COMBINING: r"[\p{M}\p{Emoji_Modifier}\N{ZERO WIDTH JOINER}\N{ZERO WIDTH NON-JOINER}\N{SOFT HYPHEN}]+",
}
_SPACE = np.uint32(ord(" "))


class Tokens(NamedTuple):
    """The tokens of one text, as parallel sequences."""

    surface_forms: list[str]
    starts: IndexArray
    ends: IndexArray
    is_punctuation: BoolArray


def tokenize(text: str) -> Tokens:
    padded = to_code_points(f" {text} ")
    starts, ends, classes = find_token_boundaries(padded)
    # Separating all tokens with spaces and calling `split` is several times faster than slicing each token.
    adjacent_starts = starts[1:][starts[1:] == ends[:-1]]
    spaced = np.insert(np.where(classes == SEPARATOR, _SPACE, padded), adjacent_starts + 1, _SPACE)
    return Tokens(from_code_points(spaced).split(), starts, ends, classes[starts + 1] == PUNCTUATION)


def find_token_boundaries(padded: CodePoints) -> tuple[IndexArray, IndexArray, NDArray[np.uint8]]:
    """Return the tokens' start offsets, their end offsets, and the character class of each element of `padded`.

    `padded` is a text with one space added at each end, so that every token has a character on both sides.
    The offsets refer to the text without those spaces.
    """
    classes = _build_class_table()[padded]
    # A combining character takes the class of its base, which is the last non-combining character before it.
    combining = np.flatnonzero(classes == COMBINING)
    follows_base = np.diff(combining, prepend=-1) > 1
    bases = np.maximum.accumulate(np.where(follows_base, combining - 1, 0))
    classes[combining] = classes[bases]

    is_in_token = classes != SEPARATOR
    is_alphanumeric = classes == ALPHANUMERIC
    is_boundary = ~(is_alphanumeric[1:] & is_alphanumeric[:-1])
    is_boundary[combining - 1] = False
    starts = np.flatnonzero(is_boundary & is_in_token[1:])
    ends = np.flatnonzero(is_boundary & is_in_token[:-1])
    return starts, ends, classes


def to_code_points(text: str) -> CodePoints:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def from_code_points(code_points: CodePoints) -> str:
    return code_points.astype(np.uint32, copy=False).tobytes().decode("utf-32-le", "surrogatepass")


@cache
def _build_class_table() -> NDArray[np.uint8]:
    """Return the character class of every Unicode code point."""
    all_characters = from_code_points(np.arange(sys.maxunicode + 1, dtype=np.uint32))
    classes = np.full(len(all_characters), SEPARATOR, np.uint8)
    for character_class, pattern in _CLASS_PATTERNS.items():
        for match in regex.finditer(pattern, all_characters):
            classes[match.start() : match.end()] = character_class
    return classes
