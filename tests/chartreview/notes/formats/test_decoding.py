"""Decoding a file into lines."""

import io
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chartreview.lib.exceptions import UserError
from chartreview.notes.formats.decoding import BLOCK_SIZE, decode_text, read_lines


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("aé\r\r\n\n\v\f\x1c\x1d\x1e\x85\u2028\u2029", max_size=24), st.integers(1, 9))
def test_lines_equal_those_of_universal_newlines_for_any_block_size(text, block_size):
    with patch("chartreview.notes.formats.decoding.BLOCK_SIZE", block_size):
        lines = list(read_lines(io.BytesIO(text.encode())))
    assert lines == io.StringIO(text, newline=None).readlines()


def test_nul_is_replaced():
    assert decode_text(b"a\0b") == "a\N{REPLACEMENT CHARACTER}b"


def test_an_oversized_line_is_rejected(monkeypatch):
    monkeypatch.setattr("chartreview.notes.formats.decoding.MAX_LINE_LENGTH", BLOCK_SIZE)
    with pytest.raises(UserError, match="A line of the file is longer"):
        list(read_lines(io.BytesIO(b"x" * 2 * BLOCK_SIZE)))
