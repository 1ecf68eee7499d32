"""The synthetic input files of the release fixtures. Stored results depend on them, so their content never changes."""

import csv
import io
import random

FILLER_WORDS = "admitted stable overnight afebrile fluids walking eating discharged home follow clinic labs".split()
SIGNS = {"Alcohol": "drinks vodka daily", "Obesity": "morbidly obese"}
VOCABULARY_ROWS = [["id", "term"], ["C1", "vodka"], ["C2", "obese"], ["C3", "afebrile"], ["C4", "fluids"]]


def encode_csv(rows):
    output = io.StringIO()
    csv.writer(output).writerows(rows)
    return output.getvalue().encode()


def get_truth(index):
    return {"Alcohol": index % 3 == 0, "Obesity": index % 4 == 1}


def create_note_text(index):
    generator = random.Random(index)
    sentences = [" ".join(generator.choices(FILLER_WORDS, k=6)) for _ in range(5)]
    sentences += [SIGNS[name] for name, is_present in get_truth(index).items() if is_present]
    generator.shuffle(sentences)
    return ". ".join(sentences) + "."


def create_notes_file(indexes, *, prefix=""):
    """Each note has a patient of its own, and every fourth group of three is in the test set."""
    header = ["note_id", "patient_id", "encounter_id", "split", "note_type", "written_at", "ward", "text"]
    rows = [
        [
            f"n{index}",
            f"p{index}",
            f"e{index}",
            "test" if index // 3 % 4 == 3 else "train",
            "Discharge summary",
            f"2020-01-{index % 28 + 1:02}T10:00",
            "EW"[index % 2],
            prefix + create_note_text(index),
        ]
        for index in indexes
    ]
    return encode_csv([header, *rows])
