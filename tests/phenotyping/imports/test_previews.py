"""Previewing an upload, correcting how it is read, and starting its import."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from chartreview.notes.models import Note, Upload
from chartreview.records.models import Encounter, Fact
from tests.support.files import build_csv
from tests.support.records import import_records_csv
from tests.support.studies import run_queued_jobs

UNRECOGNISED_COLUMNS_CSV = build_csv(
    ["Ref", "Who", "Narrative", "Ward"], ["r1", "p1", "Feels well", "East"], ["r2", "p2", " ", "West"]
)


def upload_file(page_client, content, data):
    """Return the primary key of the new upload."""
    page_client.post_page("upload", content=content, file=SimpleUploadedFile("file.csv", data))
    return Upload.objects.get().pk


def build_corrections(**meanings):
    return {"column": list(meanings), "meaning": list(meanings.values()), "guess": [""] * len(meanings)}


def get_meanings(response):
    return [column.meaning for column in response.context["preview"].columns]


def test_guessed_columns_can_be_corrected_before_anything_is_imported(operator, page_client):
    response = page_client.post_page(
        "upload", content="notes", file=SimpleUploadedFile("Smith.csv", UNRECOGNISED_COLUMNS_CSV)
    )
    assert "needs a column named text" in response.context["preview"].problem
    corrections = {
        "column": ["Ref", "Who", "Narrative"],
        "meaning": ["note_id", "patient_id", "text"],
        "guess": ["attribute"] * 3,
    }
    assert (
        page_client.post_page("preview", Upload.objects.get().pk, **corrections).context["preview"].first_text
        == "Feels well"
    )
    assert not Note.objects.exists()

    page_client.post_page("preview", Upload.objects.get().pk, start="", **corrections)
    run_queued_jobs(operator)
    assert list(Note.objects.values_list("external_id", "attributes")) == [("r1", {"Ward": "East"})]
    assert not Upload.objects.exists()
    response = page_client.get_page("skipped-rows", operator.study.imports.get().pk)
    assert b"".join(response.streaming_content) == b'row,reason\r\n3,"Skipped for having no text"\r\n'


def test_only_files_in_the_servers_import_directory_can_be_selected(operator, page_client, settings, tmp_path):
    settings.IMPORT_FOLDER = tmp_path / "incoming"
    settings.IMPORT_FOLDER.mkdir()
    (tmp_path / "outside.csv").write_bytes(UNRECOGNISED_COLUMNS_CSV)
    (settings.IMPORT_FOLDER / "link.csv").symlink_to(tmp_path / "outside.csv")
    (settings.IMPORT_FOLDER / "notes.csv").write_bytes(build_csv(["note_id", "text"], [1, "inside"]))
    for name in ("../outside.csv", "link.csv", str(tmp_path / "outside.csv")):
        assert page_client.post_page("api-uploads-list", content="notes", server_file=name).status_code == 400
    upload_id = page_client.post_page("api-uploads-list", content="notes", server_file="notes.csv").json()["id"]
    page_client.post_page("api-uploads-start", upload_id)
    run_queued_jobs(operator)
    assert Note.objects.get().text == "inside"


def test_an_unreadable_file_is_rejected_and_discarded(operator, page_client):
    assert (
        "This is a PDF"
        in page_client.post_page("upload", content="notes", file=SimpleUploadedFile("a.pdf", b"%PDF-1.7")).text
    )
    assert not Upload.objects.exists()


def test_two_columns_with_one_meaning_are_reported_and_every_correction_is_kept(page_client):
    upload_id = upload_file(page_client, "notes", UNRECOGNISED_COLUMNS_CSV)
    response = page_client.post_page(
        "preview", upload_id, start="", **build_corrections(Ref="note_id", Who="note_id", Narrative="text")
    )
    assert "both “Ref” and “Who”" in response.context["preview"].problem
    assert get_meanings(response) == ["note_id", "note_id", "text", "attribute"]
    assert Upload.objects.get().job is None


def test_two_columns_of_labels_with_one_meaning_keep_their_corrections(labelled_operator, page_client):
    upload_id = upload_file(page_client, "labels", build_csv(["note_id", "A", "B"], ["n0", 1, 0]))
    response = page_client.post_page("preview", upload_id, **build_corrections(A="rater", B="rater"))
    assert "both “A” and “B”" in response.context["preview"].problem
    assert get_meanings(response) == ["note_id", "rater", "rater"]


def test_corrections_and_options_survive_a_new_session(operator, page_client):
    upload_id = upload_file(page_client, "notes", UNRECOGNISED_COLUMNS_CSV)
    choices = {"note_types": ["East"], "other_note_types": "North, upper"}
    page_client.post_page(
        "preview", upload_id, save="yes", **build_corrections(Narrative="text", Ward="note_type"), **choices
    )
    page_client.logout()
    page_client.force_login(operator.study.members.get().user)
    response = page_client.get_page("preview", upload_id)
    assert get_meanings(response) == ["attribute", "attribute", "text", "note_type"]
    assert "North, upper" in str(response.context["form"]["other_note_types"])
    assert [checkbox.data["selected"] for checkbox in response.context["form"]["note_types"]] == [True, False]


@pytest.mark.parametrize("field", ["note_types", "other_note_types"])
def test_a_note_type_with_a_comma_is_not_split(operator, page_client, field):
    rows = ["Consult, cardiology", "kept"], ["Consult", "skipped"], ["cardiology", "skipped too"]
    upload_id = upload_file(page_client, "notes", build_csv(["note_type", "text"], *rows))
    page_client.post_page("preview", upload_id, start="", **{field: "Consult, cardiology"})
    run_queued_jobs(operator)
    assert Note.objects.get().text == "kept"


def test_starting_a_file_twice_imports_it_once(operator, page_client):
    upload_id = upload_file(page_client, "notes", build_csv(["text"], ["one"]))
    page_client.post_page("preview", upload_id, start="")
    assert "no longer waiting" in page_client.post_page("preview", upload_id, start="").text
    assert operator.study.jobs.filter(kind="import_notes").count() == 1


def test_a_preview_of_labels_names_the_phenotypes_that_it_would_create(labelled_operator, page_client):
    upload_id = upload_file(page_client, "labels", build_csv(["note_id", "Alcohol", "Obesty"], ["n0", 1, 0]))
    assert "These phenotypes are new, and will be created: Obesty." in page_client.get_page("preview", upload_id).text


def test_a_roster_is_previewed_and_corrected_before_anything_is_imported(operator, page_client):
    import_records_csv(operator, "encounters", ["encounter_id", "patient_id", "age"], ["e1", "p", 30])
    upload_id = upload_file(
        page_client, "encounters", build_csv(["Stay", "subject_id", "Years"], ["e1", "p", 31], ["e2", "p", 32])
    )
    assert "needs a column named encounter_id" in page_client.get_page("preview", upload_id).context["preview"].problem
    corrections = build_corrections(Stay="encounter_id", Years="age")
    assert page_client.post_page("preview", upload_id, **corrections).context["preview"].remarks == [
        "New: 1 encounter.",
        "Already in the study: 1 encounter, of which 1 would get other details.",
    ]
    assert list(Encounter.objects.values_list("age", flat=True)) == [30]

    page_client.post_page("preview", upload_id, start="", **corrections)
    run_queued_jobs(operator)
    assert sorted(Encounter.objects.values_list("age", flat=True)) == [31, 32]
    assert not Upload.objects.exists()


@pytest.mark.parametrize(("kind", "meaning"), [("codes", "code"), ("results", "test"), ("medications", "medication")])
def test_structured_data_is_previewed_and_imported_through_the_api(operator, page_client, kind, meaning):
    def post_choices(url_name):
        url = reverse(url_name, args=[operator.study.pk, upload_id])
        return page_client.post(url, {"columns": {"Item": meaning}}, "application/json")

    import_records_csv(operator, "encounters", ["encounter_id", "patient_id"], ["e1", "p"])
    file = SimpleUploadedFile("file.csv", build_csv(["hadm_id", "Item", "value"], ["e1", "x", 1], ["e9", "y", 2]))
    upload_id = page_client.post_page("api-uploads-list", content=kind, file=file).json()["id"]
    new_remark, skipped_remark = post_choices("api-uploads-preview").json()["remarks"]
    assert new_remark == f"New: 1 {kind.removesuffix('s')}."
    assert skipped_remark.endswith("1 row (row 3).")
    assert not Fact.objects.exists()
    assert post_choices("api-uploads-start").status_code == 202
    run_queued_jobs(operator)
    assert list(Fact.objects.values_list("kind", "name")) == [(kind, "x")]


def test_a_truncated_preview_reports_its_row_limit(operator, page_client, monkeypatch):
    monkeypatch.setattr("phenotyping.imports.previews.records.MAX_PREVIEW_ROWS", 2)
    upload_id = upload_file(
        page_client, "encounters", build_csv(["encounter_id", "patient_id"], *([index, "p"] for index in range(3)))
    )
    assert page_client.get_page("preview", upload_id).context["preview"].remarks[:2] == [
        "These counts are of the first 2 rows.",
        "New: 2 encounters.",
    ]


def test_a_vocabulary_is_rejected_as_an_upload_to_preview(page_client):
    response = page_client.post_page(
        "api-uploads-list", content="vocabulary", file=SimpleUploadedFile("terms.csv", UNRECOGNISED_COLUMNS_CSV)
    )
    assert (response.status_code, Upload.objects.count()) == (400, 0)
