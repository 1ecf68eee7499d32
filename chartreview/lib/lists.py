"""Lists that users type on one line."""

import re

_NUMBER = r"[-−]?\d+(?:[.,]\d+)*+"
_NUMBERS_AFTER_OPERATOR = rf"(?:[<>=≤≥]|\bbetween\b) *{_NUMBER}(?: ?%? ?(?:[-–]|and|to) ?{_NUMBER})?"
_LOWER_LIMIT = r"(?<![\w.])\d++,\d++(?= ?%? ?[<≤])"  # As in "18,5 <= BMI < 25"
_ENTRY = re.compile(rf"(?i)(?:{_NUMBERS_AFTER_OPERATOR}|{_LOWER_LIMIT}|[^,;\r\n])+")


def split_list(text: str) -> list[str]:
    """Return the distinct entries between the commas, semicolons and line breaks of `text`, stripped and not blank.

    A comma inside a number of a comparison, as in "HbA1c > 6,5" and "platelets < 100,000", separates nothing.
    """
    entries = (entry.strip() for entry in _ENTRY.findall(text))
    return list(dict.fromkeys(filter(None, entries)))
