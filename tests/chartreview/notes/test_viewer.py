"""Rendering a note with marks, and building excerpts."""

from collections import defaultdict
from html.parser import HTMLParser

from hypothesis import given, settings
from hypothesis import strategies as st

from chartreview.notes.viewer import build_excerpt, render_note_html

FRAGMENTS = ["<script>", "&amp;", "🙂", "e\u0301", "\n", 'PLAN "A":', "\nHISTORY:", "Na    140", " word", "</mark>"]


class RenderedNote(HTMLParser):
    """Recovers from `html` the note's text, and the character offsets that each mark covers."""

    def __init__(self, html):
        super().__init__()
        self.text = ""
        self.offsets_by_mark = defaultdict(list)
        self.open_marks = []
        self.feed(html)
        self.close()

    def handle_starttag(self, tag, attributes):
        assert tag in ("mark", "b", "span")
        self.open_marks = dict(attributes).get("data-marks", "").split()

    def handle_endtag(self, tag):
        self.open_marks = []

    def handle_data(self, data):
        for mark_index in self.open_marks:
            self.offsets_by_mark[int(mark_index)] += range(len(self.text), len(self.text) + len(data))
        self.text += data


@settings(derandomize=True, max_examples=200)
@given(st.lists(st.sampled_from(FRAGMENTS), min_size=1).map("".join), st.data())
def test_overlapping_marks_cover_exactly_their_characters(text, data):
    offsets = st.integers(0, len(text))
    spans = data.draw(st.lists(st.tuples(offsets, offsets).map(sorted), max_size=6))
    note = RenderedNote(render_note_html(text, [(index, *span) for index, span in enumerate(spans)]))
    assert note.text == text
    assert [note.offsets_by_mark[index] for index in range(len(spans))] == [list(range(*span)) for span in spans]


def test_an_excerpt_has_whole_words_of_one_line():
    excerpt = build_excerpt("alpha beta gamma delta\nepsilon", 11, 16, context_length=8)
    assert excerpt == ("…beta ", "gamma", " delta")
