"""Learning curves."""

import pytest

from annotations.labels.models import Label
from chartreview.notes.models import Split
from phenotyping.active_learning.actions import request_learning_curve
from phenotyping.active_learning.models import LearningCurve
from phenotyping.classifiers.queries import get_active_models
from tests.support.files import build_csv
from tests.support.studies import import_labels_csv, import_notes_csv, run_job, run_queued_jobs, train_models

pytestmark = pytest.mark.slow


@pytest.fixture
def drug_model(operator):
    """A model of a phenotype whose cases each mention one of twelve drugs, so that it needs many cases."""
    note_rows = []
    label_rows = []
    for number in range(260):
        is_case = number % 4 == 0
        drug = f"drug{number // 4 % 12}" if is_case else ""
        note_rows.append([f"n{number}", f"p{number}", "test" if number >= 240 else "train", f"seen n{number} {drug}"])
        label_rows.append([f"n{number}", int(is_case)])
    import_notes_csv(operator, build_csv(["note_id", "patient_id", "split", "text"], *note_rows))
    import_labels_csv(operator, build_csv(["note_id", "Use"], *label_rows))
    train_models(operator, "forest", "words", {"trees": "10", "folds": "3"})
    return get_active_models(operator.study).get()


def test_the_curve_rises_while_labels_add_new_words(drug_model, operator, page_client):
    page_client.post_page("learning-curve", drug_model.pk)
    assert {job.state for job in run_queued_jobs(operator)} == {"done"}
    first_point, *_, last_point = page_client.get_page("api-curves-detail", drug_model.pk).json()["points"]
    assert (last_point["labels"], last_point["cases"]) == (240, 60)
    assert first_point["average_precision"]["high"] < last_point["average_precision"]["low"]
    assert "More labels still help" in page_client.get_page("learning-curve", drug_model.pk).text


def test_the_curve_does_not_depend_on_test_labels(drug_model, operator):
    run_job(request_learning_curve(actor=operator, model=drug_model))
    original_points = LearningCurve.objects.get().points
    Label.objects.filter(chart__patient__split=Split.TEST).update(positive=True)
    assert run_job(request_learning_curve(actor=operator, model=drug_model)).state == "done"
    assert LearningCurve.objects.get().points == original_points


def test_a_phenotype_with_one_decisive_phrase_needs_no_more_labels(noisy_operator, page_client):
    Label.objects.filter(chart__external_id__in=[f"n{number}" for number in range(1, 200, 23)]).delete()
    train_models(noisy_operator, "naive-bayes", phenotypes=[noisy_operator.study.phenotypes.first()])
    model = get_active_models(noisy_operator.study).get()
    run_job(request_learning_curve(actor=noisy_operator, model=model))
    assert "unlikely to help" in page_client.get_page("learning-curve", model.pk).text
