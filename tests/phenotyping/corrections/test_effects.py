"""The effects of corrections on trained models."""

import pytest

from chartreview.notes.models import Import, Patient
from phenotyping.classifiers.models import TrainedModel
from phenotyping.corrections.actions import undo_correction
from phenotyping.corrections.models import Correction
from phenotyping.corrections.queries import count_pending_corrections
from phenotyping.erasure.actions import erase_patient
from phenotyping.imports.actions import undo_import
from phenotyping.sharing.exporting import export_bundle
from phenotyping.training.recipes import Recipe
from tests.support.corrections import correct_phrase
from tests.support.files import build_csv
from tests.support.studies import import_notes_csv, run_queued_jobs, train_models

pytestmark = pytest.mark.slow

HEADER = ["note_id", "patient_id", "split", "text"]


def train_alcohol_model(actor, recipe=None):
    phenotype = actor.study.phenotypes.get(name="Alcohol")
    job = train_models(actor, phenotypes=[phenotype], recipes=[recipe or Recipe()])
    assert job.state == "done", job.error
    return phenotype.trained_models.latest("version")


def get_charts_by_group(page_client, model):
    """Return the external chart ids in each non-empty group of the model's effects, from the API."""
    url = f"/api/studies/{model.phenotype.study_id}/corrections/effects/"
    charts_by_group = {}
    for group in page_client.get(url, {"model": model.pk}).json()["groups"]:
        if effects := page_client.get(url, {"model": model.pk, "group": group}).json()["results"]:
            charts_by_group[group] = [effect["correction"]["chart_id"] for effect in effects]
    return charts_by_group


@pytest.fixture
def outdated_model(operator, reviewer, page_client):
    """A model that learned the corrections of n0 and n3. Since then, n3's was undone and n60 was corrected."""
    correct_phrase(reviewer, "n0", "drinks vodka daily")
    correction = correct_phrase(reviewer, "n3", "vodka")
    model = train_alcohol_model(operator)
    assert get_charts_by_group(page_client, model) == {"new": ["n3", "n0"]}
    assert count_pending_corrections(operator.study) == {}
    page_client.post_page("undo-correction", correction.pk)
    correct_phrase(reviewer, "n60", "café", is_evidence=False)
    return model


def test_changes_since_training_are_pending(operator, page_client, outdated_model):
    assert get_charts_by_group(page_client, outdated_model)["waiting"] == ["n60", "n3"]
    assert count_pending_corrections(operator.study) == {outdated_model.phenotype_id: 2}
    statuses = [status for _, status in page_client.get_page("corrections").context["rows"]]
    assert statuses == ["Not learned yet", "Undone by ada; v1 still has it", "Learned by v1"]


def test_a_retrained_model_is_compared_with_its_previous_version(operator, page_client, outdated_model):
    model = train_alcohol_model(operator)
    assert get_charts_by_group(page_client, model) == {"new": ["n60"], "earlier": ["n0"], "dropped": ["n3"]}
    [effect] = page_client.get_page("model-corrections", model.pk, group="earlier").context["rows"]
    chart = effect.correction.chart
    assert effect.previous.probability == outdated_model.predictions.get(chart=chart).probability
    assert effect.current.probability == model.predictions.get(chart=chart).probability
    assert effect.current.weight > 0


def test_an_estimator_without_hints_records_no_corrections(operator, reviewer, page_client):
    correct_phrase(reviewer, "n0", "vodka")
    model = train_alcohol_model(operator, Recipe("logistic"))
    assert model.correction_ids == []
    assert count_pending_corrections(reviewer.study) == {model.phenotype_id: 1}
    assert "does not learn from corrections" in page_client.get_page("model-corrections", model.pk).text


@pytest.mark.parametrize("removal", ["erase patient", "undo import"])
def test_removing_a_note_deletes_its_corrections_and_the_models_that_learned_them(operator, reviewer, removal):
    earlier_model = train_alcohol_model(operator)
    import_notes_csv(operator, build_csv(HEADER, ["late", "q", "train", "drinks at home"]))
    undo_correction(actor=reviewer, correction=correct_phrase(reviewer, "late", "drinks"))
    correct_phrase(reviewer, "late", "at home")
    assert train_alcohol_model(operator).vectors == earlier_model.vectors
    run_queued_jobs(operator)
    if removal == "undo import":
        undo_import(actor=operator, source=Import.objects.latest("pk"))
    else:
        erase_patient(actor=operator, patient=Patient.objects.get(external_id="q"))
    run_queued_jobs(operator)
    assert not Correction.objects.exists()
    assert list(TrainedModel.objects.all()) == [earlier_model]


@pytest.mark.parametrize(
    "recipe",
    [Recipe("cnn", "chars", {"epochs": "1"}), Recipe("sparse-logistic", vetted_features=["vodka", "quillfeather"])],
)
def test_corrections_and_keywords_do_not_affect_a_bundle(operator, reviewer, recipe):
    rows = ([f"q{number}", f"q{number}", "train", f"Mr Quillfeather drinks, visit {number}."] for number in range(6))
    import_notes_csv(operator, build_csv(HEADER, *rows))
    expected_bundle = export_bundle(actor=operator, model=train_alcohol_model(operator, recipe))
    for number in range(6):
        correct_phrase(reviewer, f"q{number}", "Quillfeather drinks")
    operator.study.phenotypes.update(keywords=["quillfeather"])
    assert export_bundle(actor=operator, model=train_alcohol_model(operator, recipe)) == expected_bundle
