"""The functions that encode notes as symbols, for each input."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phenotyping.engine.arrays import IndexArray
from phenotyping.engine.concepts.mentions import NEGATED_FLAG
from phenotyping.engine.concepts.packing import unpack_mentions
from phenotyping.engine.concepts.vocabulary import Vocabulary
from phenotyping.engine.documents import Document, Resources
from phenotyping.engine.inputs.rare_words import MASK_CHARACTER
from phenotyping.engine.limits import PADDING_WIDTH
from phenotyping.engine.preprocessing.symbols import (
    PADDING_ID,
    UNKNOWN_ID,
    SymbolIds,
    SymbolTable,
    build_concept_symbol,
)
from phenotyping.engine.preprocessing.tokenized_text import TokenizedText


class SymbolSequence(NamedTuple):
    """One note's symbols, each with the range of tokens that it covers. No window or n-gram spans two sequences."""

    ids: SymbolIds
    first_tokens: IndexArray
    last_tokens: IndexArray  # Inclusive. It is less than the first for a symbol that covers no token.


# Yields one sequence per note.
InputEncoder = Callable[[Sequence[Document], TokenizedText, SymbolTable, Resources], Iterator[SymbolSequence]]


def encode_words(
    notes: Sequence[Document], text: TokenizedText, symbol_table: SymbolTable, resources: Resources
) -> Iterator[SymbolSequence]:
    """Encode every token, with its case and Unicode form normalised."""
    ids = text.encode_tokens(symbol_table.get_word_id)
    token_indices = np.arange(len(text.starts))
    for start, end in pairwise(text.note_token_bounds.tolist()):
        yield SymbolSequence(ids[start:end], token_indices[start:end], token_indices[start:end])


def encode_characters(
    notes: Sequence[Document], text: TokenizedText, symbol_table: SymbolTable, resources: Resources
) -> Iterator[SymbolSequence]:
    """Encode the characters of the tokens in lower case, with one space per gap and "0" for every digit."""
    for start, end in pairwise(text.note_offsets.tolist()):
        # The range includes a separator on each side, so the first and last words are delimited like any other.
        offsets = np.arange(start - 1, end - 1)
        first_tokens, end_tokens = text.find_token_ranges(offsets, offsets + 1)
        is_gap = end_tokens <= first_tokens
        is_kept = (~is_gap | np.diff(is_gap, prepend=False)) & ~is_gap.all()
        code_points = np.where(is_gap, ord(" "), text.code_points[offsets])[is_kept]
        distinct_points, point_indices = np.unique(code_points, return_inverse=True)
        ids = symbol_table.encode([_normalize_character(chr(point)) for point in distinct_points.tolist()])
        ids[distinct_points == ord(MASK_CHARACTER)] = UNKNOWN_ID
        yield SymbolSequence(ids[point_indices], first_tokens[is_kept], end_tokens[is_kept] - 1)


def encode_concepts(
    notes: Sequence[Document], text: TokenizedText, symbol_table: SymbolTable, resources: Resources
) -> Iterator[SymbolSequence]:
    """Encode every concept mention. The negated and affirmed mentions of a concept are different symbols."""
    for note, note_offset in zip(notes, text.note_offsets.tolist(), strict=False):
        if note.mentions:
            yield _encode_mentions(note.mentions, note_offset, text, symbol_table, resources.require_vocabulary())
        else:
            yield SymbolSequence(np.empty(0, np.int32), np.empty(0, np.intp), np.empty(0, np.intp))


def _encode_mentions(
    mentions: bytes, note_offset: int, text: TokenizedText, symbol_table: SymbolTable, vocabulary: Vocabulary
) -> SymbolSequence:
    starts, ends, concept_indices, flags = unpack_mentions(mentions, vocabulary)
    is_negated = flags & NEGATED_FLAG > 0
    symbols = [
        build_concept_symbol(vocabulary.concept_ids[index], negated)
        for index, negated in zip(concept_indices.tolist(), is_negated.tolist(), strict=True)
    ]
    ids = symbol_table.encode(symbols)
    ids[ids == UNKNOWN_ID] = PADDING_ID
    first_tokens, end_tokens = text.find_token_ranges(
        starts.astype(np.intp) + note_offset, ends.astype(np.intp) + note_offset
    )
    # Consecutive mentions can be far apart and do not form a phrase, so padding follows each one.
    stride = 1 + PADDING_WIDTH
    columns = np.zeros((len(SymbolSequence._fields), len(ids) * stride), np.intp)
    columns[:, ::stride] = ids, first_tokens, end_tokens - 1
    return SymbolSequence(columns[0].astype(np.int32), columns[1], columns[2])


def _normalize_character(character: str) -> str:
    return "0" if character.isdigit() else character.lower()[0]


INPUT_ENCODERS: dict[str, tuple[InputEncoder, ...]] = {
    "words": (encode_words,),
    "chars": (encode_characters,),
    "concepts": (encode_concepts,),
    "dictionary": (encode_concepts,),
    "words+concepts": (encode_words, encode_concepts),
}
