"""Undoing imports of notes, labels, ratings, structured data and vocabularies."""

from itertools import permutations
from xml.sax.saxutils import quoteattr

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.urls import reverse

from annotations.labels.models import Label
from annotations.phenotype_management.actions import create_phenotype, update_phenotype
from annotations.phenotypes.models import Phenotype
from annotations.rating.claims import claim_next_worksheet
from annotations.rating.models import Rating
from annotations.rules.actions import save_rule_with_phenotypes
from chartreview.jobs.queue import cancel_job
from chartreview.jobs.runner import JobStoppedError, attempt_job
from chartreview.lib.exceptions import ConflictError
from chartreview.notes.actions import set_chart_unit
from chartreview.notes.models import Note, Patient, Split
from chartreview.records.criteria import RuleCondition
from chartreview.records.models import Encounter, Fact
from phenotyping.classifiers.models import TrainedModel
from phenotyping.cohorts.actions.reviews import set_review_training
from phenotyping.concepts.vocabularies import get_vocabularies
from phenotyping.imports import actions, tasks
from tests.support import files, studies
from tests.support.cohorts import review_chart
from tests.support.files import build_csv
from tests.support.imports import get_latest_import, undo_import
from tests.support.rating import decide_next_dispute, list_disputes, list_labels, open_round, rate_all_charts
from tests.support.records import import_records_csv
from tests.support.studies import (
    create_member,
    export_rows,
    import_labels_csv,
    import_notes_csv,
    run_queued_jobs,
    train_models,
)

pytestmark = pytest.mark.slow

ROSTER_HEADER = ["encounter_id", "patient_id", "age"]
XMI_TEMPLATE = """<?xml version="1.0" encoding="UTF-8"?>
<xmi:XMI xmlns:xmi="http://www.omg.org/XMI" xmlns:cas="http:///uima/cas.ecore"
  xmlns:textsem="http:///org/apache/ctakes/typesystem/type/textsem.ecore"
  xmlns:refsem="http:///org/apache/ctakes/typesystem/type/refsem.ecore">
<cas:Sofa xmi:id="1" sofaNum="1" sofaID="_InitialView" sofaString={text}/>
<textsem:DiseaseDisorderMention xmi:id="2" sofa="1" begin="6" end="11" ontologyConceptArr="3" polarity="-1"/>
<refsem:UmlsConcept xmi:id="3" cui="C0015967" tui="T184" preferredText="Fever"/>
</xmi:XMI>"""


def import_split(operator, split, note_id="a"):
    """Import a note that assigns `split` to patient 1, whom the hash puts in the training set."""
    return import_notes_csv(
        operator, build_csv(["note_id", "patient_id", "split", "text"], [note_id, "1", split, note_id])
    )


def import_pain_answers(operator, *answers, rater=""):
    """Import `answers` for chart n0, and return the import."""
    import_labels_csv(operator, build_csv(["note_id", "Pain"], *(["n0", answer] for answer in answers)), rater=rater)
    return get_latest_import(operator)


def import_records(operator, kind, *rows):
    job = import_records_csv(operator, kind, *rows)
    assert job.state == "done", job.error
    return get_latest_import(operator)


def upload_vocabulary(page_client, operator, name, data):
    page_client.post_page("upload-vocabulary", files=[SimpleUploadedFile(name, data)])
    run_queued_jobs(operator)
    return get_latest_import(operator)


@pytest.fixture
def operator_with_notes(operator):
    import_notes_csv(operator, files.build_notes_csv(range(2)))
    return operator


@pytest.mark.parametrize("note_id", ["a", "b"], ids=["repeated note", "new note"])
def test_undo_restores_the_split_that_a_file_set_so_that_a_corrected_file_is_accepted(operator, page_client, note_id):
    import_split(operator, "")
    import_split(operator, "test", note_id)
    assert Patient.objects.get().split == Split.TEST
    assert (
        "restores the earlier split of 1 patient"
        in page_client.get_page("undo-import", get_latest_import(operator).pk).text
    )
    assert "Restored the earlier split of 1 patient." in undo_import(operator)
    assert Patient.objects.get().split == Split.TRAIN
    assert import_split(operator, "train", note_id).state == "done"


