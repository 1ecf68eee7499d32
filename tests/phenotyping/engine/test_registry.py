"""A new estimator needs only its own module, which here is this one, and one line in the registry."""

import re
from collections import Counter

import numpy as np
import pytest

from phenotyping.engine.api import (
    INPUT_TITLES,
    Capabilities,
    Classifier,
    EngineError,
    Estimator,
    FeatureWeight,
    Hints,
    Passage,
    SharingPolicy,
    get_capabilities,
    list_estimators,
    list_kinds,
    resolve_settings,
    unpack_highlights,
    write_bundle,
)
from phenotyping.engine.explanation.contributions import CharacterSpan, Explanation
from phenotyping.engine.registry import ESTIMATOR_PATHS
from phenotyping.engine.serialization.validation import validate_array
from phenotyping.engine.setting_specs import NumberSetting
from phenotyping.engine.worker_api import Scorer, Trainer


def get_words(chart):
    return {word for note in chart for word in re.findall(r"\w+", note.text)}


class BestWord(Estimator):
    """Reads raw text, knows nothing of folds, and has no attributions."""

    title = "Best word"
    summary = "Looks for the one word that best separates the classes."

    @classmethod
    def get_setting_specs(cls, input):
        return {"weight": NumberSetting(4.0, 1, 10)}

    def fit(self, charts, labels, *, sample_weight, context):
        scores = Counter()
        for chart, label in zip(charts, labels, strict=True):
            scores.update(dict.fromkeys(get_words(chart), 1 if label else -1))
        self.symbols = [max(scores, key=scores.get)]
        self.weight = np.array(self.settings["weight"])
        return self

    def decision_function(self, charts):
        return self.weight * np.array([self.symbols[0] in get_words(chart) for chart in charts])

    def to_arrays(self):
        return {"weight": self.weight}

    @classmethod
    def from_arrays(cls, input, arrays, symbols):
        validate_array(arrays["weight"], "weights", np.float64, ())
        estimator = cls(input, settings={})
        estimator.symbols = symbols
        estimator.weight = arrays["weight"]
        return estimator


class ExplainedBestWord(BestWord):
    @classmethod
    def get_capabilities(cls, input):
        return Capabilities(has_attributions=True, accepts_hints=True)

    def fit(self, charts, labels, *, sample_weight, context):
        self.training_patients = set(context.patients)
        self.cited_patients = {passage.patient for passage in context.hints.cited}
        return super().fit(charts, labels, sample_weight=sample_weight, context=context)

    def explain(self, charts):
        spans = []
        for chart_index, chart in enumerate(charts):
            for note_index, note in enumerate(chart):
                if match := re.search(self.symbols[0], note.text):
                    spans.append(CharacterSpan(chart_index, note_index, *match.span(), float(self.weight)))
        return Explanation.from_character_spans(charts, self.decision_function(charts), spans)

    def list_features(self, fold_weights):
        return [FeatureWeight(self.symbols[0], float(self.weight))]


@pytest.fixture(autouse=True)
def register_estimators(monkeypatch):
    monkeypatch.setitem(ESTIMATOR_PATHS, "best-word", f"{__name__}:BestWord")
    monkeypatch.setitem(ESTIMATOR_PATHS, "explained-best-word", f"{__name__}:ExplainedBestWord")


@pytest.fixture
def load_model(train_model, examples):
    """Train a kind, and return its classifier after a round trip through storage."""
    return lambda kind: Classifier.from_bytes(train_model(examples, kind).classifier.to_bytes())


def test_a_new_estimator_is_listed_with_its_settings_and_the_shared_ones():
    assert list_estimators()["best-word"].title == "Best word"
    assert resolve_settings("best-word", {"weight": "2"}) == {"weight": 2.0, "protocol": "cv", "folds": 5}


def test_a_new_estimator_rejects_an_input_that_it_does_not_declare():
    with pytest.raises(EngineError, match="best-word cannot read concepts"):
        resolve_settings("best-word", {}, "concepts")


