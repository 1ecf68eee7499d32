"""The edges of highlights."""

import pytest

from phenotyping.engine.api import Document, Resources
from phenotyping.engine.worker_api import TrainingExample
from tests.support.engine import build_random_vectors
from tests.support.seeded_cnn import FILLER_WORDS, TrainedCnn, build_examples, build_resources

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("preposition", "conjunction", "term"), [("with", "and", "heart block"), ("pamoja", "lakini", "kisukari")]
)
def test_a_highlight_has_no_function_word_at_its_edges_in_any_language(preposition, conjunction, term):
    def build_example(index):
        finding = term if index % 4 == 0 else FILLER_WORDS[index % 7]
        text = f"w{index % 50} {preposition} {finding} {conjunction} w{index % 30}. w9 {finding}."
        return TrainingExample([Document(text)], f"p{index}", positive=finding == term)

    vectors = build_random_vectors([".", preposition, conjunction, *FILLER_WORDS, *term.split()])
    model = TrainedCnn(Resources(vectors), [build_example(index) for index in range(80)])
    assert model.get_evidence(f"w60 {preposition} {term} {conjunction} w61.") == term


@pytest.mark.parametrize(
    ("note", "expected"),
    [("w1 pipe-smoker w2", "pipe-smoker"), ("smoker-w1-w2", "smoker-w1-w2"), ("w1 - smoker-", "smoker")],
)
def test_a_highlight_covers_a_whole_hyphenated_word(note, expected):
    model = TrainedCnn(build_resources("smoker"), build_examples(["Smoker."]))
    assert model.get_evidence(note) == expected


def test_adjacent_evidence_on_one_line_is_one_highlight():
    model = TrainedCnn(build_resources("gout tophi"), [], keywords=["gout", "tophi"])
    assert [span[1:3] for span in model.get_highlights("gout tophi")] == [(0, 10)]
    assert sorted(span[1:3] for span in model.get_highlights("gout\ntophi")) == [(0, 4), (5, 10)]
