from playwright.sync_api import expect

from tests.support.files import build_csv, build_notes_csv
from tests.support.pages import assert_accessible, open_tab, sign_in, upload_file

LABELS = build_csv(
    ["note_id", "rater", "Edema", "Pneumonia"],
    ["n0", "Jane Doe", 1, -1],
    ["n1", "Jane Doe", "maybe", 0],
    ["n0", "Li Wei", 1, 1],
)


def choose_value_meaning(page, value, meaning):
    previous_form = page.locator("#preview").element_handle()
    page.get_by_label(f"Read “{value}” as").select_option(meaning)
    previous_form.wait_for_element_state("hidden")  # htmx has replaced it
    expect(page.locator(".htmx-settling")).to_have_count(0)


def test_the_preview_asks_what_values_mean_and_keeps_the_answers(embedded_installation, open_page):
    embedded_installation.import_file("import_notes", build_notes_csv(range(4)))
    embedded_installation.create_user("ada", "admin")
    with embedded_installation.start_server():
        page = sign_in(open_page(embedded_installation.url), "ada")
        open_tab(page, "Data")
        upload_file(page, "File of labels", LABELS)
        page.get_by_role("button", name="Preview the labels").click()
        expect(page.get_by_role("alert")).to_contain_text("Row 2: “Pneumonia”")
        choose_value_meaning(page, "-1", "unsure")
        expect(page.get_by_role("alert")).to_contain_text("Row 3: “Edema”")
        choose_value_meaning(page, "maybe", "blank")
        page.reload()
        expect(page.get_by_label("Read “-1” as")).to_have_value("unsure")
        expect(page.get_by_text("It has ratings by 2 raters.")).to_be_visible()
        assert_accessible(page)
        page.get_by_role("button", name="Import the labels").dblclick()
        page.get_by_text("Added 5 ratings for 2 phenotypes.").first.wait_for()
