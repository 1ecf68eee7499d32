"""The page and the API accept the same phenotypes and store them in the same form."""

import re

import pytest
from django.urls import reverse

from annotations.phenotype_management.actions import create_phenotype
from annotations.phenotypes.models import Definition, Phenotype


def build_keywords(count, length):
    return [f"{number:0{length}}" for number in range(count)]


@pytest.fixture
def save_by_page(operator, admin_browser):
    def post_form(phenotype=None, name="Pain", text="", keywords=()):
        """Post the form as a browser does, with CRLF line ends."""
        if phenotype:
            url = reverse("edit-phenotype", args=[operator.study.pk, phenotype.pk])
        else:
            url = reverse("new-phenotype", args=[operator.study.pk])
        data = {"name": name, "text": re.sub(r"\r?\n", "\r\n", text), "keywords": ", ".join(keywords)}
        return admin_browser.post(url, data)

    return post_form


@pytest.mark.parametrize(
    ("text", "keywords"),
    [
        pytest.param("x" * 5001, [], id="long definition"),
        pytest.param("", build_keywords(150, 16), id="long keyword list"),
        pytest.param("", build_keywords(201, 3), id="too many keywords"),
        pytest.param("", build_keywords(1, 101), id="long keyword"),
    ],
)
def test_page_and_api_reject_the_same_values_with_the_same_message(save_by_page, admin_api, text, keywords):
    page_errors = save_by_page(text=text, keywords=keywords).context["form"].non_field_errors()
    response = admin_api.post("phenotypes/", name="Pain", definition=text, keywords=keywords)
    assert response.status_code == 400
    assert page_errors == [response.json()["detail"]]
    assert not Phenotype.objects.exists()


@pytest.mark.parametrize(
    ("text", "keywords", "expected_text", "expected_keywords"),
    [
        pytest.param("a\r\nb\n", [], "a\nb", [], id="line ends"),
        pytest.param("x\n" * 2499 + "xx", [], "x\n" * 2499 + "xx", [], id="longest definition"),
        pytest.param("", ["ache", " ache", "sore; tender"], "", ["ache", "sore", "tender"], id="separators"),
        pytest.param("", build_keywords(200, 8), "", build_keywords(200, 8), id="most keywords"),
    ],
)
def test_page_and_api_store_the_same_values(save_by_page, admin_api, text, keywords, expected_text, expected_keywords):
    save_by_page(name="From the page", text=text, keywords=keywords)
    admin_api.post("phenotypes/", name="From the API", definition=text, keywords=keywords)
    stored_values = list(Phenotype.objects.values_list("definition__text", "keywords"))
    assert stored_values == [(expected_text, expected_keywords)] * 2


def test_unchanged_save_on_the_page_adds_no_version_to_a_phenotype_from_the_api(save_by_page, admin_api):
    admin_api.post("phenotypes/", name="Pain", definition="Chronic.\r\nNot acute.")
    phenotype = Phenotype.objects.get()
    assert save_by_page(phenotype, text=phenotype.definition.text).status_code == 302
    assert Definition.objects.count() == 1


def test_unchanged_save_adds_no_version_to_a_definition_stored_with_crlf(operator, save_by_page):
    phenotype = create_phenotype(actor=operator, name="Pain")
    Definition.objects.update(text="Chronic.\r\nNot acute.")
    assert save_by_page(phenotype, text="Chronic.\nNot acute.").status_code == 302
    assert Definition.objects.count() == 1


def test_stored_keywords_beyond_the_limit_do_not_block_a_rename(operator, save_by_page):
    phenotype = create_phenotype(actor=operator, name="Pain")
    keywords = build_keywords(150, 16)
    Phenotype.objects.update(keywords=keywords)
    save_by_page(phenotype, name="Chronic pain", keywords=keywords)
    assert Phenotype.objects.values_list("name", "keywords").get() == ("Chronic pain", keywords)
