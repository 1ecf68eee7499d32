"""Reads a cell as an answer, by the user's mapping of values, the phenotype's scale and the usual spellings."""

from collections.abc import Iterable, Mapping
from functools import cache, lru_cache

from annotations.importing.answer_words import (
    AFFIRMING_QUALIFIERS,
    HEDGE_VALUES,
    MISSING_CODE_LABELS,
    NEGATING_QUALIFIERS,
    SIDE_BY_VALUE,
    is_answer_word,
    normalize_value,
)
from annotations.phenotypes.models import Phenotype
from annotations.phenotypes.scales import STANDARD_SCALE, UNUSABLE_ANSWER, AnswerScale, AnswerSide, ScaleOption
from chartreview.lib.exceptions import UserError
from chartreview.notes.columns import normalize_name
from chartreview.notes.missing_values import is_missing_or_unknown

BLANK_MEANING = "blank"
VALUE_MEANINGS = {"present": "Present", "absent": "Absent", "unsure": "Unsure", BLANK_MEANING: "No answer"}
UNUSABLE_OPTION = ScaleOption(UNUSABLE_ANSWER, AnswerSide.SENIOR.value)


class ValueReader:
    """Interprets the values of one file.

    `meanings_by_value` maps a value to a key of `VALUE_MEANINGS`. `accepts_hedges` reads "maybe" and its synonyms as
    unsure.
    """

    def __init__(
        self, phenotypes: Iterable[Phenotype], meanings_by_value: Mapping[str, str], *, accepts_hedges: bool
    ) -> None:
        self.meanings_by_value = _normalize_mapping(meanings_by_value)
        self.blank_values = {value for value, meaning in self.meanings_by_value.items() if meaning == BLANK_MEANING}
        self._phenotypes = {normalize_name(phenotype.name): phenotype for phenotype in phenotypes}
        self._accepts_hedges = accepts_hedges
        self.read_answer = cache(self._read_answer)

    def find_phenotype(self, name: str) -> Phenotype | None:
        return self._phenotypes.get(normalize_name(name))

    def get_scale(self, name: str) -> AnswerScale:
        """Return the scale of the phenotype `name`, or the scale with which the import would create it."""
        phenotype = self.find_phenotype(name)
        return phenotype.current_definition.scale if phenotype else STANDARD_SCALE

    def is_answer(self, text: str) -> bool:
        """Return whether `text` is an answer, as opposed to the name of an existing or a new phenotype."""
        value = normalize_value(text)
        return value in self.meanings_by_value or (is_answer_word(value) and not self.find_phenotype(text))

    def read_qualifier(self, name: str, qualifier: str) -> str | None:
        """Return the answer that `qualifier` gives to a mark of the phenotype `name`, as `read_answer` does."""
        if (answer := self.read_answer(name, qualifier)) is not None:
            return answer
        value = normalize_value(qualifier)
        if value in AFFIRMING_QUALIFIERS:
            return "present"
        if value in NEGATING_QUALIFIERS:
            return "absent"
        return "unsure" if value in HEDGE_VALUES else None

    def _read_answer(self, name: str, cell: str) -> str | None:
        """Return a value that `find_option` accepts, "" if `cell` holds no answer, or None if it is unrecognized."""
        value = normalize_value(cell)
        if meaning := self.meanings_by_value.get(value):
            return "" if meaning == BLANK_MEANING else meaning
        if find_option(value, self.get_scale(name)):
            return value
        if value in MISSING_CODE_LABELS or is_missing_or_unknown(cell):
            return ""
        return "unsure" if self._accepts_hedges and value in HEDGE_VALUES else None


@lru_cache(maxsize=1024)
def find_option(value: str, scale: AnswerScale) -> ScaleOption | None:
    """Return the option of `scale` that the normalized `value` names. A plain yes or no is the most certain option."""
    for option in (*scale.options, UNUSABLE_OPTION):
        if normalize_value(option.answer) == value:
            return option
    side = SIDE_BY_VALUE.get(value)
    if side is None:
        return None
    if side == AnswerSide.NEGATIVE:
        return ScaleOption(scale.default_answer, side.value)
    answers = scale.list_answers(side) or [value]  # a scale need not have an answer for unsure
    return ScaleOption(answers[0], side.value)


def _normalize_mapping(meanings_by_value: Mapping[str, str]) -> dict[str, str]:
    normalized_mapping = {normalize_value(value): meaning for value, meaning in meanings_by_value.items()}
    for meaning in normalized_mapping.values():
        if meaning not in VALUE_MEANINGS:
            raise UserError(f"A value can be read as {', '.join(VALUE_MEANINGS)}, but not as “{meaning}”.")
    if "" in normalized_mapping:
        raise UserError("An empty cell is never an answer, so it cannot be given a meaning.")
    return normalized_mapping
