"""Rating and adjudication in a real browser, and by concurrent API clients."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from tests.support import files
from tests.support.pages import assert_accessible, open_tab, sign_in
from tests.support.round_server import serve_round

MIN_READING_TIME_MS = 900  # The page ignores Enter on an unchanged chart for slightly less than this.


def activate_by_keyboard(page, name):
    """Press Tab until the control with the text `name` has the focus, then press Enter."""
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent").strip() == name:
            with page.expect_navigation():
                return page.keyboard.press("Enter")
    raise AssertionError(f"{name} cannot be reached by keyboard")


def test_a_disagreement_is_adjudicated_by_keyboard_and_its_label_is_trained_on(embedded_installation, open_page):
    embedded_installation.create_user("sam", "senior", "admin")
    with serve_round(embedded_installation, ["ann", "bob"], [60, 61, 62, 63]) as list_rows:
        for name, drinkers in (("ann", ["n60", "n63"]), ("bob", ["n60"])):
            page = sign_in(open_page(embedded_installation.url), name)
            activate_by_keyboard(page, "Start labelling")
            for rated_count in range(4):
                page.get_by_text(f"{rated_count} rated by you").wait_for()
                page.wait_for_timeout(MIN_READING_TIME_MS)
                if page.locator("h1").text_content() in drinkers:
                    page.keyboard.press("1")
                    expect(page.locator(".primary")).to_contain_text("Submit: 1 present, the other 1 absent")
                page.keyboard.press("Enter")
            page.get_by_text("No chart is waiting for you").wait_for()

        page = sign_in(open_page(embedded_installation.url), "sam")
        activate_by_keyboard(page, "Agreement")
        activate_by_keyboard(page, "Alcohol")
        expect(page.locator("dd b")).to_contain_text("0.50")
        assert_accessible(page)
        activate_by_keyboard(page, "Disputes")
        expect(page.locator(".case")).to_have_count(1)
        assert_accessible(page)
        for wrong_key, correction_key in (("3", "u"), ("2", "b")):  # undo the first mistake, and amend the second
            page.keyboard.press(wrong_key)
            with page.expect_navigation():
                page.keyboard.press("Enter")
            with page.expect_navigation():
                page.keyboard.press(correction_key)
        expect(page.locator(".case")).to_contain_text("Decided absent by sam")
        page.keyboard.press("1")
        page.keyboard.press("r")
        page.keyboard.type("Vodka daily\n")
        page.get_by_text("No dispute is waiting").wait_for()
        assert_accessible(page)
        activate_by_keyboard(page, "Home")
        activate_by_keyboard(page, "Train all")
        page.get_by_text("Trained 2 models.").wait_for()

        [decided] = [label for label in list_rows("labels") if label["source"] == "adjudication"]
        assert (decided["chart_id"], decided["positive"], decided["reason"]) == ("n63", True, "Vodka daily")
        imported_positive_count = sum(
            files.get_true_labels(number)["Alcohol"] and number % 5 != 4 for number in range(60)
        )
        assert (
            next(model for model in list_rows("models") if model["phenotype"] == "Alcohol")["positives"]
            == imported_positive_count + 2
        )


def test_answers_survive_an_outage_and_a_sign_out_and_are_submitted_once(embedded_installation, open_page):
    with serve_round(embedded_installation, ["ann"], [60, 63, 66, 72]) as list_rows:
        page = sign_in(open_page(embedded_installation.url), "ann")
        open_tab(page, "Label")
        status = page.locator(".saving")
        present = page.get_by_role("radio", name="Present").first
        text = page.locator(".text").text_content()
        page.evaluate("window.find('drinks vodka')")
        page.keyboard.press("1")
        expect(present).to_be_checked()
        page.keyboard.press("Shift+Digit2")
        expect(status).to_have_text("Draft saved")
        assert_accessible(page)

        page.context.set_offline(True)
        page.keyboard.press("c")
        page.keyboard.type("typed while offline")
        page.keyboard.press("Escape")
        expect(status).to_have_text("Not saved. Retrying…")
        page.keyboard.press("Enter")
        expect(status).to_have_text("Not submitted. Retrying…")
        page.keyboard.press("Escape")
        expect(status).to_have_text("Not saved. Retrying…")
        page.context.set_offline(False)
        expect(status).to_have_text("Draft saved", timeout=15_000)

        page.context.clear_cookies(name="chartreview")
        page.keyboard.press("2")
        expect(page.get_by_role("alert")).to_contain_text("signed out")
        page.on("dialog", lambda dialog: dialog.accept())
        open_tab(sign_in(page, "ann"), "Label")
        expect(present).to_be_checked()
        expect(page.locator(".primary")).to_contain_text("2 present")
        expect(page.get_by_label("Comment")).to_have_value("typed while offline")

        # Opened only now, since a sign-out clears every tab.
        stale_tab = page.context.new_page()
        stale_tab.goto(page.url)
        expect(stale_tab.get_by_role("radio", name="Present").first).to_be_checked()

        page.keyboard.down("Enter")
        page.get_by_text("1 rated by you").wait_for()
        page.evaluate(
            "document.body.dispatchEvent(new KeyboardEvent('keydown', {key: 'Enter', code: 'Enter', bubbles: true}))"
        )
        for _ in range(12):
            page.keyboard.down("Enter")  # held, so these repeat
            page.wait_for_timeout(100)
        page.keyboard.up("Enter")

        stale_tab.keyboard.press("1")
        expect(stale_tab.get_by_role("alert")).to_contain_text("another tab")
        alcohol, obesity = list_rows("ratings")
        [[_, start, end]] = alcohol["evidence"]
        assert (text[start:end], obesity["answer"], obesity["comment"]) == (
            "drinks vodka",
            "present",
            "typed while offline",
        )

        page.keyboard.press("b")
        page.get_by_text("Amending").wait_for()
        page.get_by_role("radio", name="Absent").last.check()
        page.keyboard.press("ArrowDown")  # scrolls, and leaves the answer alone
        page.locator(".primary").click()
        page.get_by_text("1 rated by you").wait_for()
        assert [(rating["answer"], rating["current"]) for rating in list_rows("ratings")[1:]] == [
            ("present", False),
            ("absent", True),
        ]


def test_eight_raters_at_once_give_500_charts_exactly_two_ratings_each(installation):
    installation.import_file("import_notes", files.build_notes_csv(range(500)))
    names = [f"rater{number}" for number in range(8)]
    with ThreadPoolExecutor(2) as pool:
        sessions = list(pool.map(lambda name: installation.create_api_session(name, "rater"), names))
    admin = installation.create_api_session()
    study_url = f"{installation.url}/api/studies/1"

    def rate_all_charts(name, session):
        confirmed = []
        while (response := session.post(f"{study_url}/worksheets/next/")).status_code == 200:
            sheet = response.json()
            answer = "present" if (len(confirmed) + sheet["id"]) % 3 else "absent"
            sheet["answers"] = [question | {"answer": answer} for question in sheet["questions"]]
            session.post(f"{study_url}/worksheets/{sheet['id']}/submit/", json=sheet).raise_for_status()
            confirmed.append((sheet["chart_id"], name, answer))
        assert response.status_code == 204
        return confirmed

    with installation.start_server(), ThreadPoolExecutor(8) as pool:
        admin.post(f"{study_url}/phenotypes/", json={"name": "Pain"}).raise_for_status()
        admin.post(f"{study_url}/rounds/", json={"name": "All", "raters": names}).raise_for_status()
        confirmed = [rating for ratings in pool.map(rate_all_charts, names, sessions) for rating in ratings]

    stored = [(row["chart_id"], row["rater"], row["answer"]) for row in installation.export_table("ratings")]
    assert sorted(stored) == sorted(confirmed)
    assert Counter(chart for chart, _, _ in stored) == {f"n{number}": 2 for number in range(500)}
    agreed = [
        chart for (chart, _), count in Counter((chart, answer) for chart, _, answer in stored).items() if count == 2
    ]
    assert sorted(row["chart_id"] for row in installation.export_table("labels")) == sorted(agreed)
    assert "ERROR" not in installation.log.read_text()
