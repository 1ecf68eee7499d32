"""The path of a new user, from an empty data directory to highlights."""

import gzip
import re

import pytest
from playwright.sync_api import expect

from tests.support import files
from tests.support.installation import PASSWORD, Installation
from tests.support.pages import assert_accessible, open_tab, upload_file
from tests.support.servers import wait_until


@pytest.fixture
def embedded_installation(tmp_path):
    """Override the shared fixture, so that the server creates its data directory and its database."""
    return Installation(tmp_path, migrated=False)


def test_the_first_admin_imports_trains_and_reads_highlights(installation, open_page):
    with installation.start_server():
        page = open_page(installation.url)
        page.goto(re.search(r"http\S+/setup/\S+", installation.log.read_text())[0])
        page.get_by_label("Username").fill("ada")
        page.get_by_label("Password", exact=True).fill(PASSWORD)
        page.get_by_label("Password confirmation").fill(PASSWORD)
        page.keyboard.press("Enter")
        page.get_by_label("Name", exact=True).fill("Trial")
        page.get_by_role("button", name="Create study").click()

        page.get_by_role("link", name="Import notes").click()
        upload_file(page, "File of notes", gzip.compress(files.build_notes_csv(range(80))))
        page.get_by_role("button", name="Preview the notes").click()
        page.get_by_role("button", name="Import the notes").click()
        page.get_by_text("Added 80 notes.", exact=True).wait_for()
        upload_file(page, "File of labels", files.build_labels_csv(range(60)))
        page.get_by_role("button", name="Preview the labels").click()
        page.get_by_role("button", name="Import the labels").click()
        page.get_by_text("Added 120 labels for 2 phenotypes.", exact=True).wait_for()

        open_tab(page, "Models")
        expect(page.get_by_text("1 worker running")).to_be_visible()
        page.get_by_role("button", name="Train all").click()
        page.get_by_text("Trained 2 models.").wait_for()

        open_tab(page, "Charts")
        page.get_by_label("Chart, note or patient id").fill("n69")  # unlabelled, with both conditions
        page.keyboard.press("Enter")
        expect(page.locator(".row.flagged")).to_have_count(2)
        assert page.locator(".text").text_content() == files.build_note_text(69)
        assert_accessible(page)
        page.keyboard.press("1")
        assert re.search("drinks|vodka|daily", "".join(page.locator("mark.current").all_text_contents()))
        expect(page.locator(".text mark.c1")).to_have_count(0)

        page.keyboard.press("/")
        page.keyboard.type("CAFÉ")
        expect(page.locator(".find output")).to_have_text("1 of 1")
        assert page.evaluate("[...CSS.highlights.get('found')].map(String)") == ["café"]

        page.get_by_role("button", name="Second opinion").click()
        page.get_by_text("Showing integrated gradients").wait_for()
        assert page.locator("mark.current").first.text_content() in ("drinks", "vodka", "daily")

        installation.import_file("import_notes", files.build_notes_csv([81]))
        wait_until(lambda: len(installation.export_table("predictions")) == 81 * 2, "the worker to score the new note")
    assert "Traceback" not in installation.log.read_text()
    assert "ERROR" not in installation.log.read_text()
