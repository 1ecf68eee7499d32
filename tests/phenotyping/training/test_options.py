"""The training options, as the page, the API and the command accept them."""

import pytest
from django.core.management import call_command

from chartreview.lib.exceptions import UserError
from chartreview.records.scope import NoteScope
from phenotyping.training.actions import request_retraining
from phenotyping.training.configuration import resolve_plan
from phenotyping.training.models import TrainingConfiguration

EXPECTED_OPTIONS = {"kind": "naive-bayes", "input": "words", "settings": {"folds": "3"}, "search": 2, "seed": 7}


def get_requested_options(actor):
    options = actor.study.jobs.get(kind="train").arguments["options"]
    assert options.pop("reset") is False
    return options


def test_the_page_passes_on_each_option(labelled_operator, page_client):
    page_client.post_page("models", **EXPECTED_OPTIONS | {"settings": "folds=3"})
    assert get_requested_options(labelled_operator) == EXPECTED_OPTIONS


def test_the_api_passes_on_each_option(labelled_operator, admin_api):
    admin_api.post("models/", **EXPECTED_OPTIONS)
    assert get_requested_options(labelled_operator) == EXPECTED_OPTIONS


def test_the_command_passes_on_each_option(labelled_operator):
    flags = ["--model=naive-bayes", "--input=words", "--set=folds=3", "--search=2", "--seed=7"]
    call_command("train", "--study=Trial", "--phenotype=Alcohol", *flags)
    assert get_requested_options(labelled_operator) == EXPECTED_OPTIONS


@pytest.mark.parametrize("options", [{"search": 0}, {"search": 201}, {"seed": -1}])
def test_the_action_rejects_an_integer_option_that_is_out_of_range(labelled_operator, options):
    with pytest.raises(UserError, match="The seed must be from 0"):
        request_retraining(actor=labelled_operator, options=options)


def test_the_form_keeps_its_input_after_an_error(labelled_operator, page_client):
    page = page_client.post_page("models", kind="logistic", settings="ngrams=99", seed=3).text
    assert "ngrams must be" in page
    assert 'value="logistic" selected' in page
    assert 'value="ngrams=99"' in page
    assert 'name="seed" value="3"' in page
    assert not labelled_operator.study.jobs.filter(kind="train").exists()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ("logistic", "concepts", {"c": "3"}, NoteScope(["Triage"], 24), 4, 7)),
        (
            {"settings": {"folds": "3"}},
            ("logistic", "concepts", {"c": "3", "folds": "3"}, NoteScope(["Triage"], 24), 4, 7),
        ),
        ({"input": "words"}, ("logistic", "words", {}, NoteScope(["Triage"], 24), 1, 7)),
        ({"kind": "forest"}, ("forest", "words", {}, NoteScope(["Triage"], 24), 1, 7)),
        ({"note_types": [], "hours": None, "seed": 0}, ("logistic", "concepts", {"c": "3"}, NoteScope(), 4, 0)),
        ({"reset": True}, ("cnn", "words", {}, NoteScope(), 1, 0)),
    ],
)
def test_an_explicit_option_overrides_the_stored_one(options, expected):
    note_scope = {"note_types": ["Triage"], "hours": 24}
    configuration = TrainingConfiguration(
        kind="logistic", input="concepts", overrides={"c": "3"}, note_scope=note_scope, trial_count=4, seed=7
    )
    plan = resolve_plan(configuration, options)
    recipe = plan.recipe
    assert (recipe.kind, recipe.input, recipe.overrides, recipe.scope, plan.trial_count, plan.seed) == expected
