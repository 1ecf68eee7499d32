"""Formats the measurements as tables, and lists those that grow faster than their data."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from benchmarks.everything.files import BASE_NOTE_COUNT
from benchmarks.everything.results import PARTS, Measurement

MAX_GROWTH_FACTOR = 1.2  # twelve times the time for ten times the data
NOISE_SECONDS = 0.02
NOISE_MB = 25
MIN_SIZE_FOR_MEMORY_CHECK = 10_000  # fewer notes fill neither a batch nor the database's cache
ONLY_NEW_NOTES = ("import_notes", "job index", "score", "job undo_import")


def format_report(results: list[Measurement], max_row_count: int) -> str:
    series = defaultdict(list)
    for result in sorted(results, key=lambda result: result.size):
        if not result.failure and not result.is_skipped:
            series[result.part, result.database, result.name].append(result)
    sizes = sorted({result.size for result in results})
    lines = []
    for part in PARTS:
        rows = [row for (row_part, _, _), row in series.items() if row_part == part]
        rows.sort(key=lambda row: -max(result.seconds for result in row))
        if rows:
            title = f"{part.capitalize()}: the slowest {min(max_row_count, len(rows))} of {len(rows)}"
            lines += ["", f"{title:<64}" + "".join(f"{size:>26,}" for size in sizes)]
            lines += [_format_row(row, sizes) for row in rows[:max_row_count]]
    sections = {
        "Growing too fast": [warning for row in series.values() for warning in list_growth_warnings(row)],
        "Skipped by --limit": [_format_label(result) for result in results if result.is_skipped],
        "COULD NOT BE TIMED": [f"{_format_label(result)}: {result.failure}" for result in results if result.failure],
    }
    for title, entries in sections.items():
        lines += ["", f"{title}: {len(entries)}", *entries]
    return "\n".join(lines)


def list_growth_warnings(row: list[Measurement]) -> Iterator[str]:
    for small, large in pairwise(row):
        if (
            large.seconds
            > MAX_GROWTH_FACTOR * small.seconds * _count_processed_notes(large) / _count_processed_notes(small)
            + NOISE_SECONDS
        ):
            yield f"{_format_label(large)}: {large.seconds / small.seconds:.0f} times the time at {small.size:,}"
        if large.name.startswith("GET") and (large.queries or 0) > (small.queries or 0):
            yield f"{_format_label(large)}: {large.queries} queries, from {small.queries}"
        if large.streams and small.size >= MIN_SIZE_FOR_MEMORY_CHECK and large.peak_mb > small.peak_mb + NOISE_MB:
            yield f"{_format_label(large)}: {large.peak_mb:.0f} MB, from {small.peak_mb:.0f}"


def _count_processed_notes(result: Measurement) -> int:
    return result.size - BASE_NOTE_COUNT * (result.name in ONLY_NEW_NOTES)


def _format_row(row: list[Measurement], sizes: list[int]) -> str:
    cells = {result.size: f"{_format_duration(result.seconds)} {result.peak_mb:6,.0f} MB" for result in row}
    return f"{row[0].name[:52]:<53}{row[0].database:<11}" + "".join(f"{cells.get(size, '–'):>26}" for size in sizes)


def _format_duration(seconds: float) -> str:
    return f"{1000 * seconds:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def _format_label(result: Measurement) -> str:
    return f"  {result.name}, on {result.database} at {result.size:,}"
