"""The offsets of a query's matches in a note."""

from chartreview.notes.search.hits import find_hit_spans
from chartreview.notes.search.parser import parse_query


def test_hits_have_the_offsets_of_the_original_characters():
    text = "🙂 Straße, cafe\u0301 <b>ﬁbrosis</b>"
    spans = find_hit_spans(parse_query("strasse café fibro*"), text)
    assert [text[start:end] for start, end in spans] == ["Straße", "cafe\u0301", "ﬁbrosis"]


def test_overlapping_hits_are_merged():
    query = parse_query('"acute heart" "heart failure" acute')
    assert find_hit_spans(query, "No acute heart failure.") == [(3, 22)]
