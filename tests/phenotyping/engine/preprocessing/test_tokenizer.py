"""Tokenization and token normalization."""

import unicodedata
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phenotyping.engine.preprocessing.normalization import normalize_token
from phenotyping.engine.preprocessing.tokenizer import tokenize

EDGE_CASE_CHARACTERS = st.sampled_from([*"aİßﬁ癌は.,- \n\x00\u0301\u200d\u00ad\ud800😀🏽", "कि"])
TEXTS = st.lists(EDGE_CASE_CHARACTERS | st.characters(), max_size=30).map("".join)


def get_normalized_tokens(text):
    return [normalize_token(form) for form in tokenize(text).surface_forms]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", []),
        (" \n--- ", []),
        ("CHF/COPD, s/p CABG×3.", ["chf", "copd", ",", "s", "p", "cabg", "×", "3", "."]),
        ("Cirrosis HEPÁTICA", ["cirrosis", "hepática"]),
        ("मधुमेह है।", ["मधुमेह", "है", "।"]),
        ("肝癌です。CT", ["肝", "癌", "で", "す", "。", "ct"]),
        ("ok👍🏽ok", ["ok", "👍🏽", "ok"]),
        ("İNSÜLİN Straße STRASSE", ["insülin", "strasse", "strasse"]),
        ("ﬁbrosis hyper\u00adtension", ["fibrosis", "hypertension"]),
        ("\u0301 a", ["a"]),
    ],
)
def test_text_in_any_script_is_tokenized(text, expected):
    assert get_normalized_tokens(text) == expected


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(TEXTS)
def test_offsets_delimit_each_token_and_cover_all_alphanumerics(text):
    tokens = tokenize(text)
    spans = list(zip(tokens.starts.tolist(), tokens.ends.tolist(), strict=True))
    assert [text[start:end] for start, end in spans] == tokens.surface_forms
    assert all(end <= start for (_, end), (start, _) in pairwise(spans))
    token_offsets = {offset for start, end in spans for offset in range(start, end)}
    assert all(
        offset in token_offsets for offset, character in enumerate(text) if character.isascii() and character.isalnum()
    )


@pytest.mark.parametrize("text", ["Ñandú hépatique", "당뇨병 환자", "がん", "Tiếng Việt", "a≠b", "ΐ ᾳ"])
def test_composed_and_decomposed_text_give_the_same_tokens(text):
    composed = unicodedata.normalize("NFC", text)
    decomposed = unicodedata.normalize("NFD", text)
    assert composed != decomposed
    assert get_normalized_tokens(composed) == get_normalized_tokens(decomposed)
