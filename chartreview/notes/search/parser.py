"""Parsing a query: words, "phrases", prefixes*, comparisons, OR and -exclusions.

query   = clause {["AND"] clause}
clause  = ("NOT" | "-") operand | operand {"OR" operand}
operand = term | "(" term {"OR" term} ")"
"""

from collections import deque
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import regex

from chartreview.lib.exceptions import UserError
from chartreview.notes.search.comparisons import ComparisonTerm
from chartreview.notes.search.lexer import iterate_lexemes
from chartreview.notes.search.syntax import (
    GROUPING_ADVICE,
    QUOTING_ADVICE,
    build_syntax_error,
    reject_unsupported_operators,
)
from chartreview.notes.search.tokens import (
    GAP_TOKEN,
    MAX_TOKEN_LENGTH,
    SPACED_CHARACTER,
    UNSPACED_LETTER,
    fold_text,
    is_unspaced,
    separate_tokens,
)

MAX_QUERY_LENGTH = 1000
MAX_TERMS = 30
MAX_PHRASE_WORDS = 20
MAX_PHRASE_TOKENS = 60
MIN_PREFIX_LENGTH = 3


@dataclass(frozen=True)
class SearchTerm:
    """One or more consecutive folded words. Punctuation separates words, so `covid-19` and `s/p` have two."""

    words: tuple[str, ...]
    prefix: bool = False
    """Whether the last word also matches longer words that start with it."""

    @cached_property
    def tokens(self) -> list[str]:
        """The consecutive index tokens that it matches."""
        return separate_tokens(" ".join(self.words)).split()

    @cached_property
    def pattern(self) -> regex.Pattern[str]:
        """The pattern that matches it in folded text."""
        first = self.tokens[0]
        last = self.tokens[-1]
        # A pattern that starts with a literal is many times faster, so the word boundary is checked after `first`.
        parts = [first]
        if not is_unspaced(first):
            parts.append(rf"(?<=(?:^| |{UNSPACED_LETTER}\p{{M}}*){first})")
        parts += [_build_continuation(previous, token) for previous, token in pairwise(self.tokens)]
        if is_unspaced(last):
            parts.append(r"(?!\p{M})")
        else:
            parts.append(f"{SPACED_CHARACTER}*" if self.prefix else f"(?!{SPACED_CHARACTER})")
        return regex.compile("".join(parts), regex.V1)


def _build_continuation(previous: str, token: str) -> str:
    """Return the pattern for `token` and for the spaces that may separate it from `previous`."""
    if token == GAP_TOKEN:
        return " +"
    if previous == GAP_TOKEN or (is_unspaced(previous) and is_unspaced(token)):
        return token
    return f" *{token}" if is_unspaced(previous) or is_unspaced(token) else f" +{token}"


type QueryTerm = SearchTerm | ComparisonTerm


@dataclass(frozen=True)
class SearchQuery:
    required: tuple[tuple[QueryTerm, ...], ...]
    """Groups of alternatives. A chart must have one term of each group, in any of its notes."""
    excluded: tuple[QueryTerm, ...]
    """A chart must have none of these terms."""

    @property
    def positive_terms(self) -> set[QueryTerm]:
        return {term for group in self.required for term in group}

    @property
    def terms(self) -> set[QueryTerm]:
        return self.positive_terms | set(self.excluded)

    @property
    def comparisons(self) -> list[ComparisonTerm]:
        return sorted((term for term in self.terms if isinstance(term, ComparisonTerm)), key=str)


type Lexemes = deque[QueryTerm | str]
"""Terms and operators that are not parsed yet."""


def parse_query(text: str) -> SearchQuery:
    """Parse `text`, or raise `UserError`. Its message never quotes a word of `text`, which may be a patient's name."""
    lexemes: Lexemes = deque(map(_parse_lexeme, iterate_lexemes(text)))
    if not lexemes:
        raise UserError("Type at least one word or number to search for.")
    required: list[tuple[QueryTerm, ...]] = []
    excluded: list[QueryTerm] = []
    while lexemes:
        conjunction = _pop_operator(lexemes, "AND") if required or excluded else ""
        if negation := _pop_operator(lexemes, "NOT", "-"):
            excluded += _parse_operand(lexemes, negation)
            if _pop_operator(lexemes, "OR"):
                raise build_syntax_error("OR", "An exclusion cannot be an alternative. To exclude both, type -a -b.")
        else:
            alternatives = _parse_operand(lexemes, conjunction)
            while _pop_operator(lexemes, "OR"):
                alternatives += _parse_operand(lexemes, "OR")
            required.append(tuple(alternatives))
    query = SearchQuery(tuple(required), tuple(excluded))
    if len(query.terms) > MAX_TERMS:
        raise UserError(f"A search can have up to {MAX_TERMS} words or phrases.")
    return query


def _pop_operator(lexemes: Lexemes, *operators: str) -> str:
    """Remove and return the next lexeme if it is one of `operators`. Otherwise return an empty string."""
    return str(lexemes.popleft()) if lexemes and lexemes[0] in operators else ""


def _parse_operand(lexemes: Lexemes, preceding_operator: str) -> list[QueryTerm]:
    if not _pop_operator(lexemes, "("):
        return [_pop_term(lexemes, preceding_operator)]
    alternatives = [_pop_term(lexemes, "(")]
    while _pop_operator(lexemes, "OR"):
        alternatives.append(_pop_term(lexemes, "OR"))
    if not _pop_operator(lexemes, ")"):
        raise build_syntax_error("(", GROUPING_ADVICE)
    return alternatives


def _pop_term(lexemes: Lexemes, preceding_operator: str) -> QueryTerm:
    lexeme = lexemes.popleft() if lexemes else ""
    if not isinstance(lexeme, str):
        return lexeme
    operators = f"{preceding_operator} {lexeme}".strip()
    if "(" in operators or ")" in operators:
        raise build_syntax_error(operators, GROUPING_ADVICE)
    advice = f"AND and OR go between two words or phrases, and NOT or - goes before one. {QUOTING_ADVICE}"
    raise build_syntax_error(operators, advice)


def _parse_lexeme(match: regex.Match[str] | ComparisonTerm) -> QueryTerm | str:
    if isinstance(match, ComparisonTerm):
        return match
    if match["operator"]:
        return match["operator"]
    if match["unclosed_quote"]:
        raise UserError('A double quote (") is not closed. Put one at each end of the phrase.')
    text = match["word"] or match["phrase"].strip() + match["star"]
    reject_unsupported_operators(text, quoted=not match["word"])
    term = SearchTerm(tuple(fold_text(text).split()), prefix=text.endswith("*"))
    if not term.words:
        raise build_syntax_error(match[0], "Only letters and digits can be searched for, so leave it out.")
    _validate_term_size(term)
    return term


def _validate_term_size(term: SearchTerm) -> None:
    if len(term.words) > MAX_PHRASE_WORDS or max(map(len, term.tokens)) >= MAX_TOKEN_LENGTH:
        raise UserError(f"A phrase can have up to {MAX_PHRASE_WORDS} words, each under {MAX_TOKEN_LENGTH} letters.")
    if len(term.tokens) > MAX_PHRASE_TOKENS:
        raise UserError(f"In a script without spaces, a phrase can have up to {MAX_PHRASE_TOKENS} characters.")
    if term.prefix and len(term.tokens[-1]) < MIN_PREFIX_LENGTH and not is_unspaced(term.tokens[-1]):
        raise UserError(f"Put at least {MIN_PREFIX_LENGTH} letters before a *.")
