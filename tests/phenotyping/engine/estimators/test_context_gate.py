"""How labels and corrections overrule the context rules in the default CNN."""

from dataclasses import replace

import numpy as np
import pytest

from phenotyping.engine.api import Classifier, EngineError, TokenizedText
from phenotyping.engine.inputs.gaps import Gap, compute_gap_flags
from tests.support.seeded_cnn import TrainedCnn, build_examples, build_passage, build_resources

pytestmark = pytest.mark.slow

WRONG_SCOPE = "No fever, sequelae gout."


@pytest.fixture(scope="module")
def resources():
    return build_resources(
        WRONG_SCOPE, "denies mother had has possible return if former current smoker screening: zz yy hypertension"
    )


@pytest.fixture(scope="module")
def overruled_model(resources):
    return TrainedCnn(
        resources,
        build_examples([WRONG_SCOPE, "Has gout."], ["No fever, gout.", "No gout.", "No fever, sequelae.", ""]),
    )


@pytest.mark.parametrize("note", ["Denies gout.", "Mother had gout.", "Possible gout.", "Return if gout."])
def test_without_labels_a_mention_that_is_not_affirmed_is_shown_but_does_not_count(resources, note):
    model = TrainedCnn(resources, [], name="Gout")
    assert model.get_probability(note) < model.fit.threshold < model.get_probability("Has gout.")
    assert [(note[span.start : span.end], span.weight) for span in model.get_highlights(note)] == [("gout", 0)]


def test_labels_turn_on_a_mention_in_a_wrong_scope_and_no_other(overruled_model):
    assert "gout" in overruled_model.get_evidence(WRONG_SCOPE)
    assert overruled_model.is_flagged(WRONG_SCOPE)
    assert not overruled_model.is_flagged("No gout.")
    assert not overruled_model.is_flagged("Mother had gout.")


def test_two_labels_do_not_overrule_a_negation(resources):
    model = TrainedCnn(resources, build_examples(["Has gout."] * 18 + ["Denies gout."] * 2))
    assert not model.is_flagged("Denies gout.")


def test_consistent_labels_make_every_negation_count(resources):
    model = TrainedCnn(
        resources, build_examples(["Has gout.", "Denies gout.", "No gout."], ["Denies fever.", "No fever."])
    )
    assert model.is_flagged("Denies gout.")
    assert not model.is_flagged("Denies fever.")


@pytest.mark.parametrize(
    ("positive", "negative"),
    [("gout zz yy", "gout yy zz"), ("w1 gout", "w1 {_} gout"), ("zz zz zz zz gout", "screening zz zz zz zz gout")],
    ids=["neighbour", "layout", "distant word"],
)
def test_labels_turn_off_a_mention_in_a_context_that_no_rule_knows(resources, positive, negative):
    model = TrainedCnn(
        resources, build_examples([positive], [negative, "screening w1 w2 zz yy", "zz zz zz zz", ""]), name="Gout"
    )
    assert model.is_flagged(positive)
    assert not model.is_flagged(negative)
    assert ("gout", 0) in [(negative[span.start : span.end], span.weight) for span in model.get_highlights(negative)]


def test_a_past_mention_counts_until_labels_say_otherwise(resources):
    ever_model = TrainedCnn(resources, build_examples(["Smoker."]))
    current_model = TrainedCnn(resources, build_examples(["Smoker."], ["Former smoker.", "", "", ""]))
    assert ever_model.is_flagged("Former smoker.")
    assert not current_model.is_flagged("Former smoker.")
    assert current_model.is_flagged("Current smoker.")


def test_confirming_an_uncounted_mention_overrules_its_scope_and_no_other(resources):
    examples = build_examples(["Has gout."])
    model = TrainedCnn(resources, examples, confirmed=[build_passage(WRONG_SCOPE, "gout")])
    assert not TrainedCnn(resources, examples).is_flagged(WRONG_SCOPE)
    assert model.is_flagged(f"w1 w2. {WRONG_SCOPE}")
    assert not model.is_flagged("No gout.")
    assert not model.is_flagged("Denies sequelae gout.")


def test_a_confirmed_scope_does_not_raise_its_own_out_of_fold_probability(resources):
    examples = build_examples(["Has gout."] * 19 + [WRONG_SCOPE])
    note = examples[19].chart[0].text
    model = TrainedCnn(resources, examples, confirmed=[build_passage(note, "gout", "p19")])
    assert model.fit.probabilities[19] < model.fit.threshold
    assert model.get_evidence(note, model.fit.folds["p19"]) == "gout"


def test_a_stored_override_for_a_missing_fold_is_rejected(overruled_model):
    classifier = overruled_model.fit.classifier
    parameters = replace(classifier.estimator.parameters, gate_overrides=np.array([[9, 0, 1]], np.int32))
    damaged = replace(classifier, estimator=classifier.estimator.from_parameters("words", parameters))
    with pytest.raises(EngineError, match="has no fold"):
        Classifier.from_bytes(damaged.to_bytes())


def test_gap_flags_describe_the_characters_before_each_token_of_its_own_note():
    flags = compute_gap_flags(TokenizedText(["[a b-c\n[ ] d   e/f (", "g"]))
    unticked_line = Gap.LINE_BREAK | Gap.OPENING_BRACKET | Gap.CLOSING_BRACKET
    first_token = Gap.LINE_BREAK | Gap.OPENING_BRACKET
    assert flags.tolist() == [first_token, 0, Gap.DASH, unticked_line, Gap.WIDE_SPACE, Gap.OTHER, Gap.LINE_BREAK]
