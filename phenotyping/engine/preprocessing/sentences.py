"""Rule-based detection of the boundaries of sentences, lines, cells and checkbox items."""

import re

import numpy as np

from notelayout.lines import BULLET
from phenotyping.engine.arrays import BoolArray, IndexArray
from phenotyping.engine.preprocessing.memoization import MemoizedFunction
from phenotyping.engine.preprocessing.positions import SortedPositions
from phenotyping.engine.preprocessing.tokenized_text import TokenizedText
from phenotyping.engine.preprocessing.tokenizer import to_code_points

PARAGRAPH_OR_ITEM = re.compile(rf"\n(?:[ \t\r]*\n|[ \t]*{BULLET})")

_TERMINATORS = to_code_points(".!?;。！？；")
_ABBREVIATIONS = frozenset(("dr", "mr", "mrs", "ms", "sr", "sra", "dra", "vs", "st", "approx", "ggf", "bzw", "evtl"))
_OTHER, _ABBREVIATION, _LETTER = range(3)
_DOTTED_ABBREVIATION = re.compile(r"\b(?i:e\.g|i\.e|p\.o|[bt]\.i\.d|z\.[ ]?[bn]|v\.[ ]?a)\Z")
_MAX_DOTTED_ABBREVIATION_LENGTH = 5


def find_boundaries(text: TokenizedText) -> SortedPositions:
    """Return the offsets of the characters that end a sentence, a logical line, a cell or a checkbox's label."""
    breaks = np.flatnonzero(text.logical_characters <= ord("\n"))  # Tabs and line feeds
    box_offsets = np.array([(box.start, box.label[1]) for box in text.layout.checkboxes], np.intp).ravel()

    punctuation = np.flatnonzero(text.is_punctuation)
    terminators = punctuation[np.isin(text.code_points[text.starts[punctuation]], _TERMINATORS)]
    terminators = terminators[~_is_inner_full_stop(text, terminators)]
    return SortedPositions(np.sort(np.concatenate([text.starts[terminators], breaks, box_offsets])))


def _is_inner_full_stop(text: TokenizedText, tokens: IndexArray) -> BoolArray:
    """Return whether each of `tokens` is a decimal point, or the full stop of an abbreviation or an initial."""
    offsets = text.starts[tokens]
    is_attached = (text.code_points[offsets] == ord(".")) & (text.ends[tokens - 1] == offsets)
    is_decimal_point = _is_digit(text, offsets - 1) & _is_digit(text, offsets + 1)
    previous_classes = text.encode_tokens(_WORD_CLASSES.__getitem__, tokens - 1)
    is_inner = is_decimal_point | (previous_classes == _ABBREVIATION)
    for row in np.flatnonzero(is_attached & (previous_classes == _LETTER)).tolist():
        is_inner[row] = _is_initial(text.string, offsets[row])
    return np.asarray(is_attached & is_inner)


def _is_initial(string: str, offset: int) -> bool:
    """Return whether the full stop at `offset`, which follows one letter, is as in "C. difficile" or "e.g."."""
    following = string[offset + 1 : offset + 4]
    if following.lstrip(" ")[:1].islower() or (following[:1].isalpha() and following[1:2] == "."):
        return True
    return bool(_DOTTED_ABBREVIATION.search(string, max(0, offset - _MAX_DOTTED_ABBREVIATION_LENGTH), offset))


def _is_digit(text: TokenizedText, offsets: IndexArray) -> BoolArray:
    code_points = text.code_points[offsets]
    return np.asarray((code_points >= ord("0")) & (code_points <= ord("9")))


def _classify_word(form: str) -> int:
    if len(form) == 1 and form.isalpha():
        return _LETTER
    return _ABBREVIATION if form.lower() in _ABBREVIATIONS else _OTHER


_WORD_CLASSES = MemoizedFunction(_classify_word)
