"""Fonts that draw other characters than their codes name. In the font Symbol, "mg" is displayed as "µγ"."""

FONT_CODES = range(0x21, 0x100)
PRIVATE_USE_OFFSET = 0xF000  # Windows also addresses the code N of a symbol font as U+F000 + N
UNKNOWN_GLYPH = "\N{REPLACEMENT CHARACTER}"

# Adobe's Symbol encoding, as consecutive glyphs by first code. The pieces of large brackets are omitted.
SYMBOL_GLYPHS = {
    0x21: "!∀#∃%&∋()*+,-./0123456789:;<=>?",
    0x40: "≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_",
    0x60: "‾αβχδεφγηιϕκλ\N{MICRO SIGN}νοπθρστυϖωξψζ{|}~",
    0xA0: "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…│─↵",
    0xC0: "ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓",
    0xE0: "◊〈®©™∑",
    0xF1: "〉∫",
}
# Of the pictorial fonts, only the checkboxes, bullets and arrows are listed.
WINGDINGS_GLYPHS = {
    0x6C: "●○■☐☐☐☐⬧⧫◆❖⬥☒",
    0x9E: "·•▪○○○◉◎○▪☐",
    0xD8: "➢",
    0xDF: "←→↑↓↖↗↙↘←→↑↓↖↗↙↘⇦⇨⇧⇩",
    0xFB: "✗✓☒☑",
}
WINGDINGS_2_GLYPHS = {0x2A: "☐", 0x4F: "✗✓☒☑☒☒", 0x97: "•●○", 0xA3: "☐"}


def _build_translation_table(glyph_runs: dict[int, str]) -> dict[int, str]:
    table = dict.fromkeys(FONT_CODES, UNKNOWN_GLYPH) | {0x20: " "}
    for first_code, glyphs in glyph_runs.items():
        table.update(enumerate(glyphs, first_code))
    private_use_table = {PRIVATE_USE_OFFSET + code: glyph for code, glyph in table.items()}
    # A converter that does not know the font decodes its codes as Windows-1252.
    windows_table = {ord(bytes([code]).decode("cp1252", "replace")): table[code] for code in range(0x80, 0xA0)}
    return windows_table | table | private_use_table | {ord(UNKNOWN_GLYPH): UNKNOWN_GLYPH}


TRANSLATION_TABLES = {
    "symbol": _build_translation_table(SYMBOL_GLYPHS),
    "symbol mt": _build_translation_table(SYMBOL_GLYPHS),
    "wingdings": _build_translation_table(WINGDINGS_GLYPHS),
    "wingdings 2": _build_translation_table(WINGDINGS_2_GLYPHS),
    "wingdings 3": _build_translation_table({}),
    "webdings": _build_translation_table({0x61: "✓", 0x63: "☐", 0x72: "✗"}),
}


def is_symbol_font(font_name: str) -> bool:
    return font_name.strip().casefold() in TRANSLATION_TABLES


def translate_symbols(text: str, font_name: str) -> str:
    """Return the characters that the font `font_name` displays for `text`."""
    table = TRANSLATION_TABLES.get(font_name.strip().casefold())
    return text.translate(table) if table else text
