"""A reader of cTAKES dictionaries in the bar-separated values (BSV) format."""

import re
from collections.abc import Iterator

from phenotyping.engine.concepts.readers.files import VocabularyFile
from phenotyping.engine.concepts.semantic_types import get_semantic_group
from phenotyping.engine.concepts.vocabulary import Concept, VocabularyEntry

_COLUMNS_BY_COUNT = {
    2: ("cui", "term"),
    3: ("cui", "tui", "term"),
    4: ("cui", "tui", "term", "name"),
    6: ("cui", "tui", "code", "source", "term", "name"),
}


def read_bsv(file: VocabularyFile) -> Iterator[VocabularyEntry]:
    """Yield one entry for each row with a term. Any row of a concept can give its preferred name."""
    names = {fields["cui"]: fields["name"] for fields in _read_rows(file) if fields.get("name")}
    for fields in _read_rows(file):
        if term := fields["term"]:
            group = get_semantic_group([_pad_code(fields.get("tui", ""), prefix="T", digit_count=3)])
            name = fields.get("name") or names.get(fields["cui"], term)
            yield Concept(fields["cui"], name, group, file.name), [term]


def _read_rows(file: VocabularyFile) -> Iterator[dict[str, str]]:
    for row_number, line in file.iterate_rows():
        if line.lstrip().startswith(("#", "//")):
            continue
        cells = [cell.strip() for cell in line.split("|")]
        if len(cells) not in _COLUMNS_BY_COUNT:
            raise file.build_error(row_number, f"it has {len(cells)} fields, where a BSV row has 2, 3, 4 or 6")
        fields = dict(zip(_COLUMNS_BY_COUNT[len(cells)], cells, strict=True))
        is_header = fields["cui"].upper() == "CUI"
        if is_header:
            continue
        if not fields["term"] and not fields.get("name"):
            raise file.build_error(row_number, "the term is empty")
        file.validate_id(row_number, fields["cui"])
        yield fields | {"cui": _pad_code(fields["cui"], prefix="C", digit_count=7)}


def _pad_code(code: str, *, prefix: str, digit_count: int) -> str:
    """Expand a short code as cTAKES does, which reads "5" and "C5" as "C0000005". Return any other code unchanged."""
    match = re.fullmatch(rf"{prefix}?([0-9]{{1,{digit_count}}})", code, re.IGNORECASE)
    return prefix + match[1].zfill(digit_count) if match else code
