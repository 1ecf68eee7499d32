"""The terms to match for a phenotype.

A term is a keyword or name in the folded form of the search index. A final "*" makes its last word a prefix.
The term of a comparison such as `ef<=30` is its standard spelling, `LVEF <= 30%`.
"""

import re
from functools import lru_cache

import regex

from annotations.phenotypes.models import Phenotype
from chartreview.notes.search.parser import MAX_PHRASE_WORDS, MIN_PREFIX_LENGTH, SearchTerm
from chartreview.notes.search.tokens import MAX_TOKEN_LENGTH, fold_text
from phenotyping.keywords.comparisons import parse_measurement_comparison

MIN_CONTENT_WORD_LENGTH = 4
MIN_STEM_LENGTH = 6
MAX_SUFFIX_LENGTH = 3
_WORD = regex.compile(r"[\p{L}\p{N}\p{M}]+")
_SCRIPT_WITHOUT_SPACES = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=Complex_Context}]")


def get_term_weights(phenotype: Phenotype) -> dict[str, float]:
    """Return the query weight of each term: 1 for a keyword or the name, and 1/n for each word of an n-word name."""
    name_words = _WORD.findall(phenotype.name)
    weights = {
        normalize_keyword(_stem_word(word)): 1 / len(name_words) for word in filter(_is_content_word, name_words)
    }
    stemmed_name = " ".join([*name_words[:-1], *map(_stem_word, name_words[-1:])])
    if parse_measurement_comparison(phenotype.name):  # The words of "LVEF <= 30" would match every value.
        weights = {}
        stemmed_name = phenotype.name
    weights |= dict.fromkeys(map(normalize_keyword, [stemmed_name, *phenotype.keywords]), 1.0)
    weights.pop("", None)
    return weights


def normalize_keyword(keyword: str) -> str:
    """Return the term for `keyword`, or "" if it has no letter or digit."""
    if comparison := parse_measurement_comparison(keyword):
        return str(comparison)
    term = " ".join(fold_text(keyword).split())
    return term + "*" if term and keyword.endswith("*") else term


@lru_cache(maxsize=4096)
def compile_term_pattern(term: str) -> re.Pattern[str]:
    """Return a pattern for folded text that matches `term` as whole words, optionally with a plural "s".

    In a script without spaces, it matches anywhere.
    """
    words = term.removesuffix("*").split()
    if _SCRIPT_WITHOUT_SPACES.search(term):
        return re.compile(" *".join(words))
    first_word, *other_words = words
    # The word boundary is checked after the first word, since `re` searches fastest for a literal prefix.
    start = f"{first_word}(?<![^ ]{first_word})"
    end = "[^ ]*" if term.endswith("*") else "s?(?![^ ])"
    return re.compile(" +".join([start, *other_words]) + end)


def build_search_terms(term: str) -> list[SearchTerm]:
    """Return the search terms that together find every match of `term`, or [] if the search index cannot."""
    if comparison := parse_measurement_comparison(term):
        return [SearchTerm((word[:MAX_TOKEN_LENGTH],), prefix=True) for word in comparison.index_words]
    words = tuple(term.removesuffix("*").split())
    is_too_long = len(words) > MAX_PHRASE_WORDS or max(map(len, words)) >= MAX_TOKEN_LENGTH - 1
    if is_too_long or _SCRIPT_WITHOUT_SPACES.search(term):
        return []
    if term.endswith("*"):
        return [SearchTerm(words, prefix=True)] if len(words[-1]) >= MIN_PREFIX_LENGTH else []
    return [SearchTerm(words), SearchTerm((*words[:-1], words[-1] + "s"))]


def _is_content_word(word: str) -> bool:
    is_abbreviation = word.isupper() and len(word) > 1
    return is_abbreviation or len(word) >= MIN_CONTENT_WORD_LENGTH


def _stem_word(word: str) -> str:
    """Truncate `word` to a prefix, so that "diabetes" also matches "diabetic" and "diabético"."""
    if len(word) <= MIN_CONTENT_WORD_LENGTH:
        return word
    return word[: max(MIN_STEM_LENGTH, len(word) - MAX_SUFFIX_LENGTH)] + "*"
