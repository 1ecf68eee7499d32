"""Normalization of singular and plural forms, constrained by the words of a vocabulary.

A stemmer would reduce "spine" to "spin" and "cane" to "can". Here a word maps only to a known word.
"""

from collections.abc import Iterable, Iterator

# The plural suffix, the singular suffix and the minimum stem length. The first rule that gives a known word applies.
_SUFFIX_RULES = (
    ("s", "", 3),
    ("ies", "y", 2),
    ("ses", "sis", 3),
    *((f"{suffix}es", suffix, 2) for suffix in ("s", "x", "z", "ch", "sh", "o")),
    *((f"{suffix}es", suffix, 3) for suffix in "lnrd"),  # Spanish
    ("ces", "z", 3),
    ("ices", "ix", 3),
    ("ices", "ex", 2),
    ("ae", "a", 3),
    ("mata", "ma", 3),
    ("i", "us", 4),
    ("a", "um", 5),
    ("feet", "foot", 0),
    ("teeth", "tooth", 0),
    ("lves", "lf", 2),
)
_PLURAL_SUFFIXES = tuple({plural_suffix for plural_suffix, _, _ in _SUFFIX_RULES})
_MIN_INFERRED_PLURAL_LENGTH = 6  # Shorter terms, such as "aids", "hives" and "piles", often have no singular.


class PluralNormalizer:
    """Maps the singular and the plural of each of `words` to one canonical form."""

    def __init__(self, words: Iterable[str]) -> None:
        known_words = set(words)
        self._canonical_forms = {word: word for word in known_words}
        for word in sorted(known_words, key=lambda word: (len(word), word)):
            singulars = list(_iterate_singulars(word))
            known_singulars = [singular for singular in singulars if singular in known_words]
            if known_singulars:
                self._canonical_forms[word] = self._canonical_forms[known_singulars[0]]
            elif word.endswith("s") and len(word) >= _MIN_INFERRED_PLURAL_LENGTH:
                # The vocabulary lists only "wheezes", which "wheeze" must match too.
                for singular in singulars:
                    self._canonical_forms.setdefault(singular, word)

    def normalize_word(self, word: str) -> str:
        """Return the canonical form of `word`, or "" if no form of it is known."""
        if word in self._canonical_forms:
            return self._canonical_forms[word]
        for singular in _iterate_singulars(word):
            if singular in self._canonical_forms:
                return self._canonical_forms[singular]
        return ""


def _iterate_singulars(word: str) -> Iterator[str]:
    """Yield every singular of which `word` could be the plural."""
    if word.endswith(_PLURAL_SUFFIXES) and not word.endswith("ss"):
        for plural_suffix, singular_suffix, min_stem_length in _SUFFIX_RULES:
            if word.endswith(plural_suffix) and len(word) - len(plural_suffix) >= min_stem_length:
                yield word.removesuffix(plural_suffix) + singular_suffix
