"""How the default CNN learns thresholds on measurements."""

import random
from dataclasses import replace

import numpy as np
import pytest

from phenotyping.engine.api import (
    Classifier,
    Document,
    EngineError,
    Hints,
    Passage,
    Resources,
    resolve_settings,
    unpack_highlights,
)
from phenotyping.engine.estimators.thresholds.cuts import find_best_cut
from phenotyping.engine.estimators.thresholds.storage import pack_bank, unpack_bank
from phenotyping.engine.inputs.chart_batch import ChartBatch
from phenotyping.engine.serialization import storage
from phenotyping.engine.worker_api import Scorer, Trainer, TrainingExample, compute_word_attributions
from tests.support.engine import build_random_vectors

FILLER_WORDS = "cough rash nausea walking sleeping alert tired wound clinic visit".split()
RESOURCES = Resources(build_random_vectors([*FILLER_WORDS, *"zeta flux index zfi was ef bmi gout .".split()]))
ZETA_TEMPLATES = ("Zeta flux index was {}.", "ZFI: {}", "Pulse 70, ZFI {}, sodium 140.")


class TrainedCnn:
    """A default CNN, trained on `examples` and then stored and loaded."""

    def __init__(self, examples, **hints):
        trainer = Trainer(kind="cnn", input="words", settings=resolve_settings("cnn", {}), resources=RESOURCES, seed=0)
        self.examples = examples
        self.fit = trainer.fit(examples, lambda fraction, loss: None, hints=Hints(**hints), allow_unvalidated=True)
        self.classifier = Classifier.from_bytes(self.fit.classifier.to_bytes())
        self.scorer = Scorer([self.classifier], RESOURCES)

    def score_text(self, text):
        return self.scorer.score([[Document(text)]], [[None]])[0][0]

    def is_flagged(self, text):
        return self.score_text(text).probability >= self.fit.threshold

    def list_highlights(self, text):
        highlights = unpack_highlights(self.score_text(text).highlights)
        return [(text[highlight.start : highlight.end], highlight.weight > 0) for highlight in highlights]


def build_examples(is_positive, templates=ZETA_TEMPLATES, values=range(20, 80), count=150):
    """Return charts of which two thirds state a value, labelled by `is_positive(value)`."""
    generator = random.Random(0)
    examples = []
    for number in range(count):
        value = generator.choice(values) if number % 3 else None
        sentence = "" if value is None else generator.choice(templates).format(value)
        text = f"{' '.join(generator.choices(FILLER_WORDS, k=12))}.\n{sentence}"
        examples.append(TrainingExample([Document(text)], str(number), value is not None and is_positive(value)))
    return examples


@pytest.fixture(scope="module")
def model():
    return TrainedCnn(build_examples(lambda value: value <= 35))


def test_a_threshold_is_learned_on_an_unknown_quantity_and_its_abbreviation(model):
    (threshold,) = model.classifier.list_thresholds()
    assert (threshold.operator, threshold.is_stated) == ("<", False)
    assert 34 < threshold.cut < 38
    for template in ZETA_TEMPLATES:
        assert model.is_flagged(template.format(25))
        assert not model.is_flagged(template.format(60))


def test_the_probability_is_monotonic_beyond_the_training_values(model):
    probabilities = [model.score_text(f"ZFI: {value}").probability for value in (0.5, 8, 30.5, 36.5, 41.5, 95, 4000)]
    assert probabilities == sorted(probabilities, reverse=True)
    assert probabilities[0] > model.fit.threshold > probabilities[-1]


def test_a_range_or_bound_counts_only_if_all_of_it_is_beyond_the_cut(model):
    assert [model.is_flagged(f"ZFI {value}") for value in ("20-25", "<15", "25-60", "<60", ">15")] == [1, 1, 0, 0, 0]


def test_the_highlight_covers_the_name_and_the_most_extreme_value(model):
    text = "😀 ZFI: 70 on admission. Later the zeta flux index was 22 again."
    assert model.list_highlights(text) == [("zeta flux index was 22", True)]


def test_the_highlight_includes_a_percent_sign(model):
    assert model.list_highlights("ZFI 20-25%, stable") == [("ZFI 20-25%", True)]


@pytest.mark.slow
def test_word_attributions_include_the_threshold(model):
    (highlight,) = unpack_highlights(model.score_text("ZFI 22").highlights)
    attributions = unpack_highlights(compute_word_attributions(model.classifier, RESOURCES, [Document("ZFI 22")], None))
    assert sum(attribution.weight for attribution in attributions) == pytest.approx(highlight.weight, abs=0.2)


def test_a_relatives_value_is_shown_but_not_counted(model):
    text = "Her mother had a ZFI of 22."
    assert not model.is_flagged(text)
    assert ("ZFI of 22", False) in model.list_highlights(text)


def test_a_negation_does_not_extend_to_a_value_after_it(model):
    assert model.is_flagged("No cough, ZFI 22.")


def test_the_contributions_add_up_to_the_logit(model):
    (estimator,) = model.scorer._estimators
    texts = ["", "ZFI 22, later ZFI 30", "ZFI 36", "Zeta flux index was 70."]
    charts = ChartBatch([[Document(text)] for text in texts])
    explanation = estimator.explain(charts.with_fold_weights(model.classifier.get_fold_weights([None] * len(texts))))
    sums = np.bincount(explanation.contributions.charts, explanation.contributions.weights, len(texts))
    assert explanation.output.logits - sums == pytest.approx([explanation.output.logits[0]] * len(texts))


