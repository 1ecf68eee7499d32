"""The visible text of an RTF document, by Microsoft's Rich Text Format specification 1.9.1.

RTF libraries for Python discard character formatting, so they cannot tell deleted or hidden text from the rest.
"""

import codecs
import re
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import lru_cache
from typing import Any, NamedTuple

from chartreview.notes.formats.symbol_fonts import PRIVATE_USE_OFFSET, is_symbol_font, translate_symbols
from chartreview.notes.formats.visible_text import TextBuilder, format_checkbox, join_document_parts

MAX_GROUP_DEPTH = 1000
MAX_FONT_NAME_LENGTH = 100
TOKEN_PATTERN = re.compile(
    r"""
    \\(?P<word>[a-zA-Z]{1,32})(?P<parameter>-?[0-9]{1,10})?[ ]?
    | \\'(?P<byte>[0-9a-fA-F]{2})
    | \\(?P<symbol>.)
    | (?P<brace>[{}])
    | (?P<text>[^\\{}\r\n]+)
    """,
    re.VERBOSE | re.DOTALL,
)
SYMBOL_FIELD_PATTERN = re.compile(r'\s*SYMBOL\s+(?P<code>\d{1,5})\b(?:.*?\\f\s*"(?P<font>[^"]{1,50})")?')
CHECKBOX_FIELD_TYPE = 1
DROPDOWN_FIELD_TYPE = 2
UNSET_FIELD_RESULT = 25  # the value of \ffres for a field that still has its default, \ffdefres

CHARACTERS_BY_CONTROL = {
    "line": "\n",
    "tab": "\t",
    "emdash": "—",
    "endash": "–",
    "emspace": "\N{EM SPACE}",
    "enspace": "\N{EN SPACE}",
    "qmspace": "\N{FOUR-PER-EM SPACE}",
    "bullet": "•",
    "lquote": "‘",
    "rquote": "’",
    "ldblquote": "“",
    "rdblquote": "”",
    "~": "\N{NO-BREAK SPACE}",
    "-": "\N{SOFT HYPHEN}",
    "_": "\N{NON-BREAKING HYPHEN}",
}
PARAGRAPH_BREAKS = {"par": "\n", "\n": "\n", "\r": "\n", "column": "\n", "sect": "\n\n", "page": "\n\n"}
TABLE_DELIMITERS = {"cell": "|", "nestcell": "|", "row": "\n", "nesttableprops": "\n"}
OMISSION_PROPERTIES = {"deleted", "mvf", "v", "strike", "striked"}  # \mvf is the source of a tracked move
STRIKE_PROPERTIES = {"strike", "striked"}
DOCUMENT_CODE_PAGES = {"ansi": 1252, "mac": 10000, "pc": 437, "pca": 850}
CODE_PAGES_BY_CHARSET = {
    0: 1252,
    77: 10000,
    128: 932,
    129: 949,
    130: 1361,
    134: 936,
    136: 950,
    161: 1253,
    162: 1254,
    163: 1258,
    177: 1255,
    178: 1256,
    186: 1257,
    204: 1251,
    222: 874,
    238: 1250,
    254: 437,
    255: 850,
}


class Destination(Enum):
    """What the text of a group is."""

    TEXT = auto()
    IGNORED = auto()
    FONT_TABLE = auto()
    FIELD_INSTRUCTION = auto()
    DROPDOWN_ITEM = auto()
    ANSI_FALLBACK = auto()


