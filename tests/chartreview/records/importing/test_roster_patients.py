"""Giving the roster's patients to notes that were imported without a patient column."""

from importlib import import_module

import pytest
from django.apps import apps

from annotations.phenotype_management.actions import create_phenotype
from chartreview.jobs.runner import attempt_job
from chartreview.notes.actions import set_chart_unit
from chartreview.notes.importing import tasks
from chartreview.notes.importing.actions import request_note_import
from chartreview.notes.models import Chart, ImportWithoutPatients, Note, Patient, Split
from chartreview.records.models import Encounter
from chartreview.records.queries import find_encounter_charts
from phenotyping.erasure.actions import erase_patient, get_patient
from tests.support.files import build_csv
from tests.support.imports import get_latest_import, undo_import
from tests.support.rating import open_round
from tests.support.records import import_records_csv
from tests.support.studies import create_member, import_notes_csv, run_job, run_queued_jobs

NOTES_CSV = build_csv(["note_id", "encounter_id", "text"], ["a", "e1", "one"], ["b", "e2", "two"], ["c", "e3", "three"])


def import_roster(operator, *rows):
    rows = rows or [["e1", "p"], ["e2", "p"]]
    return import_records_csv(operator, "encounters", ["encounter_id", "patient_id"], *rows)


def import_notes_with_splits(operator, *splits):
    rows = ([f"n{number}", f"e{number}", split, f"text {number}"] for number, split in enumerate(splits, 1))
    return import_notes_csv(operator, build_csv(["note_id", "encounter_id", "split", "text"], *rows))


def get_note_patients():
    return dict(Note.objects.values_list("external_id", "chart__patient__external_id"))


def get_patient_states():
    return set(Patient.objects.values_list("external_id", "split", "split_is_final", "default_split"))


@pytest.fixture(params=["roster first", "notes first"])
def linked_operator(request, operator):
    """The operator of a study that has imported the roster and `NOTES_CSV`, in either order."""
    steps = [lambda: import_roster(operator), lambda: import_notes_csv(operator, NOTES_CSV)]
    for step in steps if request.param == "roster first" else reversed(steps):
        assert step().state == "done"
    return operator


def test_a_note_takes_its_patient_from_the_roster(linked_operator):
    assert get_note_patients() == {"a": "p", "b": "p", "c": "c"}
    assert set(Patient.objects.values_list("external_id", flat=True)) == {"p", "c"}
    assert len(find_encounter_charts(linked_operator.study, Encounter.objects.all())) == 2


def test_erasing_the_rosters_patient_erases_notes_that_named_no_patient(linked_operator):
    run_queued_jobs(linked_operator)
    run_job(erase_patient(actor=linked_operator, patient=get_patient(linked_operator.study, "p")))
    assert get_note_patients() == {"c": "c"}


def test_importing_the_notes_again_after_the_roster_adds_nothing(linked_operator):
    assert import_notes_csv(linked_operator, NOTES_CSV).report[:2] == [
        "Added 0 notes.",
        "Already in the study: 3 notes.",
    ]


@pytest.mark.parametrize("unit", ["note", "encounter"])
def test_undoing_a_roster_restores_the_charts_own_patients_and_splits(operator, unit):
    set_chart_unit(actor=operator, unit=unit)
    import_notes_with_splits(operator, "test", "", "")
    initial_states = get_patient_states()
    initial_charts = set(Chart.objects.values_list("pk", "last_note_id", "patient__external_id"))
    assert "Given the roster’s patient: 2 charts." in import_roster(operator).report
    assert Patient.objects.get(external_id="p").split == "test"
    undo_import(operator)
    assert get_patient_states() == initial_states
    assert set(Chart.objects.values_list("pk", "last_note_id", "patient__external_id")) == initial_charts


def test_a_chart_that_was_drawn_for_a_round_keeps_its_split_through_a_roster_and_its_undo(operator):
    import_notes_with_splits(operator, "")
    create_phenotype(actor=operator, name="Pain")
    open_round(operator, create_member(operator, "ann", "rater"), ratings_per_chart=1)
    split = Patient.objects.get().split
    patient_id = next(str(number) for number in range(100) if Split.from_hash(str(number)) != split)
    import_roster(operator, ["e1", patient_id])
    assert Patient.objects.values_list("external_id", "split").get() == (patient_id, split)
    undo_import(operator)
    assert Patient.objects.values_list("external_id", "split", "split_is_final").get() == ("n1", split, True)


def test_a_roster_that_would_put_a_patient_in_both_splits_is_rejected(operator):
    import_notes_with_splits(operator, "test", "train")
    assert "1 patient would have charts in both" in import_roster(operator).error
    assert (get_note_patients(), Encounter.objects.count()) == ({"n1": "n1", "n2": "n2"}, 0)


