"""Idle sign-out in a real browser, with the limit shortened and the page's own clock left alone."""

from playwright.sync_api import expect

from tests.support.installation import PASSWORD, Installation
from tests.support.pages import assert_accessible, open_tab, sign_in
from tests.support.round_server import serve_round

IDLE_SECONDS = 18


def test_a_session_lasts_while_any_tab_is_active_and_its_expiry_keeps_the_draft(tmp_path, open_page):
    installation = Installation(tmp_path, CHARTREVIEW_IDLE_MINUTES=str(IDLE_SECONDS / 60))
    with serve_round(installation, ["ann"], [60]):
        page = sign_in(open_page(installation.url), "ann")
        open_tab(page, "Label")
        page.keyboard.press("1")
        page.get_by_text("Draft saved").wait_for()
        second_tab = page.context.new_page()
        second_tab.goto("/tokens/")
        for _ in range(IDLE_SECONDS + 2):
            page.mouse.wheel(0, 10)
            page.wait_for_timeout(1000)
        assert (page.locator("h1").text_content(), second_tab.locator("h1").text_content()) == ("n60", "API tokens")
        assert not second_tab.get_by_role("alertdialog").is_visible()

        page.get_by_role("alertdialog").wait_for()
        page.keyboard.press("Enter")
        expect(page.get_by_role("alertdialog")).to_be_hidden()
        page.route("**/draft/", lambda route: route.abort())
        page.locator("[name=comment]").fill("Not delivered")
        for tab in (page, second_tab):
            tab.get_by_text("Your session has ended").wait_for()
        assert_accessible(page)
        assert page.request.get("/api/studies/").status == 401

        page.unroute("**/draft/")
        page.get_by_label("Username").fill("ann")
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        expect(page.locator(".primary")).to_contain_text("Submit: 1 present", timeout=60_000)
        expect(page.locator("[name=comment]")).to_have_value("Not delivered")

        second_tab.goto("/tokens/")
        second_tab.get_by_role("button", name="ann").click()
        second_tab.get_by_role("button", name="Sign out").click()
        page.get_by_text("Your session has ended").wait_for(timeout=IDLE_SECONDS * 500)
