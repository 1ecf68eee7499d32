"""The preview of a roster or of other structured data."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

from chartreview.lib.exceptions import UserError
from chartreview.notes.dates import AmbiguousDatesError
from chartreview.notes.uploads.inputs import ImportInput
from chartreview.records.importing.columns import get_record_column_meanings
from chartreview.records.importing.reader import open_record_table, read_records
from chartreview.studies.models import Study
from phenotyping.imports.previews.base import MAX_PREVIEW_ROWS, ImportPreview, build_columns


def preview_records(file: ImportInput, study: Study, kind: str, choices: Mapping[str, Any]) -> ImportPreview:
    table = open_record_table(file, choices.get("columns"))
    rows = list(islice(table, MAX_PREVIEW_ROWS))
    is_truncated = len(rows) == MAX_PREVIEW_ROWS
    meanings = get_record_column_meanings(table, kind)
    preview = ImportPreview(table.raw_table.format, build_columns(table, meanings, rows))
    if "admitted_at" in meanings:
        preview.asks.append("date_order")
    if is_truncated:
        preview.remarks.append(f"These counts are of the first {MAX_PREVIEW_ROWS:,} rows.")
    try:
        preview.remarks += read_records(study, table, rows, kind, choices.get("date_order", "")).preview()
    except UserError as error:
        if isinstance(error, AmbiguousDatesError) and is_truncated:
            preview.remarks = ["The first dates could be read day first or month first. A later row may settle that."]
        else:
            preview.problem = str(error)
    return preview
