"""The sentences that say how the numbered lines of notes were joined."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from chartreview.lib.formatting import format_count
from chartreview.notes.importing.line_separators import JoinDecision, JoinMethod

MAX_LISTED_ROWS = 10
EXCERPT_LENGTH = 30


class JoinReport:
    def __init__(self) -> None:
        self._note_counts = Counter[JoinMethod]()
        self._first_row_numbers: dict[JoinMethod, list[int]] = defaultdict(list)
        self._excerpts: dict[JoinMethod, str] = {}

    def add(self, row_number: int, lines: Sequence[str], decision: JoinDecision) -> None:
        """Count the note whose first line is in row `row_number`."""
        method = decision.method
        self._note_counts[method] += 1
        if len(self._first_row_numbers[method]) < MAX_LISTED_ROWS:
            self._first_row_numbers[method].append(row_number)
        if method not in self._excerpts:
            self._excerpts[method] = _describe_first_boundary(lines, decision)

    def describe(self, *, with_excerpts: bool) -> list[str]:
        """Return a sentence for each method. Excerpts are note text, so they must not be in a stored report."""
        sentences = []
        for method, note_count in self._note_counts.items():
            rows = ", ".join(map(str, self._first_row_numbers[method]))
            if note_count > MAX_LISTED_ROWS:
                rows += f" and {note_count - MAX_LISTED_ROWS:,} more"
            noun = "row" if note_count == 1 else "rows"
            sentence = f"Joined {method}: {format_count(note_count, 'note')} (starting in {noun} {rows})."
            sentences.append(f"{sentence} {self._excerpts[method]}" if with_excerpts else sentence)
        return sentences


def _describe_first_boundary(lines: Sequence[str], decision: JoinDecision) -> str:
    before = _shorten_to_last_words(lines[0])
    after = _shorten_to_last_words(lines[1][::-1])[::-1]
    joined = before + decision.separators[0] + after
    return f"For example, “{before}” and “{after}” become “{joined}”.".replace("\n", " ↵ ")


def _shorten_to_last_words(line: str) -> str:
    """Return about `EXCERPT_LENGTH` final characters of `line`, without a fragment that could look like a bad join."""
    if len(line) <= EXCERPT_LENGTH:
        return line
    return "…" + line[-EXCERPT_LENGTH:].split(" ", 1)[-1]
