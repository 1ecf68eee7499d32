"""Duplicates of a chart never carry its label into the test set or into another fold."""

import random
from collections import Counter, defaultdict
from itertools import compress

import pytest
from sklearn.metrics import roc_auc_score

from chartreview.lib.exceptions import UserError
from chartreview.notes.actions import set_chart_unit
from chartreview.notes.models import Note
from chartreview.records.scope import WHOLE_CHART_SCOPE, NoteScope
from phenotyping.active_learning.tasks.learning_curves import select_training_subsets
from phenotyping.classifiers.queries import get_active_models
from phenotyping.corrections.actions import create_correction
from phenotyping.corrections.queries import get_trainable_corrections, list_training_corrections
from phenotyping.evaluation.actions import evaluate_models
from phenotyping.reports.methods import describe_study_methods
from phenotyping.reports.study_report import StudyReport
from phenotyping.scoring.tasks.documents import DocumentLoader
from phenotyping.training.tasks.duplicates import group_patients
from phenotyping.training.tasks.hints import build_hints
from phenotyping.training.tasks.training_sets import TrainingSetLoader
from tests.support.duplicates import build_notes_file, generate_report, generate_text
from tests.support.files import build_csv
from tests.support.studies import (
    create_member,
    export_rows,
    import_labels_csv,
    import_notes_csv,
    run_queued_jobs,
    train_models,
)


def import_labelled_notes(actor, texts, labels, split=""):
    import_notes_csv(
        actor, build_notes_file(*([f"n{index}", f"p{index}", split, text] for index, text in enumerate(texts)))
    )
    import_labels_csv(
        actor, build_csv(["note_id", "Case"], *([f"n{index}", int(label)] for index, label in enumerate(labels)))
    )


def import_copies(actor, *, word_count=30, split=""):
    """Load 100 texts with random labels, each under five patient ids. Return the labels."""
    texts = [f"{generate_text(index // 5, word_count)} Visit {index}." for index in range(500)]
    labels = [random.Random(f"label {index // 5}").random() < 0.5 for index in range(500)]
    import_labelled_notes(actor, texts, labels, split)
    return labels


