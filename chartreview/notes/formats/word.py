"""The visible text of a Word document (ECMA-376), with its tracked changes accepted. This module is slow to import.

python-docx opens the package. Its own text properties omit inserted runs and form fields, and include hidden runs, so
the XML is traversed here.
"""

import io
from collections import Counter
from collections.abc import Iterator
from typing import Any

import docx
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from chartreview.notes.formats.decoding import decode_text
from chartreview.notes.formats.markup import is_markup, strip_markup
from chartreview.notes.formats.symbol_fonts import translate_symbols
from chartreview.notes.formats.visible_text import TextBuilder, format_checkbox, join_document_parts

MAX_STYLE_DEPTH = 20
MAX_FIELD_DEPTH = 50
MAX_PROPERTIES = 50
CELL_SEPARATOR = " | "
FALSE_VALUES = ("0", "false", "off")
OMISSION_PROPERTIES = ("vanish", "strike", "dstrike")
REMOVED_TAGS = ("del", "moveFrom")
# `Fallback` repeats a text box for older readers, and `rt` is a pronunciation guide.
IGNORED_TAGS = ("Fallback", "rt", "pPr", "rPr", "sdtPr", "tblPr", "trPr", "tcPr", "sectPr")
CHARACTERS_BY_TAG = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}

type Element = Any
type RunProperties = dict[str, Element]
"""The children of `w:rPr` elements, by local name."""


def convert_docx_to_text(data: bytes) -> str:
    """Return the page headers, body, footnotes and footers. Any exception means that `data` is damaged."""
    document = docx.Document(io.BytesIO(data))
    converter = _Converter(document.part)
    headers = [converter.convert(root) for root in _parse_related_parts(document.part, RELATIONSHIP_TYPE.HEADER)]
    body = converter.convert(_reject_doctype(document.element))
    footers = [converter.convert(root) for root in _parse_related_parts(document.part, RELATIONSHIP_TYPE.FOOTER)]
    return join_document_parts([*headers, body, *converter.convert_referenced_notes(), *footers])


