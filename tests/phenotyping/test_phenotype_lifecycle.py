"""Retired phenotypes and new rounds, in a study that has trained models."""

import pytest
from django.urls import reverse

from annotations.phenotype_management.actions import (
    create_phenotype,
    delete_phenotype,
    restore_phenotype,
    retire_phenotype,
    update_phenotype,
)
from annotations.rounds.actions import delete_round
from chartreview.lib.exceptions import ConflictError
from phenotyping.cohorts.models import Cohort
from phenotyping.erasure.actions import erase_patient
from phenotyping.training.actions import request_training
from phenotyping.training.recipes import Recipe
from tests.support.cohorts import build_criteria, review_chart, select_note_numbers
from tests.support.files import build_labels_csv, build_notes_csv
from tests.support.forms import create_browser, load_form, submit_concurrently
from tests.support.imports import undo_import
from tests.support.rating import decide_next_dispute, list_labels, open_round, rate_next_chart
from tests.support.studies import (
    create_member,
    export_rows,
    import_labels_csv,
    import_notes_csv,
    run_job,
    run_queued_jobs,
    train_models,
)
from tests.support.urls import build_url, get_url_arguments, list_routes


def test_a_retired_phenotype_is_not_scored_until_it_is_restored(trained_operator):
    alcohol = trained_operator.study.phenotypes.get(name="Alcohol")
    predictions = alcohol.trained_models.get().predictions
    retire_phenotype(actor=trained_operator, phenotype=alcohol)
    import_notes_csv(trained_operator, build_notes_csv(range(80, 85)))
    run_queued_jobs(trained_operator)
    assert predictions.count() == 80
    assert {row["phenotype"] for row in export_rows(trained_operator, "predictions")} == {"Obesity"}

    restore_phenotype(actor=trained_operator, phenotype=alcohol)
    run_queued_jobs(trained_operator)
    assert predictions.count() == 85


def test_a_queued_training_skips_phenotypes_that_were_retired_or_deleted(labelled_operator):
    unused_phenotype = create_phenotype(actor=labelled_operator, name="Pain")
    job = request_training(actor=labelled_operator, recipes=[Recipe("naive-bayes")], send=False)
    delete_phenotype(actor=labelled_operator, phenotype=unused_phenotype)
    retire_phenotype(actor=labelled_operator, phenotype=labelled_operator.study.phenotypes.get(name="Alcohol"))
    assert run_job(job).state == "done"
    assert [model.phenotype.name for model in job.trained_models.all()] == ["Obesity"]


def test_a_phenotype_in_a_cohorts_criteria_cannot_be_deleted(operator):
    phenotype = create_phenotype(actor=operator, name="Pain")
    stored_criteria = build_criteria(operator, ("Pain", "unlabelled")).to_json()
    Cohort.objects.create(
        study=operator.study, name="Open", criteria=stored_criteria, filled_at=operator.study.created_at, partial=False
    )
    with pytest.raises(ConflictError, match="it has cohorts"):
        delete_phenotype(actor=operator, phenotype=phenotype)


@pytest.mark.slow
def test_no_url_fails_for_a_retired_phenotype_that_has_every_kind_of_stored_row(trained_operator, create_client):
    senior = create_member(trained_operator, "bystander", "rater", "senior", "reviewer", "admin")
    colleague = create_member(trained_operator, "colleague", "rater")
    open_round(trained_operator, senior, colleague, size=1)
    rate_next_chart(senior, {"Alcohol": "present"})
    chart = rate_next_chart(colleague).item.chart
    decide_next_dispute(senior, "present")
    url_arguments = get_url_arguments(trained_operator.study, chart)
    retire_phenotype(
        actor=trained_operator, phenotype=trained_operator.study.phenotypes.get(pk=url_arguments["phenotype"])
    )
    client = create_client(senior)
    client.raise_request_exception = False

    status_codes = {}
    for name, route in list_routes():
        if name != "api-schema":
            response = client.get(build_url(name, route, url_arguments))
            list(response)  # Streaming responses run their queries only when consumed.
            status_codes[name] = response.status_code

    assert [name for name, status_code in status_codes.items() if status_code == 500] == []
    assert [status_codes[name] for name in ("home", "cohort", "chart", "survey", "report")] == [200] * 5


@pytest.mark.slow
@pytest.mark.parametrize("url_name", ["new-active-round", "new-survey"])
def test_a_double_submission_opens_one_round_and_that_round_can_be_deleted(trained_operator, url_name):
    import_notes_csv(trained_operator, build_notes_csv(range(80, 120)))
    run_queued_jobs(trained_operator)
    create_member(trained_operator, "bob", "rater")
    browser = create_browser(create_member(trained_operator, "ada", "admin", "rater").user)
    form = load_form(browser, reverse(url_name, args=[trained_operator.study.pk]), "Open the round")
    results = submit_concurrently(browser, form, size=30)
    assert [response.url for _, response in results] == [reverse("rounds", args=[trained_operator.study.pk])] * 2
    assert trained_operator.study.rounds.count() == 1

    delete_round(actor=trained_operator, round=trained_operator.study.rounds.get())
    assert not trained_operator.study.rounds.exists()


def test_restoring_a_phenotype_settles_the_ratings_whose_label_an_undo_deleted(operator):
    import_notes_csv(operator, build_notes_csv(range(1)))
    alcohol = create_phenotype(actor=operator, name="Alcohol")
    create_phenotype(actor=operator, name="Obesity")
    rater = create_member(operator, "ann", "rater")
    create_member(operator, "bob", "rater")
    open_round(operator, rater, ratings_per_chart=1)
    rate_next_chart(rater, {"Alcohol": "present"})
    expected_labels = list_labels(operator)
    import_labels_csv(operator, build_labels_csv(range(1)), rater="bob")
    retire_phenotype(actor=operator, phenotype=alcohol)
    undo_import(operator)
    restore_phenotype(actor=operator, phenotype=alcohol)
    assert list_labels(operator) == expected_labels


@pytest.mark.slow
def test_restoring_retrains_a_phenotype_whose_model_was_erased_while_it_was_retired(labelled_operator):
    train_models(labelled_operator, "naive-bayes")
    run_queued_jobs(labelled_operator)
    alcohol = labelled_operator.study.phenotypes.get(name="Alcohol")
    retire_phenotype(actor=labelled_operator, phenotype=alcohol)
    run_job(erase_patient(actor=labelled_operator, patient=labelled_operator.study.patients.get(external_id="p0")))
    restore_phenotype(actor=labelled_operator, phenotype=alcohol)
    run_queued_jobs(labelled_operator)
    assert alcohol.trained_models.get(active=True).version == 2


def test_a_rename_with_a_new_meaning_invalidates_reviews_even_if_there_is_no_label(operator):
    import_notes_csv(operator, build_notes_csv(range(1)))
    phenotype = create_phenotype(actor=operator, name="Alcohol")
    reviewer = create_member(operator, "rita", "reviewer")
    review_chart(reviewer, 0, "confirm")
    unchanged_fields = {"text": "", "keywords": [], "scale": phenotype.current_definition.scale}
    update_phenotype(actor=operator, phenotype=phenotype, name="Smoking", new_meaning=True, **unchanged_fields)
    assert select_note_numbers(reviewer, ("Smoking", "confirmed")) == set()
