"""The words that files use as answers, in the form that `normalize_value` returns."""

import re

from annotations.phenotypes.scales import AnswerSide

YES_VALUES = ("1", "yes", "y", "true", "t", "present", "positive", "checked")
NO_VALUES = ("0", "no", "n", "false", "f", "absent", "negative", "unchecked")
# Spreadsheets and REDCap write these in German, French and Spanish locales.
LOCALIZED_YES_VALUES = ("ja", "wahr", "oui", "vrai", "sí", "verdadero")
LOCALIZED_NO_VALUES = ("nein", "falsch", "non", "faux", "falso")
UNSURE_VALUES = ("unsure", "?")
SIDE_BY_VALUE = {
    **dict.fromkeys(YES_VALUES + LOCALIZED_YES_VALUES, AnswerSide.POSITIVE),
    **dict.fromkeys(NO_VALUES + LOCALIZED_NO_VALUES, AnswerSide.NEGATIVE),
    **dict.fromkeys(UNSURE_VALUES, AnswerSide.SENIOR),
}

HEDGE_VALUES = frozenset(
    {
        *("maybe", "possible", "possibly", "probable", "probably", "likely", "unlikely", "suspected", "uncertain"),
        *("unclear", "unknown", "not sure", "don't know", "cannot tell", "can't tell", "equivocal", "indeterminate"),
    }
)
"""Read as unsure if a form offered them as choices. In a plain table, the user must map them."""

MISSING_CODE_LABELS = frozenset(
    {"no information", "not asked", "asked but unknown", "temporarily unavailable", "masked", "not applicable"}
    | {"not available"}
)
"""The labels of REDCap's missing data codes, which a label export has in place of the codes."""

AFFIRMING_QUALIFIERS = frozenset(
    {
        *("affirmed", "asserted", "confirmed", "certain", "definite", "current", "active", "patient", "not negated"),
        *("mild", "moderate", "severe", "acute", "chronic", "left", "right", "bilateral"),
    }
)
NEGATING_QUALIFIERS = frozenset({"negated", "negation", "neg", "denied", "not present", "ruled out"})
EMPTY_SELECTION_VALUES = frozenset({"none", "none of the above", "none of these", "neither", "no finding"})
OTHER_ANSWER_VALUES = frozenset(
    {
        *("other", "never", "former", "past", "historical", "history", "resolved", "hypothetical", "conditional"),
        *("family", "family member", "someone else", "low", "medium", "high", "normal", "abnormal", "neutral"),
        *("n/a", "na", "unk", "pos", "skip", "unusable", "highly probable", "definitely not", "case", "control"),
    }
)
"""Answers that do not say whether the patient has the phenotype."""

ANSWER_WORDS = frozenset(SIDE_BY_VALUE).union(
    HEDGE_VALUES,
    MISSING_CODE_LABELS,
    AFFIRMING_QUALIFIERS,
    NEGATING_QUALIFIERS,
    EMPTY_SELECTION_VALUES,
    OTHER_ANSWER_VALUES,
)
ANSWER_PHRASE_PATTERN = re.compile(r"(?:yes|no|not)[ ,:(].{1,36}|-?\d{1,4}(?:[.,]\d{1,2})?")
NUMBER_PATTERN = re.compile(r"[+-]?(?:0|[1-9][0-9]{0,8})(?:[.,][0-9]{1,20})?(?:e[+-]?[0-9]{1,2})?")
SINGLE_ITEM_LIST_PATTERN = re.compile(r'\["([^"]*)"\]')
ASCII_PUNCTUATION = str.maketrans("\N{MINUS SIGN}\N{RIGHT SINGLE QUOTATION MARK}", "-'")


def normalize_value(cell: str) -> str:
    """Fold the case and whitespace of `cell`. Reduce "-1.00E+00" to "-1", and the JSON list `["Yes"]` to "yes"."""
    value = " ".join(cell.casefold().translate(ASCII_PUNCTUATION).split())
    if match := SINGLE_ITEM_LIST_PATTERN.fullmatch(value):
        value = match[1]
    if NUMBER_PATTERN.fullmatch(value) and (number := float(value.replace(",", "."))).is_integer():
        return str(int(number))
    return value


def is_answer_word(value: str) -> bool:
    """Return whether the normalized `value` is an answer of any kind, and therefore not the name of a phenotype."""
    return value in ANSWER_WORDS or bool(ANSWER_PHRASE_PATTERN.fullmatch(value))
