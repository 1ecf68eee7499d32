"""Choosing the format of a file."""

import gzip
import io
import lzma

import pytest

from chartreview.lib.exceptions import UserError
from chartreview.notes.formats import registry
from chartreview.notes.formats.base import RawTable
from chartreview.notes.formats.decoding import read_lines
from tests.chartreview.notes.formats.helpers import build_zip


class ExampleFormat:
    """A signature line, and then one note per line."""

    def can_read(self, file):
        return file.head_bytes.startswith(b"EXAMPLE\n")

    def read_table(self, file):
        rows = ((number, [line.strip()]) for number, line in enumerate(read_lines(file.stream), 1) if number > 1)
        return RawTable("Example", ["text"], rows, file.get_fraction_read)


@pytest.mark.parametrize("compress", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_a_new_format_needs_only_a_registry_entry(monkeypatch, compress):
    monkeypatch.setattr(registry, "TABLE_FORMATS", [ExampleFormat(), *registry.TABLE_FORMATS])
    table = registry.read_table(io.BytesIO(compress(b"EXAMPLE\none\ntwo\n")))
    assert table.format == "Example"
    assert list(table.rows) == [(2, ["one"]), (3, ["two"])]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\xd0\xcf\x11\xe0", "This is an old Office file"),
        (b"\x89PNG\r\n", "a PNG image"),
        (b"II*\x00", "a TIFF image"),
        (bytes(128) + b"DICM\x02\x00", "a DICOM file"),
        (lzma.compress(b"text"), "an xz file"),
        (b"SQLite format 3\x00", "an SQLite database"),
        (gzip.compress(b"RDX3\nX\n"), "an R data file"),
        (build_zip({"mimetype": "text", "META-INF/manifest.xml": ""}), "an OpenDocument file"),
        (b'<Bundle xmlns="http://hl7.org/fhir"/>', "FHIR as XML"),
        (b'<?xml version="1.0"?><notes/>', "XML, but not a CDA document"),
        (b"<table><tr><th>note_id</th><th>text</th></tr></table>", "a table that was saved as a web page"),
    ],
    ids=lambda value: value if isinstance(value, str) else "file",
)
def test_an_unsupported_format_is_named_in_the_error(data, message):
    with pytest.raises(UserError, match=message):
        registry.read_table(io.BytesIO(data))
