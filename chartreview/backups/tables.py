"""The models that a backup contains, and the conversion of their rows to and from JSON values."""

import base64
from collections.abc import Callable, Iterator
from typing import Any

from django.apps.registry import Apps
from django.db import connection, models
from django.db.models.functions import Cast

from chartreview.lib.db.bulk import insert_rows

type ModelClass = type[models.Model]
type RowValues = list[Any]
type ValueConverter = Callable[[Any], Any]

# A restore looks these labels up in the historical models of the release that made the backup, so they are part of the
# backup format. If one of these models is renamed, its old label must keep working here.
STUDY_LABEL = "studies.study"
AUDIT_EVENT_LABEL = "studies.auditevent"
JOB_LABEL = "jobs.job"
MIGRATION_POPULATED_LABELS = ("auth.permission", "contenttypes.contenttype")
EXCLUDED_LABELS = {
    # Transient state
    "sessions",
    "studies.attempt",
    "studies.formsubmission",
    "jobs.worker",
    # The search index, which depends on the database and is rebuilt after a restore
    "search",
}

MAX_BATCH_ROWS = 2000
MAX_BATCH_CHARACTERS = 4_000_000
STRING_ENCODED_FIELDS = (
    models.DateField,
    models.DecimalField,
    models.DurationField,
    models.TimeField,
    models.UUIDField,
)


def get_backup_models(apps: Apps) -> dict[str, ModelClass]:
    """Return the models of `apps` that a backup contains, by lower-case label."""
    return {
        model._meta.label_lower: model
        for model in apps.get_models(include_auto_created=True)
        if model._meta.managed
        and not model._meta.proxy
        and EXCLUDED_LABELS.isdisjoint({model._meta.app_label, model._meta.label_lower})
    }


def get_fields_by_column(model: ModelClass) -> dict[str, models.Field[Any, Any]]:
    return {str(field.column): field for field in model._meta.local_fields if field.concrete and not field.generated}


def read_row_batches(model: ModelClass) -> Iterator[list[RowValues]]:
    """Yield every row of `model` as JSON values, in primary key order.

    The batch size starts at 1 and adapts to the rows, because one row may hold 100 MB of word vectors.
    """
    fields = list(get_fields_by_column(model).values())
    encoders = [_get_encoder(field) for field in fields]
    primary_key_index = fields.index(model._meta.pk)
    all_rows = model._base_manager.order_by("pk").values_list(*map(_get_select_expression, fields))
    remaining_rows = all_rows
    batch_size = 1
    while batch := [list(row) for row in remaining_rows[:batch_size]]:
        remaining_rows = all_rows.filter(pk__gt=batch[-1][primary_key_index])
        _convert_in_place(batch, encoders)
        yield batch
        batch_size = _get_next_batch_size(batch)


def write_rows(model: ModelClass, columns: list[str], rows: list[RowValues]) -> None:
    """Insert `rows`, a batch from `read_row_batches`, into the table of `model`."""
    fields = get_fields_by_column(model)
    _convert_in_place(rows, [_get_decoder(fields[column]) for column in columns])
    insert_rows(model, columns, rows)


def _get_select_expression(field: models.Field[Any, Any]) -> Cast | str:
    # Reading JSON as text keeps JSON null distinct from SQL NULL, and avoids parsing it.
    return Cast(field.attname, models.TextField()) if isinstance(field, models.JSONField) else field.attname


def _get_next_batch_size(batch: list[RowValues]) -> int:
    character_count = sum(len(value) for row in batch for value in row if isinstance(value, str))
    rows_within_limit = len(batch) * MAX_BATCH_CHARACTERS // (character_count + 1)
    return max(1, min(2 * len(batch), MAX_BATCH_ROWS, rows_within_limit))


def _convert_in_place(rows: list[RowValues], converters: list[ValueConverter | None]) -> None:
    """Apply each column's converter, if it has one, to its non-null values."""
    for index, convert in enumerate(converters):
        if convert is None:
            continue
        for row in rows:
            if row[index] is not None:
                row[index] = convert(row[index])


def _get_encoder(field: models.Field[Any, Any]) -> ValueConverter | None:
    if isinstance(field, models.ForeignKey):
        return _get_encoder(field.target_field)
    if isinstance(field, models.BinaryField):
        return lambda data: base64.b64encode(data).decode()
    if isinstance(field, STRING_ENCODED_FIELDS):
        return str
    return None


def _get_decoder(field: models.Field[Any, Any]) -> ValueConverter | None:
    if isinstance(field, models.ForeignKey):
        return _get_decoder(field.target_field)
    if isinstance(field, models.BinaryField):
        return base64.b64decode
    if isinstance(field, STRING_ENCODED_FIELDS):
        return lambda text: field.get_db_prep_save(field.to_python(text), connection)
    return None
