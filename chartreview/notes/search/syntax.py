"""Rejecting the operators of other query languages, which tokenisation would otherwise drop as punctuation.

A message quotes only the operator. The rest of a query may be a patient's name.
"""

import regex

from chartreview.lib.exceptions import UserError

QUOTING_ADVICE = "If it is part of the text, put that text in double quotes."
RANGE_ADVICE = "To find a range of values, type a comparison such as 25 <= BMI < 30."
GROUPING_ADVICE = f"Parentheses can only enclose alternatives, as in (etoh OR alcohol). {QUOTING_ADVICE}"
WILDCARD_ADVICE = "The only wildcard is a * at the end of a word or phrase, as in cirrho*."

# Each item is the pattern of an operator, and the advice that its error message gives.
REJECTED_ANYWHERE = [
    (regex.compile(r"\*(?!\d|$)|^\*"), WILDCARD_ADVICE),  # an allele such as HLA-B*57 is text
]
REJECTED_OUTSIDE_QUOTES = [
    (regex.compile(r"(?<=\d)\.\.(?=\d)"), RANGE_ADVICE),
    (regex.compile(r"^(?:NEAR|ADJ|AROUND)(?=[/\d(]|$)|~"), 'To find words in a row, use a phrase: "heart failure".'),
    (regex.compile(r"^XOR$|\|+|&&|^[&!+-]"), f"The operators are AND, OR, NOT and -word. {QUOTING_ADVICE}"),
    (regex.compile(r"(?<=\w)\?|^%|(?<=\p{L})[%$]$"), f"{WILDCARD_ADVICE} {QUOTING_ADVICE}"),
    (regex.compile(r"(?<=\p{L}):(?=.)"), f"The cohort builder filters by type, date and attribute. {QUOTING_ADVICE}"),
    (regex.compile(r"[\[\]{}\\]|(?<!\d)\^|^/(?=.+/$)"), f"Search has no patterns. {QUOTING_ADVICE}"),
    (regex.compile(r"^['‘`]"), 'Put a phrase in double quotes: "heart failure".'),
]


def reject_unsupported_operators(text: str, *, quoted: bool) -> None:
    """Raise `UserError` if `text`, which is one word or the content of one quoted phrase, has such an operator."""
    rejected_operators = REJECTED_ANYWHERE if quoted else REJECTED_ANYWHERE + REJECTED_OUTSIDE_QUOTES
    for pattern, advice in rejected_operators:
        if match := pattern.search(text):
            raise build_syntax_error(match[0], advice)


def build_syntax_error(operator: str, advice: str) -> UserError:
    return UserError(f"Search does not support “{operator}” here. {advice}")
