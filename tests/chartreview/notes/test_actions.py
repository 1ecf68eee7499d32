"""Setting a study's chart unit."""

import pytest

from chartreview.lib.exceptions import UserError
from chartreview.notes.actions import set_chart_unit
from tests.support.files import build_notes_csv
from tests.support.studies import import_notes_csv


def test_the_chart_unit_cannot_change_once_the_study_has_notes(operator):
    set_chart_unit(actor=operator, unit="patient")
    import_notes_csv(operator, build_notes_csv(range(1)))
    with pytest.raises(UserError, match="fixed"):
        set_chart_unit(actor=operator, unit="note")
