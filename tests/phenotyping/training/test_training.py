"""The training job, from its training set to the activation of its models."""

import pytest

from annotations.labels.models import Label
from chartreview.jobs.queue import cancel_job
from chartreview.jobs.runner import attempt_job
from chartreview.notes.actions import set_chart_unit
from chartreview.records.scope import WHOLE_CHART_SCOPE
from phenotyping.classifiers.models import Prediction, TrainedModel
from phenotyping.classifiers.queries import get_active_models
from phenotyping.engine.api import Document
from phenotyping.scoring.tasks.documents import DocumentLoader
from phenotyping.training.actions import request_activation, request_training
from phenotyping.training.recipes import Recipe
from phenotyping.training.tasks.training_sets import TrainingSetLoader
from tests.support.files import build_csv, build_labels_csv, build_note_text, build_notes_csv, get_true_labels
from tests.support.studies import import_labels_csv, import_notes_csv, run_job, train_models

NOTE_COLUMNS = ["note_id", "patient_id", "split", "text"]


def list_active_versions(actor):
    return [model.version for model in get_active_models(actor.study)]


def load_training_set(actor):
    loader = TrainingSetLoader(DocumentLoader(actor.study, None, None, WHOLE_CHART_SCOPE))
    return loader.load(actor.study.phenotypes.first())


def list_active_probabilities(actor):
    predictions = Prediction.objects.filter(model__active=True, model__phenotype__study=actor.study)
    return sorted(predictions.values_list("chart", "model__phenotype", "probability"))


def test_a_training_chart_has_its_out_of_fold_prediction(trained_operator):
    model = get_active_models(trained_operator.study).first()
    stored = dict(model.predictions.values_list("chart", "probability"))
    held_out = {chart_id: probability for chart_id, _, _, probability, _ in model.artifact.held_out}
    assert len(held_out) == 48
    assert {chart_id: stored[chart_id] for chart_id in held_out} == pytest.approx(held_out, abs=1e-5)


@pytest.mark.slow
def test_flipping_every_test_label_changes_no_prediction(trained_operator):
    def get_flipped_labels(number):
        return {name: not positive for name, positive in get_true_labels(number).items()}

    expected_probabilities = list_active_probabilities(trained_operator)
    import_labels_csv(trained_operator, build_labels_csv(range(4, 60, 5), get_flipped_labels))
    train_models(trained_operator)
    assert list_active_versions(trained_operator) == [2, 2]
    assert list_active_probabilities(trained_operator) == expected_probabilities


def test_a_training_chart_that_duplicates_a_test_chart_is_excluded(labelled_operator):
    import_notes_csv(labelled_operator, build_csv(NOTE_COLUMNS, ["copy", "q", "test", build_note_text(0)]))
    training_set = load_training_set(labelled_operator)
    assert (len(training_set.examples), training_set.duplicate_count) == (47, 1)
    assert "p0" not in [example.patient for example in training_set.examples]


def test_a_label_trains_only_on_the_notes_that_preceded_it(operator):
    set_chart_unit(actor=operator, unit="patient")
    import_notes_csv(operator, build_csv(NOTE_COLUMNS, ["a", "p", "train", "seen"]))
    import_labels_csv(operator, build_csv(["patient_id", "pain"], ["p", 1]))
    import_notes_csv(operator, build_csv(NOTE_COLUMNS, ["b", "p", "", "later"]))
    assert load_training_set(operator).examples[0].chart == (Document("seen"),)


def test_a_rare_phenotype_is_skipped_with_the_reason_while_the_others_train(labelled_operator):
    rows = ([f"n{number}", int(number < 2)] for number in range(30))
    import_labels_csv(labelled_operator, build_csv(["note_id", "Rare"], *rows))
    job = train_models(labelled_operator, "naive-bayes")
    assert job.report[0] == "Trained 2 models and skipped 1."
    assert job.report[-1].startswith("Rare was skipped.")


def test_a_model_with_few_positive_patients_is_provisional(trained_operator):
    assert [model.is_provisional for model in get_active_models(trained_operator.study)] == [True, True]


def test_a_training_that_is_cancelled_after_scoring_never_changes_the_active_models(trained_operator):
    job = request_training(actor=trained_operator, recipes=[Recipe("naive-bayes")])
    observed_versions = []

    def cancel_once_scored(stage, progress):
        observed_versions.append(list_active_versions(trained_operator))
        if progress > 0.999:
            cancel_job(actor=trained_operator, job=job)

    attempt_job(job.pk, cancel_once_scored)
    job.refresh_from_db()
    assert job.state == "cancelled"
    assert all(versions == [1, 1] for versions in observed_versions)
    assert (TrainedModel.objects.count(), Prediction.objects.count()) == (2, 160)


@pytest.mark.slow
def test_a_model_no_better_than_chance_is_not_activated(trained_operator):
    notes = ([f"unique{number}", f"q{number}", "train", f"unseen{number}"] for number in range(12))
    import_notes_csv(trained_operator, build_csv(NOTE_COLUMNS, *notes))
    Label.objects.update(current=False)
    labels = ([f"unique{number}", number % 2] for number in range(12))
    import_labels_csv(trained_operator, build_csv(["note_id", "Alcohol"], *labels))
    job = train_models(trained_operator)
    assert "was not activated" in job.report[1]
    assert list_active_versions(trained_operator) == [1, 1]


@pytest.fixture
def three_versions(trained_operator):
    phenotype = trained_operator.study.phenotypes.first()
    for _ in range(2):
        train_models(trained_operator, "naive-bayes", phenotypes=[phenotype])
    return list(phenotype.trained_models.order_by("version"))


@pytest.mark.slow
def test_reverting_to_the_previous_version_is_immediate(trained_operator, three_versions):
    assert request_activation(actor=trained_operator, model=three_versions[1]) is None
    assert list_active_versions(trained_operator) == [2, 1]


@pytest.mark.slow
def test_reverting_to_an_older_version_first_scores_its_pruned_charts(trained_operator, three_versions):
    oldest_model = three_versions[0]
    assert oldest_model.predictions.count() == 60
    job = request_activation(actor=trained_operator, model=oldest_model)
    assert list_active_versions(trained_operator) == [3, 1]
    run_job(job)
    assert list_active_versions(trained_operator) == [1, 1]
    assert oldest_model.predictions.count() == 80


@pytest.mark.slow
@pytest.mark.parametrize(("note_count", "expected_vectors_count"), [(90, 1), (130, 2)])
def test_word_vectors_are_reused_until_the_corpus_has_grown_by_half(
    trained_operator, note_count, expected_vectors_count
):
    import_notes_csv(trained_operator, build_notes_csv(range(80, note_count)))
    phenotype = trained_operator.study.phenotypes.first()
    train_models(trained_operator, "cnn", "words", {"epochs": "1", "folds": "2"}, phenotypes=[phenotype])
    assert trained_operator.study.vectors.count() == expected_vectors_count
