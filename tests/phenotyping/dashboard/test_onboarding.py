"""The link to the next set-up step that an admin sees on each page of a new study."""

import re

import pytest
from django.urls import reverse

from annotations.phenotype_management.actions import create_phenotype
from phenotyping.dashboard.onboarding import OnboardingStatus
from tests.support.files import build_notes_csv
from tests.support.rating import open_round
from tests.support.studies import create_member, import_notes_csv


def get_link_text(page_client, url_name):
    match = re.search(r"When you are done here, <a [^>]*>(.*?)</a>", page_client.get_page(url_name).text)
    return match[1] if match else None


@pytest.fixture
def operator_with_notes(operator):
    import_notes_csv(operator, build_notes_csv(range(5)))
    return operator


@pytest.fixture
def operator_with_phenotype(operator_with_notes):
    create_phenotype(actor=operator_with_notes, name="Alcohol")
    return operator_with_notes


def test_an_empty_study_links_to_the_import_from_other_pages(page_client):
    assert get_link_text(page_client, "members") == "import the notes"
    assert get_link_text(page_client, "data") is None


def test_a_study_with_notes_links_to_a_new_phenotype(operator_with_notes, page_client):
    assert get_link_text(page_client, "data") == "define a phenotype"


def test_adding_another_phenotype_returns_to_the_form(operator_with_notes, page_client):
    url = reverse("new-phenotype", args=[operator_with_notes.study.pk])
    assert page_client.post(url, {"name": "Alcohol", "another": ""}).url == url


def test_a_study_with_a_phenotype_links_to_the_members_from_other_pages(operator_with_phenotype, page_client):
    assert get_link_text(page_client, "phenotypes") == "invite the team"
    assert get_link_text(page_client, "members") is None


def test_a_study_with_a_team_links_to_a_new_round_until_it_has_one(operator_with_phenotype, page_client):
    raters = [create_member(operator_with_phenotype, name, "rater") for name in ("ann", "bob")]
    assert get_link_text(page_client, "members") == "open a round of labelling"
    open_round(operator_with_phenotype, *raters)
    assert get_link_text(page_client, "members") is None


def test_a_study_with_imported_labels_links_to_training(labelled_operator):
    assert OnboardingStatus(labelled_operator.study).get_next_step() == ("models", "train the models")