# The destinations that need no \* before them. An unknown one after \* is ignored too.
IGNORED_DESTINATIONS = {
    *("aftncn", "aftnsep", "aftnsepc", "annotation", "atnauthor", "atnid", "colortbl", "filetbl", "ftncn", "ftnsep"),
    *("ftnsepc", "info", "listoverridetable", "listtable", "nonesttables", "nonshppict", "objclass", "objdata", "pict"),
    *("pn", "pnseclvl", "revtbl", "shprslt", "sp", "stylesheet", "tc", "xe"),
}
TRANSPARENT_DESTINATIONS = {"do", "shpinst", "formfield"}
TEXT_BOX_DESTINATIONS = {"shptxt", "dptxbxtext"}
HEADER_DESTINATIONS = {"header", "headerf", "headerl", "headerr"}
FOOTER_DESTINATIONS = {"footer", "footerf", "footerl", "footerr", "footnote"}
# Most control words are for layout, and are discarded by this one lookup.
KNOWN_WORDS = {
    *(*CHARACTERS_BY_CONTROL, *PARAGRAPH_BREAKS, *TABLE_DELIMITERS, *OMISSION_PROPERTIES, *DOCUMENT_CODE_PAGES),
    *(*IGNORED_DESTINATIONS, *TEXT_BOX_DESTINATIONS, *HEADER_DESTINATIONS, *FOOTER_DESTINATIONS),
    *("fonttbl", "upr", "ud", "field", "fldinst", "fldrslt", "ffl", "fftype", "ffres", "ffdefres"),
    *("plain", "super", "up", "sub", "nosupersub", "f", "u", "uc", "deff", "ansicpg", "fcharset", "cpg"),
}


@dataclass
class _Font:
    name: str = ""
    code_page: int | None = None


@dataclass
class _Field:
    """A field whose displayed value may be stored only in its instruction."""

    instruction: list[str] = field(default_factory=list)
    properties: dict[str, int] = field(default_factory=dict)
    dropdown_items: list[list[str]] = field(default_factory=list)
    is_complete: bool = False

    def get_value(self) -> str:
        """Return the text of a checkbox, dropdown or symbol field, and "" for any other."""
        result = self.properties.get("ffres", UNSET_FIELD_RESULT)
        if result == UNSET_FIELD_RESULT:
            result = self.properties.get("ffdefres", 0)
        instruction = "".join(self.instruction)
        if self.properties.get("fftype") == CHECKBOX_FIELD_TYPE or instruction.strip() == "FORMCHECKBOX":
            return format_checkbox(bool(result))
        if self.properties.get("fftype") == DROPDOWN_FIELD_TYPE and 0 <= result < len(self.dropdown_items):
            return "".join(self.dropdown_items[result])
        if match := SYMBOL_FIELD_PATTERN.match(instruction):
            return translate_symbols(chr(int(match["code"])), match["font"] or "")
        return ""


class _State(NamedTuple):
    """The properties that a group inherits, and that its closing brace restores."""

    output: TextBuilder
    destination: Destination = Destination.TEXT
    font_number: int | None = None
    omission_properties: frozenset[str] = frozenset()
    is_superscript: bool = False
    fallback_length: int = 1
    """The number of characters after each Unicode escape that repeat it for older readers."""
    field: _Field | None = None
    is_text_box: bool = False


def convert_rtf_to_text(rtf: str) -> str:
    """Return the visible text of `rtf`. A byte above 127 can be given as by the `surrogateescape` error handler."""
    return _Parser().parse(rtf)


