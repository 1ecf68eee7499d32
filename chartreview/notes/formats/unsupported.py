"""Naming the formats that are recognised but not read."""

import re
from typing import NoReturn

from chartreview.notes.formats.base import UnreadableDocumentError
from chartreview.notes.formats.input_file import InputFile

SIGNATURE_BYTES = 512
IMAGE_REMEDY = "Run OCR on it, and import the text."
ARCHIVE_REMEDY = "Unpack it, or pack it as zip or gzip."
TABLE_REMEDY = "Export the table as CSV or Parquet."
OFFICE_REMEDY = "Save it as docx, xlsx or CSV."

# A pattern for the first bytes of a file, the name of its format, and how to convert it.
SIGNATURES = [
    (rb"\xd0\xcf\x11\xe0", "an old Office file (doc, xls or msg), or one with a password", OFFICE_REMEDY),
    (rb"\xffWPC", "a WordPerfect document", OFFICE_REMEDY),
    (rb"%!PS", "a PostScript document", "Save it as PDF."),
    (rb"\x89PNG", "a PNG image", IMAGE_REMEDY),
    (rb"\xff\xd8\xff", "a JPEG image", IMAGE_REMEDY),
    (rb"II\*\x00|MM\x00\*", "a TIFF image", IMAGE_REMEDY),
    (rb"GIF8[79]a", "a GIF image", IMAGE_REMEDY),
    (rb"BM.{4}\x00{4}", "a BMP image", IMAGE_REMEDY),
    (rb"RIFF.{4}(WAVE|WEBP|AVI )|ID3[\x02-\x04]|\x00.{3}ftyp", "an audio, image or video file", "Import its text."),
    (rb".{128}DICM\x02\x00", "a DICOM file", "Export its report as text."),
    (rb"7z\xbc\xaf", "a 7z archive", ARCHIVE_REMEDY),
    (rb"Rar!\x1a", "a RAR archive", ARCHIVE_REMEDY),
    (rb".{257}ustar(\x00|  \x00)", "a tar archive", ARCHIVE_REMEDY),
    (rb"BZh[1-9]1AY&SY", "a bzip2 file", ARCHIVE_REMEDY),
    (rb"\xfd7zXZ", "an xz file", ARCHIVE_REMEDY),
    (rb"\x28\xb5\x2f\xfd", "a Zstandard file", ARCHIVE_REMEDY),
    (rb"SQLite format 3\x00", "an SQLite database", TABLE_REMEDY),
    (rb"\x00\x01\x00\x00Standard (Jet|ACE)", "an Access database", TABLE_REMEDY),
    (rb"PGDMP", "a PostgreSQL dump", TABLE_REMEDY),
    (rb"RD[ABX][23]\n|X\n\x00\x00\x00[\x02\x03]", "an R data file", TABLE_REMEDY),
    (rb"\*\*COMPRESSED\*\* \*\*", "a SAS CPORT file", "Save it as sas7bdat or XPORT."),
    (rb"ARROW1\x00|FEA1\x00", "an Arrow or Feather file", TABLE_REMEDY),
    (rb"Obj\x01", "an Avro file", TABLE_REMEDY),
    (rb"ORC[\x00-\x08\x0b-\x0c\x0e-\x1f]", "an ORC file", TABLE_REMEDY),
    (rb"\x89HDF", "an HDF5 file", TABLE_REMEDY),
    (rb"\x80[\x04\x05]\x95", "a Python pickle", TABLE_REMEDY),
]
ANY_SIGNATURE_PATTERN = re.compile(b"|".join(pattern for pattern, _, _ in SIGNATURES), re.DOTALL)
# For formats that are zip files, a member that identifies each.
ZIP_MEMBERS = {
    "META-INF/manifest.xml": "an OpenDocument file (odt or ods)",
    "ppt/presentation.xml": "a PowerPoint presentation",
    "xl/workbook.bin": "a binary Excel workbook (xlsb)",
    "Index/Document.iwa": "a Pages or Numbers document",
    "FixedDocumentSequence.fdseq": "an XPS document",
}
XML_START_PATTERN = re.compile(r"\s*<(\?xml|[\w:.-]+\s+xmlns)")
XML_NAMESPACES = {
    "http://hl7.org/fhir": ("FHIR as XML", "Export it as JSON or NDJSON."),
    "urn:hl7-org:v2xml": ("HL7 v2 as XML", "Export the messages with their usual separators."),
    "urn:schemas-microsoft-com:office:spreadsheet": ("an Excel 2003 XML workbook", OFFICE_REMEDY),
    "http://schemas.microsoft.com/office/word/2003/wordml": ("a Word 2003 XML document", OFFICE_REMEDY),
    "": ("XML, but not a CDA document", "Convert it to CSV."),
}


def identify_signature(head: bytes) -> tuple[str, str] | None:
    """Return the description and the remedy if `head` is the start of a binary format that is not read."""
    if not ANY_SIGNATURE_PATTERN.match(head):
        return None
    return next((name, remedy) for pattern, name, remedy in SIGNATURES if re.match(pattern, head, re.DOTALL))


def reject_unsupported_format(file: InputFile) -> None:
    """Raise `UnreadableDocumentError` if `file` has a binary or zipped format that is not read."""
    if match := identify_signature(file.head_bytes):
        raise UnreadableDocumentError(*match)
    for name in file.archive.namelist() if file.archive else ():
        if name in ZIP_MEMBERS:
            raise UnreadableDocumentError(ZIP_MEMBERS[name], OFFICE_REMEDY)


def can_read(file: InputFile) -> bool:
    """Return whether `file` is XML. Every supported kind of XML precedes this format in the registry."""
    return bool(XML_START_PATTERN.match(file.signature_text))


def read_table(file: InputFile) -> NoReturn:
    namespace = next(namespace for namespace in XML_NAMESPACES if namespace in file.signature_text)
    raise UnreadableDocumentError(*XML_NAMESPACES[namespace])
