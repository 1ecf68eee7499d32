"""Inferring what an export removed between the numbered lines of a note.

Exports cut a note into fixed-size chunks, even within a word, or wrap it between words, or store one row per line. One
file can mix these, so each note gets a score: roughly the log odds that it consists of chunks. The evidence is the
lengths of its lines, the lengths in the other notes, and the words on both sides of each boundary.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

from chartreview.notes.formats.markup import is_markup

MAX_TRIMMED_LENGTH = 2
"""A chunk can lose a space at each end."""
MAX_WRAP_GAP = 15
"""A wrapped line is at most about this much shorter than the width."""
MIN_CHUNK_SIZE = 20
MIN_STORAGE_WIDTH = 200
"""Nothing is displayed this wide, so such lines were cut to fit a database column."""
MAX_WORD_LENGTH = 40
PUNCTUATION = ".,;:!?()[]\"'"
SENTENCE_ENDS = tuple(".:!?")
COMMON_WORDS = frozenset(
    """a about after all also an and any are as at be been before both but by can cannot denies did do does for from
    had has have he her his if in into is it its may never no non none nor normal not note noted of on or other out
    patient she since so than that the their then there therefore these they this to today up upon was we were when
    which while who will with within without""".split()  # noqa: SIM905
)
"""They supplement the file's own words, which are few in a short file."""

# The terms of the score. A positive one is evidence for chunks.
FULL_LINE_SCORE = 1.5
TRIMMED_LINE_SCORE = -1.0
WRAPPED_LINE_SCORE = -3.0
TINY_WIDTH_SCORE = -2.0
ROUND_WIDTH_SCORE = 0.5
OTHER_FULL_LINE_SCORE = 0.75
OTHER_WRAPPED_LINE_SCORE = -0.35
MAX_OTHER_LINES_SCORE = 2.0
SPLIT_WORD_SCORE = 3.0
KEPT_WHITESPACE_SCORE = 1.0
ONE_WHOLE_WORD_SCORE = -1.0
SEPARATE_WORDS_SCORE = -2.5
CONCLUSIVE_SCORE = 6.0


class JoinMethod(StrEnum):
    """How the lines of a note were joined. Each value completes a sentence of the report."""

    CHUNKS = "with nothing between the lines, because they are fixed-size chunks"
    NOTHING = "with nothing between the lines"
    SPACE = "with a space between the lines"
    LINE_BREAK = "with a line break between the lines"


SEPARATORS = {JoinMethod.NOTHING: "", JoinMethod.SPACE: " ", JoinMethod.LINE_BREAK: "\n"}


class JoinDecision(NamedTuple):
    method: JoinMethod
    separators: list[str]
    """One for each boundary between two lines."""

    @classmethod
    def from_method(cls, method: JoinMethod, lines: Sequence[str]) -> JoinDecision:
        return cls(method, [SEPARATORS[method]] * (len(lines) - 1))

    def join(self, lines: Sequence[str]) -> str:
        return "".join(map(str.__add__, lines, [*self.separators, ""], strict=True))


