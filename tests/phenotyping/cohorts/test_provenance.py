"""What a cohort reports once the definitions, models and thresholds that selected its charts have changed."""

from importlib import import_module

import pytest
from django.apps import apps

from annotations.phenotype_management.actions import retire_phenotype
from chartreview.lib.exceptions import UserError
from phenotyping.classifiers.queries import get_active_models
from phenotyping.cohorts.actions.cohorts import refresh_cohort, save_cohort
from phenotyping.cohorts.criteria import CohortCriteria
from phenotyping.cohorts.models import Cohort
from phenotyping.cohorts.visible_cohort import VisibleCohort
from phenotyping.evaluation.actions import set_threshold_target
from phenotyping.training.actions import activate_model
from tests.support.cohorts import build_criteria, change_meaning, export_cohort, review_chart
from tests.support.forms import load_form
from tests.support.studies import train_models

BACKFILL_MIGRATION = import_module("phenotyping.cohorts.migrations.0003_backfill_provenance_and_undo")


def get_alcohol_model(actor):
    return get_active_models(actor.study).get(phenotype__name="Alcohol")


def change_threshold(actor):
    """Change the threshold of the Alcohol model, and return its previous value."""
    previous_threshold = get_alcohol_model(actor).threshold
    set_threshold_target(actor=actor, model=get_alcohol_model(actor), metric="sensitivity", target=0.5)
    assert get_alcohol_model(actor).threshold != previous_threshold
    return previous_threshold


def build_cohort_url(cohort, path=""):
    return f"/studies/{cohort.study_id}/cohorts/{cohort.pk}/{path}"


def rename_in_builder(client, cohort, name):
    form = load_form(client, build_cohort_url(cohort, "edit/"), "Save the cohort")
    assert form.submit(client, name=name).status_code == 302
    assert Cohort.objects.get().name == name


def test_renaming_keeps_the_charts_that_were_just_reviewed(reviewer, create_client):
    conditions = [("Alcohol", "unreviewed", 0.2), ("Obesity", "probability", 0.000123456789, 0.333)]
    cohort = save_cohort(actor=reviewer, name="To do", criteria=build_criteria(reviewer, *conditions))
    chart_ids = list(VisibleCohort(reviewer, cohort).get_chart_ids())
    review_chart(reviewer, int(cohort.cohort_charts.first().chart.external_id[1:]), "confirm")
    rename_in_builder(create_client(reviewer), cohort, "Done")
    assert list(VisibleCohort(reviewer, cohort).get_chart_ids()) == chart_ids
    assert Cohort.objects.get().filled_at == cohort.filled_at


def test_a_changed_threshold_is_stated_on_the_page_and_in_the_export(trained_operator, reviewer, cohort, create_client):
    assert export_cohort(reviewer, cohort)["n63"]["cohort_outdated"] is False
    previous_threshold = change_threshold(trained_operator)
    assert (
        f"These charts were selected at {previous_threshold:.1%}"
        in create_client(reviewer).get(build_cohort_url(cohort)).text
    )
    row = export_cohort(reviewer, cohort)["n63"]
    assert (row["filled_threshold"], row["threshold"]) == (previous_threshold, get_alcohol_model(reviewer).threshold)
    assert (row["filled_at"], row["cohort_outdated"]) == (cohort.filled_at, True)
    refresh_cohort(actor=reviewer, cohort=cohort)
    assert VisibleCohort(reviewer, cohort).changes == []


def test_a_changed_meaning_is_stated_on_the_page_and_in_the_export(trained_operator, reviewer, cohort, create_client):
    change_meaning(trained_operator)
    page = create_client(reviewer).get(build_cohort_url(cohort)).text
    assert "selected under definition version 1, and version 2 is in use now" in page
    row = export_cohort(reviewer, cohort)["n63"]
    assert (row["filled_definition_version"], row["definition_version"], row["cohort_outdated"]) == (1, 2, True)


def test_a_model_of_an_earlier_meaning_stays_marked_after_a_refresh(trained_operator, reviewer, cohort, create_client):
    change_meaning(trained_operator)
    refresh_cohort(actor=reviewer, cohort=cohort)
    assert "trained for an earlier meaning" in create_client(reviewer).get(build_cohort_url(cohort)).text
    assert export_cohort(reviewer, cohort)["n63"]["model_outdated"] is True


