"""A study of ten notes, four of which mention the terms of one phenotype."""

import pytest

from annotations.phenotype_management.actions import create_phenotype
from tests.support.files import build_csv
from tests.support.studies import import_notes_csv

TEXT_BY_ID = {
    "denies": "Denies alcohol abuse. No vodka.",
    "mother": "Her mother had alcoholism.",
    "once": "🙂 Café owner. Alcoholic for years.",
    "often": "Alcohol abuse since 1990. Drinks VODKA, two vodkas a day.",
    **{f"other{number}": f"Knee pain, visit {number}." for number in range(6)},
}


@pytest.fixture
def phenotype(operator):
    rows = ([note_id, note_id, text] for note_id, text in TEXT_BY_ID.items())
    import_notes_csv(operator, build_csv(["note_id", "patient_id", "text"], *rows))
    return create_phenotype(actor=operator, name="Alcohol abuse", keywords=["vodka"])