class _Converter:
    """Converts the elements of the document whose main part is `part`."""

    def __init__(self, part: Any) -> None:
        self._part = part
        self._styles = _index_children(part, RELATIONSHIP_TYPE.STYLES, "style", "styleId")
        self._lists = _index_children(part, RELATIONSHIP_TYPE.NUMBERING, "num", "numId")
        self._list_definitions = _index_children(part, RELATIONSHIP_TYPE.NUMBERING, "abstractNum", "abstractNumId")
        self._notes = {
            "footnoteReference": _index_children(part, RELATIONSHIP_TYPE.FOOTNOTES, "footnote", "id"),
            "endnoteReference": _index_children(part, RELATIONSHIP_TYPE.ENDNOTES, "endnote", "id"),
        }
        self._referenced_notes: list[Element] = []
        self._style_properties: dict[str, RunProperties] = {}
        self._item_counts: Counter[tuple[str, int]] = Counter()
        self._imported_part_ids: set[str] = set()
        self._has_field_value = False
        self._open_fields: list[bool] = []
        """For each open field, whether its runs are displayed. Those of its instruction are not."""

    def convert(self, element: Element) -> str:
        output = TextBuilder()
        self._write_children(element, output, {})
        return output.get_text()

    def convert_referenced_notes(self) -> list[str]:
        return [self.convert(note).strip() for note in list(self._referenced_notes)]

    def _write_children(self, parent: Element, output: TextBuilder, inherited: RunProperties) -> None:
        for element in parent:
            match _get_local_name(element):
                case name if name in IGNORED_TAGS:
                    pass
                case name if name in REMOVED_TAGS:
                    output.mark_omission()
                case "p":
                    self._write_paragraph(element, output)
                case "r":
                    self._write_run(element, output, inherited)
                case "tr":
                    output.write(self._convert_row(element))
                case "txbxContent":
                    output.start_line()
                    self._write_children(element, output, {})
                case "sdt" if (state := element.find("{*}sdtPr/{*}checkbox")) is not None:
                    self._write_checkbox_control(element, state, output)
                case "altChunk":
                    output.write(self._convert_imported_part(element.get(qn("r:id"))))
                case _:
                    self._write_children(element, output, inherited)

    def _write_paragraph(self, paragraph: Element, output: TextBuilder) -> None:
        style_properties = self._get_style_properties(_get_value(paragraph.find("{*}pPr/{*}pStyle")))
        mark_properties = style_properties | _index_properties(paragraph.find("{*}pPr/{*}rPr"))
        # A deleted or hidden paragraph mark joins its paragraph to the next.
        has_mark = mark_properties.keys().isdisjoint(REMOVED_TAGS) and not _is_on(mark_properties.get("vanish"))
        if has_mark:
            output.write(self._format_list_marker(paragraph.find("{*}pPr/{*}numPr")))
        self._write_children(paragraph, output, style_properties)
        if has_mark:
            output.write("\n")

    def _write_run(self, run: Element, output: TextBuilder, inherited: RunProperties) -> None:
        own_properties = _index_properties(run.find("{*}rPr"))
        properties = inherited | self._get_style_properties(_get_value(own_properties.get("rStyle"))) | own_properties
        is_omitted = any(_is_on(properties.get(name)) for name in OMISSION_PROPERTIES)
        is_superscript = _get_value(properties.get("vertAlign")) == "superscript"
        for element in run:
            name = _get_local_name(element)
            field_value = self._handle_field_character(element) if name == "fldChar" else ""
            if is_omitted:
                output.mark_omission()
            elif field_value:
                output.write(field_value)
            elif all(self._open_fields):
                output.write(_get_run_content(element, name, properties), is_superscript=is_superscript)
                self._write_embedded_content(element, name, output)

    def _write_embedded_content(self, element: Element, name: str, output: TextBuilder) -> None:
        if name in self._notes:
            if (note := self._notes[name].pop(element.get(qn("w:id")), None)) is not None:
                self._referenced_notes.append(note)
        elif name not in IGNORED_TAGS:
            self._write_children(element, output, {})

    def _handle_field_character(self, element: Element) -> str:
        """Update `_open_fields`, and return the value of the checkbox or dropdown field that `element` begins."""
        character_type = element.get(qn("w:fldCharType"))
        if character_type == "begin":
            if len(self._open_fields) >= MAX_FIELD_DEPTH:
                raise ValueError(f"fields are nested more than {MAX_FIELD_DEPTH} deep")
            value = _get_form_field_value(element) if all(self._open_fields) else ""
            self._open_fields.append(False)
            self._has_field_value = bool(value)
            return value
        if self._open_fields and character_type == "separate":
            self._open_fields[-1] = not self._has_field_value
        elif self._open_fields:
            self._open_fields.pop()
            self._has_field_value = False
        return ""

    def _write_checkbox_control(self, control: Element, state: Element, output: TextBuilder) -> None:
        """Write a content control with the box that its `state` implies, whichever glyph it stores."""
        content = TextBuilder()
        self._write_children(control, content, {})
        if text := content.get_text():
            line_end = "\n" if text.endswith("\n") else ""
            label = text.strip()[1:]
            output.write(format_checkbox(_is_on(state.find("{*}checked"))) + label + line_end)

    def _convert_row(self, row: Element) -> str:
        if row.find("{*}trPr/{*}del") is not None:
            return ""
        cells = [self.convert(cell).strip().split("\n") for cell in _iterate_cells(row)]
        if len(set(map(len, cells))) == 1:
            lines = [CELL_SEPARATOR.join(parts) for parts in zip(*cells, strict=True)]
        else:
            # Cells of different heights are blocks of prose, which must not be interleaved.
            lines = [line for cell in cells for line in cell if line]
        return "".join(f"{line}\n" for line in lines)

    def _convert_imported_part(self, part_id: str) -> str:
        """Return the text of an HTML, RTF or plain text part that Word merges when it opens the document."""
        if part_id in self._imported_part_ids:
            return ""
        self._imported_part_ids.add(part_id)
        part = self._part.related_parts[part_id]
        text = decode_text(part.blob)
        if not is_markup(text) and part.content_type not in ("text/plain", "text/html"):
            raise ValueError("an imported part has an unsupported content type")
        return strip_markup(text) + "\n"

    def _get_style_properties(self, style_id: str) -> RunProperties:
        if style_id not in self._style_properties:
            properties: RunProperties = {}
            ancestor_id = style_id
            for _ in range(MAX_STYLE_DEPTH):
                if (style := self._styles.get(ancestor_id)) is None:
                    break
                properties = _index_properties(style.find("{*}rPr")) | properties
                ancestor_id = _get_value(style.find("{*}basedOn"))
            self._style_properties[style_id] = properties
        return self._style_properties[style_id]

    def _format_list_marker(self, numbering: Element | None) -> str:
        """Return the bullet, which can be a checkbox, or the position of a numbered paragraph."""
        list_id = "" if numbering is None else _get_value(numbering.find("{*}numId"))
        if numbering is None or list_id not in self._lists:
            return ""
        level = int(_get_value(numbering.find("{*}ilvl")) or 0)
        definition = self._list_definitions.get(_get_value(self._lists[list_id].find("{*}abstractNumId")))
        level_definition = None if definition is None else definition.find(f"{{*}}lvl[@{qn('w:ilvl')}='{level}']")
        properties = _index_properties(level_definition)
        if _get_value(properties.get("numFmt")) == "bullet":
            font_name = _get_font_name(_index_properties(properties.get("rPr")))
            return translate_symbols(_get_value(properties.get("lvlText"))[:1], font_name) + " "
        self._item_counts[list_id, level] += 1
        self._item_counts[list_id, level + 1] = 0
        return f"{self._item_counts[list_id, level]}. "


