"""The cell values that stand for a missing value. Every import uses these definitions."""

import re
from string import ascii_letters

SQL_NULLS = ("NULL", "null", "Null", "(null)", "[NULL]", "<null>", "\\N")
DATA_FRAME_NULLS = ("NA", "<NA>", "NaN", "nan", "NaT")
SAS_AND_STATA_NULLS = (".", "._", *(f".{letter}" for letter in ascii_letters))
SPREADSHEET_ERRORS = ("#N/A", "#NULL!", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#DIV/0!", "#SPILL!", "#NV", "#N/D")
MISSING_MARKERS = frozenset(("", *SQL_NULLS, *DATA_FRAME_NULLS, *SAS_AND_STATA_NULLS, *SPREADSHEET_ERRORS))
"""What software writes for no value. They are case-sensitive, because "Na" is sodium and "Nan" is a name."""

MISSING_CODES = frozenset(
    {
        *("ni", "inv", "unk", "nask", "asku", "nav", "msk", "na", "navu"),
        *("np", "qs", "qi", "trc", "unc", "der", "pinf", "ninf", "oth"),
    }
)
"""REDCap's missing data codes, which derive from HL7's null flavors, in lower case."""
LABELLED_CODE_PATTERN = re.compile(r"[^()]{1,60} \((?P<code>[A-Z]{2,4})\)")  # as in "Not asked (NASK)"

_FOLDED_UNKNOWN_VALUES = MISSING_CODES | {"n/a", *map(str.casefold, MISSING_MARKERS)}
_FOLDED_PLACEHOLDER_IDS = _FOLDED_UNKNOWN_VALUES | {"none", "unknown"}


def is_missing(value: str) -> bool:
    """Return whether `value` is blank or one of `MISSING_MARKERS`. Use it for names and free text."""
    return value.strip() in MISSING_MARKERS


def is_missing_or_unknown(value: str) -> bool:
    """Return whether `value`, in any case, is missing, "N/A" or one of `MISSING_CODES`.

    Use it for answers and numbers. In a name, a code can be an abbreviation, as NP is for nurse practitioner.
    """
    value = value.strip()
    if value.endswith(")") and (match := LABELLED_CODE_PATTERN.fullmatch(value)):
        return match["code"].casefold() in MISSING_CODES
    return value.casefold() in _FOLDED_UNKNOWN_VALUES


def is_missing_identifier(value: str) -> bool:
    """Return whether `value` is a placeholder, which as an id would merge unrelated patients or encounters."""
    return value.strip().casefold() in _FOLDED_PLACEHOLDER_IDS or (")" in value and is_missing_or_unknown(value))
