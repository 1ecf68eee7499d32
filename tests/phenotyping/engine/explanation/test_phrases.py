"""How contributions become highlights, tested on CNNs with constructed weights."""

import numpy as np
import pytest
import torch

from phenotyping.engine.api import Classifier, Document, unpack_highlights
from phenotyping.engine.estimators.cnn.network import FilterBank, Network, pack_networks
from phenotyping.engine.estimators.seeded_cnn.estimator import SeededCnn
from phenotyping.engine.model_selection.calibration import Calibration


@pytest.fixture
def build_classifier(vectors):
    def build_bank(phrase, weight):
        words = phrase.split()
        scales = torch.tensor([0.1 if word.startswith("(") else 1 for word in words])
        word_vectors = vectors.matrix[vectors.symbol_table.encode([word.strip("()") for word in words])]
        kernel = torch.tensor(word_vectors) * scales[:, None]
        return FilterBank(kernel[None], (0.25 - scales.sum())[None], torch.tensor([weight * 4.0]))

    def build_classifier(phrase_weights, threshold=0.5, slope=1.0, intercept=0.0):
        """Return a CNN with one filter per phrase, which adds the phrase's weight to a logit of -1.

        A word in parentheses has a tap with a tenth of the normal weight.
        """
        banks = [build_bank(phrase, weight) for phrase, weight in phrase_weights.items()]
        parameters = pack_networks([Network(banks, torch.tensor(-1.0))], [], vectors.matrix[:0], vectors)
        estimator = SeededCnn.from_parameters("words", parameters)
        return Classifier("cnn", estimator, Calibration(slope, intercept, threshold), np.ones(1), vectors.fingerprint)

    return build_classifier


@pytest.fixture
def get_probability(score_chart):
    return lambda classifier, *texts: score_chart(classifier, list(map(Document, texts))).probability


@pytest.fixture
def list_highlights(score_chart):
    def list_highlights(classifier, *texts):
        """Return the text, weight and echo flag of each highlight."""
        highlights = unpack_highlights(score_chart(classifier, list(map(Document, texts))).highlights)
        return [(texts[note][start:end], round(weight, 2), echo) for note, start, end, weight, echo in highlights]

    return list_highlights


def test_highlights_sum_to_the_calibrated_logit(build_classifier, list_highlights, get_probability):
    classifier = build_classifier({"cirrhosis": 2, "w1 w2": -0.5}, slope=2.0, intercept=0.5)
    note = "w1 w2 w3 Cirrhosis"
    expected_logit = 2 * -1 + 0.5 + 4 - 1
    assert list_highlights(classifier, note) == [("Cirrhosis", 4, False), ("w1 w2", -1, False)]
    assert get_probability(classifier, note) == pytest.approx(1 / (1 + np.exp(-expected_logit)))


def test_only_overlapping_windows_of_the_same_sign_are_merged(build_classifier, list_highlights):
    classifier = build_classifier({"w1 w2": 1, "w2 w3": 2, "w3 w4": -1})
    assert list_highlights(classifier, "w1 w2 w3 w4") == [("w1 w2 w3", 3, False), ("w3 w4", -1, False)]


def test_a_long_chain_of_windows_is_split_into_phrases_with_the_same_total_weight(build_classifier, list_highlights):
    classifier = build_classifier({f"w{number} w{number + 1}": 1 for number in range(40)})
    note = " ".join(f"w{number}" for number in range(41))
    highlights = list_highlights(classifier, note)
    assert len(highlights) > 1
    assert {word for text, _, _ in highlights for word in text.split()} == set(note.split())
    assert sum(weight for _, weight, _ in highlights) == pytest.approx(40)


def test_punctuation_is_trimmed(build_classifier, list_highlights):
    assert list_highlights(build_classifier({", ascites .": 2}), "w1, ascites.") == [("ascites", 2, False)]


def test_edge_words_with_a_small_contribution_are_trimmed(build_classifier, list_highlights):
    assert list_highlights(build_classifier({"(w1) w2 (w3)": 2}), "w1\n• w2 w3") == [("w2", 2, False)]


def test_an_inner_word_with_a_small_contribution_is_kept(build_classifier, list_highlights):
    assert list_highlights(build_classifier({"w1 (w2) w3": 2}), "w1 w2 w3") == [("w1 w2 w3", 2, False)]


def test_further_occurrences_are_echoes_that_add_nothing(build_classifier, list_highlights, get_probability):
    classifier = build_classifier({"ñandú": 2})
    texts = ["😀 Ñandú w1 ñandú", "N\u0303ANDU\u0301"]
    assert list_highlights(classifier, *texts) == [(texts[1], 2, False), ("Ñandú", 2, True), ("ñandú", 2, True)]
    assert get_probability(classifier, *texts) == get_probability(classifier, "ñandú")


def test_a_window_never_spans_two_notes(build_classifier, list_highlights):
    classifier = build_classifier({"w1 w2": 2})
    assert list_highlights(classifier, "w1 w2")
    assert not list_highlights(classifier, "w1", "w2")


def test_a_phrase_with_a_negligible_weight_is_highlighted_only_in_a_flagged_chart(build_classifier, list_highlights):
    assert not list_highlights(build_classifier({"w1": 0.01}), "w1")
    assert list_highlights(build_classifier({"w1": 0.01}, threshold=0.1), "w1") == [("w1", 0.01, False)]
