"""Synthetic input files. A few notes are repeated, since generating a note takes longer than importing it."""

import random
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from benchmarks.data import PHENOTYPE_NAMES, write_table
from phenotyping.demo.synthetic.summaries import DischargeSummary, generate_summaries

BASE_NOTE_COUNT = 300


@cache
def _generate_summaries() -> list[DischargeSummary]:
    return list(generate_summaries(BASE_NOTE_COUNT))


def _get_summary(number: int) -> DischargeSummary:
    return _generate_summaries()[number % BASE_NOTE_COUNT]


def write_notes(path: Path, numbers: Iterable[int]) -> Path:
    rows = (
        [f"n{index}", f"e{index}", f"p{index // 2}", "ABCD"[index % 4], f"{_get_summary(index).text}\nVisit {index}."]
        for index in numbers
    )
    return write_table(path, ["note_id", "encounter_id", "patient_id", "site", "text"], rows)


def write_answers(path: Path, numbers: Iterable[int], *, error_rate: float = 0) -> Path:
    generator = random.Random(path.name)
    rows = (
        [
            f"n{index}",
            *(
                int((name in _get_summary(index).evidence) != (generator.random() < error_rate))
                for name in PHENOTYPE_NAMES
            ),
        ]
        for index in numbers
    )
    return write_table(path, ["note_id", *PHENOTYPE_NAMES], rows)


def write_encounters(path: Path, numbers: Iterable[int]) -> Path:
    rows = (
        [f"e{index}", f"p{index // 2}", _get_summary(index).date, 20 + index % 70, "FM"[index // 2 % 2]]
        for index in numbers
    )
    return write_table(path, ["encounter_id", "patient_id", "admitted_at", "age", "sex"], rows)


def write_codes(path: Path, numbers: Iterable[int]) -> Path:
    rows = ([f"e{index}", f"{letter}{index % 90 + 10}.1"] for index in numbers for letter in "EFIJK")
    return write_table(path, ["encounter_id", "code"], rows)


def write_phenotypes(path: Path) -> Path:
    return write_table(path, ["name"], ([name] for name in PHENOTYPE_NAMES))


def write_vocabulary(path: Path) -> Path:
    """Write a vocabulary in which every long word of the notes is a concept."""
    words = {
        word
        for summary in _generate_summaries()
        for word in summary.text.lower().split()
        if word.isalpha() and len(word) > 6
    }
    return write_table(path, ["id", "term"], ([f"C{index}", word] for index, word in enumerate(sorted(words))))
