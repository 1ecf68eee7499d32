"""Detection of the triggers that answer a question or fill a field, as "no" does in "Diabetes: no"."""

import re

import numpy as np

from phenotyping.engine.arrays import BoolArray, IndexArray
from phenotyping.engine.preprocessing.context.trie import TriggerMatches
from phenotyping.engine.preprocessing.context.triggers import TriggerRole
from phenotyping.engine.preprocessing.tokenized_text import TokenizedText

# The end of a clause: punctuation, the end of a line or cell, or the label of the next field
CLAUSE_END = re.compile(r"[ ]*(?:[^\w /:-]|\Z|-[ ]|[A-Z][\w /]{0,20}:|[a-z]+:)")

_MAX_PROMPT_GAP_CHARACTERS = 80
# What separates a question from its answer: a mark, a row of dots, or the end of a cell
_INLINE_GAP = re.compile(r"(?:[:?=]|[ ][-–—]|\.\.\.|__|[^\s.][ ]*\t|\w[ ]?\()[ \t*_(]*\Z")
# A line of a few words whose last word is the answer, as in "Heart disease no"
_SHORT_LINE = re.compile(
    r"(?:\A|\n)(?:[ ]*[^\s,]++){1,2}(?<!has)(?<!had)(?<!with)(?<![ ]is)(?<![ ]was)(?<![ ]and)[ ,]\Z"
)
_ANSWER_LABELS = frozenset(("A", "Answer", "R", "Response"))
_SHORT_ANSWERS = frozenset(("no", "n", "none", "never", "non", "nein", "não"))
_LINE_GAP = re.compile(r"[^\s.][ \t]*\n(?:[ \t]*\n)?[ \t]*\Z")
_LINE_END = re.compile(r"[ \t.]*(?:\n|\Z)")
_PROMPT_LINE_GAP = re.compile(r"\?\s*\Z")
_LINE_START = re.compile(r"(?:\A|\n)[ \t]*\Z")
_NEXT_CELL = re.compile(r"[ ]*\t[ \t]*(?=[^\W\d])")


def detect_answers(text: TokenizedText, matches: TriggerMatches) -> BoolArray:
    """Return whether each match has the role `ANSWER`, follows a question or label, and ends its clause."""
    start_offsets = text.starts[matches.starts]
    end_offsets = text.ends[matches.ends - 1]
    # These array tests exclude most matches before the slower regular expressions run.
    follows_word = start_offsets - text.ends[matches.starts - 1] == 1
    follows_word &= text.code_points[start_offsets - 1] == ord(" ")
    follows_equals_sign = text.code_points[text.starts[matches.starts - 1]] == ord("=")
    ends_line = np.isin(text.code_points[end_offsets], (ord("\n"), ord("\r"))) | (end_offsets == len(text.string))
    is_answer = matches.has_role(TriggerRole.ANSWER) & ~text.starts_note(matches.starts)
    is_answer &= text.is_separator(matches.starts - 1) | follows_equals_sign | ~follows_word | ends_line
    spans = zip(start_offsets[is_answer].tolist(), end_offsets[is_answer].tolist(), strict=True)
    is_answer[is_answer] = [_is_answer(text.layout.logical_text, start, end) for start, end in spans]
    return is_answer


def is_filler(text: TokenizedText, tokens: IndexArray) -> BoolArray:
    """Return whether each of `tokens` can lie between a question and its answer: a separator, or "A" after "?"."""
    follows_question = text.code_points[text.starts.take(tokens - 1, mode="clip")] == ord("?")
    is_answer_label = text.encode_tokens(_ANSWER_LABELS.__contains__, tokens) > 0
    return np.asarray(text.is_separator(tokens) | (follows_question & is_answer_label))


def is_leading_answer(logical_text: str, start: int, end: int) -> bool:
    """Return whether `logical_text[start:end]` is the first cell of its line, and so answers the next cell."""
    if not _NEXT_CELL.match(logical_text, end):
        return False
    return bool(_LINE_START.search(logical_text, max(0, start - _MAX_PROMPT_GAP_CHARACTERS), start))


def _is_answer(logical_text: str, start: int, end: int) -> bool:
    if not CLAUSE_END.match(logical_text, end):
        return False
    window = max(0, start - _MAX_PROMPT_GAP_CHARACTERS), start
    if _INLINE_GAP.search(logical_text, *window) or _PROMPT_LINE_GAP.search(logical_text, *window):
        return True
    if not _LINE_END.match(logical_text, end):
        return False
    if logical_text[start:end].lower() in _SHORT_ANSWERS and _SHORT_LINE.search(logical_text, *window):
        return True
    return bool(_LINE_GAP.search(logical_text, *window))
