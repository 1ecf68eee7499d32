"""What a retrain reuses, and when its model replaces the active one."""

import pytest
from django.core.management import call_command
from django.urls import reverse

from annotations.labels.models import Label
from annotations.phenotype_management.actions import retire_phenotype, update_phenotype
from chartreview.lib.exceptions import UserError
from chartreview.notes.models import Patient
from phenotyping.classifiers.models import TrainedModel
from phenotyping.classifiers.queries import get_active_models
from phenotyping.erasure.actions import erase_patient
from phenotyping.evaluation.actions import set_threshold_target
from phenotyping.training.actions import request_activation, request_retraining, retrain_removed_models
from tests.support.files import EVIDENCE_PHRASES, build_labels_csv
from tests.support.studies import import_labels_csv, run_job, run_queued_jobs, train_models

pytestmark = pytest.mark.slow


@pytest.fixture
def alcohol(noisy_operator):
    run_queued_jobs(noisy_operator)
    return noisy_operator.study.phenotypes.get(name="Alcohol")


def get_active_model(phenotype):
    return phenotype.trained_models.get(active=True)


def retrain(actor, phenotype, **options):
    return run_job(request_retraining(actor=actor, phenotypes=[phenotype], options=options, send=False))


def erase_training_patient(actor):
    job = run_job(erase_patient(actor=actor, patient=Patient.objects.get(external_id="p0")))
    assert job.state == "done"


def import_computed_labels(actor, note_numbers, is_positive):
    """Label both phenotypes of each note with `is_positive(note_number)`."""
    labels = build_labels_csv(note_numbers, lambda number: dict.fromkeys(EVIDENCE_PHRASES, is_positive(number)))
    import_labels_csv(actor, labels)


@pytest.mark.parametrize("entry_point", ["row", "train all", "api", "command"])
def test_a_retrain_keeps_the_kind_settings_seed_and_threshold_target(noisy_operator, alcohol, page_client, entry_point):
    train_models(noisy_operator, "naive-bayes", "words", {"ngrams": "2"}, seed=7)
    set_threshold_target(actor=noisy_operator, model=get_active_model(alcohol), metric="sensitivity", target=1)
    previous_model = get_active_model(alcohol)
    match entry_point:
        case "row":
            page_client.post_page("models", phenotype=alcohol.pk, kind="", input="", protocol="")
        case "train all":
            page_client.post_page("models")
        case "api":
            page_client.post(
                reverse("api-models-list", args=[noisy_operator.study.pk]), {}, content_type="application/json"
            )
        case "command":
            call_command("train", "--study=Trial")
    run_queued_jobs(noisy_operator)
    new_model = get_active_model(alcohol)
    assert (new_model.version, new_model.kind, new_model.seed) == (2, "naive-bayes", 7)
    assert new_model.settings == previous_model.settings
    assert new_model.threshold == pytest.approx(previous_model.threshold)
    assert new_model.get_metric("sensitivity")["value"] == 1


def test_one_job_retrains_each_phenotype_with_its_own_configuration(noisy_operator):
    first_phenotype, second_phenotype = noisy_operator.study.phenotypes.all()
    train_models(noisy_operator, "logistic", phenotypes=[first_phenotype], search=3, seed=5)
    train_models(noisy_operator, "naive-bayes", phenotypes=[second_phenotype])
    run_job(request_retraining(actor=noisy_operator, send=False))
    models = [
        (model.version, model.kind, len(model.search), model.seed) for model in get_active_models(noisy_operator.study)
    ]
    assert models == [(2, "logistic", 3, 5), (2, "naive-bayes", 0, 0)]


def test_a_comparison_changes_the_configuration_only_when_its_model_is_activated(noisy_operator, alcohol):
    train_models(noisy_operator, "logistic", phenotypes=[alcohol])
    train_models(noisy_operator, "naive-bayes", phenotypes=[alcohol], compare=True)
    retrain(noisy_operator, alcohol)
    assert get_active_model(alcohol).kind == "logistic"
    run_job(request_activation(actor=noisy_operator, model=alcohol.trained_models.get(kind="naive-bayes")))
    retrain(noisy_operator, alcohol)
    assert (get_active_model(alcohol).version, get_active_model(alcohol).kind) == (4, "naive-bayes")


def test_a_queued_retrain_uses_the_kind_chosen_by_the_job_ahead_of_it(noisy_operator, alcohol):
    request_retraining(actor=noisy_operator, phenotypes=[alcohol], options={"kind": "naive-bayes"})
    request_retraining(actor=noisy_operator, phenotypes=[alcohol])
    run_queued_jobs(noisy_operator)
    assert (get_active_model(alcohol).version, get_active_model(alcohol).kind) == (2, "naive-bayes")


