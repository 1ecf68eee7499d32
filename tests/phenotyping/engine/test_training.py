import random
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import f1_score, roc_auc_score

from phenotyping.engine.api import Classifier, Document, EngineError, TooFewLabelsError, unpack_highlights
from phenotyping.engine.model_selection.calibration import Calibration
from phenotyping.engine.preprocessing import batch
from phenotyping.engine.worker_api import TrainingExample
from tests.support.engine import KIND_INPUT_PAIRS, TRAINABLE_KINDS, get_short_training_overrides

pytestmark = pytest.mark.slow

for_each_kind = pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=() if kind == "cnn" else pytest.mark.slow) for kind in TRAINABLE_KINDS]
)


@pytest.fixture
def train_briefly(train_model):
    def train_briefly(examples, kind, input="words", *, epoch_count=1, **options):
        return train_model(examples, kind, input, **get_short_training_overrides(kind, epoch_count), **options)

    return train_briefly


def test_a_predictive_word_is_learned(fit, examples):
    labels = [example.positive for example in examples]
    # One word changes a mean only slightly.
    min_auroc, min_f1 = (0.8, 0.6) if fit.classifier.kind == "average" else (0.95, 0.85)
    assert roc_auc_score(labels, fit.probabilities) > min_auroc
    assert f1_score(labels, np.array(fit.probabilities) >= fit.threshold) > min_f1
    assert all(fit.is_validation)


@pytest.mark.parametrize("kind", ["cnn", "paper-cnn", "maxpool"])
def test_a_neural_networks_loss_decreases(get_fit, kind):
    losses = get_fit(kind, "words").losses
    assert losses[-1] < losses[0]


@pytest.mark.skipif(batch.DEVICE.type != "cpu", reason="a GPU adds in no fixed order")
@for_each_kind
def test_the_same_seed_gives_the_same_bytes(train_briefly, examples, kind):
    first, repeated, other = (train_briefly(examples, kind, seed=seed, epoch_count=2) for seed in (1, 1, 2))
    assert first.classifier.to_bytes() == repeated.classifier.to_bytes() != other.classifier.to_bytes()


def test_the_batch_size_in_tokens_does_not_change_the_result(train_model, examples, get_fit, monkeypatch):
    expected = get_fit("cnn", "words").probabilities
    monkeypatch.setattr(batch, "MAX_BATCH_TOKENS", 1000)
    assert train_model(examples).probabilities == pytest.approx(expected, abs=1e-4)


@for_each_kind
def test_a_fold_learns_nothing_from_its_held_out_labels(train_briefly, examples, score_chart, kind):
    def get_uncalibrated_probability(fit, fold):
        classifier = replace(fit.classifier, calibration=Calibration(slope=1.0, intercept=0.0, threshold=1.0))
        return score_chart(classifier, examples[0].chart, fold).probability

    original = train_briefly(examples, kind, epoch_count=3)
    held_out_rows = [row for row, example in enumerate(examples) if original.folds[example.patient] == 0]
    permutation = dict(zip(held_out_rows, random.Random(0).sample(held_out_rows, len(held_out_rows)), strict=True))
    edited = [replace(example, chart=examples[permutation.get(row, row)].chart) for row, example in enumerate(examples)]
    permuted = train_briefly(edited, kind, epoch_count=3)
    assert get_uncalibrated_probability(permuted, 0) == pytest.approx(
        get_uncalibrated_probability(original, 0), abs=1e-5
    )
    assert get_uncalibrated_probability(permuted, 1) != pytest.approx(
        get_uncalibrated_probability(original, 1), abs=1e-5
    )


@for_each_kind
def test_shuffled_labels_give_chance_auroc_and_the_prevalence(train_briefly, examples, kind):
    aurocs = []
    for seed in range(3):
        labels = random.Random(seed).sample([example.positive for example in examples], len(examples))
        shuffled = [replace(example, positive=label) for example, label in zip(examples, labels, strict=True)]
        fit = train_briefly(shuffled, kind, epoch_count=3)
        aurocs.append(roc_auc_score(labels, fit.probabilities))
        assert np.abs(np.array(fit.probabilities) - 1 / 3).mean() < 0.12
    assert 0.35 < np.mean(aurocs) < 0.6  # Without signal, cross-validation is biased below 0.5.


@pytest.mark.parametrize("text", ["", "unknown", "fever"])
@pytest.mark.parametrize(("kind", "input"), [pair for pair in KIND_INPUT_PAIRS if pair[1] != "dictionary"])
def test_the_smallest_training_set_of_nearly_empty_charts_is_trainable(train_briefly, build_chart, kind, input, text):
    examples = [TrainingExample(build_chart(text + " " * index), str(index), index < 3) for index in range(6)]
    fit = train_briefly(examples, kind, input, epoch_count=3)
    assert fit.probabilities == pytest.approx([0.5] * 6, abs=0.05)
    assert np.isfinite([*fit.losses, fit.threshold]).all()
    assert Classifier.from_bytes(fit.classifier.to_bytes()).calibration == fit.classifier.calibration


