"""The layout around tokens, as a summary of the characters between each token and the one before it."""

from enum import IntFlag

import numpy as np
from numpy.typing import NDArray

from phenotyping.engine.preprocessing.positions import expand_ranges
from phenotyping.engine.preprocessing.tokenized_text import TokenizedText

GapFlags = NDArray[np.uint8]


class Gap(IntFlag):
    """What a gap contains. A single space and an empty gap have no flag. Models store these values."""

    LINE_BREAK = 1
    WIDE_SPACE = 2  # A tab or consecutive spaces, as between the cells of a table
    OPENING_BRACKET = 4
    CLOSING_BRACKET = 8
    DASH = 16
    OTHER = 32


_CHARACTERS_BY_FLAG = {
    Gap(0): " \r\N{NO-BREAK SPACE}",
    Gap.LINE_BREAK: "\n",
    Gap.WIDE_SPACE: "\t",
    Gap.OPENING_BRACKET: "([{",
    Gap.CLOSING_BRACKET: ")]}",
    Gap.DASH: "-\N{HYPHEN}\N{NON-BREAKING HYPHEN}\N{EN DASH}\N{EM DASH}",
}
_SPACE = ord(" ")


def compute_gap_flags(text: TokenizedText) -> GapFlags:
    """Return the flags of the gap before each token. The first token of a note follows a line break."""
    gap_starts = np.concatenate([[0], text.ends])[:-1]
    # The gap before a note's first token must not include the end of the previous note.
    has_tokens = np.diff(text.note_token_bounds) > 0
    first_tokens = text.note_token_bounds[:-1][has_tokens]
    gap_starts[first_tokens] = text.note_offsets[:-1][has_tokens]
    lengths = text.starts - gap_starts
    tokens = np.flatnonzero((lengths > 1) | ((lengths == 1) & (text.code_points[gap_starts] != _SPACE)))
    offsets = expand_ranges(gap_starts[tokens], text.starts[tokens])
    code_points = text.code_points[offsets]
    character_flags = _build_flag_table().take(code_points, mode="clip")
    character_flags[(code_points == _SPACE) & (text.code_points[offsets + 1] == _SPACE)] = Gap.WIDE_SPACE

    flags = np.zeros(text.token_count, np.uint8)
    flags[tokens] = np.bitwise_or.reduceat(character_flags, lengths[tokens].cumsum() - lengths[tokens])
    flags[first_tokens] |= Gap.LINE_BREAK.value
    return flags


def _build_flag_table() -> GapFlags:
    """Return the flag of each code point. The last entry stands for all higher ones."""
    table = np.full(ord(max("".join(_CHARACTERS_BY_FLAG.values()))) + 2, Gap.OTHER, np.uint8)
    for flag, characters in _CHARACTERS_BY_FLAG.items():
        table[list(map(ord, characters))] = flag
    return table
