"""Builds the note viewer's marks for a phenotype and its keywords."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from annotations.phenotypes.models import Phenotype
from chartreview.notes.models import Note
from chartreview.notes.search.comparisons import parse_comparison_term
from chartreview.notes.viewer import Mark


def build_phenotype_mark(phenotype: Phenotype, note: int, start: int, end: int, **appearance: Any) -> Mark:
    """Return a mark in the colour and group of `phenotype`. `note` is a note id, as in `Mark`.

    `appearance` sets the other fields of `Mark`.
    """
    return Mark(note=note, start=start, end=end, group=str(phenotype.pk), colour=phenotype.colour, **appearance)


def build_keyword_marks(phenotypes: Sequence[Phenotype], notes: Sequence[Note]) -> Iterator[Mark]:
    """Yield a mark for each occurrence of a phenotype's name or keywords, as whole words in any letter case.

    A keyword that is a comparison marks the measurements that satisfy it.
    """
    texts = [note.text for note in notes]
    keywords = {keyword for phenotype in phenotypes for keyword in phenotype.keywords}
    spans_by_comparison = {
        keyword: comparison.find_spans(texts) for keyword in keywords if (comparison := parse_comparison_term(keyword))
    }
    for index, note in enumerate(notes):
        # Lowering the text once is many times faster than matching with re.IGNORECASE.
        lowered_text = _lower_preserving_offsets(note.text)
        for phenotype in phenotypes:
            title = f"Keyword for {phenotype}"
            phrases = [keyword for keyword in phenotype.keywords if keyword not in spans_by_comparison]
            spans = set(_find_keyword_spans(lowered_text, [phenotype.name, *phrases]))
            for keyword in spans_by_comparison.keys() & phenotype.keywords:
                spans.update(spans_by_comparison[keyword][index])
            for start, end in sorted(spans):
                yield build_phenotype_mark(
                    phenotype, note.pk, start, end, symbol="", style="keyword", title=title, strength=1
                )


def _find_keyword_spans(lowered_text: str, keywords: Sequence[str]) -> list[tuple[int, int]]:
    """Return the distinct matches of `keywords` that begin at the start of a word, in text order."""
    spans: set[tuple[int, int]] = set()
    for keyword in keywords:
        spans.update(match.span() for match in _compile_keyword_pattern(keyword).finditer(lowered_text))
    return [(start, end) for start, end in sorted(spans) if start == 0 or not lowered_text[start - 1].isalnum()]


@lru_cache(maxsize=4096)
def _compile_keyword_pattern(keyword: str) -> re.Pattern[str]:
    """Match `keyword` with an optional plural "s", or with any suffix if it ends in "*"."""
    words = _lower_preserving_offsets(keyword).rstrip("*").split()
    stem = r"\s+".join(map(re.escape, words)) or r"\*"
    suffix = r"\w*" if keyword.endswith("*") else r"s?(?!\w)"
    return re.compile(stem + suffix)


def _lower_preserving_offsets(text: str) -> str:
    return text.replace("İ", "i").lower()  # "İ".lower() has two code points
