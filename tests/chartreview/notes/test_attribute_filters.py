"""Filtering notes by a numeric attribute."""

from chartreview.notes.models import Note
from chartreview.notes.search.attributes import filter_by_attribute
from tests.support.files import build_csv
from tests.support.studies import import_notes_csv


def import_doses(operator, *doses):
    import_notes_csv(operator, build_csv(["dose", "text"], *([dose, f"Given {dose}"] for dose in doses)))


def filter_doses(operator, comparison, value):
    notes = filter_by_attribute(operator.study, Note.objects.all(), "dose", comparison, value)
    return {note.attributes["dose"] for note in notes}


def test_a_decimal_comma_or_digit_grouping_is_read_as_a_number(operator):
    import_doses(operator, "7,5", "-0,25", "12", "1.250,5", "2,000.5", "low, then high", "1,2,3", ".")
    assert filter_doses(operator, "at_least", "7.5") == {"7,5", "12", "1.250,5", "2,000.5"}
    assert filter_doses(operator, "at_most", "1250.5") == {"7,5", "-0,25", "12", "1.250,5"}


def test_a_comma_before_three_digits_is_read_as_the_rest_of_its_file_shows(operator):
    import_doses(operator, "1,125", "0,5")
    import_doses(operator, "1,250", "900")
    assert filter_doses(operator, "at_most", "2") == {"1,125", "0,5"}
    assert filter_doses(operator, "at_least", "1000") == {"1,250"}
