"""Measures a function in this process, or a command in a new one, and saves the result."""

import multiprocessing
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from django.db import connection

from benchmarks.everything.results import Measurement, read_results
from benchmarks.usage import NotTimedError, measure_command


@dataclass
class Recorder:
    directory: Path
    size: int
    parts: list[str]
    only: str
    limit: float | None

    def __post_init__(self) -> None:
        smaller = [result for result in read_results(self.directory) if result.database == connection.vendor]
        self._earlier = {
            result.name: result for result in sorted(smaller, key=lambda result: result.size) if result.size < self.size
        }

    def is_selected(self, part: str, name: str) -> bool:
        if part not in self.parts or not re.search(self.only, name):
            return False
        earlier = self._earlier.get(name)
        if self.limit and earlier and (earlier.is_skipped or self._estimate_seconds(earlier) > self.limit):
            self.save(Measurement(connection.vendor, self.size, part, name, is_skipped=True))
            return False
        return True

    @contextmanager
    def record(self, part: str, name: str, *, streams: bool = False) -> Iterator[Measurement]:
        result = Measurement(connection.vendor, self.size, part, name, streams=streams)
        try:
            yield result
        except NotTimedError as error:
            result.failure = str(error)[-300:]
        if part != "pages":
            result.disk_mb = _get_disk_mb()
        self.save(result)

    def save(self, result: Measurement) -> None:
        result.save(self.directory)
        if result.part != "pages" or result.failure:
            outcome = result.failure or ("skipped" if result.is_skipped else f"{result.seconds:.1f} s")
            print(f"{result.database} {result.size:>7,}  {result.name}: {outcome}", file=sys.stderr)

    def time_command(self, name: str, *arguments: object, streams: bool = False, **environment: str) -> None:
        with self.record("commands", name, streams=streams) as result:
            result.seconds, result.cpu_seconds, result.peak_mb = measure_command(
                *arguments, environment=os.environ | environment
            )

    def _estimate_seconds(self, earlier: Measurement) -> float:
        """Scale `earlier` to this size, on the assumption that all of its time is proportional to the data."""
        return earlier.seconds * self.size / earlier.size


@contextmanager
def measure_usage(result: Measurement) -> Iterator[None]:
    Path("/proc/self/clear_refs").write_text("5")  # which resets the peak
    before = _get_peak_mb() if result.part == "pages" else 0
    start = time.perf_counter()
    cpu_start = _get_cpu_seconds()
    yield
    result.seconds = time.perf_counter() - start
    result.cpu_seconds = _get_cpu_seconds() - cpu_start
    result.peak_mb = max(result.peak_mb, _get_peak_mb() - before)


def _get_cpu_seconds() -> float:
    if connection.vendor == "sqlite":
        return time.process_time()
    connection.ensure_connection()
    backend = Path(f"/proc/{connection.connection.get_backend_pid()}/schedstat")
    return time.process_time() + int(backend.read_text().split()[0]) / 1e9


def _get_peak_mb() -> float:
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def run_in_fork(function: Callable[[], object]) -> None:
    """Call `function` in a forked process, so that its imports and allocations affect no other measurement."""
    connection.close()
    process = multiprocessing.get_context("fork").Process(target=function)
    process.start()
    process.join()
    if process.exitcode:
        sys.exit("The benchmark itself failed, as above.")


def _get_disk_mb() -> float:
    sql = {
        "sqlite": "SELECT (page_count - freelist_count) * page_size "
        "FROM pragma_page_count, pragma_freelist_count, pragma_page_size",
        "postgresql": "SELECT pg_database_size(current_database())",
    }
    with connection.cursor() as cursor:
        cursor.execute(sql[connection.vendor])
        return float(cursor.fetchone()[0]) / 2**20
