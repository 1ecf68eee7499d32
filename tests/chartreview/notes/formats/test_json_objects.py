"""The limits on JSON files."""

import gzip
import json
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chartreview.lib.exceptions import UserError
from chartreview.notes.formats.json_limits import MAX_DEPTH, JsonLimitChecker, JsonLimitError
from tests.chartreview.notes.formats.helpers import read_file

LAYOUTS = {
    "lines": '{"text": "Well."}\n{"text": %s}\n',
    "array": '[{"text": "Well."},\n{"text": %s}]',
    "object": '{\n"text": %s}',
    "bundle": '{"resourceType": "Bundle", "entry": [{"resource": {"id": %s}}]}',
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("build_value", "message"),
    [
        pytest.param(lambda: '"' + "x" * 25_000_000 + '"', "longer than", id="string", marks=pytest.mark.slow),
        pytest.param(lambda: "[" * 200_000 + "]" * 200_000, "nested more than", id="arrays"),
        pytest.param(lambda: '{"' + "k" * 300_000 + '": 1}', "a key of more than", id="key"),
        pytest.param(lambda: "1" * 5000, "1,000 digits|not valid JSON", id="number"),
        pytest.param(lambda: '{"a":' * 101 + "1" + "}" * 101, "nested more than", id="objects"),
        pytest.param(lambda: "[" + "0," * 1_100_000 + "0]", "1,000,000 values", id="values", marks=pytest.mark.slow),
    ],
)
def test_an_excessive_value_is_rejected_in_bounded_memory(layout, build_value, message):
    data = gzip.compress((LAYOUTS[layout] % build_value()).encode(), compresslevel=1)
    tracemalloc.start()
    try:
        with pytest.raises(UserError, match=message):
            read_file(data)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 150 * 2**20


@pytest.mark.parametrize("layout", ["lines", "array", "object"])
def test_a_long_string_of_brackets_and_escapes_is_read(layout):
    text = '[{\\"' * 300_000
    assert read_file(LAYOUTS[layout] % json.dumps(text)).get_column("text")[-1] == text


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text('"\\[]{}a'), st.integers(1, 7))
def test_depth_is_counted_outside_strings_wherever_blocks_end(text, block_size):
    checker = JsonLimitChecker()
    start = f"[{json.dumps(text)}," + "[" * (MAX_DEPTH - 1)
    for offset in range(0, len(start), block_size):
        checker.check_block(start[offset : offset + block_size])
    with pytest.raises(JsonLimitError):
        checker.check_block("[")


@pytest.mark.parametrize("first_line", ["// export", "# export", "```json", "/* export\n*/"])
def test_json_after_a_comment_is_rejected_and_not_read_as_csv(first_line):
    with pytest.raises(UserError, match="starts with a comment"):
        read_file(first_line + "\n" + json.dumps([{"id": 1, "text": "Well."}], indent=1))
