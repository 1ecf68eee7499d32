"""Input files and small helpers that the benchmarks share."""

import compileall
import csv
import gzip
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from phenotyping.demo.synthetic.conditions import CONDITIONS
from phenotyping.demo.synthetic.summaries import generate_summaries

WORDS_PER_NOTE = 2000
PHENOTYPE_NAMES = [condition.name for condition in CONDITIONS]


def compile_product() -> None:
    """Compile the source as installing a wheel does, so that no timing includes compilation."""
    for package in ("chartreview", "annotations", "phenotyping", "notelayout"):
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)


def ignore_progress(*_: object, **__: object) -> None:
    pass


def read_csv(path: Path) -> list[dict[str, str]]:
    open_file = gzip.open if path.suffix == ".gz" else open
    with open_file(path, "rt", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(chain([header], rows))
    return path


def write_notes(path: Path, count: int) -> Path:
    rows = (
        (summary.note_id, summary.patient_id, summary.text)
        for summary in generate_summaries(count, words=WORDS_PER_NOTE)
    )
    return write_table(path, ["note_id", "patient_id", "text"], rows)


def write_labels(path: Path, count: int) -> Path:
    """Write the true labels of the first `count` notes of `write_notes`."""
    rows = (
        [summary.note_id, *(int(name in summary.evidence) for name in PHENOTYPE_NAMES)]
        for summary in generate_summaries(count, words=WORDS_PER_NOTE)
    )
    return write_table(path, ["note_id", *PHENOTYPE_NAMES], rows)
