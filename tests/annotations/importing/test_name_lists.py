"""Importing cells that list phenotypes, as doccano and Cumulus write them."""

import pytest

from annotations.phenotype_management.actions import create_phenotype
from chartreview.lib.exceptions import UserError
from tests.support.label_files import get_labels, import_lines, import_objects


@pytest.mark.parametrize("cell", ["Gout#Pain", "Gout; Pain", "Gout|Pain", "\"['Gout', 'Pain']\"", '"Gout, Pain"'])
def test_each_listed_name_is_present(actor, cell):
    import_lines(actor, "note_id,label", f"n0,{cell}", "n1,Gout", "n1,pain", "n2,", "n3,#N/A")
    assert get_labels(actor) == {"Gout": {"n0": True, "n1": True}, "Pain": {"n0": True, "n1": True}}


@pytest.mark.parametrize(
    "fields",
    [
        {"label": ["Gout"]},
        {"label": [[0, 4, "Gout"], [9, 13, "Gout"]]},
        {"entities": [{"id": 1, "label": "Gout", "start_offset": 0, "end_offset": 4}], "relations": []},
    ],
)
def test_each_doccano_project_type_is_read(actor, fields):
    import_objects(actor, {"id": 1, "note_id": "n0", "text": "gout", "Comments": []} | fields)
    assert get_labels(actor) == {"Gout": {"n0": True}}


def test_an_unlisted_name_is_absent_only_if_no_row_of_the_chart_lists_it(actor):
    import_lines(actor, "note_id,label", "n0,Gout", "n0,Pain", "n1,", "n2,None", unmarked_absent=True)
    expected = {"n0": True, "n1": False, "n2": False}
    assert get_labels(actor) == {"Gout": expected, "Pain": expected}


def test_an_ambiguous_comma_is_rejected_until_the_phenotype_exists(actor):
    lines = ["note_id,label", 'n0,"Diabetes, type 2"']
    with pytest.raises(UserError, match="Row 2: the column “label” has a comma"):
        import_lines(actor, *lines)
    create_phenotype(actor=actor, name="Diabetes, type 2")
    import_lines(actor, *lines)
    assert get_labels(actor) == {"Diabetes, type 2": {"n0": True}}


def test_a_cumulus_reference_and_sublabel_are_read(actor):
    header = "note_ref,label,sublabel_name,sublabel_value"
    import_lines(actor, header, "DocumentReference/n0,Gout,Status,Negated", "DocumentReference/n1,Gout,,")
    assert get_labels(actor) == {"Gout": {"n0": False, "n1": True}}


@pytest.mark.parametrize(
    ("header", "value"), [("phenotype,value", 0), ("label,present", "no"), ("label,status", "Denied")]
)
def test_a_name_beside_a_negative_answer_is_absent(actor, header, value):
    import_lines(actor, f"note_id,{header}", f"n0,Gout,{value}")
    assert get_labels(actor) == {"Gout": {"n0": False}}


@pytest.mark.parametrize("answers", [("1", "0"), ("positive", "neutral"), ("case", "control")])
def test_a_label_column_of_answers_creates_no_phenotype(actor, answers):
    with pytest.raises(UserError, match="no column of labels"):
        import_lines(actor, "note_id,label", f"n0,{answers[0]}", f"n1,{answers[1]}")


def test_names_that_differ_only_by_a_sign_are_not_merged(actor):
    with pytest.raises(UserError, match="would be one phenotype"):
        import_lines(actor, "note_id,label", "n0,HER2+", "n1,HER2-")


def test_more_than_100_phenotypes_are_rejected(actor):
    with pytest.raises(UserError, match="more than 100 phenotypes"):
        import_lines(actor, "note_id,label", *(f"n0,Finding {index}" for index in range(101)))
