"""Small files of notes and labels with known true labels. This module does not import Django."""

import csv
import io
import random

FILLER_WORDS = (
    "admitted stable overnight afebrile fluids walking eating discharged home follow clinic labs normal".split()
)
EVIDENCE_PHRASES = {"Alcohol": "drinks vodka daily", "Obesity": "morbidly obese"}


def build_csv(*rows):
    output = io.StringIO()
    csv.writer(output).writerows(rows)
    return output.getvalue().encode()


def get_true_labels(number):
    return {"Alcohol": number % 3 == 0, "Obesity": number % 4 == 1}


def build_note_text(number):
    rng = random.Random(number)
    sentences = [" ".join(rng.choices(FILLER_WORDS, k=6)) for _ in range(5)]
    sentences += [EVIDENCE_PHRASES[name] for name, present in get_true_labels(number).items() if present]
    rng.shuffle(sentences)
    return f"COURSE:\n🙂 <b>café</b> n{number}. " + ". ".join(sentences) + "."


def build_notes_csv(numbers):
    """Return one note for each of `numbers`. Every fifth patient is in the test set."""
    rows = (
        [f"n{number}", f"p{number}", "test" if number % 5 == 4 else "train", build_note_text(number)]
        for number in numbers
    )
    return build_csv(["note_id", "patient_id", "split", "text"], *rows)


def build_labels_csv(numbers, get_labels=get_true_labels):
    return build_csv(
        ["note_id", *EVIDENCE_PHRASES], *([f"n{number}", *map(int, get_labels(number).values())] for number in numbers)
    )
