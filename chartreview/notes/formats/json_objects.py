"""JSON files: one object per line, or an array of objects."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

import ijson

from chartreview.lib.exceptions import UserError
from chartreview.notes.formats.base import EMPTY_FILE_MESSAGE, NumberedRows, RawTable, format_cell
from chartreview.notes.formats.decoding import read_lines, read_text_blocks
from chartreview.notes.formats.input_file import InputFile
from chartreview.notes.formats.json_limits import JsonLimitChecker, JsonLimitError, check_json_line

JSON_START_PATTERN = re.compile(r'\s*(\{\s*"|\[\s*[{[\]])')
# Without this, such a file would be read as CSV, in which a line such as `"text": "…",` passes for a header.
COMMENTED_JSON_PATTERN = re.compile(r"(?:\s*+(?:(?://|#|```)[^\n]*+|/\*(?>.*?\*/)))++(?=\s*[{[])", re.DOTALL)
FIRST_LINE_PATTERN = re.compile(r"\s*+\{[^\n]*+(?:(?<=\})|(?<=\}\s))\s*+\{")
SINGLE_LINE_PATTERN = re.compile(r"\s*+\{[^\n]*+\s*+")
HEADER_SAMPLE_SIZE = 200
WRAPPER_KEYS = ("data", "meta", "metadata")

type NumberedObject = tuple[int, dict[str, Any]]


def can_read(file: InputFile) -> bool:
    comment = COMMENTED_JSON_PATTERN.match(file.signature_text)
    return bool(JSON_START_PATTERN.match(file.signature_text, comment.end() if comment else 0))


def read_table(file: InputFile) -> RawTable:
    objects = read_objects(file)
    sample = list(islice(objects, HEADER_SAMPLE_SIZE))
    if not sample:
        raise UserError(EMPTY_FILE_MESSAGE)
    header = list(dict.fromkeys(name for _, json_object in sample for name in _flatten_object(json_object)))
    return RawTable("JSON", header, _build_rows(chain(sample, objects), header), file.get_fraction_read)


def read_objects(file: InputFile) -> Iterator[NumberedObject]:
    """Yield each object with its line number in a JSON Lines file, and otherwise with its position."""
    for number, value in _read_values(file):
        if not isinstance(value, dict):
            raise UserError(f"Row {number}: it is not a JSON object.")
        yield number, value


def has_complete_first_line(file: InputFile) -> bool:
    """Return whether the first line of `file` is an object, and another object follows it."""
    return bool(FIRST_LINE_PATTERN.match(file.head_text))


def stream_values(blocks: Iterable[str], prefix: str) -> Iterator[tuple[int, Any]]:
    """Yield the values at the ijson path `prefix` in consecutive `blocks` of text, without loading them all."""
    checker = JsonLimitChecker()

    def encode_checked_blocks() -> Iterator[bytes]:
        # The parser scans an incomplete string again for each chunk, so the chunks grow with the row.
        pending_blocks: list[str] = []
        for block in blocks:
            checker.check_block(block)
            pending_blocks.append(block)
            if sum(map(len, pending_blocks)) > checker.row_length // 2:
                yield "".join(pending_blocks).encode()
                pending_blocks.clear()
        yield "".join(pending_blocks).encode()

    utf8_stream = ijson.from_iter(filter(None, encode_checked_blocks()))
    number = 0
    try:
        for number, value in enumerate(ijson.items(utf8_stream, prefix, multiple_values=True), 1):
            checker.start_row()
            yield number, value
    except ijson.JSONError, ValueError, ArithmeticError:
        raise UserError(f"Row {number + 1}: it is not valid JSON, or the file is cut short.") from None
    except JsonLimitError as error:
        raise UserError(f"Row {number + 1}: {error}.") from None


def _read_values(file: InputFile) -> Iterator[tuple[int, Any]]:
    if COMMENTED_JSON_PATTERN.match(file.signature_text):
        raise UserError("The file starts with a comment or a code fence, which JSON does not allow. Remove it.")
    if file.head_text.lstrip().startswith("["):
        return stream_values(read_text_blocks(file.stream), prefix="item")
    if has_complete_first_line(file) or SINGLE_LINE_PATTERN.fullmatch(file.head_text):
        return _read_json_lines(file)
    return stream_values(read_text_blocks(file.stream), prefix="")


def _read_json_lines(file: InputFile) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(read_lines(file.stream), 1):
        if line.isspace():
            continue
        try:
            check_json_line(line)
            yield number, json.loads(line, strict=False)
        except ValueError:
            raise UserError(f"Row {number}: it is not valid JSON.") from None
        except JsonLimitError as error:
            raise UserError(f"Row {number}: {error}.") from None


def _build_rows(objects: Iterable[NumberedObject], header: list[str]) -> NumberedRows:
    """Yield one row per object, and append each new column name to `header`."""
    column_names = dict.fromkeys(header)  # a copy, because `Table` strips the names in `header`
    for number, json_object in objects:
        values = _flatten_object(json_object)
        if new_names := [name for name in values if name not in column_names]:
            column_names |= dict.fromkeys(new_names)
            header += new_names
        yield number, [format_cell(values.get(name)) for name in column_names]


def _flatten_object(json_object: Mapping[str, Any]) -> dict[str, Any]:
    """Flatten one level: `{"patient": {"id": …}}` gives `patient.id`, and `{"data": {"text": …}}` gives `text`."""
    values = {}
    used_keys = set(json_object)
    for key, value in json_object.items():
        if not isinstance(value, dict):
            values[format_cell(key)] = value
            continue
        for inner_key, inner_value in value.items():
            needs_prefix = key not in WRAPPER_KEYS or inner_key in used_keys
            name = f"{key}.{inner_key}" if needs_prefix else inner_key
            values[format_cell(name)] = inner_value
            used_keys.add(inner_key)
    return values
