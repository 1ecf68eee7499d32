"""The table formats, and the choice between them. A file's content decides its format, never its name."""

from typing import IO, Protocol

from chartreview.notes.formats import (
    archives,
    delimited,
    documents,
    excel,
    json_objects,
    parquet,
    record_files,
    statistical_packages,
    unsupported,
)
from chartreview.notes.formats.base import RawTable
from chartreview.notes.formats.input_file import InputFile


class TableFormat(Protocol):
    """The functions that the module of a table format defines."""

    def can_read(self, file: InputFile) -> bool:
        """Return whether `file` has this format. Every import calls this, so it must not import a large library."""

    def read_table(self, file: InputFile) -> RawTable:
        """Return the header of `file` and a lazy iterator over its rows. Raise `UserError` if it is malformed."""


# The first match is used, so a format precedes its container: Excel and Word are zip files, and FHIR is JSON.
TABLE_FORMATS: list[TableFormat] = [
    parquet,
    statistical_packages,
    excel,
    documents,
    archives,
    record_files,
    json_objects,
    unsupported,
    delimited,
]


def read_table(stream: IO[bytes]) -> RawTable:
    """Read `stream` with the first format that recognises it. A zip file of a single table is read as that table."""
    file = archives.unwrap_single_table(InputFile(stream))
    unsupported.reject_unsupported_format(file)
    table_format = next(candidate for candidate in TABLE_FORMATS if candidate.can_read(file))
    return table_format.read_table(file)