def test_a_split_stays_until_every_import_that_names_it_is_undone(operator):
    import_split(operator, "")
    import_split(operator, "test")
    first_import = get_latest_import(operator)
    import_split(operator, "test")
    undo_import(operator, first_import)
    assert Patient.objects.get().split == Split.TEST
    undo_import(operator)
    assert Patient.objects.get().split == Split.TRAIN


def test_undo_keeps_and_reports_the_split_of_a_patient_who_was_drawn_since(operator):
    import_split(operator, "")
    import_split(operator, "test")
    create_phenotype(actor=operator, name="Pain")
    open_round(operator, create_member(operator, "ann", "rater"), ratings_per_chart=1)
    assert undo_import(operator)[0].startswith("The file’s split stays for 1 patient")
    assert Patient.objects.get().split == Split.TEST


def test_undo_deletes_the_phenotype_that_the_import_created_and_no_other(operator_with_notes):
    create_phenotype(actor=operator_with_notes, name="Gout")
    import_labels_csv(operator_with_notes, build_csv(["note_id", "Pain", "Gout"], ["n0", 1, 1]))
    assert undo_import(operator_with_notes) == ["Removed 2 labels.", "Deleted the phenotype Pain."]
    assert [phenotype.name for phenotype in Phenotype.all_objects.all()] == ["Gout"]


def test_undo_keeps_a_created_phenotype_whose_definition_was_written_since(operator_with_notes):
    import_pain_answers(operator_with_notes, 1)
    pain = Phenotype.objects.get()
    options = {"text": "Any pain", "keywords": [], "scale": pain.current_definition.scale, "new_meaning": False}
    update_phenotype(actor=operator_with_notes, phenotype=pain, name="Pain", **options)
    assert undo_import(operator_with_notes)[-1] == "Kept the phenotype Pain, because it has been edited."
    assert Phenotype.objects.get() == pain


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_labels_undone_in_any_order_leave_the_answer_of_the_latest_remaining_file(operator_with_notes, order):
    answers = {0: True, 1: True, 2: False}
    sources = [import_pain_answers(operator_with_notes, int(answer)) for answer in answers.values()]
    for index in order:
        undo_import(operator_with_notes, sources[index])
        del answers[index]
        assert list_labels(operator_with_notes) == [
            ("Pain", answer, "import") for answer in list(answers.values())[-1:]
        ]
        assert Phenotype.objects.exists() == bool(answers)


def test_a_model_stays_when_a_later_file_repeats_all_of_the_undone_labels(labelled_operator, page_client):
    first_import = get_latest_import(labelled_operator)
    train_models(labelled_operator, "logistic")
    import_labels_csv(labelled_operator, files.build_labels_csv(range(60)))
    assert page_client.get_page("undo-import", first_import.pk).context["counts"] == {}
    assert undo_import(labelled_operator, first_import) == [
        "What a later file repeated stays until that import is undone too."
    ]
    assert (TrainedModel.objects.count(), Label.objects.count()) == (2, 120)


def test_a_rating_that_a_later_file_repeated_stays_and_the_others_of_its_row_are_deleted(operator_with_notes):
    import_labels_csv(operator_with_notes, build_csv(["note_id", "Pain", "Gout"], ["n0", 1, 1]), rater="ann")
    first_import = get_latest_import(operator_with_notes)
    second_import = import_pain_answers(operator_with_notes, 1, rater="ann")
    import_pain_answers(operator_with_notes, 1, rater="bob")
    undo_import(operator_with_notes, first_import)
    assert list(Rating.objects.values_list("phenotype__name", flat=True)) == ["Pain", "Pain"]
    assert list_labels(operator_with_notes) == [("Pain", True, "agreement")]
    undo_import(operator_with_notes, second_import)
    assert (list_labels(operator_with_notes), Rating.objects.get().submission.rater.username) == ([], "bob")