def test_changes_that_cannot_affect_the_selection_are_not_reported(trained_operator, reviewer):
    conditions = [("Alcohol", "probability", 0.5, 1), ("Alcohol", "unreviewed")]
    cohort = save_cohort(actor=reviewer, name="Likely", criteria=build_criteria(reviewer, *conditions))
    change_threshold(trained_operator)
    change_meaning(trained_operator, new_meaning=False)
    assert VisibleCohort(reviewer, cohort).changes == []


def test_reactivating_an_earlier_model_is_reported_only_for_a_cohort_of_the_other_version(
    trained_operator, reviewer, cohort, create_client
):
    first_model = get_alcohol_model(reviewer)
    train_models(trained_operator, "naive-bayes", phenotypes=[first_model.phenotype])
    later_cohort = save_cohort(actor=reviewer, name="Later", criteria=CohortCriteria.from_json(cohort.criteria))
    activate_model(actor=trained_operator, model=first_model)
    assert VisibleCohort(reviewer, cohort).changes == []
    body = create_client(reviewer).get(f"/api{build_cohort_url(later_cohort)}").json()
    assert body["changes"] == ["These charts were selected with model v2 for Alcohol, and model v1 is active now."]
    assert body["filled_with"]["Alcohol"]["model_version"] == 2


def test_a_cohort_of_a_retired_phenotype_opens_exports_and_is_renamed_but_not_refreshed(
    trained_operator, reviewer, cohort, create_client
):
    retire_phenotype(actor=trained_operator, phenotype=get_alcohol_model(reviewer).phenotype)
    assert "Alcohol (retired)" in create_client(reviewer).get(build_cohort_url(cohort)).text
    rename_in_builder(create_client(reviewer), cohort, "Former")
    assert len(export_cohort(reviewer, cohort)) == 27
    with pytest.raises(UserError, match="retired"):
        refresh_cohort(actor=reviewer, cohort=cohort)


def test_a_cohort_whose_stored_search_is_now_rejected_keeps_its_charts_and_shows_the_error(
    reviewer, cohort, create_client
):
    cohort.criteria["search"] = "vodka~"
    cohort.save()
    client = create_client(reviewer)
    assert "Outdated" in client.get(f"/studies/{reviewer.study.pk}/cohorts/").text
    assert "does not support “~”" in client.get(build_cohort_url(cohort)).text
    assert len(client.get(f"/api{build_cohort_url(cohort, 'charts/')}").json()["results"]) == 27
    chart_url = f"/studies/{reviewer.study.pk}/charts/{cohort.cohort_charts.first().chart_id}/?cohort={cohort.pk}"
    assert "Yes, confirm" in client.get(chart_url).text
    rename_in_builder(client, cohort, "Old search")
    with pytest.raises(UserError, match="~"):
        refresh_cohort(actor=reviewer, cohort=cohort)
    assert len(export_cohort(reviewer, cohort)) == 27


def test_the_upgrade_derives_the_state_that_filled_an_existing_cohort(trained_operator, reviewer, cohort):
    change_meaning(trained_operator)
    Cohort.objects.update(phenotype_states={})
    BACKFILL_MIGRATION.record_cohort_states(apps, None)
    assert VisibleCohort(reviewer, Cohort.objects.get()).filled_states == VisibleCohort(reviewer, cohort).filled_states


def test_the_upgrade_does_not_claim_a_threshold_that_was_set_after_the_fill(trained_operator, reviewer, cohort):
    change_threshold(trained_operator)
    BACKFILL_MIGRATION.record_cohort_states(apps, None)
    row = export_cohort(reviewer, Cohort.objects.get())["n63"]
    assert (row["filled_model_version"], row["filled_threshold"], row["cohort_outdated"]) == (1, None, True)


def test_the_upgrade_marks_a_cohort_whose_search_may_now_match_other_charts(reviewer):
    save_cohort(actor=reviewer, name="Diabetes", criteria=CohortCriteria(search="糖尿病"))
    BACKFILL_MIGRATION.record_cohort_states(apps, None)
    cohort = Cohort.objects.get()
    [change] = VisibleCohort(reviewer, cohort).changes
    assert "An earlier release ran" in change
    refresh_cohort(actor=reviewer, cohort=cohort)
    assert VisibleCohort(reviewer, cohort).changes == []
