"""Normal forms of a token: one for model input, and a coarser one for matching terms and triggers."""

import re
import unicodedata

# Only on Latin letters, because marks distinguish words in other scripts. The tilde stays: "año" is not "ano".
_LATIN_ACCENT = re.compile("(?<=[a-z])[\u0300-\u0302\u0304-\u036f]+")
# The extra vowel of "anaemia", "oedema" and "tumour"
_BRITISH_VOWEL = re.compile(r"[ao](?=e\w\w)|(?<=\w\wo)u(?=rs?$)")
_MIN_BRITISH_LENGTH = 5


def normalize_token(surface_form: str) -> str:
    """Return `surface_form` case-folded and in Unicode normal form NFKC. Accents are preserved."""
    if surface_form.isascii():
        return surface_form.lower()
    folded = unicodedata.normalize("NFKD", surface_form).casefold()
    # Case-folding "İ" leaves a combining dot on the "i", which the lower-case spelling does not have.
    folded = folded.replace("i\N{COMBINING DOT ABOVE}", "i").replace("\N{SOFT HYPHEN}", "")
    return unicodedata.normalize("NFKC", folded)


def fold_word(surface_form: str) -> str:
    """Return `surface_form` normalized, without Latin accents, and in American spelling."""
    word = normalize_token(surface_form)
    if not word.isascii():
        word = unicodedata.normalize("NFC", _LATIN_ACCENT.sub("", unicodedata.normalize("NFD", word)))
    return _BRITISH_VOWEL.sub("", word) if len(word) >= _MIN_BRITISH_LENGTH else word
