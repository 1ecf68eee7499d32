"""Missing values, and the user's mapping of values."""

import pytest
from django.core.management import call_command

from annotations.importing.answer_words import normalize_value
from annotations.phenotype_management.actions import create_phenotype
from annotations.phenotypes.scales import AnswerScale
from chartreview.lib.exceptions import UserError
from tests.support.label_files import get_labels, get_ratings, import_lines

CODED_CSV = b"note_id,Edema\nn0,1.0\nn1,-1.0\nn2,-1\nn3,-1\n"


@pytest.mark.parametrize("cell", ["-1", " -1.0", "-1,00", "\N{MINUS SIGN}1", "-1.00E+00", "-10e-1"])
def test_each_spelling_of_a_number_is_one_value(cell):
    assert normalize_value(cell) == "-1"


def test_a_missing_value_is_counted_and_is_not_a_no(actor):
    report = import_lines(actor, "note_id,Gout", "n0,1", "n1,.", "n2,#N/A", "n3,UNK")
    assert get_labels(actor) == {"Gout": {"n0": True}}
    assert "missing value: 3 answers" in report


def test_an_answer_of_the_scale_is_not_a_missing_value(actor):
    create_phenotype(actor=actor, name="Gout", scale=AnswerScale.parse("seen = positive\nnot applicable = negative"))
    import_lines(actor, "note_id,Gout", "n0,Not applicable")
    assert get_labels(actor) == {"Gout": {"n0": False}}


def test_a_column_of_mostly_unmapped_codes_is_rejected_and_not_left_out(actor):
    with pytest.raises(UserError, match=r"Row 3: “Edema” must be .* but it is “-1”.*--value"):
        import_lines(actor, CODED_CSV.decode())


def test_an_error_names_the_column_of_a_long_file_and_quotes_no_free_text(actor):
    with pytest.raises(UserError, match="Row 2: the column “label” for “Gout”") as error:
        import_lines(actor, "note_id,phenotype,label", "n0,Gout,Mr Wood has gout")
    assert "Wood" not in str(error.value)


def test_a_mapping_overrides_the_usual_meaning(actor):
    import_lines(actor, "note_id,Gout", "n0,2", "n1,1", "n2,0", values={"2": "present", "1": "absent", "0": "blank"})
    assert get_labels(actor) == {"Gout": {"n0": True, "n1": False}}


def test_an_empty_cell_cannot_be_mapped(actor):
    with pytest.raises(UserError, match="empty cell"):
        import_lines(actor, "note_id,Gout", "n0,", values={" ": "absent"})


def test_the_command_maps_a_negative_number(actor, tmp_path):
    path = tmp_path / "labels.csv"
    path.write_bytes(CODED_CSV)
    call_command("import_labels", str(path), "--study=Trial", "--rater=ann", "--value", "-1=unsure")
    assert ("n1", "ann", "unsure") in get_ratings(actor)
