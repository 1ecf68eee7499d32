"""Template filters that turn a small table or plot into a data URL, so that downloading it needs no endpoint."""

from base64 import b64encode

from django import template

from chartreview.lib.tabular.csv_files import serialize_csv

BYTE_ORDER_MARK = "\ufeff"  # Excel needs it to read a CSV file as UTF-8.

type TableRows = list[list[object]]

register = template.Library()


@register.filter
def build_csv_data_url(rows: TableRows) -> str:
    converted_rows = [_convert_booleans(row) for row in rows]
    return _build_data_url("text/csv", BYTE_ORDER_MARK + serialize_csv(converted_rows))


@register.filter
def build_svg_data_url(svg: str) -> str:
    return _build_data_url("image/svg+xml", svg)


def _convert_booleans(row: list[object]) -> list[object]:
    return [int(cell) if isinstance(cell, bool) else cell for cell in row]


def _build_data_url(media_type: str, content: str) -> str:
    return f"data:{media_type};base64,{b64encode(content.encode()).decode()}"