class _Parser:
    def __init__(self) -> None:
        self._body = TextBuilder()
        self._headers: list[TextBuilder] = []
        self._footers: list[TextBuilder] = []
        self._state = _State(self._body)
        self._outer_states: list[_State] = []
        self._fonts: dict[int | None, _Font] = {}
        self._default_font_number: int | None = None
        self._code_page = DOCUMENT_CODE_PAGES["ansi"]
        self._pending_bytes = bytearray()  # decoded together, since a character can have two
        self._remaining_fallback_length = 0
        self._follows_asterisk = False

    def parse(self, rtf: str) -> str:
        position = 0
        while token := TOKEN_PATTERN.search(rtf, position):
            position = token.end()
            if token["word"] == "bin":
                position += max(0, int(token["parameter"] or 0))
                continue
            self._handle_token(token)
            if token["brace"] and not self._outer_states:
                break
        self._flush_bytes()
        return join_document_parts(output.get_text() for output in (*self._headers, self._body, *self._footers))

    def _handle_token(self, token: re.Match[str]) -> None:
        word, parameter, byte, symbol, brace, text = token.groups()
        if brace:
            self._handle_brace(brace)
        elif self._state.destination is Destination.IGNORED:
            return
        elif text:
            self._handle_text(text)
        elif self._remaining_fallback_length:
            self._remaining_fallback_length -= 1
        elif byte:
            self._pending_bytes.append(int(byte, 16))
        elif word and word not in KNOWN_WORDS and not self._follows_asterisk:
            return
        elif symbol in ("\\", "{", "}"):
            self._pending_bytes += symbol.encode()
        else:
            self._flush_bytes()
            self._handle_control(word or symbol, int(parameter or 1))
            self._follows_asterisk = symbol == "*"

    def _handle_brace(self, brace: str) -> None:
        self._flush_bytes()
        self._remaining_fallback_length = 0
        self._follows_asterisk = False
        if brace == "{":
            if len(self._outer_states) >= MAX_GROUP_DEPTH:
                raise ValueError(f"groups are nested more than {MAX_GROUP_DEPTH} deep")
            self._outer_states.append(self._state)
        elif self._outer_states:
            closed_state = self._state
            self._state = self._outer_states.pop()
            if closed_state.is_text_box and not self._state.is_text_box:
                self._state.output.start_line()
            if closed_state.field is not self._state.field:
                self._complete_field(closed_state)

    def _handle_text(self, text: str) -> None:
        skipped_length = min(len(text), self._remaining_fallback_length)
        self._remaining_fallback_length -= skipped_length
        text = text[skipped_length:]
        try:
            self._pending_bytes += text.encode("ascii", "surrogateescape")
        except UnicodeEncodeError:
            self._flush_bytes()
            self._write(translate_symbols(text, self._get_font().name))

    def _handle_control(self, name: str, parameter: int) -> None:
        if name in TABLE_DELIMITERS and self._state.destination is Destination.TEXT:
            self._state.output.write(TABLE_DELIMITERS[name])
        if self._enter_destination(name):
            return
        if self._follows_asterisk and name not in TRANSPARENT_DESTINATIONS:
            # \*\cs is a character style, which formats the text of its group.
            if name != "cs":
                self._update_state(destination=Destination.IGNORED)
        elif name in CHARACTERS_BY_CONTROL:
            self._write(CHARACTERS_BY_CONTROL[name])
        elif name in PARAGRAPH_BREAKS:
            self._write_paragraph_break(PARAGRAPH_BREAKS[name])
        elif name == "u":
            self._write_unicode_escape(parameter)
        elif name in ("fftype", "ffres", "ffdefres") and self._state.field:
            self._state.field.properties[name] = parameter
        else:
            self._set_character_property(name, parameter)
            self._set_encoding_property(name, parameter)

    def _enter_destination(self, name: str) -> bool:
        """Return whether `name` is a known destination and, if so, direct the group's text to it."""
        current_field = self._state.field
        if name in IGNORED_DESTINATIONS:
            self._update_state(destination=Destination.IGNORED)
        elif name in HEADER_DESTINATIONS or name in FOOTER_DESTINATIONS:
            self._start_separate_text(self._headers if name in HEADER_DESTINATIONS else self._footers)
        elif name in TEXT_BOX_DESTINATIONS:
            self._state.output.start_line()
            self._update_state(is_text_box=True)
        elif name == "fonttbl":
            self._update_state(destination=Destination.FONT_TABLE)
        elif name in ("upr", "ud"):
            self._update_state(destination=Destination.TEXT if name == "ud" else Destination.ANSI_FALLBACK)
        elif name == "field":
            self._update_state(field=_Field())
        elif current_field:
            return self._enter_field_destination(name, current_field)
        else:
            return False
        return True

    def _enter_field_destination(self, name: str, current_field: _Field) -> bool:
        if name == "fldinst":
            self._update_state(destination=Destination.FIELD_INSTRUCTION)
        elif name == "ffl":
            current_field.dropdown_items.append([])
            self._update_state(destination=Destination.DROPDOWN_ITEM)
        elif name == "fldrslt":
            if self._complete_field(self._state):
                self._update_state(destination=Destination.IGNORED)
        else:
            return False
        return True

    def _start_separate_text(self, outputs: list[TextBuilder]) -> None:
        if self._state.omission_properties:
            self._update_state(destination=Destination.IGNORED)
            return
        outputs.append(TextBuilder())
        self._update_state(output=outputs[-1], is_superscript=False)

    def _set_character_property(self, name: str, parameter: int) -> None:
        if name == "plain":
            self._update_state(font_number=None, omission_properties=frozenset(), is_superscript=False)
        elif name in OMISSION_PROPERTIES:
            properties = self._state.omission_properties
            self._update_state(omission_properties=properties | {name} if parameter else properties - {name})
        elif name in ("super", "up", "sub", "nosupersub"):
            self._update_state(is_superscript=name in ("super", "up") and parameter > 0)
        elif name == "f":
            self._update_state(font_number=parameter)
            if self._state.destination is Destination.FONT_TABLE:
                self._fonts[parameter] = _Font()

    def _set_encoding_property(self, name: str, parameter: int) -> None:
        if name == "uc":
            self._update_state(fallback_length=max(0, parameter))
        elif name == "deff":
            self._default_font_number = parameter
        elif name == "ansicpg":
            self._code_page = parameter
        elif name in DOCUMENT_CODE_PAGES:
            self._code_page = DOCUMENT_CODE_PAGES[name]
        elif name == "fcharset":
            self._get_font().code_page = CODE_PAGES_BY_CHARSET.get(parameter)
        elif name == "cpg":
            self._get_font().code_page = parameter

    def _update_state(self, **changes: Any) -> None:
        self._state = self._state._replace(**changes)

    def _get_font(self) -> _Font:
        number = self._state.font_number
        return self._fonts.get(self._default_font_number if number is None else number) or _Font()

    def _flush_bytes(self) -> None:
        if not self._pending_bytes:
            return
        font = self._get_font()
        if is_symbol_font(font.name) and self._state.destination is Destination.TEXT:
            text = translate_symbols(self._pending_bytes.decode("latin-1"), font.name)
        else:
            text = self._pending_bytes.decode(_get_codec_name(font.code_page or self._code_page), "replace")
        self._pending_bytes.clear()
        self._write(text)

    def _write_unicode_escape(self, code_unit: int) -> None:
        # The specification has signed 16-bit values. `sanitize_text` combines surrogate pairs.
        code_point = code_unit if 0 <= code_unit <= sys.maxunicode else code_unit % 2**16
        is_font_code = PRIVATE_USE_OFFSET <= code_point <= PRIVATE_USE_OFFSET + 0xFF
        self._write(translate_symbols(chr(code_point), self._get_font().name if is_font_code else ""))
        self._remaining_fallback_length = self._state.fallback_length

    def _write_paragraph_break(self, text: str) -> None:
        """A deleted or hidden paragraph mark joins its paragraphs, but a struck one does not."""
        if self._state.destination is Destination.TEXT and self._state.omission_properties <= STRIKE_PROPERTIES:
            self._state.output.write(text)

    def _complete_field(self, state: _State) -> bool:
        """Write the value of `state.field`, at most once. Return whether it has one, which replaces its result."""
        if not state.field or state.field.is_complete:
            return False
        state.field.is_complete = True
        value = state.field.get_value()
        if state.destination is Destination.TEXT and not state.omission_properties:
            state.output.write(value)
        return bool(value)

    def _write(self, text: str) -> None:
        state = self._state
        match state.destination:
            case Destination.TEXT if state.omission_properties:
                state.output.mark_omission()
            case Destination.TEXT:
                state.output.write(text, is_superscript=state.is_superscript)
            case Destination.FONT_TABLE:
                font = self._get_font()
                font.name = (font.name + text).strip(";")[:MAX_FONT_NAME_LENGTH]
            case Destination.FIELD_INSTRUCTION if state.field:
                state.field.instruction.append(text)
            case Destination.DROPDOWN_ITEM if state.field and state.field.dropdown_items:
                state.field.dropdown_items[-1].append(text)


@lru_cache
def _get_codec_name(code_page: int) -> str:
    with suppress(LookupError):
        return codecs.lookup("mac_roman" if code_page == DOCUMENT_CODE_PAGES["mac"] else f"cp{code_page}").name
    return "cp1252"
