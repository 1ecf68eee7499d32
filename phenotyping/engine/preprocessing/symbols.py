"""A model's input vocabulary. A symbol is what a model reads at one position: a word, a character or a concept."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from phenotyping.engine.preprocessing.memoization import MemoizedFunction
from phenotyping.engine.preprocessing.normalization import normalize_token
from phenotyping.engine.preprocessing.spelling_correction import SpellingCorrector

SymbolIds = NDArray[np.int32]

PADDING_ID = 0
UNKNOWN_ID = 1
FIRST_SYMBOL_ID = 2

# Stored in models. No word can start with these prefixes, because a colon ends a token.
AFFIRMED_PREFIX = "concept:"
NEGATED_PREFIX = "negated:"
_CONCEPT_PREFIXES = (AFFIRMED_PREFIX, NEGATED_PREFIX)


def build_concept_symbol(concept_id: str, negated: bool) -> str:
    return (NEGATED_PREFIX if negated else AFFIRMED_PREFIX) + concept_id


def get_concept_id(symbol: str) -> str:
    """Return the concept id in `symbol`, or "" if it is a word or a character."""
    return symbol.partition(":")[2] if symbol.startswith(_CONCEPT_PREFIXES) else ""


class SymbolTable:
    """Maps symbols to integer ids.

    Args:
        symbols: The initial symbols, which take consecutive ids from `FIRST_SYMBOL_ID`.
        growable: Give an unseen symbol the next id, instead of `UNKNOWN_ID`.
        correct_spelling: Make `get_word_id` map a misspelled word to the id of the known word.
            `symbols` must then be in order of descending frequency.
    """

    def __init__(self, symbols: Iterable[str] = (), *, growable: bool = False, correct_spelling: bool = False) -> None:
        self.symbols = list(symbols)
        self.growable = growable
        self._ids = {symbol: symbol_id for symbol_id, symbol in enumerate(self.symbols, FIRST_SYMBOL_ID)}
        self._corrector = SpellingCorrector(self.symbols if correct_spelling else ())
        self.get_word_id = MemoizedFunction(self._compute_word_id).__getitem__
        """Return the id of a token's surface form."""

    @property
    def size(self) -> int:
        """The number of ids, including the reserved ones."""
        return FIRST_SYMBOL_ID + len(self.symbols)

    def encode(self, symbols: Sequence[str]) -> SymbolIds:
        return np.fromiter(map(self._get_id, symbols), np.int32, len(symbols))

    def build_id_mapping(self, symbols: Sequence[str]) -> SymbolIds:
        """Return an array that maps each id of this table to the symbol's id in `SymbolTable(symbols)`.

        A word or character that is not in `symbols` maps to `UNKNOWN_ID`. Such a concept maps to `PADDING_ID`, so that
        a model gives the same output whether or not the concept vocabulary contains it.
        """
        kept_ids = self.encode(symbols)
        is_concept = [symbol.startswith(_CONCEPT_PREFIXES) for symbol in self.symbols]
        mapping = np.full(self.size, UNKNOWN_ID, np.int32)
        mapping[FIRST_SYMBOL_ID:][is_concept] = PADDING_ID
        mapping[kept_ids] = np.arange(len(kept_ids)) + FIRST_SYMBOL_ID
        mapping[PADDING_ID] = PADDING_ID
        mapping[UNKNOWN_ID] = UNKNOWN_ID
        return mapping

    def _compute_word_id(self, surface_form: str) -> int:
        word = normalize_token(surface_form)
        return self._ids.get(word) or self._get_id(self._corrector.correct_word(word))

    def _get_id(self, symbol: str) -> int:
        if self.growable and symbol not in self._ids:
            self._ids[symbol] = self.size
            self.symbols.append(symbol)
        return self._ids.get(symbol, UNKNOWN_ID)
