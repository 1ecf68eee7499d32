from playwright.sync_api import expect

from tests.support.files import build_csv
from tests.support.pages import assert_accessible, open_tab, sign_in, upload_file

NOTES = build_csv(
    ["Ref", "Who", "Narrative", "note_type", "encounter_id"],
    ["r1", "p1", "Chest pain on exertion.", "Consult, cardiology", "e1"],
    ["r2", "p2", "Slept well.", "Nursing", "e2"],
    ["r3", "p3", "Seen in clinic.", "Consult", "e3"],
)
ROSTER = build_csv(
    ["Stay", "patient_id", "admittime", "age"], ["e1", "p1", "2024-03-31 14:00", 61], ["e9", "p9", "", 47]
)


def choose_meaning(page, column, meaning):
    previous_form = page.locator("#preview").element_handle()
    page.get_by_label(f"Read {column} as").select_option(meaning)
    previous_form.wait_for_element_state("hidden")  # htmx has replaced it
    expect(page.locator(".htmx-settling")).to_have_count(0)


def test_a_preview_keeps_its_corrections_and_a_roster_is_imported_and_undone(embedded_installation, open_page):
    embedded_installation.create_user("ada", "admin")
    with embedded_installation.start_server():
        page = sign_in(open_page(embedded_installation.url), "ada")
        open_tab(page, "Data")
        upload_file(page, "File of notes", NOTES)
        page.get_by_role("button", name="Preview the notes").click()
        page.wait_for_url("**/uploads/*/")
        # Resizing sets a style attribute, which htmx must not copy: the content security policy would block that.
        page.get_by_label("Other types to import").evaluate("field => (field.style.height = '9em')")
        for column, meaning in (("Narrative", "text"), ("Ref", "note_id"), ("Who", "note_id")):
            choose_meaning(page, column, meaning)
        expect(page.get_by_role("alert")).to_contain_text("both “Ref” and “Who”")
        choose_meaning(page, "Who", "patient_id")
        with page.expect_response(lambda response: response.status == 204 and "/uploads/" in response.url):
            page.get_by_label("Consult, cardiology").check()
        page.keyboard.press("Enter")
        page.reload()
        expect(page.get_by_label("Read Narrative as")).to_have_value("text")
        expect(page.get_by_label("Consult, cardiology")).to_be_checked()
        assert_accessible(page)
        page.get_by_role("button", name="Import the notes").dblclick()
        page.get_by_text("Added 1 note.", exact=True).wait_for()

        page.get_by_role("link", name="Structured data").click()
        page.get_by_label("File", exact=True).set_input_files(
            {"name": "a.csv", "mimeType": "text/csv", "buffer": ROSTER}
        )
        page.get_by_role("button", name="Preview the file").click()
        page.wait_for_url("**/uploads/*/")
        choose_meaning(page, "Stay", "encounter_id")
        expect(page.get_by_text("New: 2 encounters.")).to_be_visible()
        page.get_by_role("button", name="Import the encounters").click()
        page.get_by_text("Added 2 encounters.", exact=True).wait_for()

        open_tab(page, "Data")
        page.get_by_role("link", name="Undo import 2").click()
        expect(page.get_by_role("heading", level=1)).to_have_text("Undo import 2, of encounters?")
        assert_accessible(page)
        page.get_by_role("button", name="Undo this import").click()
        page.get_by_text("Removed 2 encounters, 2 roster rows.").wait_for()