def build_training_set(actor, scope=WHOLE_CHART_SCOPE):
    return TrainingSetLoader(DocumentLoader(actor.study, None, None, scope)).load(actor.study.phenotypes.get())


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "word_count"), [("logistic", 10), ("naive-bayes", 300), ("cnn", 30)])
def test_copies_with_random_labels_give_test_and_cross_validated_auroc_near_chance(operator, kind, word_count):
    labels = import_copies(operator, word_count=word_count)
    train_models(operator, kind)
    test_ids = set(Note.objects.filter(chart__patient__split="test").values_list("external_id", flat=True))
    rows = [row for row in export_rows(operator, "predictions") if row["chart_id"] in test_ids]
    test_auroc = roc_auc_score(
        [labels[int(row["chart_id"][1:])] for row in rows], [float(row["probability"]) for row in rows]
    )
    model = get_active_models(operator.study).get()
    assert test_auroc == pytest.approx(0.5, abs=0.2)
    assert model.auroc["value"] == pytest.approx(0.5, abs=0.25)
    assert model.duplicates == 5 * len({int(chart_id[1:]) // 5 for chart_id in test_ids}) - len(test_ids)


@pytest.mark.slow
def test_the_patients_of_near_duplicates_share_a_fold_and_the_job_reports_them(operator):
    import_copies(operator, split="train")
    job = train_models(operator, "logistic")
    folds = get_active_models(operator.study).get().artifact.folds
    folds_by_text = defaultdict(set)
    for pk, external_id in operator.study.patients.values_list("pk", "external_id"):
        folds_by_text[int(external_id[1:]) // 5].add(folds[str(pk)])
    assert [len(text_folds) for text_folds in folds_by_text.values()] == [1] * 100
    assert "Kept in one fold with their duplicates: 500 patients." in " ".join(job.report)


@pytest.mark.slow
def test_a_learning_curve_trains_on_all_copies_of_a_text_or_on_none(operator):
    import_copies(operator, split="train")
    training_set = build_training_set(operator)
    for _, is_selected in select_training_subsets(training_set.examples, seed=0):
        rows = compress(training_set.rows, is_selected)
        assert set(Counter(int(row.chart_external_id[1:]) // 5 for row in rows).values()) == {5}


@pytest.mark.slow
def test_templated_reports_that_differ_in_the_decisive_word_are_all_trained_on(operator):
    labels = [number % 4 == 0 for number in range(400)]
    import_labelled_notes(
        operator, [generate_report(number, positive=label) for number, label in enumerate(labels)], labels
    )
    train_models(operator, "sparse-logistic")
    model = get_active_models(operator.study).get()
    assert (model.duplicates, model.grouped_patients) == (0, 0)
    assert model.auroc["value"] > 0.95


def test_a_chain_of_duplicates_is_cut_into_bounded_groups_with_no_link_between_them():
    patients = {chart: f"p{chart}" for chart in range(1000)}
    excluded_charts, groups = group_patients(patients, {chart: [chart - 1, chart + 1] for chart in patients})
    assert len(excluded_charts) == 9
    assert max(Counter(groups.values()).values()) == 100
    links = [(chart, chart + 1) for chart in range(999) if excluded_charts.isdisjoint((chart, chart + 1))]
    assert all(groups[patients[first]] == groups[patients[second]] for first, second in links)


def test_a_chart_is_excluded_only_by_the_models_that_read_mostly_its_copied_note(operator):
    set_chart_unit(actor=operator, unit="patient")
    rows = []
    for index, split in enumerate(["train", "test"]):
        rows.append([f"summary{index}", f"p{index}", split, "Summary", f"{generate_text(9)} Visit {index}."])
        rows.append([f"nursing{index}", f"p{index}", split, "Nursing", generate_text(index, 500)])
    import_notes_csv(operator, build_csv(["note_id", "patient_id", "split", "note_type", "text"], *rows))
    import_labels_csv(operator, build_csv(["patient_id", "Case"], ["p0", 1]))
    assert build_training_set(operator).duplicate_count == 0
    assert build_training_set(operator, NoteScope(["Summary"])).duplicate_count == 1


@pytest.fixture
def create_correction_on_copy(operator):
    """Return a function that corrects an unlabelled near copy of the labelled training note n0."""
    import_labelled_notes(operator, [f"{generate_text(0)} Visit {index}." for index in range(2)], [True], "train")
    note = Note.objects.get(external_id="n1")
    phenotype = operator.study.phenotypes.get()
    reviewer = create_member(operator, "rita", "reviewer")
    return lambda: create_correction(actor=reviewer, note=note, phenotype=phenotype, start=0, end=6, is_evidence=True)


def test_a_correction_is_held_out_with_the_labelled_duplicate_of_its_note(operator, create_correction_on_copy):
    phenotype = create_correction_on_copy().phenotype
    hints = build_hints(
        phenotype, build_training_set(operator), list_training_corrections(phenotype, WHOLE_CHART_SCOPE)
    )
    assert [passage.patient for passage in hints.confirmed] == ["p0"]


def test_a_note_with_a_near_copy_in_a_test_chart_has_no_trainable_correction(operator, create_correction_on_copy):
    create_correction_on_copy()
    import_notes_csv(operator, build_notes_file(["copy", "q", "test", f"{generate_text(0)} Visit 9."]))
    assert not get_trainable_corrections(operator.study).exists()
    with pytest.raises(UserError, match="copy of this note"):
        create_correction_on_copy()


def import_test_notes(actor, texts):
    """Import `texts` as test charts after a training, labelled alternately present and absent."""
    import_notes_csv(
        actor, build_notes_file(*([f"t{index}", f"q{index}", "test", text] for index, text in enumerate(texts)))
    )
    import_labels_csv(actor, build_csv(["note_id", "Case"], *([f"t{index}", index % 2] for index in range(len(texts)))))
    run_queued_jobs(actor)


@pytest.fixture
def memorising_model(operator):
    texts = [f"{generate_text(index, 30)} Visit 1." for index in range(40)]
    import_labelled_notes(operator, texts, [index % 2 for index in range(40)], "train")
    train_models(operator, "logistic")
    return get_active_models(operator.study).get()


@pytest.mark.slow
def test_test_charts_imported_after_training_are_not_evaluated_if_they_duplicate_training_charts(
    operator, memorising_model
):
    import_test_notes(operator, [f"{generate_text(index, 30)} Visit 2." for index in range(20, 52)])
    [evaluation] = evaluate_models(actor=operator, models=[memorising_model])
    assert evaluation.chart_count == 12
    assert "duplicated a training chart were left out (up to 20 " in describe_study_methods(StudyReport(operator.study))


@pytest.mark.slow
def test_an_evaluation_on_nothing_but_duplicates_is_rejected_with_the_cause(operator, memorising_model):
    import_test_notes(operator, [f"{generate_text(index, 30)} Visit 2." for index in range(10)])
    with pytest.raises(UserError, match="Train again"):
        evaluate_models(actor=operator, models=[memorising_model])
