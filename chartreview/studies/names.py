"""Case folding for usernames and study names. SQLite folds only ASCII, and PostgreSQL depends on its locale."""

import string
import unicodedata

ASCII_LOWERCASE = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def fold_name(name: str) -> str:
    """Return a key that is equal for names that differ only by case or Unicode normalisation."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())


def fold_ascii_case(name: str) -> str:
    return name.translate(ASCII_LOWERCASE)
