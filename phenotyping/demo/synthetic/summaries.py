"""Synthetic discharge summaries, with the ground-truth evidence spans of each condition."""

import datetime
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from phenotyping.demo.synthetic.admissions import Admission
from phenotyping.demo.synthetic.patients import STUDY_START_DATE, generate_patient
from phenotyping.demo.synthetic.text_templates import EvidenceSpans, add_misspellings, extract_evidence

_ADMISSION_COUNTS = (1, 2, 3, 4)
_ADMISSION_COUNT_WEIGHTS = (70, 18, 8, 4)
_ENROLMENT_DAYS = 4 * 365


@dataclass(frozen=True)
class DischargeSummary:
    note_id: str
    patient_id: str
    encounter_id: str
    date: datetime.date
    text: str
    evidence: EvidenceSpans  # A condition is present if and only if it is a key.
    borderline_conditions: frozenset[str]  # Those with an ambiguous mention, whether present or absent


def generate_summaries(count: int, *, seed: int = 0, word_count: int | None = None) -> Iterator[DischargeSummary]:
    """Yield `count` notes, ordered by patient and date. With `word_count`, each has about that many words."""
    rng = Random(seed)
    note_number = 0
    for patient_number in itertools.count(1):
        patient = generate_patient(rng)
        admission_date = STUDY_START_DATE + datetime.timedelta(days=rng.randrange(_ENROLMENT_DAYS))
        [admission_count] = rng.choices(_ADMISSION_COUNTS, _ADMISSION_COUNT_WEIGHTS)
        for _ in range(admission_count):
            note_number += 1
            if note_number > count:
                return
            note_id = f"SYN-N{note_number:04}"
            admission = Admission(rng, patient, admission_date, word_count)
            text, evidence = extract_evidence(add_misspellings(rng, admission.render_note(note_id)))
            yield DischargeSummary(
                note_id=note_id,
                patient_id=f"SYN-P{patient_number:04}",
                encounter_id=f"SYN-E{note_number:04}",
                date=admission.discharge_date,
                text=text,
                evidence=evidence,
                borderline_conditions=frozenset(
                    problem.condition for problem in patient.problems if problem.borderline
                ),
            )
            patient.past_admission_reasons.append(admission.reason)
            admission_date = admission.discharge_date + datetime.timedelta(days=rng.randint(20, 400))