class SeparatorDetector:
    """Decides how to join each note of a file. `sample` holds the lines of some or all of its notes."""

    def __init__(self, sample: Iterable[Sequence[str]] = ()) -> None:
        self._length_counts = [Counter[int]() for _ in LENGTH_FUNCTIONS]
        tokens: set[str] = set()
        for lines in sample:
            for counts, measure_length in zip(self._length_counts, LENGTH_FUNCTIONS, strict=True):
                counts.update(map(measure_length, lines[:-1]))
            for line in lines:
                tokens.update(line.split()[1:-1])  # the first and the last can be fragments
        self._words = COMMON_WORDS | set(map(_normalize_word, tokens))

    def decide(self, lines: Sequence[str]) -> JoinDecision:
        """Return how to join `lines`, of which there are at least two."""
        if is_markup(lines[0]):
            return self._decide_markup(lines)
        if (separators := self._find_chunk_separators(lines)) is not None:
            return JoinDecision(JoinMethod.CHUNKS, separators)
        if all(_has_own_separator(*pair) for pair in pairwise(lines)):
            return JoinDecision.from_method(JoinMethod.NOTHING, lines)
        width = max(map(len, lines))
        separators = [_choose_whitespace(*pair, width) for pair in pairwise(lines)]
        return JoinDecision(JoinMethod.SPACE if " " in separators else JoinMethod.LINE_BREAK, separators)

    def _decide_markup(self, lines: Sequence[str]) -> JoinDecision:
        """Join RTF or HTML, which is taken to be in chunks unless its lengths or words contradict that."""
        lengths, _ = self._measure_lines(lines)
        scores = [self._score_boundary(*pair) for pair in pairwise(lines)]
        has_one_width = max(lengths) <= min(lengths[:-1]) + MAX_TRIMMED_LENGTH
        if (has_one_width and max(scores) >= 0) or self._find_chunk_separators(lines) is not None:
            return JoinDecision.from_method(JoinMethod.NOTHING, lines)
        # RTF ignores a line break, so that would not keep two words apart.
        return JoinDecision(JoinMethod.LINE_BREAK, [" " if score < 0 else "\n" for score in scores])

    def _find_chunk_separators(self, lines: Sequence[str]) -> list[str] | None:
        """Return the separators that restore `lines` as fixed-size chunks, or None if they are not chunks."""
        lengths, file_counts = self._measure_lines(lines)
        counts = Counter(lengths[:-1])
        width = max(counts, key=lambda length: (counts[length], length))
        if max(lengths) > width + MAX_TRIMMED_LENGTH or _are_padded(lines):
            return None
        # A column of limited size can hold short paragraphs whole and long ones in chunks.
        if width < MIN_STORAGE_WIDTH and min(counts) < width - MAX_WRAP_GAP:
            return None

        # In a long note the lengths are conclusive, and comparing words would only slow the import.
        length_score = _score_width(width) + _score_own_lengths(counts, width)
        if length_score <= -CONCLUSIVE_SCORE and 2 * counts[width] < counts.total():
            return None
        keeps_spaces = any(map(_has_whitespace_between, lines, lines[1:], strict=False))
        if length_score >= CONCLUSIVE_SCORE and len(counts) == 1 and keeps_spaces:
            return [""] * (len(lines) - 1)

        boundaries = [
            _Boundary(width - length, self._score_boundary(*pair), _has_whitespace_between(*pair))
            for length, pair in zip(lengths, pairwise(lines), strict=False)
        ]
        score = length_score + _score_other_notes(counts, file_counts, width)
        score += sum(boundary.chunk_evidence for boundary in boundaries)
        return _choose_chunk_separators(boundaries) if score > 0 else None

    def _measure_lines(self, lines: Sequence[str]) -> tuple[list[int], Counter[int]]:
        """Return the lengths of `lines`, and the sample's counts of lengths, in the unit in which most are equal."""
        text = "".join(lines)
        if text.isascii() and "\n" not in text:
            return list(map(len, lines)), self._length_counts[0]
        candidates = [
            (list(map(measure_length, lines)), counts)
            for measure_length, counts in zip(LENGTH_FUNCTIONS, self._length_counts, strict=True)
        ]
        return max(candidates, key=lambda candidate: _count_equal_lengths(*candidate))

    def _score_boundary(self, line: str, next_line: str) -> float:
        """Return the evidence that the cut between `line` and `next_line` was made regardless of words."""
        if not line or not next_line:
            return 0
        if _has_whitespace_between(line, next_line):
            return 0 if line.endswith("\n") or next_line.startswith("  ") else KEPT_WHITESPACE_SCORE
        tail = line[-MAX_WORD_LENGTH:].split()[-1]
        head = next_line[:MAX_WORD_LENGTH].split()[0]
        if not head.strip(".,;:)"):
            return SPLIT_WORD_SCORE
        if _starts_new_word(tail, head):
            return SEPARATE_WORDS_SCORE
        known_count = sum(_normalize_word(word) in self._words for word in (tail, head))
        if _normalize_word(tail + head) in self._words:
            return 0 if known_count == 2 else SPLIT_WORD_SCORE
        return (0, ONE_WHOLE_WORD_SCORE, SEPARATE_WORDS_SCORE)[known_count]


class _Boundary(NamedTuple):
    gap: int
    """How much shorter than the width the line before it is."""
    score: float
    has_whitespace: bool

    @property
    def chunk_evidence(self) -> float:
        """The part of `score` that counts. Whole words are expected after a trimmed chunk or a short paragraph."""
        if self.gap > MAX_WRAP_GAP:
            return 0
        return max(0, self.score) if 0 < self.gap <= MAX_TRIMMED_LENGTH else self.score


def _count_bytes(line: str) -> int:
    return len(line.encode())


def _count_characters_with_crlf(line: str) -> int:
    """Return the length that `line` had before its CR LF line ends were normalised."""
    return len(line) + line.count("\n")


LENGTH_FUNCTIONS = (len, _count_characters_with_crlf, _count_bytes)
"""The units in which an export can limit a chunk."""


