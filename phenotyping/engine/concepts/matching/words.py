"""The units that term matching compares: tokens, with possessive endings and hyphenated words merged."""

import re
from typing import NamedTuple

import numpy as np

from phenotyping.engine.arrays import IndexArray
from phenotyping.engine.preprocessing.tokenized_text import TokenizedText

_POSSESSIVE = re.compile(r"['’`](?<=[^\W_].)[sS]\b")


class WordSequence(NamedTuple):
    """Words, symbols and sentence punctuation. The fields mean the same as those of `TokenizedText`."""

    surface_forms: list[str]
    form_indices: IndexArray
    starts: IndexArray
    ends: IndexArray

    @classmethod
    def from_text(cls, text: TokenizedText) -> WordSequence:
        """Return the tokens of `text`. A possessive ending is part of its word's span, but not of its surface form."""
        endings = text.starts.searchsorted(find_match_offsets(_POSSESSIVE, text.string))
        ends = text.ends.copy()
        ends[endings - 1] = ends[endings]
        return cls(
            text.surface_forms,
            np.delete(text.form_indices, endings),
            np.delete(text.starts, endings),
            np.delete(ends, endings),
        )

    def get_forms(self, start: int, end: int) -> list[str]:
        return [self.surface_forms[index] for index in self.form_indices[start:end].tolist()]

    def join_pairs(self, indices: list[int]) -> WordSequence:
        """Return a copy in which the word at each of the ascending `indices` is joined with the next word."""
        forms = self.surface_forms.copy()
        form_indices = self.form_indices.copy()
        for index in reversed(indices):
            forms.append(forms[form_indices[index]] + forms[form_indices[index + 1]])
            form_indices[index] = len(forms) - 1
        next_indices = np.add(indices, 1)
        return WordSequence(
            forms,
            np.delete(form_indices, next_indices),
            np.delete(self.starts, next_indices),
            np.delete(self.ends, indices),
        )


def find_match_offsets(pattern: re.Pattern[str], string: str) -> IndexArray:
    return np.array([match.start() for match in pattern.finditer(string)], np.intp)
