"""The rows that an import skipped or read only in part, with the reasons."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from heapq import merge
from itertools import batched, chain, islice, repeat

from chartreview.lib.formatting import format_count

MAX_ROWS_IN_SENTENCE = 20
CSV_BATCH_SIZE = 5000


@dataclass
class SkippedRows:
    """Row numbers by reason. They are run-length encoded, because a filter can skip millions of rows."""

    runs: dict[str, list[int]] = field(default_factory=dict)
    """For each reason, `[first, last, first, last, …]` of its runs of consecutive rows. `Import.skipped` stores it."""

    def __iter__(self) -> Iterator[tuple[int, str]]:
        """Yield each row number with its reason, in row order."""
        rows_by_reason = [zip(self._iterate_row_numbers(reason), repeat(reason)) for reason in self.runs]
        return merge(*rows_by_reason)

    @property
    def report(self) -> list[str]:
        """One sentence per reason, ordered by first row."""
        reasons = sorted(self.runs, key=lambda reason: next(self._iterate_row_numbers(reason)))
        return [self._describe_reason(reason) for reason in reasons]

    def add(self, reason: str, row_number: int) -> None:
        bounds = self.runs.setdefault(reason, [])
        if bounds and row_number - bounds[-1] in (0, 1):
            bounds[-1] = row_number
        else:
            bounds += (row_number, row_number)

    def iterate_csv(self) -> Iterator[str]:
        """Yield a CSV file of row numbers and reasons in chunks. No reason contains a double quote."""
        yield "row,reason\r\n"
        for batch in batched(self, CSV_BATCH_SIZE):
            yield "".join(f'{row_number},"{reason}"\r\n' for row_number, reason in batch)

    def _list_ranges(self, reason: str) -> list[range]:
        return [range(first, last + 1) for first, last in sorted(batched(self.runs[reason], 2))]

    def _iterate_row_numbers(self, reason: str) -> Iterator[int]:
        return chain.from_iterable(self._list_ranges(reason))

    def _describe_reason(self, reason: str) -> str:
        row_count = sum(map(len, self._list_ranges(reason)))
        row_numbers = ", ".join(map(str, islice(self._iterate_row_numbers(reason), MAX_ROWS_IN_SENTENCE)))
        if row_count > MAX_ROWS_IN_SENTENCE:
            row_numbers += f" and {row_count - MAX_ROWS_IN_SENTENCE:,} more"
        noun = "row" if row_count == 1 else "rows"
        return f"{reason}: {format_count(row_count, 'row')} ({noun} {row_numbers})."
