"""Bulk inserts. On PostgreSQL, short rows are sent as JSON and long rows as a VALUES clause."""

from contextlib import suppress
from datetime import UTC, datetime

import pytest
from django.db import DataError, connection

from chartreview.lib.db.bulk import MAX_JSON_ROW_LENGTH, insert_rows
from chartreview.notes.models import MAX_ID_LENGTH, Note, Patient
from chartreview.records.models import Encounter
from phenotyping.classifiers.models import Vectors
from tests.support import files, studies

TIMESTAMP = datetime(2024, 3, 31, 1, 2, 3, 456789, UTC)


@pytest.fixture(params=[0, MAX_JSON_ROW_LENGTH], ids=["short rows", "long rows"])
def padding_length(request):
    return request.param


@pytest.fixture
def insert_encounters(operator):
    """A function that inserts (external ID, age) pairs."""
    patient = Patient.objects.create(study=operator.study, external_id="p")
    columns = ["study_id", "patient_id", "sex", "external_id", "age"]
    return lambda rows: insert_rows(Encounter, columns, [(operator.study.pk, patient.pk, "", *row) for row in rows])


def adapt_timestamp(timestamp):
    return connection.ops.adapt_datetimefield_value(timestamp)


def test_text_timestamps_json_and_nulls_are_stored_unchanged(operator, padding_length):
    studies.import_notes_csv(operator, files.build_notes_csv(range(1)))
    note = Note.objects.get()
    padding = " " * padding_length
    expected_rows = [
        (None, {"a": None}, padding),
        (TIMESTAMP, {"a": None}, "null" + padding),
        (TIMESTAMP, {"a": None}, "\\x41 \\u0041 %s 'a' \"b\"\r\n\t😀" + padding),
    ]
    columns = "study_id chart_id source_id digest length external_id written_at attributes text".split()
    common_values = (note.study_id, note.chart_id, note.source_id, "new", 0)
    rows = [
        (*common_values, str(index), adapt_timestamp(written_at), '{"a": null}', text)
        for index, (written_at, _, text) in enumerate(expected_rows)
    ]
    insert_rows(Note, columns, rows)
    stored_rows = Note.objects.filter(digest="new").order_by("pk").values_list("written_at", "attributes", "text")
    assert list(stored_rows) == expected_rows


def test_bytes_and_64_bit_integers_are_stored_unchanged(operator, padding_length):
    data = bytes(range(256)) + bytes(padding_length)
    row = (operator.study.pk, 2**62 + 1, adapt_timestamp(TIMESTAMP), data)
    insert_rows(Vectors, ["study_id", "characters", "created_at", "data"], [row])
    vectors = Vectors.objects.get()
    assert (vectors.characters, bytes(vectors.data)) == (2**62 + 1, data)


def test_floats_keep_their_full_precision(insert_encounters):
    ages = [0.1 + 0.2, 5e-324, 1e300]
    insert_encounters([(str(age), age) for age in ages])
    assert list(Encounter.objects.order_by("pk").values_list("age", flat=True)) == ages


def test_a_string_that_is_too_long_is_never_truncated(insert_encounters):
    with suppress(DataError):  # PostgreSQL rejects it, and SQLite stores all of it.
        insert_encounters([("e" * (MAX_ID_LENGTH + 1), None)])
    assert not Encounter.objects.filter(external_id="e" * MAX_ID_LENGTH).exists()
