"""Double clicks, stray Enter presses and unsaved input, in a real browser."""

import pyotp
import pytest
from playwright.sync_api import expect

from tests.support import files
from tests.support.installation import Installation
from tests.support.pages import open_tab, sign_in


@pytest.fixture(scope="module")
def server_url(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("forms"))
    installation.import_file("import_notes", files.build_notes_csv(range(10)))
    installation.import_file("import_labels", files.build_labels_csv(range(4)))
    installation.create_user("ada", "admin", "rater")
    installation.create_user("bob", "rater")
    with installation.start_web_server():
        yield installation.url


@pytest.fixture
def page(server_url, open_page):
    return sign_in(open_page(server_url), "ada")


def record_posts(page):
    urls = []

    def record_post(request):
        if request.method == "POST" and request.is_navigation_request():
            urls.append(request.url)

    page.on("request", record_post)
    return urls


def test_a_double_click_sends_a_form_once(page):
    page.goto("/studies/1/rounds/new/")
    posts = record_posts(page)
    page.get_by_role("button", name="Open the round").dblclick(delay=30)
    page.get_by_text("Round 1 is open.").wait_for()
    assert len(posts) == 1


def test_the_second_click_of_a_double_click_does_not_act_on_the_next_page(server_url, open_page):
    page = sign_in(open_page(server_url), "bob")
    page.goto("/two-step/")
    page.get_by_label("Code", exact=True).fill(pyotp.TOTP(page.locator("#secret").text_content()).now())
    page.get_by_role("button", name="Turn on").click()
    codes = page.get_by_label("Recovery codes").input_value()
    page.wait_for_load_state()
    page.get_by_role("link", name="I have kept them").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.wait_for_timeout(500)
    page.reload()
    expect(page.get_by_label("Recovery codes")).to_have_value(codes, timeout=30_000)


def test_enter_in_a_field_does_not_submit_a_form_with_several_fields(page):
    open_tab(page, "Models")
    posts = record_posts(page)
    page.get_by_text("Training options").click()
    page.locator("#train input:visible").first.press("Enter")
    page.goto("/studies/1/rounds/new/")
    page.get_by_label("Name", exact=True).press("Enter")
    page.get_by_role("checkbox", name="bob").press("Enter")
    open_tab(page, "People")
    assert posts == []


def test_saving_one_row_on_people_keeps_the_other_input(page):
    open_tab(page, "People")
    page.get_by_label("ada is a reviewer").check()
    page.get_by_label("bob is a senior").check()
    page.get_by_label("Username").fill("cy")
    page.get_by_role("button", name="Save the roles of bob").press("Enter")
    page.get_by_text("bob is now: rater, senior.").wait_for()
    expect(page.get_by_label("ada is a reviewer")).to_be_checked()
    expect(page.get_by_label("Username")).to_have_value("cy")


def test_a_form_keeps_its_input_when_an_error_redirects(page):
    open_tab(page, "Data")
    page.get_by_text("Erase a patient, or the study").click()
    page.get_by_label("Patient id").fill("unknown-17")
    page.keyboard.press("Enter")
    page.get_by_role("alert").wait_for()
    expect(page.get_by_label("Patient id")).to_be_visible()
    expect(page.get_by_label("Patient id")).to_have_value("unknown-17")
    assert "unknown-17" not in page.evaluate("JSON.stringify(sessionStorage)")


def test_a_form_still_works_after_signing_in_again_in_another_tab(page):
    page.goto("/tokens/")
    page.get_by_label("Name", exact=True).fill("Nightly")
    second_tab = page.context.new_page()
    # As for a tab that the browser has frozen: it does not hear that the session ended.
    second_tab.add_init_script("BroadcastChannel.prototype.postMessage = () => {}")
    page.context.clear_cookies(name="chartreview")
    sign_in(second_tab, "ada")
    page.get_by_role("button", name="Create token").click()
    key = page.locator("#key").input_value()
    page.reload()
    expect(page.locator("#key")).to_have_value(key)
