"""Recovery of a text's logical lines and cells, whether it is hard-wrapped, double-spaced or flattened.

The result is the logical text. It has the length of the original, so offsets are the same in both. In it, a line feed
always ends a line, a tab always ends a table cell or a flattened line, and a form feed separates unrelated texts.
"""

import re

import regex

from notelayout.words import build_alternation

BULLET = r"(?:[-–*#•·▪◦‣●]|\d{1,2}[.)][ \t])"

_LABEL = r"\p{L}[\p{L} /]{0,20}+:(?!\d)"
_BOX = r"(?:[\[(][ xX+-]?[\])]|[☐☑☒□■])"
_CONNECTIVE = rf"(?:,|(?<![\w/-]){build_alternation('connectives')})"
_NEGATION = rf"(?:(?:\A|[\n\w,.;])[ ]?\b{build_alternation('negations')})"
_ANSWER = f"(?:{build_alternation('yes')}|{build_alternation('no')})"
_TITLE_LINE = rf"(?:\A|\n)[ ]*\p{{Lu}}(?:\S*[ ]){{1,3}}(?:{build_alternation('heading_nouns')}|\p{{Lu}}\S*)"

# A run of spaces that separates cells. Other runs follow a sentence, or replace the line feed of a hard wrap.
_CELL_GAP = regex.compile(
    rf"""
    [ ][ ] (?<=\S[ ][ ]) (?<![.!;][ ][ ](?![ ]))
    (?: [ ]{{3,}}+ (?<!{_CONNECTIVE}[ ]+)                                         # Five or more spaces,
      | (?<!{_CONNECTIVE}[ ][ ]) (?: [ ]++ | (?<![:?][ ][ ]) )
        (?: (?=\p{{Lu}}\p{{Ll}}|{_LABEL})                                         # or fewer before a capitalized word,
          | (?={_ANSWER}(?:[ ][ ]|[ ]?(?:\n|\Z)))  # an answer,
          | (?<=[ ]{{3}}) (?: (?=[^\n.,;]{{1,30}}?[ ]{{3}})                       # or beside a short cell
                            | (?<=[ ]{{3}}[^\n.,;]{{1,30}}?\S[ ]{{3,4}}) ) ) )
    (?=\S)
    """,
    regex.VERBOSE,
)
# A line feed within a sentence
_WRAP = regex.compile(
    rf"""
    \n (?<![.:?!\n]\n) (?<=[^\s.:?!][ ]*\n) (?=[ ]*+(?!{_LABEL})
    (?: (?=\p{{Ll}}) (?: (?<=[^\t\n]{{40}}\n[ ]*)                                  # Before a lower-case word,
                       | (?<=[^\t\n]{{20}}\n[ ]*) (?<!{_TITLE_LINE}[ ]*\n[ ]*)
                       | (?<={_NEGATION}[ ]*\n[ ]*) (?![^\n]{{1,40}}[ ]{_ANSWER}[ ]*(?:\n|\Z))
                       | (?={_CONNECTIVE}[ ]) )
      | (?!\s|\Z|{BULLET}|{_BOX})
        (?: (?<=(?:{_CONNECTIVE}|[^\t\n]{{35}}{_NEGATION})[ ]*\n[ ]*)               # after a connective,
          | (?!\p{{Lu}}\p{{Ll}}|[^\n:]{{1,30}}:) (?<=[^\t\n]{{60}}\n[ ]*)             # after a full line,
          | (?=\p{{Lu}}[^\p{{Ll}}\n:]*\.) (?<=[^\p{{Ll}}\t\n]{{35}}\n[ ]*) ) ) )      # or in upper-case prose
    """,
    regex.VERBOSE,
)
_DOUBLE_SPACED_WRAP = regex.compile(
    rf"""
    \n (?<![.:?!\n]\n) [ ]*+\n (?<=[^\s.:?!][ ]*\n[ ]*\n) (?=[ ]*+(?=\p{{L}})(?!{_LABEL}|\p{{Lu}}\p{{Ll}})
    (?: (?<={_CONNECTIVE}[ ]*\n[ ]*\n[ ]*) | (?=\p{{Ll}}) (?<=[^\t\n]{{35}}\n[ ]*\n[ ]*) ) )
    """,
    regex.VERBOSE,
)
# The markup of a line break, cell or style, by its first character: HTML, HL7's delimiters, and a literal "\n"
_MARKUP = {
    "<": re.compile(r"<(?i:br[ ]?/?|/?(?:p|div|li|tr|ul|ol|h\d|(?P<cell>t[dh])|(?P<style>[biu]|em|strong|span)))>"),
    "~": re.compile(r"~(?:(?<=\S~)(?!\d)|(?=[ ]?[A-Z~]))"),
    "\\": re.compile(r"\\(?:\.br\\|n|X0[AD]\\)"),
}
_INLINE_BULLETS = "•▪◦‣●"
_REPLACEMENTS = {"\r\n": " \n", "\r": "\n", "\N{NO-BREAK SPACE}": " ", "|": "\t", "│": "\t"}
_HARD_BREAKS = "\v¶\N{LINE SEPARATOR}\N{PARAGRAPH SEPARATOR}"


def build_logical_text(text: str) -> str:
    # Testing for one character first is many times faster than a search, and most texts have none of these.
    for old, new in _REPLACEMENTS.items():
        if old[0] in text:
            text = text.replace(old, new)
    for bullet in _INLINE_BULLETS:
        if bullet in text:
            text = text.replace(f" {bullet}", f"\t{bullet}")
    text = _CELL_GAP.sub(lambda gap: "\t".ljust(len(gap[0])), text, concurrent=False)
    text = _DOUBLE_SPACED_WRAP.sub(lambda wrap: " " * len(wrap[0]), text, concurrent=False)
    text = _WRAP.sub(" ", text, concurrent=False)

    # An explicit line break is never a wrap, so these are replaced last.
    for character in _HARD_BREAKS:
        if character in text:
            text = text.replace(character, "\n")
    for character, pattern in _MARKUP.items():
        if character in text:
            text = pattern.sub(_replace_markup, text)
    return text


def _replace_markup(markup: re.Match[str]) -> str:
    return {"cell": "\t", "style": " "}.get(markup.lastgroup or "", "\n").rjust(len(markup[0]))
