"""Trigger phrases and their roles, loaded from one file per language in `languages/`."""

import re
from collections.abc import Iterator, Mapping
from enum import IntFlag, auto
from functools import cache
from itertools import pairwise, product
from pathlib import Path
from typing import Any

from phenotyping.engine.preprocessing.context.modifiers import MODIFIER_NAMES
from phenotyping.engine.preprocessing.context.trie import TriggerTrie
from phenotyping.engine.preprocessing.normalization import fold_word
from phenotyping.engine.preprocessing.phrase_lists import read_toml, split_phrase_list
from phenotyping.engine.preprocessing.tokenized_text import TokenizedText

_SHARED_TABLE = "all"
_LANGUAGES_DIRECTORY = Path(__file__).with_name("languages")
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


class TriggerRole(IntFlag):
    """How a phrase affects the tokens near it. The keys in a language file are these names in lower case."""

    FORWARD = auto()  # "denies" applies to the list of findings after it.
    QUALIFIER = auto()  # "without" does too, except that in a list of diagnoses it qualifies only one.
    SHORT_FORWARD = auto()  # "not" applies to the next few tokens.
    PREFIX = auto()  # "non" applies to the next token.
    ATTACHED = auto()  # "?" is a trigger only after a space and directly before a word, as in "?sepsis".
    BACKWARD = auto()  # "were ruled out" applies to the findings before it.
    ANAPHORIC = auto()  # "he quit in" applies to the previous clause, even if that is in the previous sentence.
    SUFFIX = auto()  # "free" applies to the previous token.
    BIDIRECTIONAL = auto()  # "absent" applies backward at the end of a clause, and otherwise forward.
    ANSWER = auto()  # "none" applies to the field label or question before it, as in "Tobacco: none".
    SELF_CONTAINED = auto()  # "nonsmoker" contains its finding, and applies only to itself.
    PSEUDO = auto()  # "no change" has no scope, and suppresses the trigger that it contains.
    TERMINATE = auto()  # "but" ends a scope.
    TERMINATE_AFTER = auto()  # "known allergies ," ends a scope, and its words are still inside it.
    FUNCTION_WORD = auto()  # "the" is no trigger, and identifies the note's language.

    ANY_FORWARD = FORWARD | QUALIFIER | SHORT_FORWARD | PREFIX
    WITH_SCOPE = ANY_FORWARD | BACKWARD | ANAPHORIC | SUFFIX | BIDIRECTIONAL | ANSWER | SELF_CONTAINED


@cache
def load_trigger_trie() -> TriggerTrie:
    phrases = []
    keys = []
    roles = []
    for language_index, path in enumerate(sorted(_LANGUAGES_DIRECTORY.glob("*.toml"))):
        language = read_toml(path)
        for modifier_index, modifier in enumerate(MODIFIER_NAMES.values()):
            for phrase, role in _list_triggers(language, modifier):
                phrases.append(phrase)
                keys.append((language_index, modifier_index))
                roles.append(role.value)
    return TriggerTrie(_tokenize_phrases(phrases), keys, roles)


def _list_triggers(language: Mapping[str, Any], modifier: str) -> Iterator[tuple[str, TriggerRole]]:
    for role_name, patterns in (*language[_SHARED_TABLE].items(), *language[modifier].items()):
        role = TriggerRole[role_name.upper()]
        for pattern in split_phrase_list(patterns):
            for phrase in _expand_pattern(pattern, language["lists"]):
                yield phrase, role


def _expand_pattern(pattern: str, lists: Mapping[str, str]) -> Iterator[str]:
    """Yield `pattern` with each `{name}` replaced by each phrase of `lists[name]`."""
    parts = _PLACEHOLDER.split(pattern)  # Literal text and list names alternate.
    choices = [split_phrase_list(lists[part]) if index % 2 else [part] for index, part in enumerate(parts)]
    return map("".join, product(*choices))


def _tokenize_phrases(phrases: list[str]) -> list[list[str]]:
    """Return the folded words of each phrase."""
    text = TokenizedText(phrases)
    folded_forms = [fold_word(form) for form in text.surface_forms]
    words = [folded_forms[index] for index in text.form_indices.tolist()]
    return [words[start:end] for start, end in pairwise(text.note_token_bounds.tolist())]
