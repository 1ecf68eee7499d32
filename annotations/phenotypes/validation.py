"""The limits and the canonical form of a phenotype's definition text and keywords."""

import re
from collections.abc import Iterable, Sequence

from chartreview.lib.exceptions import UserError
from chartreview.lib.lists import split_list
from chartreview.notes.search.comparisons import describe_comparison_error, is_malformed_comparison

MAX_DEFINITION_LENGTH = 5000
MAX_KEYWORD_LENGTH = 100
MAX_KEYWORD_COUNT = 200
MAX_KEYWORD_LIST_LENGTH = 2000
"""The length of all keywords joined with ", ", which is how the phenotype form shows them."""


def normalize_definition_text(text: str) -> str:
    """Strip `text` and convert its line ends to LF, since a browser submits every line end as CRLF."""
    return re.sub(r"\r\n?", "\n", text).strip()


def normalize_keywords(keywords: Iterable[str]) -> list[str]:
    """Split `keywords` at the form's separators, strip them, and remove blanks and repeats."""
    return split_list("\n".join(keywords))


def validate_definition_text(text: str) -> None:
    if len(text) > MAX_DEFINITION_LENGTH:
        raise UserError(f"A definition can have up to {MAX_DEFINITION_LENGTH:,} characters.")


def validate_keywords(keywords: Sequence[str]) -> None:
    if any(len(keyword) > MAX_KEYWORD_LENGTH for keyword in keywords):
        raise UserError(f"A keyword can have up to {MAX_KEYWORD_LENGTH} characters.")
    if len(keywords) > MAX_KEYWORD_COUNT or len(", ".join(keywords)) > MAX_KEYWORD_LIST_LENGTH:
        raise UserError(
            f"A phenotype can have {MAX_KEYWORD_COUNT} keywords, of {MAX_KEYWORD_LIST_LENGTH:,} characters in all."
        )
    if keyword := next(filter(is_malformed_comparison, keywords), None):
        raise UserError(f"The keyword “{keyword}” cannot be read. {describe_comparison_error(keyword)}")
