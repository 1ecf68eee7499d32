"""Reads a cell that lists phenotypes, as doccano, Cumulus and Label Studio's CSV and JSON-MIN exports write it."""

import ast
import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from annotations.importing.marks import Region, build_taxonomy_region
from annotations.importing.values import ValueReader
from chartreview.notes.columns import normalize_name
from chartreview.notes.missing_values import is_missing

NAME_SEPARATOR_PATTERN = re.compile(r"[#;|\n]")
STRUCTURED_CELL_PATTERN = re.compile(r'\s*[\[{].*"(?:labels|choices|taxonomy)"\s*:', re.DOTALL)
MAX_PYTHON_LITERAL_LENGTH = 10_000


class NameListError(ValueError):
    """A cell cannot be read as a list of names. The message is the cause, and quotes nothing from the cell."""


def is_structured(cell: str) -> bool:
    return cell.lstrip().startswith(("[", "{"))


def parse_structured_cell(cell: str) -> list[Any]:
    """Return the items of a JSON list or object, or of a list as pandas writes it: `['Gout', 'Pain']`."""
    try:
        try:
            items = json.loads(cell)
        except ValueError:
            items = ast.literal_eval(cell.strip()[:MAX_PYTHON_LITERAL_LENGTH])
    except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
        raise NameListError("is not a valid JSON list") from None
    return items if isinstance(items, list) else [items]


def parse_regions(cell: str, control: str, values: ValueReader) -> list[Region]:
    """Return the regions of a `cell` for which `is_structured` is true."""
    return [region for item in parse_structured_cell(cell) for region in _parse_item(item, control, values)]


def split_names(cell: str, values: ValueReader, listed_names: Collection[str]) -> list[str]:
    """Split `cell` at each separator. `listed_names` are the normalized names that the column lists without a comma.

    A comma can be part of a name, as in "Diabetes, type 2", so it separates only names that are known.
    """
    if is_missing(cell):
        return []
    if values.find_phenotype(cell):
        return [cell]
    names = []
    for item in NAME_SEPARATOR_PATTERN.split(cell):
        parts = item.split(",")
        if len(parts) == 1 or values.find_phenotype(item) or values.is_answer(item):
            names.append(item)
        elif all(normalize_name(part) in listed_names or values.find_phenotype(part) for part in parts):
            names += parts
        else:
            raise NameListError(
                "has a comma, which could separate two phenotypes or be part of a name. "
                "Separate the names with semicolons, or create the phenotypes first"
            )
    return names


def _parse_item(item: object, control: str, values: ValueReader) -> Iterator[Region]:
    match item:
        case str() | int():
            yield Region(control, [str(item)])
        case [int(start), int(end), str(label)]:  # a span of doccano
            yield Region(control, [label], keys={(start, end)})
        case {"label": str(label), "start_offset": int(start), "end_offset": int(end)}:  # an entity of doccano
            yield Region(control, [label], keys={(start, end)})
        case {"labels": list(labels), "start": start, "end": end}:
            yield Region(control, list(map(str, labels)), keys={(str(start), str(end))})
        case {"choices": list(items)} | {"taxonomy": list(items)} | {"labels": list(items)}:
            for inner_item in items:
                path = inner_item if isinstance(inner_item, list) else [inner_item]
                yield build_taxonomy_region(control, list(map(str, path)), values)
        case [str(), *_]:
            yield build_taxonomy_region(control, list(map(str, item)), values)
        case _:
            raise NameListError("has an item that is neither a name nor a labelled span")
