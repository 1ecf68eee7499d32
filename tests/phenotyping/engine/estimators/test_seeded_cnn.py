"""How the default CNN treats negation, family history, hints and position."""

import numpy as np
import pytest

from tests.support.seeded_cnn import FILLER_WORDS, TrainedCnn, build_examples, build_passage, build_resources

pytestmark = pytest.mark.slow

AFFIRMED_AND_NON_AFFIRMED = [
    ("He has alcohol abuse.", "Denies alcohol abuse."),
    ("History of alcohol abuse.", "No history of alcohol abuse."),
    ("No fever, but alcohol abuse.", "No fever, cough or alcohol abuse."),
    ("Alcohol abuse: daily", "Alcohol abuse: none"),
    ("Alcohol abuse was confirmed.", "Alcohol abuse was ruled out."),
    ("She had breast cancer.", "Mother had breast cancer."),
    ("Her mother says she had breast cancer.", "Breast cancer in her mother."),
    ("Past medical history:\nBreast cancer", "Family history:\nBreast cancer"),
    ("Paciente con alcoholismo.", "Niega alcoholismo."),
    ("Sin fiebre, pero con alcoholismo.", "Padre con alcoholismo."),
]
OTHER_WORDS = "is not taking tablets hypertension hypertensive portal lisinopril room12 vodka drinks dialysis"


@pytest.fixture(scope="module")
def resources():
    return build_resources(*np.ravel(AFFIRMED_AND_NON_AFFIRMED), OTHER_WORDS)


@pytest.fixture(scope="module")
def hypertension_model(resources):
    return TrainedCnn(resources, build_examples(["Hypertension."]))


@pytest.fixture(scope="module", params=["absent from training", "labelled negative", "labelled inconsistently"])
def assertion_model(request, resources):
    """A model for each way in which labels can treat non-affirmed mentions. Coders count a few as positive."""
    non_affirmed = [sentence for _, sentence in AFFIRMED_AND_NON_AFFIRMED]
    positives = ["He has alcohol abuse.", "She had breast cancer.", "Con alcoholismo."] * 6
    negatives = ["He has fever.", "She had cough.", "Con fiebre.", ""] * 5
    if request.param == "labelled inconsistently":
        positives += non_affirmed
    if request.param != "absent from training":
        negatives += non_affirmed
    return TrainedCnn(resources, build_examples(positives, negatives, positive_count=56))


@pytest.fixture(scope="module")
def vodka_examples():
    return build_examples(["Hypertension.", "Hypertension.", "Dialysis.", "Dialysis.", "Vodka."], positive_count=40)


@pytest.mark.parametrize(("affirmed", "non_affirmed"), AFFIRMED_AND_NON_AFFIRMED)
def test_only_affirmed_mentions_are_evidence(assertion_model, affirmed, non_affirmed):
    assert assertion_model.is_flagged(affirmed)
    assert assertion_model.get_evidence(affirmed)
    assert not assertion_model.is_flagged(non_affirmed)
    assert not assertion_model.get_evidence(non_affirmed)


def test_a_negation_that_is_labelled_negative_does_not_raise_the_probability(resources):
    negation = "Denies alcohol abuse."
    model = TrainedCnn(resources, build_examples(["Alcohol abuse."], ["", "", negation]))
    assert model.get_probability(negation) == pytest.approx(model.get_probability("w1"), abs=0.005)


def test_a_negation_that_is_sometimes_labelled_positive_raises_the_probability_but_is_not_flagged(resources):
    negation = "Denies alcohol abuse."
    model = TrainedCnn(resources, build_examples(["Alcohol abuse."] * 3 + [negation], [""] * 7 + [negation]))
    assert 2 * model.get_probability("w1") < model.get_probability(negation) < model.fit.threshold


@pytest.mark.parametrize(
    ("positive", "negative"),
    [("Is not taking tablets.", "Is taking tablets."), ("Mother had breast cancer.", "She had breast cancer.")],
)
def test_a_phenotype_can_be_a_negation_or_a_family_history(resources, positive, negative):
    model = TrainedCnn(resources, build_examples([positive], [negative, "Is not confirmed.", "Mother had fever.", ""]))
    assert model.is_flagged(positive)
    assert not model.is_flagged(negative)


def test_a_negated_mention_is_highlighted_with_weight_zero(resources, vodka_examples):
    note = "w1 denies vodka."
    highlights = TrainedCnn(resources, vodka_examples).get_highlights(note)
    assert [(note[span.start : span.end], span.weight) for span in highlights] == [("vodka", 0)]


def test_rejecting_a_negated_mention_keeps_the_affirmed_evidence(resources, vodka_examples):
    model = TrainedCnn(resources, vodka_examples, rejected=[build_passage("w1 denies vodka.", "vodka")])
    assert model.is_flagged("Drinks vodka.")


