"""Comparisons such as `LVEF <= 30` as search terms, which the engine's extractor matches with notes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from chartreview.notes.search.comparisons import ComparisonTerm, MeasuredValue
from chartreview.notes.search.tokens import fold_text, map_folded_offsets
from phenotyping.engine.api import (
    EXTRACTOR_VERSION,
    Comparison,
    Measurement,
    classify_measurements,
    extract_measurements,
    extract_measurements_near,
    has_known_name,
    list_name_words,
    parse_comparison,
    remove_bounds,
)


@dataclass(frozen=True)
class MeasurementComparison(ComparisonTerm):
    comparison: Comparison

    def __str__(self) -> str:
        return str(replace(self.comparison, name=self.comparison.quantity or self.comparison.name))

    @property
    def has_known_name(self) -> bool:
        return has_known_name(self.comparison)

    @property
    def quantity_key(self) -> str:
        comparison = self.comparison
        return repr((EXTRACTOR_VERSION, comparison.quantity, comparison.words, comparison.unit))

    @cached_property
    def interval(self) -> tuple[float, float]:
        return self.comparison.get_interval()

    @property
    def index_words(self) -> list[str]:
        # The index cannot find a unit that implies a name, because it shares a token with the number in "64yo".
        return list(self._patterns_by_word) if self.comparison.names else []

    def read_values(self, texts: Sequence[str]) -> list[list[MeasuredValue]]:
        any_value = remove_bounds(self.comparison)
        measurements = [list(filter(any_value.matches, self._extract_near_name(text))) for text in texts]
        values_by_text = []
        for pairs in classify_measurements(texts, measurements):
            values = []
            for measurement, modifiers in pairs:
                interval = measurement.get_interval(self.comparison.unit)
                if interval and not modifiers:
                    values.append(MeasuredValue(measurement.start, measurement.end, *interval))
            values_by_text.append(values)
        return values_by_text

    def find_measurements(self, text: str) -> list[Measurement]:
        """Return the measurements in `text` that satisfy the comparison, whether or not they are affirmed."""
        return list(filter(self.comparison.matches, self._extract_near_name(text)))

    @cached_property
    def _patterns_by_word(self) -> dict[str, re.Pattern[str]]:
        """The pattern for folded text of each word of `list_name_words`. A digit may adjoin it, as in "BMI32"."""
        words = {word for name_word in list_name_words(self.comparison) for word in fold_text(name_word).split()}
        return {word: re.compile(f"{word}(?<![a-z]{word})(?![a-z])") for word in sorted(words)}

    def _extract_near_name(self, text: str) -> list[Measurement]:
        """Return the measurements in the passages of `text` that may have the name. Extraction is the slow step."""
        if not self._patterns_by_word:
            return extract_measurements(text)
        folded_text = fold_text(text)
        patterns = [pattern for word, pattern in self._patterns_by_word.items() if word in folded_text]
        folded_offsets = [match.start() for pattern in patterns for match in pattern.finditer(folded_text)]
        if not folded_offsets:
            return []
        offsets = map_folded_offsets(text)
        return extract_measurements_near(text, [offsets[offset] for offset in folded_offsets])


@lru_cache(maxsize=4096)
def parse_measurement_comparison(text: str) -> MeasurementComparison | None:
    """Return the comparison that `text` states, or None. The setting `COMPARISON_PARSER` names this function."""
    comparison = parse_comparison(text)
    return MeasurementComparison(comparison) if comparison else None