def test_a_note_that_contradicts_the_roster_is_rejected_by_its_row(operator):
    import_roster(operator)
    job = import_notes_csv(
        operator, build_csv(["encounter_id", "patient_id", "text"], ["e1", "p", "x"], ["e2", "q", "y"])
    )
    assert (job.error, Note.objects.count()) == ("Row 3: the roster gives its encounter to another patient.", 0)


def test_a_roster_that_contradicts_a_note_is_rejected_by_its_row(operator):
    import_notes_csv(operator, build_csv(["encounter_id", "patient_id", "text"], ["e2", "q", "y"]))
    assert import_roster(operator).error == "Row 3: a note gives its encounter to another patient."


def test_a_chart_keeps_the_patient_that_a_note_named_until_that_note_is_undone(operator):
    set_chart_unit(actor=operator, unit="encounter")
    import_notes_csv(operator, NOTES_CSV)
    import_roster(operator)
    roster = get_latest_import(operator)
    import_notes_csv(operator, build_csv(["note_id", "encounter_id", "patient_id", "text"], ["d", "e1", "p", "four"]))
    undo_import(operator, roster)
    assert get_note_patients() == {"a": "p", "b": "e2", "c": "e3", "d": "p"}
    undo_import(operator)
    assert get_note_patients() == {"a": "e1", "b": "e2", "c": "e3"}


def test_a_roster_that_arrives_during_an_import_of_notes_gives_them_their_patients(operator, monkeypatch):
    report_exact_duplicates = tasks.report_exact_duplicates

    def import_roster_before_publishing(source):
        import_roster(operator)
        return report_exact_duplicates(source)

    monkeypatch.setattr(tasks, "report_exact_duplicates", import_roster_before_publishing)
    attempt_job(request_note_import(actor=operator, upload=[NOTES_CSV], send=False).pk)
    assert get_note_patients() == {"a": "p", "b": "p", "c": "c"}


@pytest.mark.parametrize(("splits", "expected_split"), [(("test", "test"), "test"), (("test", "train"), "train")])
def test_the_upgrade_links_stored_notes_to_the_roster(operator, splits, expected_split):
    import_notes_with_splits(operator, *splits, "test")
    # As an earlier release stored a roster and then these notes.
    ImportWithoutPatients.objects.all().delete()
    Patient.objects.update(split_is_final=True)
    patient = operator.study.patients.create(external_id="p", split="train")
    for encounter_id in ("e1", "e2"):
        operator.study.encounters.create(external_id=encounter_id, patient=patient)

    import_module("chartreview.records.migrations.0003_link_charts_to_roster").link_charts_to_roster(apps)
    assert get_note_patients() == {"n1": "p", "n2": "p", "n3": "n3"}
    assert dict(Patient.objects.values_list("external_id", "split")) == {"p": expected_split, "n3": "test"}
    assert operator.study.events.get(action="roster.linked").detail["linked"] == 2


def test_a_roster_that_arrives_between_two_notes_of_an_encounter_gives_both_its_patient(operator, monkeypatch):
    set_chart_unit(actor=operator, unit="encounter")
    write_batch = tasks._write_batch

    def import_roster_after_first_batch(*args):
        write_batch(*args)
        if not Encounter.objects.exists():
            import_roster(operator)

    monkeypatch.setattr(tasks, "NOTES_PER_BATCH", 1)
    monkeypatch.setattr(tasks, "_write_batch", import_roster_after_first_batch)
    job = import_notes_csv(
        operator, build_csv(["note_id", "encounter_id", "text"], ["a", "e1", "one"], ["b", "e1", "two"])
    )
    assert (job.error, get_note_patients()) == ("", {"a": "p", "b": "p"})


COLLIDING_NOTES_CSV = build_csv(["note_id", "encounter_id", "text"], ["1", "100", "one"], ["2", "999", "two"])


def test_a_note_with_no_patient_whose_id_is_a_patients_is_rejected(operator):
    import_roster(operator, ["100", "2"])
    assert import_notes_csv(operator, COLLIDING_NOTES_CSV).error.startswith(
        "Row 3: it has no patient, and its id is also"
    )


def test_a_roster_patient_whose_id_is_a_placeholders_is_rejected(operator):
    import_notes_csv(operator, COLLIDING_NOTES_CSV)
    assert import_roster(operator, ["100", "2"]).error.startswith("Row 2: its patient id is also the id of a chart")


def test_a_notes_patient_whose_id_is_a_placeholders_is_rejected(operator):
    import_notes_csv(operator, COLLIDING_NOTES_CSV)
    job = import_notes_csv(operator, build_csv(["patient_id", "text"], ["2", "x"]))
    assert job.error.startswith("Row 2: its patient id")


def test_a_roster_may_reuse_the_ids_of_the_placeholders_that_it_replaces(operator):
    import_notes_csv(operator, COLLIDING_NOTES_CSV)
    assert import_roster(operator, ["100", "2"], ["999", "1"]).state == "done"
    assert get_note_patients() == {"1": "2", "2": "1"}