@pytest.mark.parametrize("hints", [{"name": "Dialysis"}, {"keywords": ["dial*"]}])
def test_a_term_that_is_in_no_labelled_chart_is_evidence(resources, hypertension_model, hints):
    model = TrainedCnn(resources, build_examples(["Hypertension."]), **hints)
    assert hypertension_model.get_evidence("On dialysis.") == ""
    assert model.get_evidence("On dialysis.") == "dialysis"


def test_a_keyword_that_the_labels_contradict_is_not_evidence(resources):
    model = TrainedCnn(resources, build_examples(["Hypertension."], ["Cough.", ""]), keywords=["cough"])
    assert model.get_evidence("Cough.") == ""


@pytest.mark.parametrize(("cited", "uncited"), [("Hypertension", "lisinopril"), ("lisinopril", "Hypertension")])
def test_citations_choose_between_perfectly_correlated_phrases(resources, cited, uncited):
    examples = build_examples(["Hypertension w1 w2 lisinopril."])
    positives = [example for example in examples if example.positive]
    passages = [build_passage(example.chart[0].text, cited, example.patient) for example in positives]
    model = TrainedCnn(resources, examples, cited=passages)
    assert model.get_probability(cited) > 2 * model.get_probability(uncited)


def test_a_confirmed_passage_becomes_evidence_except_in_its_out_of_fold_probability(resources):
    examples = build_examples(["Alcohol abuse."] * 19 + ["He drinks vodka daily."])
    note = examples[19].chart[0].text
    model = TrainedCnn(resources, examples, confirmed=[build_passage(note, "vodka", "p19")])
    assert not TrainedCnn(resources, examples).is_flagged("w3 vodka w4")
    assert model.is_flagged("w3 vodka w4")
    assert "vodka" in model.get_evidence(note, model.fit.folds["p19"])
    assert model.fit.probabilities[19] < model.fit.threshold


def test_a_confirmed_phrase_counts_although_the_labels_do_not_support_it(resources):
    note = "He drinks vodka daily."
    examples = build_examples(["Alcohol abuse."], [note, "He has fever.", "Cough daily."] * 30)
    model = TrainedCnn(resources, examples, confirmed=[build_passage(note, "vodka", "unlabelled")])
    assert "vodka" in model.get_evidence(note)


def test_a_rejected_phrase_is_masked_everywhere(resources):
    examples = build_examples(["Alcohol abuse. Room12 w1.", "Dialysis. Room12 w2."])
    model = TrainedCnn(resources, examples, rejected=[build_passage("w9 room12 w7", "room12")])
    assert "room12" in TrainedCnn(resources, examples).get_evidence("w5 room12 w6")
    assert model.get_evidence("w5 room12 w6") == ""
    assert model.is_flagged("Dialysis.")


def test_a_rejected_phrase_that_the_phenotype_depends_on_is_masked_only_in_its_context(resources):
    note = "He has portal hypertension."
    negatives = [note, *["He has fever.", "Cough daily."] * 40]
    examples = build_examples(["He has hypertension.", "Hypertension daily."], negatives)
    model = TrainedCnn(resources, examples, rejected=[build_passage(note, "hypertension", "p20")])
    assert TrainedCnn(resources, examples).is_flagged(note)
    assert not model.is_flagged(note)
    assert model.get_evidence("w1 portal hypertension w2") == ""
    assert model.is_flagged("She had hypertension.")
    assert model.fit.probabilities[20] > model.fit.threshold


@pytest.mark.parametrize("is_late", [True, False])
def test_evidence_weighs_more_at_the_position_that_it_has_in_positive_charts(resources, is_late):
    filler = " ".join(FILLER_WORDS[:30])
    early = f"Hypertension. {filler}"
    late = f"{filler}. Hypertension."
    positive, negative = (late, early) if is_late else (early, late)
    model = TrainedCnn(resources, build_examples([positive], [negative, filler, filler, filler]))
    assert model.get_probability(positive) > 1.5 * model.get_probability(negative)
    assert (model.get_highlights(f"{early}. Hypertension.")[0].start > 0) == is_late


def test_evidence_that_always_had_one_position_still_counts_at_another(hypertension_model):
    assert hypertension_model.is_flagged(" ".join(["Hypertension.", *FILLER_WORDS]))


@pytest.mark.parametrize("misspelling", ["hypertention", "hypertesnion", "hypertenion", "hyperttension"])
def test_a_misspelling_of_the_evidence_is_evidence(hypertension_model, misspelling):
    assert hypertension_model.get_evidence(f"w1 {misspelling} w2") == misspelling


def test_a_different_word_with_a_similar_spelling_is_not_evidence(hypertension_model):
    assert hypertension_model.get_evidence("w1 hypotension w2") == ""
