"""Mapping the values of a file of labels in the preview and the API."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from chartreview.notes.models import Upload
from tests.support.files import build_notes_csv
from tests.support.label_files import get_labels
from tests.support.studies import import_notes_csv, run_queued_jobs

CODED_CSV = b"note_id,Edema\nn0,1.0\nn1,-1.0\nn2,-1\nn3,-1\n"


@pytest.fixture
def actor(operator):
    import_notes_csv(operator, build_notes_csv(range(4)))
    return operator


def test_the_api_maps_values(actor, page_client):
    def post_values(values):
        file = SimpleUploadedFile("labels.csv", CODED_CSV)
        return page_client.post_page("api-labels-list", file=file, values=json.dumps(values))

    assert post_values(["unsure"]).status_code == 400
    assert post_values({"-1": "unsure"}).json()["report"][1] == "Left unlabelled for being unsure: 3 labels."


def test_the_preview_asks_what_a_value_means(actor, page_client):
    page_client.post_page("upload", content="labels", file=SimpleUploadedFile("labels.csv", CODED_CSV))
    upload_id = Upload.objects.get().pk
    response = page_client.post_page("preview", upload_id, start="")
    assert "Row 3: “Edema”" in response.context["preview"].problem
    assert "Read “-1” as" in response.text

    url = reverse("api-uploads-preview", args=[actor.study.pk, upload_id])
    preview = page_client.post(url, {"values": {"-1.0": "unsure"}}, "application/json").json()
    assert (preview["problem"], preview["values"]) == ("", [{"value": "-1", "meaning": "unsure"}])

    page_client.post_page("preview", upload_id, start="", value="-1", value_meaning="absent")
    run_queued_jobs(actor)
    assert get_labels(actor) == {"Edema": {"n0": True, "n1": False, "n2": False, "n3": False}}


def test_a_failed_import_keeps_its_upload_and_choices(actor, page_client):
    page_client.post_page("upload", content="labels", file=SimpleUploadedFile("labels.csv", CODED_CSV))
    url = reverse("api-uploads-start", args=[actor.study.pk, Upload.objects.get().pk])
    page_client.post(url, {"values": {"9": "blank"}}, "application/json")
    run_queued_jobs(actor)
    preview = page_client.get_page("preview", Upload.objects.get().pk).context["preview"]
    assert "Row 3: “Edema”" in preview.problem
    assert [(item.value, item.meaning) for item in preview.values] == [("-1", ""), ("9", "blank")]
