"""Reading of the phrase before or after a value that names it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import regex

from phenotyping.engine.measurements.lexicon import (
    CLASSIFIED_TOKENS,
    MASK_CHARACTER,
    WORD_PATTERN,
    Role,
    build_alternation,
    get_phrases,
)
from phenotyping.engine.measurements.quantities import Quantity, find_quantities
from phenotyping.engine.measurements.units import NO_UNIT, Unit, parse_unit

MAX_NAME_WORDS = 6
MAX_FOLLOWING_WORDS = 3
MAX_NAME_DISTANCE = 120  # Characters between the start of a name and its value

_PRECEDING_TOKEN = regex.compile(
    rf"(?r)\b(?i:{build_alternation(get_phrases('abbreviations'))})\.|{WORD_PATTERN}|[(\[][^()\[\]\n]{{1,40}}[)\]]"
    rf"|{MASK_CHARACTER}+|[\n.,;:=~≈|>→!?()\[\]。，、：；]"
)
_FOLLOWING_WORD = re.compile(rf"[ -]?({WORD_PATTERN})")
_WORD = re.compile(WORD_PATTERN)
_LINK_ROLES = frozenset({Role.LINK, Role.OF, Role.LINKING_PREPOSITION, Role.MASKED})
_MODIFIER_ROLES = (Role.MODIFIER, Role.GOAL, Role.REFERENCE)


class Word(NamedTuple):
    folded: str
    start: int
    end: int
    is_head: bool  # It ends a noun phrase, like "fraction" and "echo" in "ejection fraction by echo".


@dataclass(slots=True)
class NamePhrase:
    """The words that may name a value, in the order of the text, and what lies between them and the value."""

    words: list[Word] = field(default_factory=list)
    link_roles: set[Role] = field(default_factory=set)
    unit: Unit = NO_UNIT  # From "LVEF (%): 25"
    has_goal: bool = False

    @property
    def is_linked(self) -> bool:
        return not self.link_roles.isdisjoint(_LINK_ROLES)

    def iterate_quantities(self) -> Iterator[tuple[Quantity, Sequence[Word]]]:
        """Yield the known quantities that the phrase may name, each with the words of its longest spelling.

        A spelling must end a noun phrase, so "creatinine kinase" does not name creatinine.
        """
        folded = tuple([word.folded for word in self.words])
        for end in range(len(folded), 0, -1):
            if not self.words[end - 1].is_head:
                continue
            for start in range(end):
                if quantities := find_quantities(folded[start:end]):
                    other_words = folded[:start] + folded[end:]
                    for quantity in quantities:
                        if quantity.excluded_words.isdisjoint(other_words):
                            yield quantity, self.words[start:end]
                    return
            if not self.is_linked:  # In "heart rate on metoprolol 50", the value is not the heart rate.
                return


def read_preceding_name(text: str, start: int, end: int) -> NamePhrase:
    """Read backwards from a value at `end`, no further than `start`."""
    phrase = NamePhrase()
    tokens = _PRECEDING_TOKEN.finditer(text, max(start, end - MAX_NAME_DISTANCE), end)
    previous_role = None
    expects_head = True
    for token in tokens:
        form = token[0]
        if len(form) > 2 and form[0] in "([":
            _read_parenthesis(phrase, token)
            continue
        folded, role = CLASSIFIED_TOKENS[form]
        phrase.has_goal |= role is Role.GOAL
        if previous_role is Role.ARTICLE and phrase.words and role not in _NAME_JOINING_ROLES:
            break
        if role is Role.CONTENT or (role in _MODIFIER_ROLES and not expects_head):
            phrase.words.append(Word(folded, token.start(), token.end(), expects_head))
            expects_head = False
            if len(phrase.words) >= MAX_NAME_WORDS:
                break
        elif not phrase.words:
            is_end = _ends_link(phrase, role, folded, previous_role)
            phrase.link_roles.add(Role.STOP if is_end else role)
            if is_end:
                break
        elif role in (Role.PREPOSITION, Role.LINKING_PREPOSITION):
            expects_head = True
        elif _ends_name(role, form, text[phrase.words[-1].start]):
            break
        previous_role = role
    phrase.words.reverse()
    return phrase


def read_following_name(text: str, start: int, end: int) -> NamePhrase:
    """Read the words that directly follow a value at `start`, as in "3 cm mass", no further than `end`."""
    words: list[Word] = []
    while len(words) < MAX_FOLLOWING_WORDS and (match := _FOLLOWING_WORD.match(text, start, end)):
        folded, role = CLASSIFIED_TOKENS[match[1]]
        if role is Role.CONTENT:
            words.append(Word(folded, match.start(1), match.end(), is_head=True))
        elif role is not Role.OF or words:
            break
        start = match.end()
    return NamePhrase(words)


def _read_parenthesis(phrase: NamePhrase, token: regex.Match[str]) -> None:
    """Take a unit or an abbreviation from the brackets in "weight (kg)" or "body mass index (BMI)"."""
    content = token[0][1:-1]
    if phrase.words:
        return
    if unit := parse_unit(content.strip()):
        phrase.unit = unit
    elif _WORD.fullmatch(content) and content[1:] != content[1:].lower():
        folded, _ = CLASSIFIED_TOKENS[content]
        phrase.words.append(Word(folded, token.start() + 1, token.end() - 1, is_head=True))


def _ends_link(phrase: NamePhrase, role: Role, folded: str, previous_role: Role | None) -> bool:
    """Return whether a token between a value and any name shows that the value has no name before it."""
    if role is Role.PREPOSITION:  # "EF fell by 10%" gives no EF, but "EF in 2019 was 10%" does.
        return not phrase.is_linked
    if role is Role.ARTICLE:  # "Creatinine, a 3 cm mass"
        return previous_role is None and folded != "a"
    return role is Role.STOP and not (folded == "and" and previous_role is Role.MODIFIER)


def _ends_name(role: Role, form: str, next_initial: str) -> bool:
    """Return whether a name cannot extend across the token `form`, which precedes a word with `next_initial`."""
    if form == "\n":  # A line that starts in lower case continues a wrapped one.
        return not next_initial.islower()
    return role not in (Role.OF, Role.ARTICLE, Role.MASKED, *_MODIFIER_ROLES)


_NAME_JOINING_ROLES = (Role.OF, Role.PREPOSITION, Role.LINKING_PREPOSITION)
