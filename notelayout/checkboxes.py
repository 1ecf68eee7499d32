"""Detection of checkboxes and of signs such as "(-)" in a logical text, with the words that each applies to."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from notelayout.words import build_alternation

Span = tuple[int, int]
MAX_LABEL_LENGTH = 120


class Checkbox(NamedTuple):
    """A box or sign at `text[start:end]`."""

    start: int
    end: int
    is_ticked: bool
    label: Span
    question: Span | None
    """The text that it and the adjacent boxes answer, as "Asthma" in "Asthma: [ ] Yes [X] No"."""
    is_negative_answer: bool
    """Whether its label is a word such as "No" or "Never"."""


_GLYPHS = "☐□❏◻☑☒■✓✔○"
_BOX = re.compile(
    r"""
      (?P<unticked> \[[ _\t]{0,3}\] | [☐□❏◻] | (?P<round>\([ _]\)|○) )
    | (?P<ticked> [\[(][ ]?[xX✓✔√][ ]?[\])] | [☑☒■✓✔●◉] )
    | (?P<sign> [\[(][ ]?[-−–+][ ]?[\])] | \[[YN]\] | (?<![^\s,:;])(?P<bare>[-+])(?=[^\W\d]{2}) )
    """,
    re.VERBOSE,
)
# Each pattern starts with one literal character, which makes a search many times faster than one for `_BOX`.
_CANDIDATES = {
    "[": re.compile(r"\[[ _\t]{0,3}[-−–+xXYN✓✔√]?[ ]?\]"),
    "(": re.compile(r"\([ ]?[-−–+xX✓✔√ _][ ]?\)"),
    "+": re.compile(r"\+(?<![^\s,:;]\+)[^\W\d]{2}"),
    **{glyph: re.compile(glyph) for glyph in _GLYPHS},
}
_YES = build_alternation("yes")
_NO = build_alternation("no")
_LEADING_ANSWER = re.compile(rf"[ \t]*(?:{_YES}|{_NO})(?![\w/-])")
_LEADING_YES = re.compile(rf"[ \t]*{_YES}(?![\w/-])")
_TRAILING_ANSWER = re.compile(rf"(?<![\w/-])(?:{_YES}|{_NO})[ \t:]*\Z")
_NEGATIVE_ANSWER = re.compile(rf"\W*{_NO}\W*")
_LEADING_LABEL = re.compile(r"[ \t]*(?:[^\t.;:]*?(?=[ ]+[A-Z]\w*:)|[^\t.;]*)")
_LEADING_CLAUSE = re.compile(r"[ \t]*[^\t.;,]*")
_LAST_CLAUSE = re.compile(r"[^\t.;:,]*[ \t:]*\Z")
_LAST_CELL = re.compile(r"[^\W_][^\t.;]*[ \t.]*\Z")
_WORD_CHARACTER = re.compile(r"[^\W_]")
_ENDS_CLAUSE = re.compile(r"[ \t]*(?:[.,;)]|\Z)")
_FOLLOWS_WORD = re.compile(r"\w[ ]?\Z")
_ENDS_IN_PROMPT = re.compile(r"[:?][ \t]*\Z")
_SENTENCE_END = re.compile(r"(?<=\.)[ ]")


def find_checkboxes(logical_text: str) -> list[Checkbox]:
    checkboxes: list[Checkbox] = []
    for start, end in _iterate_candidate_sentences(logical_text):
        if boxes := _match_boxes(logical_text, start, end):
            checkboxes += _iterate_checkboxes(logical_text, boxes, start, end)
    return checkboxes


def _iterate_candidate_sentences(text: str) -> Iterator[Span]:
    """Yield each sentence of the lines that may have a box."""
    patterns = [pattern for character, pattern in _CANDIDATES.items() if character in text]
    line_end = 0
    for offset in sorted(match.start() for pattern in patterns for match in pattern.finditer(text)):
        if offset < line_end:
            continue
        start = text.rfind("\n", 0, offset) + 1
        line_end = text.find("\n", offset) % (len(text) + 1)
        for match in _SENTENCE_END.finditer(text, start, line_end):
            yield start, match.start()
            start = match.end()
        yield start, line_end


def _match_boxes(text: str, start: int, end: int) -> list[re.Match[str]]:
    """Return the boxes from `start` to `end`, without the ambiguous ones that their context does not confirm.

    "○" must accompany a ticked box, and so must "( )" unless it starts the sentence. "-cough" must accompany a sign
    such as "+fever".
    """
    boxes = list(_BOX.finditer(text, start, end))
    if not any(box["bare"] == "+" for box in boxes):
        boxes = [box for box in boxes if not box["bare"]]
    if boxes and not any(box["ticked"] for box in boxes):
        starts_sentence = not _WORD_CHARACTER.search(text, start, boxes[0].start())
        boxes = [box for box in boxes if not box["round"] or (starts_sentence and box[0] != "○")]
    # A hyphen that starts a line is a bullet.
    return [box for box in boxes if box["bare"] != "-" or _WORD_CHARACTER.search(text, start, box.start())]


def _iterate_checkboxes(text: str, boxes: list[re.Match[str]], start: int, end: int) -> Iterator[Checkbox]:
    follows_label = _do_boxes_follow_labels(text, boxes, start, end)
    # Without a "Yes" among the options, "[X] No fever" is a statement and not an answer followed by a question.
    has_yes_option = any(_LEADING_YES.match(text, box.end(), end) for box in boxes)
    next_starts = [*(box.start() for box in boxes[1:]), end]
    question = None
    unused_start = start  # The text from here to the next box belongs to no label yet.
    for box, next_start in zip(boxes, next_starts, strict=True):
        unused_start = max(unused_start, box.start() - MAX_LABEL_LENGTH)
        if follows_label or (box["sign"] and _ENDS_CLAUSE.match(text, box.end(), end)):
            label = _find_label_before(text, unused_start, box.start())
        else:
            label = _find_label_after(text, box, min(next_start, box.end() + MAX_LABEL_LENGTH), has_yes_option)
        is_answer = bool(_LEADING_ANSWER.fullmatch(text[slice(*label)].rstrip(" \t:")))

        if preceding := _LAST_CELL.search(text, unused_start, min(label[0], box.start())):
            is_question = is_answer or _ENDS_IN_PROMPT.search(preceding[0])
            question = preceding.span() if is_question and not box["sign"] else None
        elif box is boxes[0] and is_answer:
            question = _find_detached_question(text, boxes[-1].end(), start, end)
        is_ticked = bool(box["ticked"]) or "+" in box[0] or "Y" in box[0]
        is_negative_answer = bool(_NEGATIVE_ANSWER.fullmatch(text, *label))
        yield Checkbox(*box.span(), is_ticked, label, question, is_negative_answer)
        unused_start = max(label[1], box.end())


def _do_boxes_follow_labels(text: str, boxes: list[re.Match[str]], start: int, end: int) -> bool:
    """Return whether the order is "Asthma [ ]" instead of "[ ] Asthma"."""
    first = boxes[0]
    if not _WORD_CHARACTER.search(text, start, first.start()):
        return False
    is_lone_sign = len(boxes) == 1 and first["sign"] and not first["bare"]
    if is_lone_sign and _FOLLOWS_WORD.search(text, max(start, first.start() - 2), first.start()):
        return True  # "HIV (-) man"
    return bool(_ENDS_CLAUSE.match(text, boxes[-1].end(), end))


def _find_label_before(text: str, start: int, end: int) -> Span:
    match = _TRAILING_ANSWER.search(text, start, end) or _LAST_CLAUSE.search(text, start, end)
    return match.span() if match else (end, end)


def _find_label_after(text: str, box: re.Match[str], end: int, has_yes_option: bool) -> Span:
    if box["sign"]:
        match = _LEADING_CLAUSE.match(text, box.end(), end)
    else:
        answer = _LEADING_ANSWER.match(text, box.end(), end) if has_yes_option else None
        match = answer or _LEADING_LABEL.match(text, box.end(), end)
    return match.span() if match else (end, end)


def _find_detached_question(text: str, last_box_end: int, start: int, end: int) -> Span | None:
    """Return the question of answers that start a line: the words after the last answer, or else the previous line."""
    last_answer = _LEADING_ANSWER.match(text, last_box_end, end)
    if last_answer and (following := _WORD_CHARACTER.search(text, last_answer.end(), end)):
        return following.start(), min(end, following.start() + MAX_LABEL_LENGTH)
    window_start = max(0, start - MAX_LABEL_LENGTH)
    previous_text = text[window_start:start].rstrip(" \n")
    previous_line = previous_text.rpartition("\n")[2]
    if "\f" in previous_line or _BOX.search(previous_line):
        return None
    previous_end = window_start + len(previous_text)
    return previous_end - len(previous_line), previous_end
