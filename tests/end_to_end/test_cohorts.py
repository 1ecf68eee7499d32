import csv

from playwright.sync_api import expect

from tests.support import files
from tests.support.pages import assert_accessible, open_tab, sign_in


def test_a_reviewer_turns_a_search_into_a_cohort_and_reviews_it_by_keyboard(embedded_installation, open_page):
    embedded_installation.import_file("import_notes", files.build_notes_csv(range(69)))
    embedded_installation.import_file("import_labels", files.build_labels_csv(range(60)))
    embedded_installation.run_study_command("train", "--model=sparse-logistic")
    embedded_installation.create_user("rita", "reviewer")
    with embedded_installation.start_web_server():
        page = sign_in(open_page(embedded_installation.url), "rita")

        def press_and_get_heading(key):
            with page.expect_navigation():
                page.keyboard.press(key)
            return page.locator("h1").inner_text()

        open_tab(page, "Search")
        expect(page.get_by_label("Words or phrases")).to_be_focused()
        page.keyboard.type("vodka OR obese")
        press_and_get_heading("Enter")
        assert_accessible(page)
        page.get_by_role("link", name="Make this a cohort").press("Enter")
        expect(page.locator("#count")).to_contain_text("35 charts")
        page.get_by_role("button", name="Add a phenotype").press("Enter")
        page.keyboard.type("Alc")
        expect(page.locator("#count")).to_contain_text("23 charts")
        assert_accessible(page)
        page.get_by_label("Name", exact=True).fill("Drinkers")
        press_and_get_heading("Enter")

        expect(page.get_by_role("link", name="Review 3 charts")).to_be_focused()
        first = press_and_get_heading("Enter")
        expect(page.locator("mark.for.current").first).to_be_in_viewport()
        assert_accessible(page)
        press_and_get_heading("x")
        press_and_get_heading("k")
        expect(page.get_by_role("button", name="Withdraw")).to_be_visible()
        for width in (768, 390, 1366):
            page.set_viewport_size({"width": width, "height": 768})
            for element in page.locator(".decide :is(button, .tag)").all():
                expect(element).to_be_in_viewport(ratio=1)
        page.go_back()
        assert press_and_get_heading("u") == first
        second = press_and_get_heading("y")
        third = press_and_get_heading("x")
        press_and_get_heading("y")
        expect(page.get_by_role("status")).to_contain_text("That was the last")
        assert press_and_get_heading("u") == third
        press_and_get_heading("y")
        with page.expect_download() as download:
            page.get_by_role("link", name="Export CSV").press("Enter")
        rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
        reviewed = {row["chart_id"]: row["present"] for row in rows if row["person"] == "rita"}
        assert reviewed == {first: "1", second: "0", third: "1"}
