import re

from playwright.sync_api import expect

from tests.support import files
from tests.support.pages import assert_accessible, sign_in

SELECT_PHRASE = """(text, phrase) => {
    const node = [...text.childNodes].find((child) => child.data?.includes(phrase));
    const start = node.data.indexOf(phrase);
    getSelection().setBaseAndExtent(node, start, node, start + phrase.length);
}"""


def test_an_admin_starts_from_keywords_and_corrects_the_model(embedded_installation, open_page):
    embedded_installation.import_file("import_notes", files.build_notes_csv(range(70)))
    embedded_installation.import_file("import_labels", files.build_labels_csv(range(60)))
    embedded_installation.create_user("ada", "admin")
    with embedded_installation.start_server():
        page = sign_in(open_page(embedded_installation.url), "ada")
        page.goto("/studies/1/phenotypes/1/keywords/")
        page.get_by_label("New keywords").fill("vodka")
        page.keyboard.press("Enter")
        page.get_by_role("heading", name="24 charts with a match").wait_for()
        page.get_by_role("button", name="Add drinks").click()
        page.get_by_role("row", name="n0").get_by_text("drinks", exact=True).wait_for()
        expect(page.locator("[hx-trigger]")).to_have_count(0, timeout=90_000)
        assert_accessible(page)

        def train_and_open_model(version):
            page.goto("/studies/1/models/")
            page.get_by_role("button", name="Train Alcohol").click()
            page.get_by_role("link", name=f"v{version},").click()

        def open_chart(number):
            page.goto(f"/studies/1/charts/{number + 1}/?phenotype=1")

        train_and_open_model(1)
        open_chart(9)
        expect(page.get_by_text("This is a test chart, so it takes no corrections")).to_be_visible()

        open_chart(61)
        page.locator(".text").evaluate(SELECT_PHRASE, "café")
        page.get_by_role("button", name="This is evidence").click()
        expect(page.locator(".text .confirmed")).to_have_text("café")
        page.keyboard.press("z")
        expect(page.locator(".text .confirmed")).to_have_count(0)
        page.keyboard.type("/morbidly obese")
        page.keyboard.press("Escape")
        page.keyboard.press("e")
        expect(page.locator(".text .confirmed").first).to_contain_text("morbidly")

        open_chart(60)
        page.locator(".text mark.for").first.click()
        page.keyboard.press("d")
        expect(page.locator(".text .rejected").first).to_be_visible()
        assert_accessible(page)
        page.goto("/studies/1/corrections/")
        expect(page.get_by_text("2 changes waiting")).to_be_visible()
        assert_accessible(page)

        train_and_open_model(2)
        page.get_by_role("link", name="See what became of each phrase").click()
        assert_accessible(page)
        for chart, before, after in [
            ("n60", "Highlighted for", "Not highlighted"),
            ("n61", "Not highlighted", "Highlighted for"),
        ]:
            cells = page.get_by_role("row", name=re.compile(f"^{chart}")).get_by_role("cell")
            expect(cells).to_contain_text(["vidence", before, after])
