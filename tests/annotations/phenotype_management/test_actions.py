"""Deleting, retiring and restoring phenotypes."""

import pytest
from django.apps import apps
from django.core.exceptions import PermissionDenied

from annotations.phenotype_management.actions import (
    create_phenotype,
    delete_phenotype,
    restore_phenotype,
    retire_phenotype,
)
from annotations.phenotype_management.queries import OWNED_MODELS, USAGE_NAMES
from annotations.phenotypes.models import Definition, Phenotype
from annotations.phenotypes.queries import get_phenotype_by_name
from annotations.rating import claims
from annotations.rating.models import Rating
from annotations.rating.queries import list_asked_phenotypes
from annotations.round_management.progress import compute_round_progress
from annotations.rounds.actions import set_round_open
from annotations.rounds.models import RoundItem
from chartreview.lib.exceptions import ConflictError, UserError
from tests.support.files import build_labels_csv
from tests.support.rating import list_disputes, list_labels, open_round, rate_all_charts, rate_next_chart
from tests.support.studies import export_rows, import_labels_csv


def get_next_questions(rater):
    worksheet = claims.claim_next_worksheet(actor=rater)
    return [phenotype.name for phenotype in list_asked_phenotypes(rater, worksheet)] if worksheet else None


def test_an_unused_phenotype_is_deleted_with_its_definitions_and_follow_up_items(team):
    open_round(team.operator, team.ann, team.bob, size=1)
    rate_next_chart(team.ann)
    phenotype = create_phenotype(actor=team.operator, name="Pian")
    assert get_next_questions(team.ann) == ["Pian"]

    delete_phenotype(actor=team.operator, phenotype=phenotype)

    assert (Phenotype.all_objects.count(), Definition.objects.count(), RoundItem.objects.count()) == (2, 2, 1)
    assert get_next_questions(team.ann) is None


def test_a_phenotype_with_ratings_cannot_be_deleted(team):
    open_round(team.operator, team.ann, team.bob, size=1)
    rate_next_chart(team.ann)
    with pytest.raises(ConflictError, match="because it has ratings"):
        delete_phenotype(actor=team.operator, phenotype=team.alcohol)


def test_a_repeated_deletion_is_reported_as_a_conflict(team):
    delete_phenotype(actor=team.operator, phenotype=team.alcohol)
    with pytest.raises(ConflictError, match="has been deleted"):
        delete_phenotype(actor=team.operator, phenotype=team.alcohol)


@pytest.mark.parametrize("action", [delete_phenotype, retire_phenotype, restore_phenotype])
def test_only_an_admin_deletes_retires_or_restores_a_phenotype(team, action):
    with pytest.raises(PermissionDenied):
        action(actor=team.sam, phenotype=team.alcohol)


@pytest.mark.parametrize("action", [delete_phenotype, retire_phenotype])
def test_an_open_round_keeps_at_least_one_question(team, action):
    round = open_round(team.operator, team.ann, team.bob)
    action(actor=team.operator, phenotype=team.alcohol)
    with pytest.raises(ConflictError, match="only phenotype"):
        action(actor=team.operator, phenotype=team.obesity)

    set_round_open(actor=team.operator, round=round, is_open=False)
    action(actor=team.operator, phenotype=team.obesity)
    with pytest.raises(UserError, match="Define a phenotype"):
        set_round_open(actor=team.operator, round=round, is_open=True)


def test_shortcut_keys_stay_unique_and_unchanged_for_the_other_phenotypes(team):
    retire_phenotype(actor=team.operator, phenotype=team.alcohol)
    create_phenotype(actor=team.operator, name="Pain")
    restore_phenotype(actor=team.operator, phenotype=team.alcohol)
    keys = [(phenotype.shortcut_key, phenotype.name) for phenotype in team.operator.study.phenotypes.all()]
    assert keys == [("1", "Pain"), ("2", "Obesity"), ("3", "Alcohol")]