def test_undoing_ratings_that_disagreed_deletes_their_phenotype(operator_with_notes):
    sources = [
        import_pain_answers(operator_with_notes, answer, rater=rater)
        for rater, answer in (("ann", 1), ("bob", 0), ("bob", 1))
    ]
    for source in sources:
        undo_import(operator_with_notes, source)
    assert not Phenotype.all_objects.exists()


@pytest.mark.parametrize("raters", [["ann"], ["ann", "bob"]], ids=["unsettled", "settled"])
def test_undoing_ratings_restores_the_conflict_of_an_earlier_file(operator_with_notes, raters):
    import_pain_answers(operator_with_notes, 1)
    import_pain_answers(operator_with_notes, 1, 0)
    for rater in raters:
        import_pain_answers(operator_with_notes, 1, rater=rater)
    undo_import(operator_with_notes)
    assert list_labels(operator_with_notes) == []
    assert list_disputes(operator_with_notes) == [("Pain", "Imported as both present and absent")]


def test_undoing_a_note_that_only_the_senior_saw_reopens_the_dispute(operator):
    header = ["note_id", "patient_id", "text"]
    set_chart_unit(actor=operator, unit="patient")
    import_notes_csv(operator, build_csv(header, ["n0", "p", "first"]))
    import_pain_answers(operator, 1, rater="ann")
    import_pain_answers(operator, 0, rater="bob")
    import_notes_csv(operator, build_csv(header, ["n1", "p", "second"]))
    decide_next_dispute(create_member(operator, "sam", "senior"), "present")
    assert list_disputes(operator) == []
    undo_import(operator)
    assert (list_labels(operator), list_disputes(operator)) == ([], [("Pain", "The raters disagree")])


def test_a_conflict_that_a_later_file_repeated_stays(operator_with_notes):
    first_import = import_pain_answers(operator_with_notes, 1, 0)
    import_pain_answers(operator_with_notes, 0, 1)
    undo_import(operator_with_notes, first_import)
    assert len(list_disputes(operator_with_notes)) == 1
    undo_import(operator_with_notes)
    assert list_disputes(operator_with_notes) == []


def test_undo_restores_the_assisted_review_that_a_label_superseded(trained_operator):
    reviewer = create_member(trained_operator, "rex", "reviewer")
    set_review_training(actor=trained_operator, allowed=True)
    training_patient_ids = Patient.objects.filter(split=Split.TRAIN).values_list("external_id", flat=True)
    number = next(number for number in range(60, 80) if f"p{number}" in training_patient_ids)
    review_chart(reviewer, number, "confirm")
    current_label = Label.objects.filter(chart__external_id=f"n{number}", current=True).values_list(
        "source", "positive"
    )
    import_labels_csv(trained_operator, build_csv(["note_id", "Alcohol"], [f"n{number}", 0]))
    assert current_label.get() == ("import", False)
    undo_import(trained_operator)
    assert current_label.get() == ("assisted review", True)


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_rosters_undone_in_any_order_leave_the_details_of_the_remaining_files(operator, order):
    details_by_file = {0: {"age": 30, "sex": "male"}, 1: {"age": 40}, 2: {"sex": "female"}}
    sources = [
        import_records(operator, "encounters", ["encounter_id", "patient_id", *details], ["e", "p", *details.values()])
        for details in details_by_file.values()
    ]
    for index in order:
        undo_import(operator, sources[index])
        del details_by_file[index]
        expected = {"age": None, "sex": ""}
        for details in details_by_file.values():
            expected |= details
        assert list(Encounter.objects.values("age", "sex")) == ([expected] if details_by_file else [])
    assert not Patient.objects.exists()


def test_undo_restores_the_details_of_an_encounter_from_an_earlier_release(operator):
    header = ["encounter_id", "patient_id", "admitted_at", "age"]
    import_records(operator, "encounters", header, ["e", "p", "2020-01-02 03:04", 30]).delete()
    expected = Encounter.objects.values().get()
    import_records(operator, "encounters", header, ["e", "p", "", 99])
    undo_import(operator)
    assert Encounter.objects.values().get() == expected


