"""The preview of a file of notes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from chartreview.lib.exceptions import UserError
from chartreview.notes.importing.opening import open_note_table, resolve_date_order
from chartreview.notes.importing.options import NoteImportOptions
from chartreview.notes.importing.reader import NoteReader, ParsedNote, get_note_column_meanings
from chartreview.notes.tables import TableRow, describe_format
from chartreview.notes.uploads.inputs import ImportInput
from phenotyping.imports.previews.base import MAX_PREVIEW_ROWS, ImportPreview, build_columns

MAX_DATE_ROWS = 100_000
"""If this many rows leave the date order open, the admin is asked for it, so that the page stays fast."""
MAX_PARSED_LENGTH = 1_000_000
MAX_NOTE_TYPES = 60
MAX_FIRST_TEXT_LENGTH = 600


def preview_notes(file: ImportInput, unit: str, options: NoteImportOptions) -> ImportPreview:
    options, date_remarks, date_problem = _resolve_date_order(file, options)
    table = open_note_table(file, options)
    table.raw_table.is_sampled = True
    rows = list(islice(table, MAX_PREVIEW_ROWS))
    meanings = get_note_column_meanings(table, unit)
    preview = ImportPreview(
        describe_format(table), build_columns(table, meanings, rows), asks=_list_option_names(meanings, options)
    )
    try:
        reader = NoteReader(table, unit, options)
        preview.note_types = _list_note_types(reader, rows)
        notes = list(_parse_first_notes(reader, rows))
    except UserError as error:
        preview.problem = str(error)
        return preview
    preview.problem = date_problem
    preview.first_text = notes[0].text[:MAX_FIRST_TEXT_LENGTH] if notes else ""
    preview.remarks = [*date_remarks, *reader.list_remarks(with_excerpts=True), *table.skipped.report]
    if preview.remarks and (len(rows) == MAX_PREVIEW_ROWS or _count_characters(notes) > MAX_PARSED_LENGTH):
        preview.remarks.insert(0, "This preview covers only the start of the file.")
    return preview


def _resolve_date_order(file: ImportInput, options: NoteImportOptions) -> tuple[NoteImportOptions, list[str], str]:
    """Return `options` with the date order that `file` determines, a remark that names it, and the error if any."""
    try:
        resolved = resolve_date_order(file, options, MAX_DATE_ROWS)
    except UserError as error:
        return options, [], str(error)
    if resolved.date_order == options.date_order:
        return options, [], ""
    order = resolved.date_order.replace("-", " ")
    return resolved, [f"Dates are read {order}, because some of them can only be read that way."], ""


def _parse_first_notes(reader: NoteReader, rows: Iterable[TableRow]) -> Iterator[ParsedNote]:
    """Yield the notes of `rows` until they exceed `MAX_PARSED_LENGTH`, since converting markup is slow."""
    length = 0
    for note in filter(None, map(reader.parse_note, reader.join_lines(rows))):
        yield note
        length += _count_characters([note])
        if length > MAX_PARSED_LENGTH:
            return


def _count_characters(notes: Iterable[ParsedNote]) -> int:
    return sum(len(cell) for note in notes for cell in note.row.cells)


def _list_option_names(meanings: Sequence[str], options: NoteImportOptions) -> list[str]:
    names = []
    if "line" in meanings:
        names.append("join_lines")
    if "written_at" in meanings:
        names.append("date_order")
    if "note_type" in meanings or options.note_types:
        names.append("note_types")
    return names


def _list_note_types(reader: NoteReader, rows: Iterable[TableRow]) -> list[str]:
    """Return the note types in `rows`, most frequent first."""
    counts = Counter(filter(None, map(reader.parse_note_type, rows)))
    return [note_type for note_type, _ in counts.most_common(MAX_NOTE_TYPES)]
