"""The names of the inputs, which are stored in the database and in models."""

INPUT_TITLES = {
    "words": "Words",
    "chars": "Characters",
    "concepts": "Concepts",
    "dictionary": "Dictionary concepts",
    "words+concepts": "Words and concepts",
}


def has_words(input: str) -> bool:
    return input in ("words", "words+concepts")


def has_concepts(input: str) -> bool:
    return input in ("concepts", "dictionary", "words+concepts")


def has_only_concepts(input: str) -> bool:
    return input in ("concepts", "dictionary")
