"""CSV output that is safe to open in a spreadsheet.

A spreadsheet evaluates a cell that starts like a formula. Export prefixes such a cell with an apostrophe, and import
removes it.
"""

import csv
import io
import re
from collections.abc import Sequence
from itertools import chain

# Leading apostrophes match too, which makes escaping reversible.
FORMULA_PATTERN = re.compile(r"'*[=+\-@\t\r]")
FORMULA_FIRST_CHARACTERS = frozenset("'=+-@\t\r")


def escape_formula(cell: str) -> str:
    return f"'{cell}" if FORMULA_PATTERN.match(cell) else cell


def unescape_formula(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA_PATTERN.match(cell) else cell


def serialize_csv(rows: Sequence[Sequence[object]]) -> str:
    """Return `rows` as CSV, with formulas escaped."""
    # An export can have a billion cells, so Python code runs only once for each distinct value.
    distinct_cells = set(chain.from_iterable(rows))
    escaped_cells: dict[object, object] = {
        cell: escape_formula(cell)
        for cell in distinct_cells
        if isinstance(cell, str) and cell[:1] in FORMULA_FIRST_CHARACTERS
    }
    output = io.StringIO()
    writer = csv.writer(output)
    if escaped_cells:
        # Each cell is both the key and the default of `get`.
        writer.writerows(map(escaped_cells.get, row, row, strict=True) for row in rows)
    else:
        writer.writerows(rows)
    return output.getvalue()
