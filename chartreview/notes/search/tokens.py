"""Text normalisation and tokenisation. They are done here, not by a database, so that both find the same charts.

A change to the tokens needs a migration that rebuilds the index, as 0002_rebuild_index does.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import regex

from chartreview.notes.ascii_folding import ASCII_FOLDING

MAX_TOKEN_LENGTH = 40
NON_ASCII_RUN = re.compile(r"[^\x00-\x7f]+")

# A base character with its combining marks. The bound keeps normalisation linear, as in Unicode's stream-safe format.
CLUSTER = regex.compile(
    r".[\p{M}\p{Default_Ignorable_Code_Point}\p{GCB=Extend}\p{GCB=SpacingMark}\p{GCB=V}\p{GCB=T}]{0,30}", regex.DOTALL
)
IGNORABLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
# In these scripts writers often omit the marks. In all others a mark distinguishes words: がん is not かん.
OPTIONAL_MARKS = regex.compile(
    r"(?<=^|[ \p{N}\p{Latin}\p{Greek}\p{scx=Arabic}\p{Hebrew}\p{Syriac}--\p{M}])\p{M}+", regex.V1
)
# Applied after composition, so that й and ї stay letters of their own and only stress marks are removed.
CYRILLIC_STRESS = regex.compile(r"(?<=\p{Cyrillic})\p{M}+")
NOT_WORD_CHARACTER = regex.compile(r"[^\p{L}\p{N}\p{M}]")
ARABIC_WORD_BREAK = regex.compile(r"(?<=\p{Arabic}\p{M}*)\u200c")

UNSPACED_LETTER = (
    r"[[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Bopomofo}\p{Yi}\p{Javanese}\p{Balinese}"
    r"\p{Line_Break=Complex_Context}]&&[\p{L}\p{Nl}]]"
)
"""A letter of a script with no spaces between words, or of Korean, whose particles attach to the word."""
SPACED_CHARACTER = rf"[^ {UNSPACED_LETTER}]"
UNSPACED_TOKEN = regex.compile(rf"{UNSPACED_LETTER}\p{{M}}*", regex.V1)
UNSPACED_GAP = regex.compile(rf" (?<={UNSPACED_LETTER}\p{{M}}* ) *+(?={UNSPACED_LETTER})", regex.V1)
GAP_TOKEN = "·"
"""Indexed for a space or punctuation between two unspaced letters, so that 糖尿 does not match 血糖、尿蛋白."""


def fold_text(text: str) -> str:
    """Return `text` without case or optional accents, and with a space for each character that is not in a word."""
    if not text.isascii():
        text = NON_ASCII_RUN.sub(_fold_run, text)
    return text.encode().translate(ASCII_FOLDING).decode()  # several times faster than `str.translate`


def separate_tokens(folded: str) -> str:
    """Return `folded` with spaces around each token. Each unspaced letter is a token, so a word of them is a phrase."""
    if folded.isascii() or not UNSPACED_TOKEN.search(folded):
        return folded
    return UNSPACED_TOKEN.sub(r" \g<0> ", UNSPACED_GAP.sub(GAP_TOKEN, folded))


def tokenize_text(text: str) -> list[str]:
    """Return the tokens of `text`, truncated to MAX_TOKEN_LENGTH characters. No query has a token that long."""
    return [token[:MAX_TOKEN_LENGTH] for token in separate_tokens(fold_text(text)).split()]


def is_unspaced(token: str) -> bool:
    return UNSPACED_TOKEN.match(token) is not None


def map_folded_offsets(text: str) -> Sequence[int]:
    """Return the offset in `text` of each character of `fold_text(text)`, followed by `len(text)`."""
    if text.isascii():
        return range(len(text) + 1)
    offsets: list[int] = []
    offset = 0
    for run in NON_ASCII_RUN.finditer(text):
        offsets += range(offset, run.start())
        offset = run.start()
        for cluster in CLUSTER.findall(run[0]):
            offsets += [offset] * len(_fold_cluster(cluster))
            offset += len(cluster)
    offsets += range(offset, len(text) + 1)
    return offsets


def _fold_run(run: re.Match[str]) -> str:
    return "".join(map(_fold_cluster, CLUSTER.findall(run[0])))


@lru_cache(maxsize=2**14)
def _fold_cluster(cluster: str) -> str:
    """Fold one base character with its marks. A leading mark follows an ASCII letter, so it is an optional accent."""
    visible = IGNORABLE.sub("", ARABIC_WORD_BREAK.sub(" ", cluster))
    if visible and NOT_WORD_CHARACTER.match(visible):
        return " "  # before decomposition, which would turn ™ into letters
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", visible).casefold())
    unaccented = OPTIONAL_MARKS.sub("", NOT_WORD_CHARACTER.sub(" ", decomposed))
    return CYRILLIC_STRESS.sub("", unicodedata.normalize("NFC", unaccented)).replace("ё", "е")
