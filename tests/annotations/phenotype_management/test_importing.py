"""Importing a table of phenotypes, and starting one from a template."""

import io
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.urls import reverse

from annotations.phenotype_management.importing import import_phenotypes
from annotations.phenotype_management.phenotype_files import read_phenotype_file
from chartreview.lib.exceptions import UserError
from chartreview.studies.models import AuditEvent, Study
from tests.support.studies import import_labels_csv


def import_text(actor, text, **options):
    return import_phenotypes(actor=actor, file=io.BytesIO(text.encode()), **options)


def list_stored_phenotypes(study):
    return [(phenotype.name, phenotype.definition.text, phenotype.keywords) for phenotype in study.phenotypes.all()]


@pytest.fixture
def labelled_team(team):
    import_text(team.operator, "name,definition,keywords\nAlcohol,Drinks daily,vodka\n")
    import_labels_csv(team.operator, b"note_id,Alcohol,Obesity\nn1,1,1\n")
    return team


@pytest.mark.parametrize(
    "text",
    [
        'name,definition,keywords\nGout,Urate crystals,"tophus, urate > 7"\n',
        "Phenotype;Description;Keywords\nGout;Urate crystals;tophus | urate > 7\n",
        "name,definition,keyword\nGout,,tophus\ngout,Urate crystals,urate > 7\n",
        json.dumps([{"name": "Gout", "definition": "Urate crystals", "keywords": ["tophus", "urate > 7"]}]),
    ],
)
def test_every_layout_gives_the_same_phenotype(text):
    [entry] = read_phenotype_file(io.BytesIO(text.encode())).entries
    assert (entry.name, entry.text, entry.keywords) == ("Gout", "Urate crystals", ["tophus", "urate > 7"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name\n", "no phenotypes"),
        ("title,definition\nGout,Crystals\n", "no column called “name”"),
        ("name,definition\n,Crystals\n", "Row 2: The name is empty"),
        ("name\nGout\n```\n", "Row 3: The name has no letter"),
        ("name,definition\nGout,Crystals\ngout,Pain\n", "Row 3: An earlier row"),
    ],
)
def test_a_malformed_file_is_rejected_with_its_cause(text, message):
    with pytest.raises(UserError, match=message):
        read_phenotype_file(io.BytesIO(text.encode()))


def test_a_definition_that_lists_column_names_is_not_the_header():
    text = b'name,definition\nGout,"Crystals, patient, note, date, or label"\n'
    assert [entry.name for entry in read_phenotype_file(io.BytesIO(text)).entries] == ["Gout"]


def test_an_import_adds_and_updates_and_an_empty_cell_changes_nothing(labelled_team):
    operator = labelled_team.operator
    report = import_text(operator, "name,definition,keywords,owner\nalcohol,,gin,x\nObesity,,,x\nGout,Crystals,,x\n")
    assert report == ["Read 3 phenotypes: 1 added, 1 updated, 1 unchanged.", "These columns were not read: owner."]
    expected = [("Alcohol", "Drinks daily", ["gin"]), ("Obesity", "", []), ("Gout", "Crystals", [])]
    assert list_stored_phenotypes(operator.study) == expected


def test_a_rejected_row_leaves_nothing_imported(labelled_team):
    operator = labelled_team.operator
    state_before = (list_stored_phenotypes(operator.study), AuditEvent.objects.count())
    with pytest.raises(UserError, match="Row 3: This changes the definition of Alcohol"):
        import_text(operator, "name,definition\nGout,Crystals\nAlcohol,Drinks weekly\n")
    assert (list_stored_phenotypes(operator.study), AuditEvent.objects.count()) == state_before


@pytest.mark.parametrize(("change", "alcohol_label_count"), [("wording", 1), ("meaning", 0)])
def test_only_a_replaced_definition_can_change_the_meaning(labelled_team, change, alcohol_label_count):
    text = "name,definition\nAlcohol,Drinks weekly\nObesity,A first definition\n"
    import_text(labelled_team.operator, text, definition_change=change)
    assert labelled_team.alcohol.labels.filter(current=True).count() == alcohol_label_count
    assert labelled_team.obesity.labels.filter(current=True).count() == 1


def test_the_command_creates_the_study_only_if_the_file_is_accepted(transactional_db, tmp_path):
    path = tmp_path / "phenotypes.csv"
    path.write_text(f"name\n{'x' * 101}\n")
    with pytest.raises(SystemExit, match="Row 2"):
        call_command("import_phenotypes", str(path), study="New")
    assert not Study.objects.exists()
    path.write_text("name\nGout\nAsthma\n")
    call_command("import_phenotypes", str(path), study="New")
    assert list_stored_phenotypes(Study.objects.get()) == [("Gout", "", []), ("Asthma", "", [])]


@pytest.mark.parametrize("url_name", ["import-phenotypes", "api-phenotypes-import"])
def test_the_page_and_the_api_import_a_file(operator, admin_browser, url_name):
    file = SimpleUploadedFile("phenotypes.csv", b"name\nGout\n")
    response = admin_browser.post(reverse(url_name, args=[operator.study.pk]), {"file": file}, follow=True)
    assert "Read 1 phenotype: 1 added." in response.text
    assert list_stored_phenotypes(operator.study) == [("Gout", "", [])]


def test_every_template_is_a_valid_phenotype(admin_api):
    templates = admin_api.get("phenotypes/templates/").json()
    assert [admin_api.post("phenotypes/", **template).status_code for template in templates] == [201] * 10
    assert list_stored_phenotypes(admin_api.actor.study) == [tuple(template.values()) for template in templates]


def test_a_template_fills_in_the_form_and_is_offered_until_its_name_is_used(team, admin_browser):
    url = reverse("new-phenotype", args=[team.operator.study.pk])
    page = admin_browser.get(url).text
    assert "?template=depression" in page
    assert "?template=obesity" not in page
    assert 'value="LVEF &lt;= 30, ' in admin_browser.get(url, {"template": "advanced-heart-disease"}).text