def test_a_setting_that_the_stored_kind_lacks_is_rejected_with_the_phenotypes_name(noisy_operator, alcohol):
    train_models(noisy_operator, "naive-bayes", phenotypes=[alcohol])
    with pytest.raises(UserError, match=r"Alcohol cannot be trained .* no setting called widths"):
        request_retraining(actor=noisy_operator, options={"settings": {"widths": "1,2"}})


def test_the_configuration_and_version_counter_outlive_erased_models(noisy_operator, alcohol):
    train_models(noisy_operator, "naive-bayes")
    set_threshold_target(actor=noisy_operator, model=get_active_model(alcohol), metric="sensitivity", target=0.95)
    erase_training_patient(noisy_operator)
    assert not TrainedModel.objects.filter(version=1).exists()
    retrain_removed_models(actor=noisy_operator)
    run_queued_jobs(noisy_operator)
    model = get_active_model(alcohol)
    assert (model.version, model.kind, model.target_text) == (2, "naive-bayes", "a sensitivity of at least 95%")


def test_a_phenotype_with_an_active_model_or_no_earlier_one_is_not_retrained_after_a_removal(noisy_operator, alcohol):
    train_models(noisy_operator, "naive-bayes", phenotypes=[alcohol])
    assert retrain_removed_models(actor=noisy_operator) is None


def test_a_model_whose_auroc_interval_includes_one_half_needs_an_admin_to_replace_a_better_one(noisy_operator, alcohol):
    train_models(noisy_operator, "logistic", phenotypes=[alcohol])
    Label.objects.all().delete()
    import_computed_labels(noisy_operator, range(40), lambda number: number % 6 == 0 or number % 12 in (1, 2))
    job = retrain(noisy_operator, alcohol)
    candidate = alcohol.trained_models.get(version=2)
    assert candidate.auroc["low"] < 0.5 < candidate.auroc["value"]
    assert get_active_model(alcohol).version == 1
    assert job.report[1].startswith("Alcohol v2 was not activated, because it was not clearly better than chance")
    run_job(request_activation(actor=noisy_operator, model=candidate))
    assert get_active_model(alcohol) == candidate


def test_a_model_near_chance_replaces_one_of_an_earlier_meaning(noisy_operator, alcohol):
    train_models(noisy_operator, "logistic", phenotypes=[alcohol])
    scale = alcohol.current_definition.scale
    update_phenotype(
        actor=noisy_operator, phenotype=alcohol, name="Alcohol", text="New", keywords=[], scale=scale, new_meaning=True
    )
    import_computed_labels(noisy_operator, range(200), lambda number: number // 12 % 2 == 0)  # Independent of the text.
    retrain(noisy_operator, alcohol)
    assert (get_active_model(alcohol).version, get_active_model(alcohol).may_be_chance) == (2, True)


def test_a_model_that_cannot_reach_the_threshold_target_does_not_replace_one_that_does(noisy_operator, alcohol):
    train_models(noisy_operator, "logistic", phenotypes=[alcohol])
    set_threshold_target(actor=noisy_operator, model=get_active_model(alcohol), metric="sensitivity", target=0.95)
    Label.objects.all().delete()
    note_numbers = [number for number in range(60) if number % 3 or number < 15]  # Too few positives for a target.
    import_computed_labels(noisy_operator, note_numbers, lambda number: number % 3 == 0)
    job = retrain(noisy_operator, alcohol)
    assert get_active_model(alcohol).version == 1
    assert "it missed the threshold target of v1" in job.report[1]


def test_a_job_report_describes_the_activation_as_a_past_event(noisy_operator, alcohol):
    assert (
        train_models(noisy_operator, "logistic", phenotypes=[alcohol])
        .report[1]
        .startswith("Alcohol v1 became active. AUROC")
    )


def test_a_phenotype_retired_while_its_training_is_queued_is_not_trained(noisy_operator, alcohol):
    job = request_retraining(actor=noisy_operator, options={"kind": "naive-bayes"})
    retire_phenotype(actor=noisy_operator, phenotype=alcohol)
    run_job(job)
    assert [model.phenotype.name for model in TrainedModel.objects.all()] == ["Obesity"]


def test_an_activation_is_not_overridden_by_an_earlier_one_that_is_still_queued(noisy_operator, alcohol):
    train_models(noisy_operator, "logistic", phenotypes=[alcohol])
    train_models(noisy_operator, "naive-bayes", phenotypes=[alcohol], compare=True)
    for version in (2, 1):
        request_activation(actor=noisy_operator, model=alcohol.trained_models.get(version=version))
    run_queued_jobs(noisy_operator)
    assert get_active_model(alcohol).version == 1