def _count_equal_lengths(lengths: list[int], file_counts: Counter[int]) -> tuple[int, int]:
    """Return how often the most frequent of `lengths` occurs in its note, and in the file."""
    [(length, count)] = Counter(lengths[:-1]).most_common(1)
    return count, file_counts[length]


def _normalize_word(token: str) -> str:
    return token.strip(PUNCTUATION).casefold()


def _has_whitespace_between(line: str, next_line: str) -> bool:
    return line[-1:].isspace() or next_line[:1].isspace()


def _has_own_separator(line: str, next_line: str) -> bool:
    """Return whether the boundary has a line break or a single space. More spaces are padding or indentation."""
    if line.endswith("\n") or next_line.startswith("\n"):
        return True
    return _has_whitespace_between(line, next_line) and not line.endswith("  ") and not next_line.startswith("  ")


def _are_padded(lines: Sequence[str]) -> bool:
    """Return whether `lines` have one length because a CHAR column filled them with spaces."""
    return len(set(map(len, lines))) == 1 and 2 * sum(line.endswith("  ") for line in lines) >= len(lines)


def _starts_new_word(tail: str, head: str) -> bool:
    """Return whether case or punctuation shows that a space or a line break belongs between `tail` and `head`."""
    if tail[-1] in ",;" or (tail[-1] in SENTENCE_ENDS and len(tail) > 2):
        return head[0].isalpha()
    return tail[-1].islower() and head[0].isupper() and len(tail) > 2  # unlike "mm|Hg" and "Hb|A1c"


def _score_width(width: int) -> float:
    if width < MIN_CHUNK_SIZE:
        return TINY_WIDTH_SCORE
    is_round = width % 10 == 0 or width.bit_count() == 1 or (width + 1).bit_count() == 1  # as 80, 256 and 255 are
    if not is_round:
        return 0
    return FULL_LINE_SCORE if width >= MIN_STORAGE_WIDTH else ROUND_WIDTH_SCORE


def _score_own_lengths(counts: Counter[int], width: int) -> float:
    score = FULL_LINE_SCORE * (counts[width] - 1)  # one line has that length by definition
    for length, count in counts.items():
        if 0 < abs(width - length) <= MAX_TRIMMED_LENGTH:
            score += TRIMMED_LINE_SCORE * count
        elif 0 < width - length <= MAX_WRAP_GAP:
            score += WRAPPED_LINE_SCORE * count
    return score


def _score_other_notes(own_counts: Counter[int], file_counts: Counter[int], width: int) -> float:
    """Return the evidence from other notes, whose lines cluster at exactly `width` only if that is a chunk size."""
    nearby_lengths = range(width - MAX_WRAP_GAP, width + MAX_WRAP_GAP + 1)
    nearby_count = max(0, sum(file_counts[length] - own_counts[length] for length in nearby_lengths))
    full_count = max(0, file_counts[width] - own_counts[width])
    score = OTHER_FULL_LINE_SCORE * full_count + OTHER_WRAPPED_LINE_SCORE * (nearby_count - full_count)
    return max(-MAX_OTHER_LINES_SCORE, min(MAX_OTHER_LINES_SCORE, score))


def _choose_chunk_separators(boundaries: Sequence[_Boundary]) -> list[str]:
    """Return "" for each of `boundaries`, or the whitespace that the export trimmed from the chunks around it."""
    separators = [""] * len(boundaries)
    keeps_spaces = any(boundary.has_whitespace for boundary in boundaries)
    for index, boundary in enumerate(boundaries):
        if boundary.gap > MAX_WRAP_GAP:
            separators[index] = "\n"
        elif boundary.gap > 0:
            # A short chunk lost a space at its end, at its start, or at both.
            ends = [index] if keeps_spaces or index == 0 else [index, index - 1]
            ends.sort(key=lambda end: boundaries[end].score)
            for rank, end in enumerate(ends):
                if boundaries[end].score <= (0 if rank < boundary.gap else SEPARATE_WORDS_SCORE):
                    separators[end] = separators[end] or " "
    # The length of the last chunk does not show whether it lost a space at its start.
    if not keeps_spaces and boundaries[-1].score <= SEPARATE_WORDS_SCORE:
        separators[-1] = separators[-1] or " "
    return separators


def _choose_whitespace(line: str, next_line: str, width: int) -> str:
    """Return a space if `line` was cut within a sentence to fit a database column, and otherwise a line break."""
    if line.endswith("\n") or next_line.startswith("\n"):
        return ""
    is_full = len(line) >= MIN_STORAGE_WIDTH and len(line) >= width - MAX_WORD_LENGTH
    return " " if is_full and next_line and not line.rstrip().endswith(SENTENCE_ENDS) else "\n"
