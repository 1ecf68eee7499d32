"""Importing files of labels and ratings."""

import json

import pytest

from annotations.importing.columns import LabelImportOptions
from annotations.labels.models import Label
from annotations.labels.queries import get_settled_labels
from annotations.phenotype_management.actions import create_phenotype
from chartreview.lib.exceptions import UserError
from tests.support.files import build_csv
from tests.support.rating import decide_next_dispute, list_disputes
from tests.support.studies import create_member, import_labels_csv, import_notes_csv


def get_labels_by_chart(actor):
    return dict(get_settled_labels(actor.study).values_list("chart__external_id", "positive"))


def build_task(number, *annotations):
    return {"id": 90 + number, "data": {"note_id": f"n{number}", "text": "x"}, "annotations": list(annotations)}


def test_blank_cell_creates_no_label(actor):
    import_labels_csv(
        actor, build_csv(["note_id", "pain"], ["n0", "1.00E+00"], ["n1", ""], ["n2", "FALSE"], ["n3", "NA"])
    )
    assert get_labels_by_chart(actor) == {"n0": True, "n2": False}


def test_invalid_cell_rejects_the_whole_file(actor):
    with pytest.raises(UserError, match="Row 3: “pain” must be"):
        import_labels_csv(actor, build_csv(["note_id", "pain"], ["n0", 1], ["n1", "perhaps"]))
    assert not actor.study.phenotypes.exists()


def test_long_file_with_patient_ids_labels_each_patients_charts(actor):
    import_notes_csv(actor, build_csv(["note_id", "patient_id", "text"], ["second", "p0", "more"]))
    report = import_labels_csv(
        actor, build_csv(["Subject ID", "Phenotype", "Label"], ["p0", "pain", "true"], ["p1", "pain", "No"])
    )
    assert get_labels_by_chart(actor) == {"n0": True, "second": True, "n1": False}
    assert report[-1] == "Each patient’s label was given to all of its charts."


def test_gehrmann_layout_is_detected_and_its_conflict_is_disputed_once(operator):
    import_notes_csv(
        operator, build_csv(["ROW_ID", "SUBJECT_ID", "HADM_ID", "TEXT"], [1, 7, 100, "a"], [2, 8, 200, "b"])
    )
    data = b"Hospital.Admission.ID,subject.id,chart.time,cohort,Obesity,Unsure\r"
    data += b"100,7,100,1,1,0\r200,8,999999,0,1,0\r200,8,5,0,0,1"
    import_labels_csv(operator, data)
    assert (get_labels_by_chart(operator), list_disputes(operator)) == (
        {"1": True},
        [("Obesity", "Imported as both present and absent")],
    )
    decide_next_dispute(create_member(operator, "sam", "senior"), "absent")
    import_labels_csv(operator, data)
    assert (get_labels_by_chart(operator), list_disputes(operator)) == ({"1": True, "2": False}, [])


def test_label_studio_choices_become_ratings_if_a_task_has_several_annotations(actor):
    def build_annotation(user_id, answer, **fields):
        return {"completed_by": user_id, "result": [{"from_name": "pain", "value": {"choices": [answer]}}], **fields}

    tasks = [
        build_task(0, build_annotation(1, "yes"), build_annotation(2, "yes")),
        build_task(1, build_annotation(1, "no"), build_annotation(2, "yes")),
        build_task(2, build_annotation(1, "no", was_cancelled=True)),
    ]
    assert import_labels_csv(actor, json.dumps(tasks).encode())[0] == "Added 4 ratings for 1 phenotype."
    assert (get_labels_by_chart(actor), list_disputes(actor)) == ({"n0": True}, [("pain", "The raters disagree")])


def test_unmarked_label_studio_label_is_absent_only_with_the_option(actor):
    data = json.dumps(
        [build_task(0, {"result": [{"value": {"labels": ["Cough"]}}]}), build_task(1, {"result": []})]
    ).encode()
    import_labels_csv(actor, data)
    assert get_labels_by_chart(actor) == {"n0": True}
    import_labels_csv(actor, data, choices=LabelImportOptions(unmarked_absent=True))
    assert get_labels_by_chart(actor) == {"n0": True, "n1": False}


def test_unchecked_redcap_box_on_an_incomplete_form_creates_no_label(actor):
    import_labels_csv(
        actor, build_csv(["record_id", "dx___1", "review_complete"], ["n0", 0, 2], ["n1", 0, 0], ["n2", 1, 0])
    )
    assert get_labels_by_chart(actor) == {"n0": False, "n2": True}


def test_rater_names_are_case_insensitive(actor):
    with pytest.raises(UserError, match="Row 3: an earlier row"):
        import_labels_csv(actor, build_csv(["note_id", "rater", "pain"], ["n0", "Ann", 1], ["n0", "ann", 0]))


def test_answer_column_without_a_phenotype_column_is_rejected(actor):
    with pytest.raises(UserError, match="names each row's phenotype"):
        import_labels_csv(
            actor, build_csv(["note_id", "pain"], ["n0", 1]), choices=LabelImportOptions({"pain": "answer"})
        )


def test_a_column_finds_its_phenotype_under_another_spelling(actor):
    phenotype = create_phenotype(actor=actor, name="Chronic pain")
    import_labels_csv(actor, build_csv(["Note ID", "patient_id", "chronic_pain"], ["n0", "p0", "1"]))
    assert [label.phenotype for label in Label.objects.all()] == [phenotype]


def test_a_changed_label_keeps_the_earlier_answer(actor):
    import_labels_csv(actor, build_csv(["note_id", "pain"], ["n0", 1], ["n1", 1]))
    report = import_labels_csv(actor, build_csv(["note_id", "pain"], ["n0", 0], ["n1", 1], ["stranger", 1]))
    assert (get_labels_by_chart(actor), Label.objects.count()) == ({"n0": False, "n1": True}, 3)
    assert report[-1] == "Skipped, because no chart has the id: 1 row (row 4)."


def test_redcaps_other_fields_are_not_phenotypes(actor):
    header = ["record_id", "redcap_event_name", "name_last", "age", "sex", "pain", "review_complete"]
    report = import_labels_csv(
        actor,
        build_csv(
            header, ["n0", "baseline", "Wood", 80, 1, "Checked", 0], ["n1", "baseline", "Lee", 61, 0, "Unchecked", 1]
        ),
    )
    assert (get_labels_by_chart(actor), actor.study.phenotypes.count()) == ({"n0": True, "n1": False}, 1)
    assert report[-1].startswith("Not read as phenotypes: redcap_event_name, name_last, age, sex")


def test_other_raters_answers_are_counted_when_one_rater_is_named(actor):
    data = build_csv(["note_id", "rater", "pain"], ["n0", "ann", 1], ["n0", "bob", 0])
    assert import_labels_csv(actor, data, rater="ann") == [
        "Added 1 rating for 1 phenotype.",
        "Left out for naming another rater: 1 rating.",
    ]


def test_options_are_stored_under_fixed_keys():
    options = LabelImportOptions(columns={"pain": "answers"}, rater="ann", unmarked_absent=True, values={"2": "unsure"})
    stored_options = {
        "columns": {"pain": "answers"},
        "rater": "ann",
        "unmarked_absent": True,
        "values": {"2": "unsure"},
    }
    assert options.to_json() == stored_options
    assert LabelImportOptions.from_json(stored_options) == options
