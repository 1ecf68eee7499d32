"""The export formats, and streaming serialization of a table to any of them in bounded memory."""

import codecs
import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from itertools import chain
from operator import length_hint
from typing import Any, NamedTuple

from django.http import Http404, HttpRequest, StreamingHttpResponse
from django.utils.http import content_disposition_header

from chartreview.lib.batching import batch_by_weight
from chartreview.lib.tabular.csv_files import serialize_csv
from chartreview.lib.tabular.xlsx_files import CellValue, serialize_xlsx

MAX_BATCH_ROWS = 1000
MAX_BATCH_CHARACTERS = 2**20
UNCONVERTED_TYPES = {str, int, type(None)}

type RowBatches = Iterable[Sequence[Sequence[CellValue]]]


class TableFormat(NamedTuple):
    title: str
    content_type: str
    serialize: Callable[[Sequence[str], RowBatches], Iterator[bytes]]
    preamble: bytes = b""
    """Bytes that precede a download that will be opened in a spreadsheet and not read by a script."""


def _serialize_csv_batches(header: Sequence[str], batches: RowBatches) -> Iterator[bytes]:
    yield serialize_csv([header]).encode()
    for batch in batches:
        yield serialize_csv(batch).encode()


def _serialize_xlsx_batches(header: Sequence[str], batches: RowBatches) -> Iterator[bytes]:
    return serialize_xlsx(header, chain.from_iterable(batches))


def _serialize_jsonl_batches(header: Sequence[str], batches: RowBatches) -> Iterator[bytes]:
    for batch in batches:
        # The output is ASCII, because some readers would end a line at a U+2028 in a note.
        lines = [json.dumps(dict(zip(header, row, strict=True))) + "\n" for row in batch]
        yield "".join(lines).encode()


TABLE_FORMATS = {
    # Without the byte order mark, Excel does not read a CSV file as UTF-8.
    "csv": TableFormat("CSV", "text/csv; charset=utf-8", _serialize_csv_batches, preamble=codecs.BOM_UTF8),
    "xlsx": TableFormat(
        "Excel", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", _serialize_xlsx_batches
    ),
    "jsonl": TableFormat("JSON Lines", "application/x-ndjson", _serialize_jsonl_batches),
}


def get_requested_format(request: HttpRequest) -> str:
    """Return the `format` query parameter, which defaults to "csv". Raise Http404 if it is unknown."""
    format_name = request.GET.get("format", "csv")
    if format_name not in TABLE_FORMATS:
        raise Http404
    return format_name


def serialize_table(header: Sequence[str], rows: Iterable[Sequence[Any]], format: str) -> Iterator[bytes]:
    """Return the chunks of a file that holds `header` and `rows`. `format` is a key of TABLE_FORMATS."""
    rows_with_lengths = ((row, sum(map(length_hint, row))) for row in rows)
    batches = batch_by_weight(rows_with_lengths, max_size=MAX_BATCH_ROWS, max_weight=MAX_BATCH_CHARACTERS)
    return TABLE_FORMATS[format].serialize(header, map(_convert_batch, batches))


def build_table_response(
    name: str, chunks: Iterable[bytes], format: str, *, for_script: bool = False
) -> StreamingHttpResponse:
    """Return a download of `chunks` from `serialize_table`. It has the format's preamble unless `for_script`."""
    table_format = TABLE_FORMATS[format]
    disposition = content_disposition_header(as_attachment=True, filename=f"{name}.{format}")
    return StreamingHttpResponse(
        chunks if for_script else chain([table_format.preamble], chunks),
        content_type=table_format.content_type,
        headers={"Content-Disposition": disposition},
    )


def _convert_batch(rows: list[Sequence[Any]]) -> list[Sequence[CellValue]]:
    """Convert `rows` one column at a time, because most columns need no conversion."""
    columns = [_convert_column(column) for column in zip(*rows, strict=True)]
    return list(zip(*columns, strict=True))


def _convert_column(values: Sequence[Any]) -> Iterable[CellValue]:
    return values if UNCONVERTED_TYPES.issuperset(map(type, values)) else map(_convert_value, values)


def _convert_value(value: object) -> CellValue:
    match value:
        case None:
            return None
        case int():
            return int(value)  # True and False become 1 and 0.
        case float():
            return float(value) if math.isfinite(value) else None
        case date():
            return value.isoformat()
    return str(value)
