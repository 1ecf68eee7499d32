"""Detection of abbreviations among a vocabulary's terms, which are matched case-sensitively."""

from collections.abc import Iterable

from phenotyping.engine.concepts.word_lists import load_common_words

# A longer upper-case term, such as "ANEMIA", is usually a word from a source that has no lower case.
_MAX_ABBREVIATION_LETTERS = 5
_MAX_ABBREVIATION_CHARACTERS = 2 * _MAX_ABBREVIATION_LETTERS


def get_required_case(term: str, synonyms: Iterable[str]) -> str:
    """Return the exact letters and digits that a match of `term` must have, or "" if it is not an abbreviation."""
    if len(term) > _MAX_ABBREVIATION_CHARACTERS:
        return ""
    letters = _keep_alphanumeric(term)
    word = term.lower()
    # A source that lower-cases its abbreviations lists "cold" as a synonym of "chronic obstructive lung disease".
    if word in load_common_words() and (term.isupper() or word in map(_get_initials, synonyms)):
        return letters.upper()
    is_mostly_upper_case = sum(map(str.isupper, letters)) > sum(map(str.islower, letters))
    is_symbol = len(letters) <= 2 and letters != letters.lower()  # Such as "Ca"
    return letters if len(letters) <= _MAX_ABBREVIATION_LETTERS and (is_mostly_upper_case or is_symbol) else ""


def matches_abbreviation(required_case: str, surface_forms: list[str], adjacent_forms: list[str]) -> bool:
    """Return whether `surface_forms` spell the abbreviation `required_case` or its plural.

    An abbreviation that is also a common word, such as "ALL", does not match beside an upper-case word.
    """
    if _keep_alphanumeric("".join(surface_forms)) not in (required_case, f"{required_case}s"):
        return False
    if required_case.lower() not in load_common_words():
        return True
    return not any(len(form) > 1 and form.isupper() for form in adjacent_forms)


def _keep_alphanumeric(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def _get_initials(term: str) -> str:
    return "".join(word[0] for word in term.lower().replace("-", " ").split())
