"""Scanning of a passage for values, and for the numbers that are not values."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import regex

from phenotyping.engine.measurements import numerals
from phenotyping.engine.measurements.lexicon import COMPARATORS, MASK_CHARACTER, build_alternation, get_phrases
from phenotyping.engine.measurements.numerals import parse_numeral
from phenotyping.engine.measurements.quantities import split_glued_value
from phenotyping.engine.measurements.units import NO_UNIT, UNIT_PATTERN, Unit, get_unit

LOOKBEHIND_LENGTH = 40
INCHES_PER_FOOT = 12

_MONTH = rf"(?i:{build_alternation(get_phrases('months'))})\b"
_DIGITS = numerals.DIGITS_PATTERN
_NUMBER = rf"(?:{numerals.FRACTION_PATTERN}|{_DIGITS}|{numerals.WORDS_PATTERN})"
# In "Na 138 K 4.1" and "Ca 9.1 Mg 2.0", what looks like a unit is the next name. Nor is "K-wire" one.
_UNIT = (
    rf"(?:[ \t|]*+|-|\s)(?!(?<=\s)(?:K|Mg|MG|HR|MS|C|F|S|L|H|G|M)\b[ :=-]*\d)(?![A-Z]-[a-z])(?P<unit>{UNIT_PATTERN})"
)

_STAGE = build_alternation(get_phrases("stages"))
_START = re.compile(
    rf"[\d¼½¾]|\.(?<![\w.]\.)\d"
    rf"|\b(?=\w\w\w)(?:{numerals.WORDS_PATTERN}|(?i:{_STAGE}) (?P<roman>{numerals.ROMAN_PATTERN}))"
)
_NON_VALUE = re.compile(
    rf"""
    \d+(?P<separator>[/.-])\d+(?:(?P=separator)\d+)+(?!,\d)(?:T[\d:.]+)?  # A date, phone number or code
    | \d+(?::\d[\d,]*(?<!,))+ (?:\ ?(?i:[ap]\.?m)\b)?  # A time or a titre
    | \d\d?(?:\.\d\d)?\ ?(?i:[ap]\.?m\b|o'clock|uhr\b) | \d\dh\d\d
    | \d\d?(?:st|nd|rd|th|\.)?[ -](?:of\ |de\ )?(?!may\b){_MONTH}(?:[ ,-]+(?:de\ )?\d{{4}})?
    | \d\d?/(?:19|20)\d\d\b | (?:19|20)\d\d-(?:19|20)\d\d\b
    | 0\d[\d/-]* | \d{{8,}}  # A leading zero, or too long for a value
    | \d+(?:st|nd|rd|th)\b
    | (?i:one)(?=\ of\b)
    """,
    re.VERBOSE,
)
_HEIGHT = re.compile(
    r"""([3-7]) ?(?:['’]|feet|foot|ft\.?)[ ,-]*(\d\d?(?:\.\d)?)(?!\d) ?(?:["”]|''|inch(?:es)?|in\b)?"""
)
_FIRST = re.compile(rf"(?P<number>{_NUMBER}|{numerals.ROMAN_PATTERN}[A-Ca-c]?+)(?:{_UNIT})?")
_SECOND = re.compile(
    rf"(?P<joint> ?[-–—~] ?|\s(?:to|or|and|a|à|y|et|bis|und)\s| ?[x×] ?| ?/ ?| out of )(?P<sign>(?<=\s)[-−])?"
    rf"(?P<number>{_NUMBER})(?![/:]\d+[/:])(?:{_UNIT})?"
)
_SUFFIX = re.compile(
    r" or (?:(?P<at_most>less|lower|below|fewer)|(?P<at_least>more|greater|higher|above))\b(?! than)"
    r"|(?P<relative_date> (?:ago|later|earlier|prior|previously)\b)"
    r"|(?P<letter>[^\W\d_\u3040-\u9fff])"
)
# These match backwards from the start of a number.
_COMPARATOR_PHRASES = "|".join(map(re.escape, sorted(COMPARATORS, key=len, reverse=True))).replace(r"\ ", r"\s+")
_COMPARATOR = regex.compile(rf"(?ri)(?:(?<![\w=-])|(?=[<>≤≥])(?<![=-]))({_COMPARATOR_PHRASES})\s*")
_PREFIX = regex.compile(
    rf"""(?rx)
    (?P<date>\b(?!may){_MONTH}\.?,?\ (?:of\ |de\ )?)
    | (?P<identifier>\#:?\ *|\b(?i:{build_alternation(get_phrases("identifiers"))})(?<!\b(?i:no))[.:]*\ *|\b[Nn]o\.\ ?)
    | (?P<time>\b(?i:in|since|until|on|en|em|seit|depuis|desde)\ )
    | (?P<between>\b(?i:between|entre|zwischen)\ )
    | (?P<change>(?<!(?i:rang|var)\w*\ )\b(?i:from)\ )
    | (?P<reference>\b(?i:normal|nl|nv|vn|vr|ref|reference|uln|norm|(?<=[(\[])n)
        (?i:\.?\ (?:range|values?|limits?|interval))?[.:,=\ ]*(?:up\ to\ )?)
    | (?P<minus>(?<=[\s(:=<>])[-−–]|−)
    | (?P<item>(?:^|[\n.,;])[\ \t]*\(?)
    | (?P<heading>:\s*)
    | (?P<bracket>[(\[])
    """
)
_WORD_END = regex.compile(r"(?r)\b[A-Za-z]+")
_DIGIT_RUN = re.compile(r"\d+")
_ITEM_END = re.compile(r"[.)](?:\s|$)")
_NEXT_NUMBER = re.compile(r"[)\]][ :|\t]*\d")
_REST_OF_WORD = re.compile(r"\w*(?:[.,]\d+)*")
_CODE = re.compile(r"(\d{1,3})-(\d)(?![\d.,]\d)(?![\d/])")  # "CA 19-9" and "4-0 silk" descend, so they are no ranges.
_YEAR = re.compile(r"(?:19|20)\d\d")


@dataclass(frozen=True, slots=True)
class Value:
    """A number or range at `start:end`, which includes its comparator and unit."""

    start: int
    end: int
    readings: tuple[tuple[float, float], ...]  # The possible ends of the range, the most usual first
    unit: Unit
    comparator: str = ""
    denominator: Value | None = None  # The second half of "120/80" or "7/10"
    is_spelled: bool = False

    @property
    def is_exact(self) -> bool:
        low, high = self.readings[0]
        return low == high and not self.comparator


def scan_values(text: str) -> tuple[list[Value], str]:
    """Return the values in `text`, and `text` with `MASK_CHARACTER` in place of the numbers that are not values."""
    values = []
    parts = []
    copied_length = 0
    for item in _Scanner(text):
        if isinstance(item, Value):
            values.append(item)
        else:
            start = max(item.start, copied_length)
            parts += [text[copied_length:start], MASK_CHARACTER * (item.stop - start)]
            copied_length = item.stop
    return values, "".join([*parts, text[copied_length:]])


class _Scanner:
    """Yields each value, and the range of offsets of each date, time, list number, identifier and reference range."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._position = 0  # The end of the previous number
        self._next_item_number = 1

    def __iter__(self) -> Iterator[Value | range]:
        while match := _START.search(self._text, self._position):
            start = match.start(match.lastgroup or 0)
            code = _CODE.match(self._text, start)
            if code and int(code[1]) > int(code[2]):
                self._position = code.end()
                continue
            item = None if self._is_inside_word(start) else self._read_item(start)
            if item is None:
                rest = _REST_OF_WORD.match(self._text, match.end())
                self._position = (rest or match).end()
            else:
                self._position = item.end if isinstance(item, Value) else item.stop
                yield item

    def _is_inside_word(self, start: int) -> bool:
        """Return whether the digits at `start` belong to a word, as in "FEV1", and not to a value, as in "BMI32"."""
        previous = self._text[start - 1 : start]
        if previous == "-" and self._text[start].isalpha():  # "Figure-of-eight"
            return True
        if not (previous.isalpha() and previous < "\u3040"):
            return False
        word = _WORD_END.match(self._text, max(start - LOOKBEHIND_LENGTH, 0), start)
        digits = _DIGIT_RUN.match(self._text, start)
        return not (word and digits and split_glued_value(word[0] + digits[0]))

    def _read_item(self, start: int) -> Value | range | None:
        text = self._text
        if non_value := _NON_VALUE.match(text, start):
            return range(start, non_value.end())
        if height := _HEIGHT.match(text, start):
            inches = int(height[1]) * INCHES_PER_FOOT + float(height[2])
            return Value(start, height.end(), ((inches, inches),), get_unit("inches"))
        value = _build_value(_FIRST.match(text, start))
        if value is None:
            return None
        value, prefix = self._read_prefixes(value)
        prefix_kind = prefix.lastgroup if prefix else None
        if self._is_item_number(value, prefix_kind):
            return range(start, value.end)
        value = self._read_rest(value, prefix_kind)
        suffix = _SUFFIX.match(text, value.end)
        suffix_kind = suffix.lastgroup if suffix else None
        if suffix_kind == "letter":
            return None
        if suffix and suffix_kind == "relative_date" and value.unit.dimension == "time":
            return range(value.start, suffix.end())
        if self._is_non_value(value, prefix_kind):
            has_own_words = prefix and prefix_kind in ("date", "identifier", "reference")
            return range(prefix.start() if prefix and has_own_words else value.start, value.end)
        if suffix and suffix_kind != "relative_date":
            return replace(value, end=suffix.end(), comparator="<=" if suffix_kind == "at_most" else ">=")
        return value

    def _read_prefixes(self, value: Value) -> tuple[Value, regex.Match[str] | None]:
        """Return `value` with its sign and comparator, and the match of `_PREFIX` before those."""
        limit = max(value.start - LOOKBEHIND_LENGTH, self._position)
        prefix = _PREFIX.match(self._text, limit, value.start)
        if prefix and prefix.lastgroup == "minus":
            negated = tuple((-high, -low) for low, high in value.readings)
            # In "Na -131" the hyphen is no sign, so the positive reading stays possible.
            value = replace(value, start=prefix.start(), readings=negated + value.readings)
        if comparator := _COMPARATOR.match(self._text, limit, value.start):
            phrase = " ".join(comparator[1].lower().split())
            value = replace(value, start=comparator.start(), comparator=COMPARATORS.get(phrase, ""))
            prefix = _PREFIX.match(self._text, limit, value.start)
        return value, prefix

    def _is_item_number(self, value: Value, prefix_kind: str | None) -> bool:
        """Return whether `value` numbers a list item. Within a line, it must continue the list's sequence."""
        if value.end - value.start > 2 or not _ITEM_END.match(self._text, value.end) or value.unit is not NO_UNIT:
            return False
        number = value.readings[0][0]
        is_next = number == self._next_item_number and (number > 1 or prefix_kind == "heading")
        if prefix_kind != "item" and not (is_next and self._text[value.end + 1 :][:LOOKBEHIND_LENGTH].strip()):
            return False
        self._next_item_number = int(number) + 1
        return True

    def _read_rest(self, value: Value, prefix_kind: str | None) -> Value:
        """Extend `value` by the other end of a range, further dimensions or a denominator."""
        while (match := _SECOND.match(self._text, value.end)) and (second := _build_value(match)):
            joint = match["joint"].strip()
            if joint in ("/", "out of"):
                second = _join_range(second, _SECOND.match(self._text, second.end)) or second
                return replace(value, end=second.end, unit=second.unit, denominator=second)
            if joint in ("x", "×") and second.unit.dimension in ("", "length"):
                # The size of a lesion is its greatest dimension.
                largest = max(value, second, key=lambda dimension: dimension.readings[0])
                value = replace(value, end=second.end, readings=largest.readings, unit=second.unit)
                continue
            is_list = joint in ("and", "y", "et", "und") and prefix_kind != "between"
            joined = None if is_list or prefix_kind == "change" else _join_range(value, match)
            if joined is None:
                break
            value = joined
        return value

    def _is_non_value(self, value: Value, prefix_kind: str | None) -> bool:
        if prefix_kind == "reference":
            return not value.is_exact
        if prefix_kind == "bracket" and not value.is_exact:
            return bool(_NEXT_NUMBER.match(self._text, value.end))
        if value.unit is not NO_UNIT:
            return False
        if prefix_kind in ("time", "bracket", "change") and _YEAR.fullmatch(self._text, value.start, value.end):
            return True
        return prefix_kind in ("date", "identifier") or (prefix_kind == "time" and value.denominator is not None)


def _build_value(match: re.Match[str] | None) -> Value | None:
    """Return the value in the groups "number" and "unit" of `match`."""
    if match is None:
        return None
    numeral = match["number"]
    is_spelled = numeral[0].isalpha()
    is_roman = is_spelled and numeral.rstrip("ABCabc").isupper() and not numeral.strip("IVABCabc")
    numbers = parse_numeral(numeral.rstrip("ABCabc") if is_roman else numeral)
    unit = get_unit(match["unit"] or "")
    if unit.dimension == "1/volume" and unit.symbol[0] == "/":  # A cell count is an integer: "11.940/mm3".
        numbers = tuple(sorted(numbers, reverse=True))
    readings = tuple((number, number) for number in numbers)
    if not readings:
        return None
    return Value(match.start("number"), match.end(), readings, unit, is_spelled=is_spelled and not is_roman)


def _join_range(first: Value, match: re.Match[str] | None) -> Value | None:
    """Return the range from `first` to the value in `match`, or None if they do not form one."""
    second = _build_value(match)
    if match is None or second is None or not first.is_exact or match["joint"].strip() in ("x", "×", "/", "out of"):
        return None
    if NO_UNIT not in (first.unit, second.unit) and first.unit != second.unit:
        return None
    start = first.readings[0][0]
    stop = -second.readings[0][0] if match["sign"] else second.readings[0][0]
    if start >= stop >= 0:
        return None
    unit = first.unit if second.unit is NO_UNIT else second.unit
    return replace(first, end=second.end, readings=((min(start, stop), max(start, stop)),), unit=unit)
