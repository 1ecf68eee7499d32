"""Measurements, stored in a file to which later runs append."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

PARTS = ("pages", "commands", "jobs", "models")


@dataclass
class Measurement:
    database: str
    size: int
    part: str
    name: str
    seconds: float = 0
    cpu_seconds: float = 0
    """CPU time, which includes PostgreSQL's only for this thread's connection."""
    peak_mb: float = 0
    """The peak memory of the process or, for a page, the increase of that peak."""
    queries: int | None = None
    disk_mb: float | None = None
    """The size of the database afterwards."""
    streams: bool = False
    is_skipped: bool = False
    failure: str = ""

    def save(self, directory: Path) -> None:
        with (directory / "results.jsonl").open("a") as file:
            print(json.dumps(asdict(self)), file=file)


def read_results(directory: Path) -> list[Measurement]:
    """Return the latest measurement for each database, size and name."""
    lines = path.read_text().splitlines() if (path := directory / "results.jsonl").exists() else []
    results = [Measurement(**json.loads(line)) for line in lines]
    return list({(result.database, result.size, result.part, result.name): result for result in results}.values())
