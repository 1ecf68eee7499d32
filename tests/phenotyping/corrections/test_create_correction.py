"""Creating corrections, and which of them reach training."""

import pytest

from annotations.blinding import get_reveals
from annotations.phenotype_management.actions import create_phenotype, update_phenotype
from chartreview.lib.exceptions import ConflictError, UserError
from chartreview.notes.actions import set_chart_unit
from chartreview.notes.models import Note
from chartreview.records.scope import WHOLE_CHART_SCOPE, NoteScope
from phenotyping.corrections.actions import create_correction, undo_correction
from phenotyping.corrections.models import Correction
from phenotyping.corrections.queries import count_pending_corrections, list_training_corrections
from phenotyping.training.tasks.hints import build_hints
from phenotyping.training.tasks.training_sets import TrainingSet
from tests.support.corrections import correct_phrase
from tests.support.files import build_csv, build_note_text
from tests.support.rating import open_round
from tests.support.studies import create_member, import_notes_csv

HEADER = ["note_id", "patient_id", "split", "text"]
NO_HINTS = ([], [])


def list_hinted_phrases(actor, scope=WHOLE_CHART_SCOPE):
    """Return the confirmed and the rejected (patient, phrase) pairs that training on Alcohol would receive."""
    phenotype = actor.study.phenotypes.get(name="Alcohol")
    training_set = TrainingSet(phenotype, rows=[], examples=[], duplicate_count=0, last_label_id=0)
    hints = build_hints(phenotype, training_set, list_training_corrections(phenotype, scope))
    confirmed = [(passage.patient, passage.note[passage.start : passage.end]) for passage in hints.confirmed]
    rejected = [(passage.patient, passage.note[passage.start : passage.end]) for passage in hints.rejected]
    return confirmed, rejected


def redefine_phenotype(actor, phenotype, *, new_meaning):
    update_phenotype(
        actor=actor,
        phenotype=phenotype,
        name=phenotype.name,
        text="Another definition",
        keywords=[],
        scale=phenotype.current_definition.scale,
        new_meaning=new_meaning,
    )


@pytest.fixture
def corrected_nursing_note(operator):
    """A correction in a study of patients, whose one patient has no imported split."""
    set_chart_unit(actor=operator, unit="patient")
    import_notes_csv(operator, build_csv(["note_id", "patient_id", "note_type", "text"], ["a", "q", "Nursing", "gin"]))
    create_phenotype(actor=operator, name="Alcohol")
    correct_phrase(create_member(operator, "rita", "reviewer"), "a", "gin")


def test_training_receives_both_kinds_of_correction_even_from_an_unlabelled_chart(reviewer):
    correct_phrase(reviewer, "n0", "vodka", is_evidence=False)
    correct_phrase(reviewer, "n60", "café")
    correct_phrase(reviewer, "n1", "obese", phenotype="Obesity")
    assert list_hinted_phrases(reviewer) == ([("p60", "café")], [("p0", "vodka")])


def test_a_test_chart_cannot_be_corrected(reviewer):
    with pytest.raises(UserError, match="test chart"):
        correct_phrase(reviewer, "n9", "vodka")


def test_a_note_with_a_duplicate_in_a_test_chart_cannot_be_corrected(operator, reviewer):
    import_notes_csv(operator, build_csv(HEADER, ["copy", "q", "test", build_note_text(0)]))
    with pytest.raises(UserError, match="copy of this note"):
        correct_phrase(reviewer, "n0", "daily")


def test_training_excludes_a_correction_whose_note_is_later_duplicated_in_a_test_chart(operator, reviewer):
    correct_phrase(reviewer, "n0", "vodka")
    import_notes_csv(operator, build_csv(HEADER, ["copy", "q", "test", build_note_text(0)]))
    assert list_hinted_phrases(reviewer) == NO_HINTS
    assert count_pending_corrections(reviewer.study) == {}


def test_a_corrected_patient_stays_in_the_training_set(operator, corrected_nursing_note):
    import_notes_csv(operator, build_csv(HEADER, ["b", "q", "test", "later"]))
    assert list_hinted_phrases(operator) == ([("q", "gin")], [])


def test_training_excludes_a_correction_of_a_note_outside_its_scope(operator, corrected_nursing_note):
    assert list_hinted_phrases(operator, NoteScope(["Discharge"])) == NO_HINTS


def test_training_excludes_an_undone_correction(reviewer):
    undo_correction(actor=reviewer, correction=correct_phrase(reviewer, "n0", "vodka"))
    assert list_hinted_phrases(reviewer) == NO_HINTS


def test_repeating_a_correction_returns_the_existing_one(reviewer):
    correction = correct_phrase(reviewer, "n0", "drinks vodka")
    assert correct_phrase(reviewer, "n0", "drinks vodka") == correction


def test_a_correction_replaces_an_overlapping_one_and_both_are_kept(reviewer, other_reviewer):
    first = correct_phrase(reviewer, "n0", "drinks vodka")
    correct_phrase(other_reviewer, "n0", "vodka daily", is_evidence=False, seen_correction_ids=[first.pk])
    assert list_hinted_phrases(reviewer) == ([], [("p0", "vodka daily")])
    revocation_authors = Correction.objects.order_by("pk").values_list("revocation__author__username", flat=True)
    assert list(revocation_authors) == ["rob", None]


def test_a_reworded_definition_keeps_its_corrections(operator, reviewer):
    phenotype = correct_phrase(reviewer, "n0", "vodka").phenotype
    redefine_phenotype(operator, phenotype, new_meaning=False)
    assert count_pending_corrections(reviewer.study) == {phenotype.pk: 1}


def test_a_new_meaning_excludes_earlier_corrections(operator, reviewer):
    redefine_phenotype(operator, correct_phrase(reviewer, "n0", "vodka").phenotype, new_meaning=True)
    assert list_hinted_phrases(reviewer) == NO_HINTS


def test_a_span_must_be_short_within_the_note_and_contain_a_word(operator, reviewer):
    import_notes_csv(operator, build_csv(HEADER, ["long", "q", "train", "a ... " + "b" * 400]))
    note = Note.objects.get(external_id="long")
    phenotype = reviewer.study.phenotypes.first()
    for start, end in [(3, 3), (7, 6), (-2, 406), (400, 407), (1, 6), (6, 307)]:
        with pytest.raises(UserError, match="Choose"):
            create_correction(actor=reviewer, phenotype=phenotype, note=note, start=start, end=end, is_evidence=True)


def test_a_blinded_rater_can_neither_see_nor_create_corrections(operator, reviewer, create_client):
    rater = create_member(operator, "ada", "rater", "admin")
    correct_phrase(reviewer, "n60", "café")
    open_round(operator, rater, ratings_per_chart=1)
    client = create_client(rater)
    for prefix in ("", "/api"):
        assert "n60" not in client.get(f"{prefix}/studies/{rater.study.pk}/corrections/").text
    with pytest.raises(ConflictError):
        correct_phrase(rater, "n60", "café", is_evidence=False)
    assert not get_reveals(rater.user).exists()


def test_showing_a_correction_to_a_rater_who_left_the_round_records_a_reveal(operator, reviewer, create_client):
    rater = create_member(operator, "ada", "rater", "admin")
    correction = correct_phrase(reviewer, "n60", "café")
    open_round(operator, rater, ratings_per_chart=1).participants.all().delete()
    client = create_client(rater)
    for prefix in ("", "/api"):
        assert "n60" in client.get(f"{prefix}/studies/{rater.study.pk}/corrections/").text
    assert [reveal.chart_id for reveal in get_reveals(rater.user)] == [correction.chart_id] * 2