def test_charts_without_text_are_not_duplicates_of_each_other(train_briefly, examples):
    edited = [example if example.positive else replace(example, chart=[Document("")]) for example in examples]
    fit = train_briefly(edited, "cnn")
    assert len({fit.folds[example.patient] for example in examples if not example.positive}) == 5


@pytest.mark.parametrize("kind", ["cnn", "paper-cnn"])
@pytest.mark.parametrize("input", ["words", "chars"])
@pytest.mark.parametrize("widths", [[2], [1, 2, 3, 4, 5, 6, 7]], ids=str)
def test_any_filter_widths_are_trainable(train_briefly, examples, kind, input, widths):
    fit = train_briefly(examples, kind, input, widths=",".join(map(str, widths)), folds="2")
    assert fit.classifier.estimator.parameters.widths.max() == max(widths)
    assert set(fit.classifier.estimator.parameters.widths.tolist()) >= set(widths)


@for_each_kind
@pytest.mark.parametrize(("protocol", "fold_count", "scoring_fold"), [("70/10/20", 8, 0), ("60/20/20", 4, 4)])
def test_a_published_protocol_validates_on_one_fold_and_scores_with_one_model(
    train_briefly, examples, score_chart, kind, protocol, fold_count, scoring_fold
):
    fit = train_briefly(examples, kind, protocol=protocol)
    classifier = Classifier.from_bytes(fit.classifier.to_bytes())
    assert set(fit.folds.values()) == set(range(fold_count))
    assert fit.is_validation == [fit.folds[example.patient] == 0 for example in examples]
    assert score_chart(classifier, examples[0].chart) == score_chart(classifier, examples[0].chart, scoring_fold)


def test_only_the_validation_sets_sampling_weights_change_the_calibration(train_model, examples):
    def fit_with_heavy_negatives(patients):
        weighted = [replace(row, weight=9) if row.patient in patients and not row.positive else row for row in examples]
        return train_model(weighted, "logistic", protocol="70/10/20")

    unweighted = fit_with_heavy_negatives([])
    training_patients = [patient for patient, fold in unweighted.folds.items() if fold != 0]
    expected = unweighted.classifier.calibration
    assert fit_with_heavy_negatives(training_patients).classifier.calibration == expected
    assert fit_with_heavy_negatives(unweighted.folds).classifier.calibration.intercept < expected.intercept


def test_many_charts_of_two_positive_patients_are_too_few(train_model, examples):
    edited = [replace(row, patient=str(index % 2)) if row.positive else row for index, row in enumerate(examples)]
    with pytest.raises(TooFewLabelsError, match="positive"):
        train_model(edited)


@pytest.mark.parametrize(
    ("kind", "input", "allowed", "message"),
    [
        ("cnn", "dictionary", [], "dictionary is empty"),
        ("cnn", "dictionary", ["C6"], "5 or more patients"),
        ("forest", "words", ["cirrhosis"], "Only a linear model"),
    ],
)
def test_an_unusable_list_of_allowed_features_is_rejected(train_model, examples, kind, input, allowed, message):
    with pytest.raises(EngineError, match=message):
        train_model(examples, kind, input, allowed=allowed)


@for_each_kind
def test_progress_increases_to_one(train_briefly, examples, kind):
    fractions = []
    train_briefly(examples, kind, epoch_count=2, on_progress=lambda fraction, loss: fractions.append(fraction))
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


@for_each_kind
def test_an_exception_from_the_progress_callback_cancels_training(train_model, examples, kind):
    def cancel_training(fraction, loss):
        if 0 < fraction < 0.5:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        train_model(examples, kind, on_progress=cancel_training)


def test_a_word_that_cancels_a_predictive_word_stops_it_from_counting(train_model, examples, build_chart, score_chart):
    edited = list(examples)
    for index in range(0, len(examples), 4):
        if not examples[index].positive:
            edited[index] = replace(examples[index], chart=[*examples[index].chart, Document("w1 ñandú cirrhosis")])
    fit = train_model(edited)
    note = "w2 ñandú cirrhosis w3"
    score = score_chart(fit.classifier, build_chart(note))
    highlights = unpack_highlights(score.highlights)
    assert score.probability < fit.threshold
    assert [(note[span.start : span.end], span.weight) for span in highlights] == [("cirrhosis", 0)]