def test_scoring_a_training_chart_repeats_its_out_of_fold_probability(model):
    folds = [model.fit.folds[example.patient] for example in model.examples]
    (scores,) = model.scorer.score([example.chart for example in model.examples], [folds])
    assert [score.probability for score in scores] == pytest.approx(model.fit.probabilities)


@pytest.mark.slow
def test_a_folds_filters_ignore_the_values_that_it_holds_out(model):
    examples = [
        replace(example, chart=[Document(f"ZFI: 99{example.patient}")])
        if model.fit.folds[example.patient] == 0
        else example
        for example in model.examples
    ]
    changed = TrainedCnn(examples)
    assert changed.fit.folds == model.fit.folds
    assert (
        changed.classifier.estimator.thresholds.fold_filters[0] == model.classifier.estimator.thresholds.fold_filters[0]
    )


@pytest.mark.slow
def test_values_in_other_units_and_under_other_names_share_a_threshold():
    model = TrainedCnn(build_examples(lambda value: value >= 100, ["Weight {} kg."], range(50, 130)))
    assert model.is_flagged("She weighs 300 pounds.")
    assert not model.is_flagged("She weighs 150 pounds.")


@pytest.mark.slow
def test_both_tails_can_be_evidence():
    model = TrainedCnn(build_examples(lambda value: not 30 < value < 70, count=240))
    assert [model.is_flagged(f"ZFI: {value}") for value in (10, 50, 90)] == [True, False, True]


@pytest.mark.slow
def test_a_threshold_is_learned_from_a_column_of_a_table():
    table = "Date | Sodium | ZFI\n3/4/2020 | 140 | {}"
    model = TrainedCnn(build_examples(lambda value: value <= 35, [table]))
    assert [model.is_flagged(table.format(value)) for value in (10, 60)] == [True, False]


@pytest.mark.slow
def test_no_threshold_is_learned_if_only_the_mention_matters():
    assert TrainedCnn(build_examples(lambda value: True)).classifier.list_thresholds() == []


def test_a_comparison_keyword_works_without_labels():
    model = TrainedCnn([], name="Pump failure", keywords=["LVEF <= 30"])
    assert [model.is_flagged(f"Ejection fraction {value}%") for value in (10, 30, 31, 60)] == [1, 1, 0, 0]
    (threshold,) = model.classifier.list_thresholds()
    assert threshold._replace(weight=0) == ("LVEF", (), "<=", 30, "%", 0, True)


@pytest.mark.slow
@pytest.mark.parametrize(("true_cut", "expected_is_stated"), [(30, True), (45, False)])
def test_labels_keep_or_move_a_keywords_cut(true_cut, expected_is_stated):
    examples = build_examples(lambda value: value <= true_cut, ["EF {}%"], range(10, 70))
    (threshold,) = TrainedCnn(examples, keywords=["LVEF <= 30"]).classifier.list_thresholds()
    assert threshold.is_stated == expected_is_stated
    assert threshold.cut == pytest.approx(true_cut, abs=2)


@pytest.mark.slow
def test_a_sufficient_value_flags_a_chart_without_the_phrases_that_accompany_it():
    examples = build_examples(lambda value: value <= 30, ["EF {}%"], range(25, 70))
    examples = [
        replace(example, chart=[Document(f"Gout. {example.chart[0].text}")], positive=True)
        if example.positive or number % 4 == 0
        else example
        for number, example in enumerate(examples)
    ]
    model = TrainedCnn(examples, keywords=["LVEF <= 30"])
    assert [model.is_flagged(text) for text in ("EF 20%", "EF 60%")] == [True, False]


@pytest.mark.slow
def test_labels_overrule_the_context_rules():
    model = TrainedCnn(build_examples(lambda value: value <= 35, ["ZFI {}.", "Her mother had a ZFI of {}."]))
    assert [model.is_flagged(f"Her mother had a ZFI of {value}.") for value in (22, 60)] == [True, False]


@pytest.mark.slow
def test_reviewers_can_reject_or_confirm_one_measurement(model):
    rejected = "The donor ZFI 22"
    confirmed = "Mother reports no change and a ZFI of 22 in her sister"
    corrected = TrainedCnn(
        model.examples, rejected=[Passage(rejected, 10, 16, "other")], confirmed=[Passage(confirmed, 31, 40, "other")]
    )
    assert [model.is_flagged(text) for text in (rejected, confirmed)] == [True, False]
    assert [corrected.is_flagged(text) for text in (rejected, confirmed, "ZFI 23")] == [False, True, True]


def test_a_cut_is_no_patients_value_and_has_enough_patients_on_both_sides():
    values = np.array([91.7, 88.2, 85.1, 83.3, 80.4, 71.9, 70.2, 66.6, *[-np.inf] * 40])
    labels = values > 80
    patient_ids = np.arange(len(values))
    assert find_best_cut(values, labels, patient_ids, min_patients=3).value == 75
    assert find_best_cut(values, labels, patient_ids, min_patients=5) is None
    assert find_best_cut(values, labels, patient_ids * ~labels, min_patients=3) is None


@pytest.mark.parametrize(
    ("key", "damage"),
    [
        ("threshold_folds", lambda array: array + 5),
        ("threshold_intervals", lambda array: array * np.nan),
        ("threshold_weights", lambda array: -array),
        ("threshold_ramp_widths", lambda array: array[1:]),
        ("threshold_names", lambda array: storage.encode_json({"units": [""] * 5, "terms": [[["unknown"]]] * 5})),
    ],
)
def test_damaged_threshold_arrays_are_refused(model, key, damage):
    arrays = dict(pack_bank(model.classifier.estimator.thresholds))
    with pytest.raises(EngineError, match="damaged"):
        unpack_bank(arrays | {key: damage(arrays[key])}, fold_count=5)