def _get_run_content(element: Element, name: str, properties: RunProperties) -> str:
    if name == "t":
        return translate_symbols(element.text or "", _get_font_name(properties))
    if name == "sym":
        return translate_symbols(chr(int(element.get(qn("w:char")), 16)), element.get(qn("w:font"), ""))
    return CHARACTERS_BY_TAG.get(name, "")


def _get_form_field_value(field_character: Element) -> str:
    if (checkbox := field_character.find("{*}ffData/{*}checkBox")) is not None:
        state = _index_properties(checkbox)
        return format_checkbox(_is_on(state.get("checked", state.get("default"))))
    if (dropdown := field_character.find("{*}ffData/{*}ddList")) is not None:
        state = _index_properties(dropdown)
        index = int(_get_value(state.get("result", state.get("default"))) or 0)
        return "".join(map(_get_value, dropdown.findall("{*}listEntry")[index : index + 1]))
    return ""


def _iterate_cells(parent: Element) -> Iterator[Element]:
    """Yield the cells of a row, including those that a content control wraps."""
    for element in parent:
        if _get_local_name(element) == "tc":
            yield element
        else:
            yield from _iterate_cells(element)


def _parse_related_parts(part: Any, relationship_type: str) -> list[Element]:
    relationships = [item for item in part.rels.values() if item.reltype == relationship_type and not item.is_external]
    related_parts = dict.fromkeys(relationship.target_part for relationship in relationships)
    return [_reject_doctype(parse_xml(related_part.blob)) for related_part in related_parts]


def _index_children(part: Any, relationship_type: str, tag: str, attribute: str) -> dict[str, Element]:
    """Return the top-level `tag` elements of the parts with `relationship_type`, by their `attribute`."""
    roots = _parse_related_parts(part, relationship_type)
    return {child.get(qn(f"w:{attribute}")): child for root in roots for child in root.findall(qn(f"w:{tag}"))}


def _reject_doctype(root: Element) -> Element:
    """Return `root`. The format forbids a DTD, and python-docx leaves its entities unexpanded."""
    if root.getroottree().docinfo.doctype:
        raise ValueError("a part has a document type declaration")
    return root


def _index_properties(parent: Element | None) -> RunProperties:
    return {} if parent is None else {_get_local_name(child): child for child in parent[:MAX_PROPERTIES]}


def _get_font_name(properties: RunProperties) -> str:
    return str(properties["rFonts"].get(qn("w:ascii"), "")) if "rFonts" in properties else ""


def _get_local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _get_value(element: Element | None) -> str:
    return "" if element is None else str(element.get(qn("w:val"), element.get(qn("w14:val"), "")))


def _is_on(element: Element | None) -> bool:
    """Return the value of a Boolean property, which is true if it is present without a value."""
    return element is not None and _get_value(element) not in FALSE_VALUES
