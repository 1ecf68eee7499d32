import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phenotyping.engine.api import Classifier, Document, EngineError, Resources, WordVectors, unpack_highlights
from phenotyping.engine.explanation.highlights import MAX_HIGHLIGHT_LENGTH
from phenotyping.engine.preprocessing.tokenizer import tokenize
from phenotyping.engine.worker_api import Scorer
from tests.support.engine import KIND_INPUT_PAIRS

WORDS = ["Cirrhosis", "ÑANDU\u0301", "癌", "😀", "İ", "<b>", "w1", "w2"]
FRAGMENTS = [*WORDS, ".", ",", " ", "\n", " " * 90, "x" * 120]
CHART_TEXTS = st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=25).map(" ".join), max_size=3)


@pytest.fixture(scope="module")
def all_fits(get_fit):
    return [get_fit(kind, input) for kind, input in KIND_INPUT_PAIRS]


@pytest.fixture(scope="module")
def combined_scorer(all_fits, resources):
    """One scorer for every kind on every input, after a round trip through storage."""
    return Scorer([Classifier.from_bytes(fit.classifier.to_bytes()) for fit in all_fits], resources)


@pytest.mark.slow
def test_stored_models_reproduce_their_out_of_fold_probabilities(all_fits, combined_scorer, examples):
    folds = [[fit.folds[example.patient] for example in examples] for fit in all_fits]
    all_scores = combined_scorer.score([example.chart for example in examples], folds)
    for fit, scores in zip(all_fits, all_scores, strict=True):
        assert [score.probability for score in scores] == fit.probabilities


def test_a_chart_without_a_fold_gets_the_mean_logit_of_all_folds(fit, resources, examples):
    folds = [None, *range(fit.classifier.estimator.fold_count)]
    (scores,) = Scorer([fit.classifier], resources).score([examples[0].chart] * len(folds), [folds])
    logits = [np.log(score.probability / (1 - score.probability)) for score in scores]
    assert logits[0] == pytest.approx(np.mean(logits[1:]), abs=1e-4)


def test_a_charts_score_does_not_depend_on_its_batch(fit, resources, examples):
    scorer = Scorer([fit.classifier], resources)
    charts = [[], [Document("")], *(example.chart for example in examples[:8])]
    (batch_scores,) = scorer.score(charts, [[None] * len(charts)])
    assert batch_scores == [scorer.score([chart], [[None]])[0][0] for chart in charts]


def test_an_empty_chart_is_not_flagged_and_has_no_highlights(fit, resources):
    for score in Scorer([fit.classifier], resources).score([[], [Document("")]], [[None, None]])[0]:
        assert 0 < score.probability < fit.threshold
        assert score.highlights == b""


def test_the_top_highlight_covers_the_characters_of_the_predictive_word(fit, build_chart, score_chart):
    chart = [*build_chart("w1 fever"), Document(""), *build_chart("😀 İ <b>N\u0303 w7\n\n CIRRHOSIS  w2 w3")]
    score = score_chart(fit.classifier, chart)
    top = unpack_highlights(score.highlights)[0]
    phrase = chart[top.note].text[top.start : top.end]
    assert score.probability >= fit.threshold
    assert "CIRRHOSIS" in phrase.split()
    if fit.classifier.kind != "paper-cnn" and fit.classifier.input != "chars":  # Those also learn neighbouring words.
        assert phrase == "CIRRHOSIS"


@pytest.mark.slow
@pytest.mark.parametrize("pair", [("cnn", "words"), ("paper-cnn", "words"), ("cnn", "chars"), ("forest", "words")])
def test_a_note_of_200_000_words_is_not_truncated(get_fit, score_chart, pair):
    fit = get_fit(*pair)
    note = "w1 w2 w3 w4 " * 50_000 + "cirrhosis"
    score = score_chart(fit.classifier, [Document(note)])
    assert score.probability >= fit.threshold
    assert unpack_highlights(score.highlights)[0].end == len(note)


@pytest.mark.slow
@settings(max_examples=25, derandomize=True, database=None, deadline=None)
@given(CHART_TEXTS)
def test_highlights_are_short_sorted_and_on_whole_tokens(all_fits, combined_scorer, build_chart, texts):
    all_scores = combined_scorer.score([build_chart(*texts)], [[None]] * len(all_fits))
    note_tokens = [tokenize(text) for text in texts]
    for fit, (score,) in zip(all_fits, all_scores, strict=True):
        highlights = unpack_highlights(score.highlights)
        assert highlights == sorted(highlights, key=lambda highlight: (highlight.echo, -highlight.weight))
        assert score.probability < fit.threshold or (highlights[0].weight > 0 and not highlights[0].echo)
        for note, start, end, _, _ in highlights:
            assert start in note_tokens[note].starts
            assert 0 < end - start <= MAX_HIGHLIGHT_LENGTH
            assert end in note_tokens[note].ends or end - start == MAX_HIGHLIGHT_LENGTH


def test_a_cnn_rejects_vectors_that_it_was_not_trained_with(get_fit, vectors):
    other_vectors = WordVectors(vectors.words[::-1], vectors.matrix[2:])
    with pytest.raises(EngineError, match="other word vectors"):
        Scorer([get_fit("cnn", "words").classifier], Resources(other_vectors))


@pytest.mark.parametrize(("input", "message"), [("words", "word vectors"), ("concepts", "vocabulary")])
def test_the_error_names_a_missing_resource(get_fit, input, message):
    with pytest.raises(EngineError, match=message):
        Scorer([get_fit("cnn", input).classifier], Resources())
