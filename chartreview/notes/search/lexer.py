"""Splitting a query into lexemes, and joining those that form a comparison."""

from collections.abc import Iterator, Sequence

import regex

from chartreview.lib.exceptions import UserError
from chartreview.notes.search.comparisons import (
    OPERATOR_PATTERN,
    ComparisonTerm,
    describe_comparison_error,
    parse_comparison_term,
    require_comparison_term,
)

MAX_NAME_LEXEMES = 7
MAX_VALUE_LEXEMES = 8  # After the first operator, as in "25 <= body mass index < 30 kg/m2"

LEXEME_PATTERN = regex.compile(
    r"""
    (?P<operator> (?:AND|OR|NOT)(?=[\s"()]|$) | [()] | (?<![^\s(])-(?=\S) )
    | "(?P<phrase>[^"]*)"(?P<star>\*?)
    | (?P<word> [^\s"()]+ (?: \([^\s"()]+\) [^\s"()]* )* )  # the parentheses of Lp(a) and 25(OH)D are text
    | (?P<unclosed_quote>")
    """,
    regex.VERBOSE,
)
INEQUALITY_PATTERN = regex.compile(r"[<>≤≥≠]")
FULL_WIDTH_TO_ASCII = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
TO_ASCII_SYNTAX = FULL_WIDTH_TO_ASCII | str.maketrans("“”„«»「」−–≦⩽≧⩾", '"""""""--≤≤≥≥')

type LexemeMatches = Sequence[regex.Match[str]]


def iterate_lexemes(text: str) -> Iterator[regex.Match[str] | ComparisonTerm]:
    """Yield each comparison in `text`, and the match of `LEXEME_PATTERN` for every other lexeme."""
    matches = list(LEXEME_PATTERN.finditer(text.translate(TO_ASCII_SYNTAX)))
    consumed_count = 0
    for index, match in enumerate(matches):
        if index < consumed_count:
            continue
        if INEQUALITY_PATTERN.search(match["phrase"] or ""):  # With only "=", it is an ordinary phrase.
            yield from matches[consumed_count:index]
            yield require_comparison_term(match["phrase"])
            consumed_count = index + 1
        elif comparison := _find_comparison(matches, consumed_count, index):
            start, end, term = comparison
            yield from matches[consumed_count:start]
            yield term
            consumed_count = end
    yield from matches[consumed_count:]


def _find_comparison(matches: LexemeMatches, min_start: int, index: int) -> tuple[int, int, ComparisonTerm] | None:
    """Return the range of `matches` that forms a comparison whose first operator is at `index`, and that comparison.

    Its name is the longest known one, or else the shortest. Return None if there is no operator at `index`.
    """
    word = matches[index]["word"] or ""
    has_operator = OPERATOR_PATTERN.search(word) is not None
    if not has_operator and word.lower() != "between":
        return None
    starts = _list_starts(matches, min_start, index)
    ends = _list_ends(matches, index)
    candidates = [
        (start, end, term)
        for end in reversed(ends)
        for start in starts
        if (term := parse_comparison_term(_join_lexemes(matches[start:end])))
    ]
    if known := [candidate for candidate in candidates if candidate[2].has_known_name]:
        return min(known, key=lambda candidate: (-candidate[1], candidate[0]))
    if not has_operator:  # "Between" is an ordinary word, unless it follows a known name or a quoted one.
        return next((candidate for candidate in candidates if matches[candidate[0]]["phrase"]), None)
    if candidates:
        return candidates[0]
    start = starts[:2][-1] if OPERATOR_PATTERN.match(word) else index
    end = ends[:2][-1] if OPERATOR_PATTERN.match(word[-1]) else index + 1
    raise UserError(describe_comparison_error(_join_lexemes(matches[start:end])))


def _list_starts(matches: LexemeMatches, min_start: int, index: int) -> list[int]:
    """Return the indices at which the name before `index` may start, nearest first. A phrase is a whole name."""
    starts = [index]
    for start in range(index - 1, max(min_start, index - MAX_NAME_LEXEMES) - 1, -1):
        if matches[start]["word"] or (matches[start]["phrase"] and start == index - 1):
            starts.append(start)
        if not matches[start]["word"]:
            break
    return starts


def _list_ends(matches: LexemeMatches, index: int) -> list[int]:
    """Return the exclusive indices at which the value after `index` may end, nearest first."""
    ends = [index + 1]
    for match in matches[index + 1 : index + 1 + MAX_VALUE_LEXEMES]:
        previous = matches[ends[-1] - 1]
        is_sign = match[0] == "-" and (OPERATOR_PATTERN.match(previous[0][-1]) or previous[0] in ("between", "and"))
        if not (match["word"] or is_sign):
            break
        ends.append(ends[-1] + 1)
    return ends


def _join_lexemes(matches: LexemeMatches) -> str:
    return matches[0].string[matches[0].start() : matches[-1].end()].replace('"', " ")
