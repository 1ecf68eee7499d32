"""Synthetic texts with known duplicates."""

import random
import string

from tests.support.files import build_csv

_VOCABULARY = ["".join(random.Random(seed).choices(string.ascii_lowercase, k=6)) for seed in range(500)]
_REPORT_SLOTS = [
    ("Indication: cough.", "Indication: fever.", "Indication: chest pain.", "Indication: shortness of breath."),
    ("No comparison is available.", "Compared with the prior radiograph."),
    ("The heart is normal in size.", "The heart is mildly enlarged.", "The heart is at the upper limit of normal."),
    ("The mediastinal contours are unremarkable.", "The aorta is tortuous.", "The aorta is calcified."),
    ("The lungs are clear.", "There is mild basal atelectasis.", "The lungs are hyperinflated."),
    ("The bones are intact.", "The spine has degenerative changes.", "There are old rib fractures."),
    ("No lines or tubes are present.", "A central line ends in the vena cava."),
]


def generate_text(seed, word_count=60):
    return " ".join(random.Random(seed).choices(_VOCABULARY, k=word_count)) + "."


def generate_report(number, *, positive):
    """Return a templated radiology report whose label depends on one word."""
    generator = random.Random(number)
    findings = " ".join(generator.choice(options) for options in _REPORT_SLOTS)
    return f"Chest radiograph {number}. {findings} There is {'a' if positive else 'no'} pneumothorax."


def build_notes_file(*rows):
    """Each row holds a note id, a patient id, a split and a text."""
    return build_csv(["note_id", "patient_id", "split", "text"], *rows)
