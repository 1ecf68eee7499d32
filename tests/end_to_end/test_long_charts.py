from playwright.sync_api import expect

from tests.support import files
from tests.support.pages import open_tab, sign_in


def test_a_chart_of_500_notes_opens_with_a_few_and_its_evidence_leads_to_the_last(embedded_installation, open_page):
    notes = [
        [number, f"n{number}", "train", "Summary", "2020-01-01", files.build_note_text(number)] for number in range(60)
    ]
    notes += [
        [
            f"x{number}",
            "long",
            "train",
            "Nursing",
            f"{2000 + number // 12}-{1 + number % 12:02}-01",
            f"Quiet night {number}. " * 20,
        ]
        for number in range(499)
    ]
    notes += [["last", "long", "train", "Social work", "2050-01-01", "She drinks vodka daily."]]
    embedded_installation.import_file(
        "import_notes",
        files.build_csv(["note_id", "patient_id", "split", "note_type", "note_date", "text"], *notes),
        "--unit=patient",
    )
    embedded_installation.import_file(
        "import_labels", files.build_labels_csv(range(60)).replace(b"note_id", b"patient_id")
    )
    embedded_installation.run_study_command("train", "--model=sparse-logistic")
    embedded_installation.create_user("ada", "reviewer")
    with embedded_installation.start_web_server():
        page = sign_in(open_page(embedded_installation.url), "ada")
        open_tab(page, "Charts")
        page.get_by_role("link", name="Alcohol", exact=True).click()
        link = page.get_by_role("link", name="long", exact=True).evaluate("link => link.href")
        assert page.goto(link).text().count("<article") < 30
        expect(page.locator("article").last.locator("mark.current").first).to_be_in_viewport()
        expect(page.locator(".note-link")).to_have_count(500)
        expect(page.locator(".note-link.marked").last).to_contain_text("Social work 1 Jan 2050")
        page.keyboard.press("/")
        page.keyboard.type("night 498")
        expect(page.locator(".find output")).to_have_text("1 of 20")
