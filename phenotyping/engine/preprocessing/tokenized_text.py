"""Several notes tokenized as one string, so that later steps are array operations over all of their tokens."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from notelayout.layout import TEXT_SEPARATOR, Layout
from phenotyping.engine.arrays import BoolArray, IndexArray, Int32Array
from phenotyping.engine.preprocessing.tokenizer import (
    PUNCTUATION,
    CodePoints,
    find_token_boundaries,
    from_code_points,
    to_code_points,
)

NOTE_SEPARATOR = TEXT_SEPARATOR  # No sentence, list or section crosses it.


class TokenizedText:
    """The tokens of `notes`. An offset counts code points of `string`, and a token index counts tokens.

    Attributes:
        string: The notes, joined by `NOTE_SEPARATOR`.
        code_points: `string` as an array, padded with spaces to the final entry of `note_offsets`.
        starts, ends: The offsets of each token.
        surface_forms: The distinct token strings. Token `i` is `surface_forms[form_indices[i]]`.
        note_offsets: The offset at which each note starts, and a final entry past the last note.
        note_token_bounds: The index of each note's first token, and finally the token count.
    """

    def __init__(self, notes: Sequence[str]) -> None:
        self.string = NOTE_SEPARATOR.join(notes)
        padded = to_code_points(f" {self.string}".ljust(1 + len(self.string) + len(NOTE_SEPARATOR)))
        padded = padded.astype(np.min_scalar_type(padded.max()))  # A narrower dtype speeds up every later pass.
        self.code_points = padded[1:]
        self.starts, self.ends, classes = find_token_boundaries(padded)
        self.is_punctuation: BoolArray = classes[1:].take(self.starts) == PUNCTUATION
        self.surface_forms, self.form_indices = _dictionary_encode(self.code_points, self.starts, self.ends)
        self.note_offsets: IndexArray = np.cumsum([0, *(len(note) + len(NOTE_SEPARATOR) for note in notes)])
        self.note_token_bounds: IndexArray = self.starts.searchsorted(self.note_offsets)

    @property
    def token_count(self) -> int:
        return len(self.starts)

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.string)

    @cached_property
    def logical_characters(self) -> NDArray[np.uint8]:
        """`layout.logical_text` as an array, with "?" for each character beyond Latin-1."""
        return np.frombuffer(self.layout.logical_text.encode("latin-1", "replace"), np.uint8)

    def starts_note(self, tokens: IndexArray) -> BoolArray:
        """Return whether each of `tokens` is the first of its note."""
        return np.asarray(self.note_token_bounds[self.note_token_bounds.searchsorted(tokens)] == tokens)

    def is_separator(self, tokens: IndexArray) -> BoolArray:
        """Return whether each of `tokens` is punctuation, or layout markup such as "|" or a part of "<br>"."""
        return np.asarray(self.is_punctuation[tokens] | (self.logical_characters[self.starts[tokens]] <= ord(" ")))

    def encode_tokens(self, get_id: Callable[[str], int], tokens: IndexArray | None = None) -> Int32Array:
        """Return an id for each of `tokens`, or for every token. `get_id` is called once per distinct surface form."""
        forms = self.surface_forms
        form_indices = self.form_indices
        if tokens is not None:
            distinct_indices, form_indices = np.unique(form_indices[tokens], return_inverse=True)
            forms = [forms[index] for index in distinct_indices.tolist()]
        return np.fromiter(map(get_id, forms), np.int32, len(forms)).take(form_indices)

    def find_token_ranges(
        self, starts: NDArray[np.integer], ends: NDArray[np.integer]
    ) -> tuple[IndexArray, IndexArray]:
        """Return the half-open range of tokens that overlap each character span from `starts` to `ends`."""
        return self.ends.searchsorted(starts, "right"), self.starts.searchsorted(ends)


def _dictionary_encode(code_points: CodePoints, starts: IndexArray, ends: IndexArray) -> tuple[list[str], IndexArray]:
    """Return the distinct token strings, and each token's index among them.

    Arrow hashes the tokens without copying them: `code_points` is viewed as a binary array whose values alternate
    between a token and the gap after it, and the gaps are marked null.
    """
    import pyarrow as pa  # Imported here because it is slow to load and most requests do not tokenize.

    if not len(starts):
        return [], np.empty(0, np.intp)
    byte_offsets = np.stack([starts, ends], 1).ravel() * code_points.itemsize
    validity_bitmap = np.full(len(byte_offsets) // 8 + 1, 0b01010101, np.uint8)
    buffers = [pa.py_buffer(array) for array in (validity_bitmap, byte_offsets, code_points)]
    values = pa.Array.from_buffers(pa.large_binary(), len(byte_offsets) - 1, buffers)
    encoded = values.dictionary_encode()

    _, offset_buffer, data_buffer = encoded.dictionary.buffers()
    joined_forms = from_code_points(np.frombuffer(data_buffer, code_points.dtype))
    form_bounds = np.frombuffer(offset_buffer, np.int64, len(encoded.dictionary) + 1) // code_points.itemsize
    surface_forms = [joined_forms[start:end] for start, end in pairwise(form_bounds.tolist())]
    form_indices = np.frombuffer(encoded.indices.buffers()[1], np.int32, len(values))[::2]
    return surface_forms, form_indices.astype(np.intp)
