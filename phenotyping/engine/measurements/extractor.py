"""Extraction of measurements from a note, one passage at a time."""

import re
from itertools import pairwise

from phenotyping.engine.measurements.measurement import Measurement

# A full stop at the end of a line, or between a word too long to be an abbreviation and a capital letter
_PASSAGE_END = re.compile(r"\.(?:\r?\n|(?<=\S{5}\.) +(?=[A-Z]))")


def extract_measurements(text: str) -> list[Measurement]:
    """Return the measurements in `text`, in the order of their values."""
    passages = pairwise(find_passage_bounds(text))
    return [measurement for start, end in passages for measurement in extract_from_passage(text, start, end)]


def find_passage_bounds(text: str) -> list[int]:
    """Return the offsets, from 0 to `len(text)`, that split `text` into passages which are read independently."""
    return [0, *[match.end() for match in _PASSAGE_END.finditer(text)], len(text)]


def extract_from_passage(text: str, start: int, end: int) -> list[Measurement]:
    # This module compiles large patterns, which most processes do not need.
    from phenotyping.engine.measurements.passage_reader import read_passage

    return [measurement.shift(start) for measurement in read_passage(text[start:end])]