def test_undoing_a_roster_counts_and_removes_the_facts_of_its_encounters(operator, page_client):
    roster = import_records(operator, "encounters", ROSTER_HEADER, ["e", "p", 30])
    import_records(operator, "codes", ["encounter_id", "code"], ["e", "I10"], ["e", "E11"])
    url = reverse("api-imports-undo", args=[operator.study.pk, roster.pk])
    assert page_client.post(url, {}, "application/json").json() == {"roster row": 1, "encounter": 1, "code": 2}
    assert undo_import(operator, roster) == ["Removed 2 codes, 1 encounter, 1 roster row."]


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_codes_undone_in_any_order_leave_those_of_the_remaining_files(operator, order):
    import_records(operator, "encounters", ROSTER_HEADER, ["e", "p", 30])
    codes_by_file = {0: "ab", 1: "bc", 2: "bcd"}
    sources = [
        import_records(operator, "codes", ["encounter_id", "code"], *(["e", code] for code in codes))
        for codes in codes_by_file.values()
    ]
    for index in order:
        undo_import(operator, sources[index])
        del codes_by_file[index]
        assert sorted(Fact.objects.values_list("name", flat=True)) == sorted(set("".join(codes_by_file.values())))


def test_a_cancelled_undo_of_structured_data_reports_its_progress_and_can_be_finished(operator, monkeypatch):
    def stop_after_one_step(*_):
        if Encounter.objects.count() < 3:
            raise JobStoppedError

    monkeypatch.setattr(tasks, "RECORDS_PER_STEP", 1)
    source = import_records(operator, "encounters", ROSTER_HEADER, *([f"e{index}", "p", 30] for index in range(3)))
    job = actions.undo_import(actor=operator, source=source)
    attempt_job(job.pk, stop_after_one_step)
    cancel_job(actor=operator, job=job)
    job.refresh_from_db()
    assert job.report[0] == "It had already removed 1 encounter, 1 roster row."
    assert undo_import(operator) == ["Removed 2 encounters, 2 roster rows."]


def test_the_predictions_of_a_rule_are_updated_by_an_undo(operator):
    def get_flags():
        run_queued_jobs(operator)
        return {row["chart_id"]: row["positive"] for row in export_rows(operator, "predictions")}

    import_notes_csv(
        operator,
        build_csv(["note_id", "encounter_id", "text"], *([index, f"e{index}", f"text {index}"] for index in range(8))),
    )
    import_labels_csv(operator, build_csv(["note_id", "Pain"], *([index, index % 2] for index in range(8))))
    roster = import_records(
        operator, "encounters", ROSTER_HEADER, *([f"e{index}", f"p{index}", 30] for index in range(8))
    )
    import_records(operator, "codes", ["encounter_id", "code"], ["e1", "R52"])
    save_rule_with_phenotypes(
        actor=operator, name="R", conditions=[RuleCondition("code", ["R52"])], phenotypes=Phenotype.objects.all()
    )
    train_models(operator, "rules")
    assert get_flags()["1"] == "1"
    undo_import(operator)
    assert get_flags()["1"] == "0"
    undo_import(operator, roster)
    assert get_flags() == {}


def test_an_import_by_command_is_listed_and_named_when_undone(operator, page_client, tmp_path):
    path = tmp_path / "Smith.csv"
    path.write_bytes(build_csv(["Stay", "patient_id"], ["e", "p"]))
    call_command("import_records", "encounters", path, "--study=Trial", "--column=Stay=encounter_id")
    source = get_latest_import(operator)
    assert f"Import {source.pk}: encounters" in page_client.get_page("data").text
    html = page_client.get_page("undo-import", source.pk).text
    assert f"Undo import {source.pk}, of encounters?" in html
    assert "by a command" in html
    assert "Added 1 encounter." in html
    assert "Smith" not in html + str(source.job.arguments)
    page_client.post_page("undo-import", source.pk, confirmed="yes")
    run_queued_jobs(operator)
    assert not Encounter.objects.exists()


