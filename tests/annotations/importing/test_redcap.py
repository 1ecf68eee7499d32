"""Importing REDCap's raw and label exports."""

import pytest

from chartreview.lib.exceptions import UserError
from tests.support.files import build_csv
from tests.support.label_files import get_labels, get_ratings, import_lines
from tests.support.studies import import_notes_csv


@pytest.mark.parametrize(
    ("header", "unticked", "statuses"),
    [
        ("record_id,dx___gout,form_complete", "0", ["2", "1.0", "0", ""]),
        ("Study number,Dx (choice=Gout),Complete?", "Unchecked", ["Complete", "Unverified", "Incomplete", ""]),
    ],
)
def test_an_unticked_box_is_absent_only_on_a_saved_form(actor, header, unticked, statuses):
    report = import_lines(actor, header, *(f"n{index},{unticked},{status}" for index, status in enumerate(statuses)))
    assert list(get_labels(actor).values()) == [{"n0": False, "n1": False}]
    assert "never opened: 2 rows (rows 4, 5)" in report
    assert "2 negative answers" in report


def test_each_instrument_has_its_own_status(actor):
    import_lines(
        actor,
        "Record ID,A (choice=Gout),Comments,Complete?,B (choice=Pain),Comments,Complete?",
        "n0,Unchecked,,Complete,Unchecked,,Incomplete",
        "n1,Unchecked,,Incomplete,Checked,,Complete",
    )
    assert get_labels(actor) == {"A (choice=Gout)": {"n0": False}, "B (choice=Pain)": {"n1": True}}


def test_unmarked_absent_applies_to_a_started_form_and_never_to_an_unopened_one(actor):
    lines = ["record_id,dx___1,pain,form_complete", "n0,0,1,0", "n1,0,,0"]
    import_lines(actor, *lines, unmarked_absent=True)
    assert get_labels(actor)["dx___1"] == {"n0": False}


def test_without_a_status_an_unticked_box_needs_a_tick_in_the_same_question(actor):
    report = import_lines(actor, "record_id,dx___1,dx___2", "n0,0,1", "n1,0,0")
    assert get_labels(actor) == {"dx___1": {"n0": False}, "dx___2": {"n0": True}}
    assert "does not have the form’s status: 1 row (row 3)" in report


@pytest.mark.parametrize(
    ("code_column", "code"), [("dx___nask", "NASK"), ("dx____999", "."), ("dx___77", "Not asked (NASK)")]
)
def test_a_missing_data_code_is_neither_a_no_nor_a_phenotype(actor, code_column, code):
    lines = [f"record_id,pain,dx___1,{code_column},form_complete", "n0,0,0,0,2", f"n1,{code},0,1,2"]
    import_lines(actor, *lines, values={"77": "blank"})
    assert get_labels(actor) == {"pain": {"n0": False}, "dx___1": {"n0": False}}


def test_a_choice_that_is_an_answer_is_not_a_phenotype(actor):
    import_lines(actor, "Record ID,Dx (choice=Gout),Dx (choice=None),Complete?", "n0,Unchecked,Checked,Complete")
    assert get_labels(actor) == {"Dx (choice=Gout)": {"n0": False}}


def test_unknown_in_a_label_export_is_unsure(actor):
    report = import_lines(actor, "Record ID,Gout,Complete?", "n0,Yes,Complete", "n1,Unknown,Complete")
    assert get_labels(actor) == {"Gout": {"n0": True}}
    assert "unsure: 1 label" in report


def test_a_repeating_instrument_takes_the_id_from_its_records_row_in_the_same_event(actor):
    import_lines(
        actor,
        "record_id,redcap_event_name,redcap_repeat_instrument,redcap_repeat_instance,note_id,gout,form_complete",
        "7,first,,,n0,,",
        "7,first,form,1,,1,2",
        "7,second,,,n1,,",
        "7,second,form,1,,0,2",
        "7,third,form,1,,1,2",
    )
    assert get_labels(actor) == {"gout": {"n0": True, "n1": False}}


def test_an_id_that_only_one_event_has_applies_to_every_event(actor):
    import_lines(actor, "record_id,redcap_event_name,note_id,gout", "7,enrolment,n2,", "7,review,,1")
    assert get_labels(actor) == {"gout": {"n2": True}}


def test_repeats_with_a_rater_are_ratings_and_the_base_row_is_skipped(actor):
    lines = ["Record ID,Repeat Instance,Abstractor,Gout,Complete?", "n0,,,,", "n0,1,Ann Lee,Yes,2", "n0,2,bob,No,2"]
    report = import_lines(actor, *lines, columns={"Abstractor": "rater"})
    assert get_ratings(actor) == {("n0", "Ann Lee", "present"), ("n0", "bob", "absent")}
    assert "Skipped for having no answers: 1 row (row 2)." in report


def test_double_entry_gives_two_raters_unless_the_record_was_merged(actor):
    report = import_lines(actor, "record_id,gout", "n0--1,1", "n0--2,1", "n1--1,1", "n1--2,1", "n1,0")
    assert get_ratings(actor) == {("n0", "redcap-entry-1", "present"), ("n0", "redcap-entry-2", "present")}
    assert get_labels(actor) == {"gout": {"n0": True, "n1": False}}
    assert "the merged record replaces this data entry: 2 rows" in report


def test_double_entry_is_read_beside_another_id_column(actor):
    import_lines(actor, "record_id,note_id,gout", "7--1,n0,1", "7--2,n0,0")
    assert get_ratings(actor) == {("n0", "redcap-entry-1", "present"), ("n0", "redcap-entry-2", "absent")}


def test_a_chart_id_that_ends_like_a_data_entry_is_kept(actor):
    import_notes_csv(actor, build_csv(["note_id", "text"], ["n0--1", "Another note"]))
    import_lines(actor, "record_id,gout", "n0--1,1")
    assert get_labels(actor) == {"gout": {"n0--1": True}}


def test_an_export_of_unopened_forms_is_rejected_with_the_cause(actor):
    with pytest.raises(UserError, match=r"no labels.*never opened"):
        import_lines(actor, "record_id,dx___1,form_complete", "n0,0,0")


def test_a_checkbox_can_label_the_phenotype_that_its_choice_names(actor):
    lines = ["record_id,dx___gout,form_complete", "n0,0,2", "n1,0,0"]
    import_lines(actor, *lines, columns={"dx___gout": "choice"})
    assert get_labels(actor) == {"gout": {"n0": False}}


def test_a_renamed_checkbox_on_an_unopened_form_gives_no_label(actor):
    import_lines(actor, "Record ID,Gout,Complete?", "n0,Unchecked,Complete", "n1,Unchecked,Incomplete")
    assert get_labels(actor) == {"Gout": {"n0": False}}
