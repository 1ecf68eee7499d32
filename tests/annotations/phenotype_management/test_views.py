"""Retiring, restoring and deleting a phenotype on the pages and through the API."""

from django.urls import reverse

from annotations.phenotypes.models import Phenotype


def test_the_pages_retire_restore_and_delete_a_phenotype(team, admin_browser):
    arguments = [team.operator.study.pk, team.alcohol.pk]
    page = admin_browser.post(reverse("remove-phenotype", args=arguments), {"operation": "retire"}, follow=True)
    assert "Restore Alcohol" in page.text
    page = admin_browser.post(reverse("restore-phenotype", args=arguments), follow=True)
    assert "Edit Alcohol" in page.text
    admin_browser.post(reverse("remove-phenotype", args=arguments), {"operation": "delete"})
    assert [phenotype.name for phenotype in Phenotype.all_objects.all()] == ["Obesity"]


def test_the_api_retires_restores_and_deletes_a_phenotype(team, create_client, admin_browser):
    list_url = reverse("api-phenotypes-list", args=[team.operator.study.pk])
    detail_url = f"{list_url}{team.alcohol.pk}/"

    def list_names(**query):
        return [phenotype["name"] for phenotype in admin_browser.get(list_url, query).json()["results"]]

    def set_retired(retired):
        return admin_browser.post(f"{detail_url}change/", {"retired": retired}, "application/json").json()["retired"]

    assert set_retired(True) is True
    assert (list_names(), list_names(retired="true")) == (["Obesity"], ["Alcohol"])
    assert set_retired(False) is False
    assert create_client(team.ann).delete(detail_url).status_code == 403
    assert admin_browser.delete(detail_url).status_code == 204
    assert admin_browser.get(detail_url).status_code == 404
