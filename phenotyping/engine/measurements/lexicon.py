"""The word lists in the `data` directory, and the role of each token in the phrase that names a value."""

import re
from collections import defaultdict
from collections.abc import Iterable
from enum import Enum, auto
from pathlib import Path

from phenotyping.engine.preprocessing.memoization import MemoizedFunction
from phenotyping.engine.preprocessing.normalization import fold_word
from phenotyping.engine.preprocessing.phrase_lists import read_toml, split_phrase_list

DATA_DIRECTORY = Path(__file__).with_name("data")
WORD_LISTS = read_toml(DATA_DIRECTORY / "words.toml")
COMPARATORS = {
    phrase: comparator
    for comparator, phrases in WORD_LISTS["comparators"].items()
    for phrase in split_phrase_list(phrases)
}

MASK_CHARACTER = "\0"  # Replaces each character of a date, time, identifier or reference range.
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"  # Kana and Han, in which each character is a token
WORD_PATTERN = rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[\u0300-\u036f])+"
_WORD = re.compile(WORD_PATTERN)
_PARTICIPLE_OR_ADVERB = re.compile(r"[a-z]{4,}(?:ed|(?<!a)ly)")


class Role(Enum):
    CONTENT = auto()  # A word of a name
    LINK = auto()  # Joins a name to its value: "was", ":"
    OF = auto()  # A link, or part of a name: "fracción de eyección"
    LINKING_PREPOSITION = auto()  # A link, as in "rose to 3", or a preposition, as in "EF at rest"
    PREPOSITION = auto()  # Starts a phrase that qualifies the name before it: "EF by echo"
    ARTICLE = auto()
    MODIFIER = auto()  # Skipped between a name and its value: "level", "approximately"
    GOAL = auto()
    REFERENCE = auto()
    BREAK = auto()  # A comma or line end
    BRACKET = auto()  # An unmatched one
    MASKED = auto()
    STOP = auto()  # No name extends across it.


FUNCTION_ROLES = (Role.OF, Role.LINKING_PREPOSITION, Role.PREPOSITION, Role.ARTICLE)


def get_phrases(list_name: str) -> list[str]:
    return split_phrase_list(WORD_LISTS[list_name])


def build_alternation(phrases: Iterable[str]) -> str:
    """Return a pattern, for use without regard to case, for the longest of `phrases` with any spacing."""
    # Factoring out the first character saves trying every phrase at every position.
    suffixes = defaultdict(list)
    for phrase in sorted(phrases, key=lambda phrase: (-len(phrase), phrase)):
        suffixes[phrase[0].lower()].append(r"\s+".join(map(re.escape, phrase[1:].split(" "))))
    return "|".join(f"{re.escape(initial)}(?:{'|'.join(patterns)})" for initial, patterns in suffixes.items())


def split_name(name: str) -> tuple[str, ...]:
    """Return the folded words of `name`, without articles and prepositions."""
    tokens = CLASSIFIED_TOKENS.get_many(_WORD.findall(name))
    return tuple(word for word, role in tokens if role not in FUNCTION_ROLES)


def _read_roles(language: str) -> dict[str, Role]:
    lists = WORD_LISTS["roles"][language]
    return {fold_word(word): Role[role.upper()] for role, words in lists.items() for word in words.split()}


def classify_token(token: str) -> tuple[str, Role]:
    """Return the folded form of `token` and its role."""
    word = fold_word(token.removesuffix(".") or token)
    if word in _PUNCTUATION_ROLES:
        return word, _PUNCTUATION_ROLES[word]
    if word.startswith(MASK_CHARACTER):
        return word, Role.MASKED
    if word == "a" and token.isalpha() and not token.isascii():  # French "à" is not the article.
        return word, Role.LINKING_PREPOSITION
    if word in _ENGLISH_ROLES:
        return word, _ENGLISH_ROLES[word]
    if word in _OTHER_ROLES and not token.isupper():
        return word, _OTHER_ROLES[word]
    return word, Role.MODIFIER if _PARTICIPLE_OR_ADVERB.fullmatch(token.lower()) else Role.CONTENT


_PUNCTUATION_ROLES = dict.fromkeys(",\n、", Role.BREAK) | dict.fromkeys("()[]", Role.BRACKET)
_ENGLISH_ROLES = _read_roles("english")
_OTHER_ROLES = _read_roles("other")
CLASSIFIED_TOKENS = MemoizedFunction(classify_token)
