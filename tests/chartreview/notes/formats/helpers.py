"""Building files of each format, and reading them without the database."""

import io
import json
import zipfile
from base64 import b64encode

from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, NumberObject, StreamObject

from chartreview.notes.formats.registry import read_table

WORD_NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:w14="http://schemas.microsoft.com/office/word/2010/wordml" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
)
WORD_CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml"
RELATIONSHIP_URL = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
PACKAGE_URL = "http://schemas.openxmlformats.org/package/2006"


class ReadResult:
    """The rows of a `RawTable` as dictionaries, with its report."""

    def __init__(self, table):
        self.rows = [dict(zip(table.header, cells, strict=True)) for _, cells in table.rows if any(cells)]
        self.header = table.header
        self.format = table.format
        self.skipped = dict(table.skipped)
        self.remarks = table.remarks

    def get_column(self, name):
        return [row[name] for row in self.rows]

    @property
    def texts_by_id(self):
        return {row["note_id"]: row["text"] for row in self.rows}


def read_file(data):
    return ReadResult(read_table(io.BytesIO(data.encode() if isinstance(data, str) else data)))


def read_only_text(data):
    [text] = read_file(data).get_column("text")
    return text


def encode_base64(data):
    return b64encode(data.encode() if isinstance(data, str) else data).decode()


def build_json_lines(*objects):
    return "".join(json.dumps(json_object) + "\n" for json_object in objects)


def build_zip(contents_by_name):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in contents_by_name.items():
            archive.writestr(name, content)
    return output.getvalue()


def build_document_reference(note_id, text="Stable.", content_type="text/plain", **elements):
    return {
        "resourceType": "DocumentReference",
        "id": note_id,
        "status": "current",
        "subject": {"reference": "Patient/a"},
        "content": [{"attachment": {"contentType": content_type, "data": encode_base64(text)}}],
    } | elements


def build_cda(narrative="Stable.", header="", prologue=""):
    return (
        f'{prologue}<ClinicalDocument xmlns="urn:hl7-org:v3">{header}<component><structuredBody><component><section>'
        f"<text>{narrative}</text></section></component></structuredBody></component></ClinicalDocument>"
    )


def build_docx(body, prologue="", **parts):
    """Return a Word document. Each of `parts`, such as `styles`, is the content of that part's root element."""
    root_tags = {"header": "hdr", "footer": "ftr"}
    files = {"word/document.xml": f"{prologue}<w:document {WORD_NAMESPACES}><w:body>{body}</w:body></w:document>"}
    content_types = f'<Override PartName="/word/document.xml" ContentType="{WORD_CONTENT_TYPE}.document.main+xml"/>'
    relationships = ""
    for name, content in parts.items():
        tag = root_tags.get(name, name)
        files[f"word/{name}.xml"] = f"<w:{tag} {WORD_NAMESPACES}>{content}</w:{tag}>"
        content_types += f'<Override PartName="/word/{name}.xml" ContentType="{WORD_CONTENT_TYPE}.{name}+xml"/>'
        relationships += f'<Relationship Id="{name}" Type="{RELATIONSHIP_URL}/{name}" Target="{name}.xml"/>'
    main_relationship = f'<Relationship Id="main" Type="{RELATIONSHIP_URL}/officeDocument" Target="word/document.xml"/>'
    for name, content in {"_rels/.rels": main_relationship, "word/_rels/document.xml.rels": relationships}.items():
        files[name] = f'<Relationships xmlns="{PACKAGE_URL}/relationships">{content}</Relationships>'
    files["[Content_Types].xml"] = f'<Types xmlns="{PACKAGE_URL}/content-types">{content_types}</Types>'
    return build_zip(files)


def build_pdf_dictionary(**entries):
    """Return a PDF dictionary, in which a Python string is a name."""
    converters = {str: lambda name: NameObject(f"/{name}"), int: NumberObject}
    converted = {key: converters.get(type(value), lambda same: same)(value) for key, value in entries.items()}
    return DictionaryObject({NameObject(f"/{key}"): value for key, value in converted.items()})


def build_pdf_writer(*pages):
    """Each of `pages` is its lines of text, and whether it has a page-sized image."""
    writer = PdfWriter()
    font = build_pdf_dictionary(Type="Font", Subtype="Type1", BaseFont="Helvetica", Encoding="WinAnsiEncoding")
    for lines, has_image in pages:
        page = writer.add_blank_page(600, 800)
        resources = {"Font": build_pdf_dictionary(F1=font)}
        if has_image:
            image = StreamObject()
            image.update(build_pdf_dictionary(Subtype="Image", Width=1700, Height=2200))
            resources["XObject"] = build_pdf_dictionary(Scan=image)
        page[NameObject("/Resources")] = build_pdf_dictionary(**resources)
        content = StreamObject()
        operators = " ".join(f"({line}) Tj T*" for line in lines)
        content.set_data(f"BT /F1 12 Tf 14 TL 50 700 Td {operators} ET".encode("cp1252"))
        page.replace_contents(content.flate_encode())
    return writer


def serialize_pdf(writer):
    output = io.BytesIO()
    writer.write(output)
    return output.getvalue()


def build_pdf(*lines):
    return serialize_pdf(build_pdf_writer((lines, False)))
