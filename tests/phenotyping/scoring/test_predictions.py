"""Scoring stored charts, and the `predictions` endpoint."""

from phenotyping.classifiers.models import ModelArtifact
from phenotyping.classifiers.queries import build_flagged_condition, get_active_models
from tests.support.files import build_note_text, build_notes_csv
from tests.support.studies import import_notes_csv, run_job


def test_damaged_weights_fail_the_job_with_a_reason(trained_operator):
    ModelArtifact.objects.update(weights=b"damaged")
    import_notes_csv(trained_operator, build_notes_csv([80]))
    job = run_job(trained_operator.study.jobs.get(kind="score"))
    assert "damaged" in job.error


def test_the_api_gives_highlights_as_offsets_into_the_note(trained_operator, admin_api):
    [prediction] = admin_api.get_results("predictions/", chart_id="n69", phenotype="Obesity")
    highlight = prediction["highlights"][0]
    assert (prediction["positive"], highlight["note_id"]) == (True, "n69")
    assert "obese" in build_note_text(69)[highlight["start"] : highlight["end"]]


def test_a_probability_equal_to_the_threshold_is_flagged_in_python_and_in_sql(trained_operator):
    model = get_active_models(trained_operator.study).first()
    prediction = model.predictions.first()
    model.threshold = prediction.probability
    flagged_in_sql = set(model.predictions.filter(build_flagged_condition(model.threshold)))
    assert prediction in flagged_in_sql
    assert flagged_in_sql == {prediction for prediction in model.predictions.all() if prediction.is_flagged}