def test_a_retired_phenotype_is_not_asked_or_adjudicated_until_it_is_restored(team):
    open_round(team.operator, team.ann, team.bob, size=2)
    rate_next_chart(team.ann, {"Alcohol": "present"})
    rate_next_chart(team.bob)

    retire_phenotype(actor=team.operator, phenotype=team.alcohol)
    assert (get_next_questions(team.ann), list_disputes(team.operator)) == (["Obesity"], [])

    restore_phenotype(actor=team.operator, phenotype=team.alcohol)
    assert get_next_questions(team.ann) == ["Alcohol", "Obesity"]
    assert list_disputes(team.operator) == [("Alcohol", "The raters disagree")]


def test_retirement_leaves_the_exports_of_ratings_and_labels_unchanged(team):
    open_round(team.operator, team.ann, team.bob, size=2)
    rate_all_charts(team.ann)
    rate_all_charts(team.bob)
    expected_tables = {name: export_rows(team.operator, name) for name in ("labels", "ratings", "agreement")}
    retire_phenotype(actor=team.operator, phenotype=team.alcohol)
    assert {name: export_rows(team.operator, name) for name in expected_tables} == expected_tables


def test_restoring_asks_about_the_charts_that_were_rated_during_retirement(team):
    open_round(team.operator, team.ann, team.bob, size=1)
    retire_phenotype(actor=team.operator, phenotype=team.alcohol)
    rate_next_chart(team.ann)
    rate_next_chart(team.bob)
    restore_phenotype(actor=team.operator, phenotype=team.alcohol)
    assert get_next_questions(team.ann) == ["Alcohol"]


def test_a_chart_that_was_half_rated_before_retirement_gets_one_current_rating_per_rater(team):
    open_round(team.operator, team.ann, team.bob, size=1)
    rate_next_chart(team.ann)
    retire_phenotype(actor=team.operator, phenotype=team.alcohol)
    rate_next_chart(team.bob)
    restore_phenotype(actor=team.operator, phenotype=team.alcohol)
    for rater in (team.ann, team.bob):
        rate_next_chart(rater, {"Alcohol": "present"})
    assert ("Alcohol", True, "agreement") in list_labels(team.operator)
    assert Rating.objects.filter(phenotype=team.alcohol, current=True).count() == 2


def test_restoring_resumes_an_item_whose_only_question_was_retired(team):
    round = open_round(team.operator, team.ann, team.bob, size=1)
    rate_next_chart(team.ann)
    rate_next_chart(team.bob)
    pain = create_phenotype(actor=team.operator, name="Pain")
    rate_next_chart(team.ann)

    retire_phenotype(actor=team.operator, phenotype=pain)
    assert (get_next_questions(team.bob), compute_round_progress(round).completed_fraction) == (None, 1)

    restore_phenotype(actor=team.operator, phenotype=pain)
    rate_next_chart(team.bob)
    assert ("Pain", False, "agreement") in list_labels(team.operator)
    assert Rating.objects.filter(phenotype=pain).count() == 2


def test_labels_of_a_retired_phenotype_do_not_exclude_charts_from_a_round(team):
    import_labels_csv(team.operator, build_labels_csv(range(10)))
    create_phenotype(actor=team.operator, name="Pain")
    for phenotype in team.operator.study.phenotypes.exclude(name="Pain"):
        retire_phenotype(actor=team.operator, phenotype=phenotype)
    assert open_round(team.operator, team.ann, team.bob).items.count() == 10


def test_the_name_of_a_retired_phenotype_is_rejected_with_the_reason(team):
    retire_phenotype(actor=team.operator, phenotype=team.alcohol)
    with pytest.raises(UserError, match="A retired phenotype is named"):
        create_phenotype(actor=team.operator, name="alcohol")
    with pytest.raises(UserError, match="Alcohol is retired"):
        get_phenotype_by_name(team.operator.study, "Alcohol")


def test_usage_constants_name_only_installed_models():
    model_names = {model._meta.model_name for model in apps.get_models(include_auto_created=True)}
    assert (OWNED_MODELS | USAGE_NAMES.keys()) - model_names == set()