@pytest.mark.parametrize(("protocol", "model_count"), [("cv", 5), ("60/20/20", 5), ("70/10/20", 8)])
def test_a_new_estimator_is_cross_validated_and_calibrated(train_model, examples, protocol, model_count):
    fractions = []
    fit = train_model(examples, "best-word", protocol=protocol, on_progress=lambda done, loss: fractions.append(done))
    assert fit.classifier.estimator.fold_count == model_count
    assert [probability >= fit.threshold for probability in fit.probabilities] == [row.positive for row in examples]
    assert fractions == sorted(fractions)


def test_a_stored_new_estimator_reproduces_its_out_of_fold_probabilities(train_model, examples, resources):
    fit = train_model(examples, "best-word")
    scorer = Scorer([Classifier.from_bytes(fit.classifier.to_bytes())], resources)
    folds = [fit.folds[example.patient] for example in examples]
    (scores,) = scorer.score([example.chart for example in examples], [folds])
    assert [score.probability for score in scores] == fit.probabilities


def test_an_estimator_without_attributions_flags_a_chart_without_highlights(load_model, build_chart, score_chart):
    classifier = load_model("best-word")
    score = score_chart(classifier, build_chart("w1 Cirrhosis"))
    assert score.probability >= classifier.calibration.threshold
    assert score.highlights == b""
    assert classifier.list_features() is None


def test_character_spans_become_highlights_in_calibrated_logits(load_model, build_chart, resources):
    classifier = load_model("explained-best-word")
    charts = [build_chart("w1", "w2"), [], build_chart("w1", "😀 Cirrhosis w2")]
    (scores,) = Scorer([classifier], resources).score(charts, [[None] * 3])
    expected_weight = pytest.approx(4 * classifier.calibration.slope)
    assert [unpack_highlights(score.highlights) for score in scores] == [[], [], [(1, 2, 11, expected_weight, False)]]


def test_a_new_estimators_features_are_averaged_over_the_folds(load_model):
    assert load_model("explained-best-word").list_features() == [("Cirrhosis", pytest.approx(4), "", False)]


def test_no_fold_of_a_new_estimator_sees_the_charts_or_hints_of_its_held_out_patients(examples, resources):
    kind = "explained-best-word"
    trainer = Trainer(kind=kind, input="words", settings=resolve_settings(kind, {}), resources=resources, seed=0)
    hints = Hints(cited=[Passage("Cirrhosis", 0, 9, example.patient) for example in examples])
    fit = trainer.fit(examples, lambda fraction, loss: None, hints=hints)
    for fold, member in enumerate(fit.classifier.estimator.members):
        expected = {patient for patient, held_out_fold in fit.folds.items() if held_out_fold != fold}
        assert member.training_patients == member.cited_patients == expected


def test_a_new_estimator_cannot_be_shared_unless_it_declares_that(load_model):
    with pytest.raises(EngineError, match="Best word on words cannot be shared"):
        write_bundle(load_model("best-word").to_bytes(), {})


def test_a_cnn_can_be_shared_only_on_inputs_without_words():
    policies = {input: get_capabilities("cnn", input).sharing for input in INPUT_TITLES}
    assert policies == {
        **dict.fromkeys(["words", "words+concepts"], SharingPolicy.NEVER),
        **dict.fromkeys(["chars", "concepts", "dictionary"], SharingPolicy.FREE),
    }


@pytest.mark.parametrize("input", ["words", "words+concepts"])
def test_a_sparse_model_with_words_can_be_shared_after_vetting(input):
    assert get_capabilities("sparse-logistic", input).sharing is SharingPolicy.AFTER_VETTING


def test_kinds_are_filtered_by_capability():
    assert list_kinds(lambda capabilities: not capabilities.reads_notes) == ["rules"]
    assert list_kinds(lambda capabilities: capabilities.has_gradients) == ["cnn", "paper-cnn"]
