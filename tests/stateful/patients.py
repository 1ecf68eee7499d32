"""Synthetic patients, numbered from 0. Each has a surname that occurs in no other patient's notes."""

import random
import string

from tests.support.files import build_csv, build_note_text

PATIENT_COUNT = 48


def get_patient_id(patient):
    return f"mrn-{patient:03}"


def parse_patient_id(patient_id):
    return int(patient_id.removeprefix("mrn-"))


def get_split(patient):
    return "test" if patient % 5 == 4 else "train"


def get_surname(patient):
    return "".join(random.Random(patient).choices(string.ascii_lowercase, k=12))


def get_note_id(patient, visit):
    return f"note-{patient:03}-{visit}"


def create_notes_file(visits):
    """`visits` holds pairs of a patient and a visit number. A patient's notes all have the same phenotypes."""
    rows = [
        [
            get_note_id(patient, visit),
            get_patient_id(patient),
            get_split(patient),
            f"{build_note_text(patient + 120 * visit)} Seen: {get_surname(patient)}. Signed: {get_surname(patient)}.",
        ]
        for patient, visit in visits
    ]
    return build_csv(["note_id", "patient_id", "split", "text"], *rows)
