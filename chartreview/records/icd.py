"""The version of an ICD code. Many codes, such as V45 and E850, mean different things in ICD-9 and ICD-10."""

import re

_VERSION_PATTERN = re.compile(r"(?:icd[\s_-]*)?0?(?P<version>9|10|11)(?:\.0)?(?:[\s_-]*(?:cm|pcs|proc|code))?", re.I)
_VERSIONED_CODE_PATTERN = re.compile(r"\s*icd[\s-]*(?P<version>9|10|11)(?:-?cm|-?pcs)?(?:\s*:|\s)(?P<code>.*)", re.I)


def parse_icd_version(text: str) -> int | None:
    """Return the version that a cell or column name such as "9", "ICD10CM" or "icd9_code" gives, or else None."""
    match = _VERSION_PATTERN.fullmatch(text)
    return int(match["version"]) if match else None


def split_icd_version(value: str) -> tuple[int | None, str]:
    """Split a rule's value such as "ICD9:V45" or "ICD-9 V45" into its version, or None if it has none, and its code."""
    match = _VERSIONED_CODE_PATTERN.fullmatch(value)
    return (int(match["version"]), match["code"]) if match else (None, value)
