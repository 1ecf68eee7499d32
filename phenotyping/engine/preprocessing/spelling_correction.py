"""Symmetric-delete spelling correction, for one inserted, deleted, substituted or transposed letter."""

from collections.abc import Sequence
from functools import cached_property

MIN_WORD_LENGTH = 7  # Too many shorter words differ by only one letter.
MAX_CANDIDATE_WORDS = 30_000


class SpellingCorrector:
    """Two words match if they are equal after deleting at most one letter, other than the first, from each.

    `words` are the known words, in order of descending frequency.
    """

    def __init__(self, words: Sequence[str]) -> None:
        self._words = words[:MAX_CANDIDATE_WORDS]

    def correct_word(self, word: str) -> str:
        """Return the most frequent known word that matches `word`, or `word` itself if none does."""
        ranks = [self._rank_by_variant[variant] for variant in _list_variants(word) if variant in self._rank_by_variant]
        return self._words[min(ranks)] if ranks else word

    @cached_property
    def _rank_by_variant(self) -> dict[str, int]:
        ranks: dict[str, int] = {}
        for rank, word in enumerate(self._words):
            for variant in _list_variants(word):
                ranks.setdefault(variant, rank)
        return ranks


def _list_variants(word: str) -> list[str]:
    """Return `word` with each letter but the first deleted in turn, and `word` itself."""
    if len(word) < MIN_WORD_LENGTH or not word.isalpha():
        return []
    return [word[:index] + word[index + 1 :] for index in range(1, len(word) + 1)]