def test_undoing_a_vocabulary_restores_the_earlier_one_and_removes_its_models(labelled_operator, page_client):
    upload_vocabulary(page_client, labelled_operator, "first.csv", build_csv(["id", "term"], ["C9", "fever"]))
    upload_vocabulary(page_client, labelled_operator, "second.csv", studies.VOCABULARY_CSV)
    train_models(labelled_operator, "logistic", "concepts")
    assert undo_import(labelled_operator)[0] == "Removed 2 models, 1 vocabulary."
    assert [vocabulary.name for vocabulary in get_vocabularies(labelled_operator.study)] == ["first.csv"]


def test_ctakes_output_is_undone_only_after_the_import_that_includes_it(operator, page_client):
    texts = ["The no pyrex today", "And no pyrex again"]
    import_notes_csv(operator, build_csv(["note_id", "text"], *enumerate(texts)))
    xmi_files = [XMI_TEMPLATE.format(text=quoteattr(text)).encode() for text in texts]
    first_import = upload_vocabulary(page_client, operator, "output.xmi", xmi_files[0])
    second_import = upload_vocabulary(page_client, operator, "output.xmi", xmi_files[1])
    assert (
        f"Import {second_import.pk} includes this cTAKES output"
        in page_client.post_page("undo-import", first_import.pk, confirmed="1").text
    )
    undo_import(operator, second_import)
    assert get_vocabularies(operator.study).get().notes.filter(from_ctakes=True).count() == 1
    undo_import(operator, first_import)
    assert not get_vocabularies(operator.study).exists()


def test_labels_are_rejected_during_an_undo_and_the_command_waits_for_it(operator_with_notes, tmp_path):
    source = import_pain_answers(operator_with_notes, 1)
    run_queued_jobs(operator_with_notes)
    actions.undo_import(actor=operator_with_notes, source=source)
    with pytest.raises(ConflictError, match="undo or erasure"):
        import_pain_answers(operator_with_notes, 1)
    path = tmp_path / "labels.csv"
    path.write_bytes(build_csv(["note_id", "Pain"], ["n0", 1]))
    call_command("import_labels", path, "--study=Trial")
    assert list_labels(operator_with_notes) == [("Pain", True, "import")]


def test_undoing_labels_restores_those_that_they_replaced(operator_with_notes):
    import_pain_answers(operator_with_notes, 1)
    import_labels_csv(operator_with_notes, build_csv(["note_id", "Pain"], ["n0", 1], ["n0", 0], ["n1", 0]))
    undo_import(operator_with_notes)
    assert list_labels(operator_with_notes) == [("Pain", True, "import")]
    assert list_disputes(operator_with_notes) == []


def test_undoing_ratings_recomputes_the_label_from_the_remaining_ratings(operator_with_notes):
    for rater, answer in (("ann", 1), ("bob", 1), ("bob", 0)):
        import_pain_answers(operator_with_notes, answer, rater=rater)
    undo_import(operator_with_notes)
    assert list_labels(operator_with_notes) == [("Pain", True, "agreement")]
    assert list_disputes(operator_with_notes) == []
    undo_import(operator_with_notes)
    assert list_labels(operator_with_notes) == []
    assert Rating.objects.count() == 1


def test_undoing_notes_keeps_the_other_notes_of_their_charts_and_requests_new_ratings(operator):
    header = ["note_id", "patient_id", "text"]
    rater = create_member(operator, "ann", "rater")
    set_chart_unit(actor=operator, unit="patient")
    import_notes_csv(operator, build_csv(header, ["a", "p", "kept"], ["b", "q", "untouched"]))
    create_phenotype(actor=operator, name="Pain")
    import_notes_csv(operator, build_csv(header, ["c", "p", "mistake"], ["d", "r", "mistake too"]))
    open_round(operator, rater, ratings_per_chart=1)
    rate_all_charts(rater)
    undo_import(operator)
    assert sorted(Note.objects.values_list("text", flat=True)) == ["kept", "untouched"]
    assert Patient.objects.count() == 2
    assert len(list_labels(operator)) == 1
    assert claim_next_worksheet(actor=rater).item.chart.external_id == "p"
