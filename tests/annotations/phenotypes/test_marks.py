"""Keyword marks in the note viewer."""

from annotations.phenotype_management.actions import create_phenotype
from annotations.phenotypes.marks import build_keyword_marks
from chartreview.notes.models import Note


def test_the_name_is_underlined_with_the_keywords_and_only_once(operator):
    phenotypes = [
        create_phenotype(actor=operator, name="Diabetes", keywords=["insulin"]),
        create_phenotype(actor=operator, name="Gout", keywords=["gout*"]),
    ]
    note = Note(pk=1, text="Prediabetes, now DIABETES on insulin. Gout.")
    marks = build_keyword_marks(phenotypes, [note])
    assert [note.text[mark.start : mark.end] for mark in marks] == ["DIABETES", "insulin", "Gout"]
