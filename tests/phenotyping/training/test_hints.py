"""The hints that training receives from a phenotype and its ratings."""

import pytest

from annotations.rating.claims import claim_next_worksheet
from chartreview.notes.actions import set_chart_unit
from chartreview.records.scope import WHOLE_CHART_SCOPE, NoteScope
from phenotyping.scoring.tasks.documents import DocumentLoader
from phenotyping.training.tasks.hints import build_hints
from phenotyping.training.tasks.training_sets import TrainingSetLoader
from tests.support.files import build_csv
from tests.support.rating import open_round, submit_answers
from tests.support.studies import create_member, import_labels_csv, import_notes_csv

SPLIT_BY_PATIENT = {"yes": "train", "no": "train", "tested": "test"}


@pytest.fixture
def phenotype(operator):
    """A phenotype rated for three patients, each with notes of the types a and b, in which the rater cited the type."""
    set_chart_unit(actor=operator, unit="patient")
    rows = [
        [f"{patient}{note_type}", patient, split, note_type, f"🙂 {note_type} {patient}"]
        for patient, split in SPLIT_BY_PATIENT.items()
        for note_type in "ab"
    ]
    import_notes_csv(operator, build_csv(["note_id", "patient_id", "split", "note_type", "text"], *rows))
    import_labels_csv(operator, build_csv(["patient_id", "Pain"], ["no", 0]))
    operator.study.phenotypes.update(keywords=["ache"])
    rater = create_member(operator, "rita", "rater")
    open_round(operator, rater, ratings_per_chart=1)
    while worksheet := claim_next_worksheet(actor=rater):
        chart = worksheet.item.chart
        answer = "absent" if chart.external_id == "no" else "present"
        submit_answers(rater, worksheet, {"Pain": answer}, evidence=[[note.pk, 2, 3] for note in chart.notes.all()])
    return operator.study.phenotypes.get()


def load_hints(phenotype, scope=WHOLE_CHART_SCOPE):
    training_set = TrainingSetLoader(DocumentLoader(phenotype.study, None, None, scope)).load(phenotype)
    return build_hints(phenotype, training_set)


def list_cited_phrases(hints):
    return [(passage.patient, passage.note[passage.start : passage.end]) for passage in hints.cited]


def test_hints_include_the_name_and_keywords(phenotype):
    hints = load_hints(phenotype)
    assert (hints.name, hints.keywords) == ("Pain", ["ache"])


def test_only_evidence_for_a_positive_training_label_is_cited(phenotype):
    assert list_cited_phrases(load_hints(phenotype)) == [("yes", "a"), ("yes", "b")]


def test_only_evidence_within_the_note_scope_is_cited(phenotype):
    assert list_cited_phrases(load_hints(phenotype, NoteScope(["b"]))) == [("yes", "b")]
