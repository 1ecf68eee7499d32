"""The labelling page under reloads, outages, other scales and small screens. The tests share one server."""

from itertools import count
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.support import files
from tests.support.installation import Installation
from tests.support.pages import assert_accessible, open_tab, sign_in
from tests.support.slow_link import open_slow_link

TIMEOUT_MS = 60_000
# They span the 400 ms before a draft is sent, its time in transit, and the time after its acknowledgement.
RELOAD_DELAYS_MS = range(0, 1000, 50)
# Pairs of POST delay and page delay in seconds. With the first, a draft arrives after the reloaded page has started.
# With the second, it is acknowledged to the old page while the new one, rendered without it, is still in transit.
LINK_DELAYS = [(0.4, 0), (0.15, 0.4)]
SCALES = {
    "Alcohol": "present = positive\nunsure = senior\nabsent = negative",
    "Obesity": "yes = positive\nno = negative",
    "Pain": "definite = positive\nprobable = positive\nuncertain = negative\ndefinitely not = negative",
    "Falls": "yes = positive\ncannot tell = senior\nconflicting = senior\nno = negative",
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("labelling"))
    installation.import_file("import_notes", files.build_notes_csv(range(40)))
    installation.create_user("ann", "rater", "senior", "reviewer")
    api = installation.create_api_session()

    def call_api(method, path, **body):
        response = api.request(method, f"{installation.url}/api/studies/1/{path}/", json=body or None)
        assert response.ok, response.text
        return response.json()

    with installation.start_web_server():
        for name, scale in SCALES.items():
            call_api("POST", "phenotypes", name=name, scale=scale)
        yield SimpleNamespace(port=installation.port, call_api=call_api, round_numbers=count(1))


@pytest.fixture
def link(server):
    with open_slow_link(server.port) as link:
        yield link


@pytest.fixture
def close_round(server):
    """Open a round of two charts for Ann, and yield a function that closes it."""
    name = f"Round {next(server.round_numbers)}"
    round = server.call_api("POST", "rounds", name=name, raters=["ann"], ratings_per_chart=1, size=2)

    def close_round():
        server.call_api("POST", f"rounds/{round['id']}/change", open=False)

    yield close_round
    close_round()


@pytest.fixture
def page(link, close_round, open_page):
    page = sign_in(open_page(link.url), "ann")
    open_tab(page, "Label")
    return page


def read_answers(page):
    controls = "row => row.querySelector('select, :checked')?.value ?? ''"
    return page.locator(".row").evaluate_all(f"rows => rows.map({controls})")


def fetch_worksheet(page):
    return page.request.get(f"/api/studies/1/worksheets/{page.url.split('/')[-2]}/").json()


def wait_for_status(page, text):
    expect(page.locator(".saving")).to_have_text(text, timeout=TIMEOUT_MS)


def test_a_reload_at_any_delay_after_a_keystroke_on_a_slow_link_loses_nothing(page, link):
    expected_comment = ""
    for index, delay in enumerate(RELOAD_DELAYS_MS):
        link.post_delay, link.page_delay = LINK_DELAYS[index % len(LINK_DELAYS)]
        page.get_by_label("Comment").focus()
        page.keyboard.press("End")
        # The page times the reload from the keystroke itself, so load on the test process does not change the delay.
        page.evaluate(f"addEventListener('input', () => setTimeout(() => location.reload(), {delay}), {{once: true}})")
        with page.expect_navigation():
            page.keyboard.press("a")
        assert page.get_by_label("Comment").input_value() == expected_comment + "a", f"delay {delay} ms"

        page.get_by_label("Comment").focus()
        page.keyboard.press("End")
        page.keyboard.press("b")
        expected_comment += "ab"
        expect(page.locator(".saving")).not_to_have_text("Saving…", timeout=TIMEOUT_MS)
        assert page.locator(".saving").text_content() == "Draft saved", f"delay {delay} ms"
    assert fetch_worksheet(page)["comment"] == expected_comment


def test_a_duplicated_tab_is_detected_although_it_starts_with_the_same_storage(page):
    page.keyboard.press("1")
    wait_for_status(page, "Draft saved")
    with page.expect_popup() as popup:
        page.evaluate("open(location.href)")
    duplicate = popup.value
    duplicate.wait_for_load_state()
    page.keyboard.press("2")
    wait_for_status(page, "Draft saved")
    duplicate.keyboard.press("3")
    expect(duplicate.get_by_role("alert")).to_contain_text("another tab", timeout=TIMEOUT_MS)

    duplicate.on("dialog", lambda dialog: dialog.accept())
    duplicate.reload()
    assert read_answers(duplicate) == ["present", "yes", "", ""]
    expect(duplicate.get_by_text("newer answers from another tab")).to_be_visible()


def test_browser_storage_holds_no_note_text_and_no_saved_comment_after_leaving(page):
    dump_storage = "JSON.stringify([{...sessionStorage}, {...localStorage}])"
    page.evaluate("getSelection().selectAllChildren(document.querySelector('.text'))")
    page.keyboard.press("1")
    page.get_by_label("Comment").fill("my remark")
    wait_for_status(page, "Draft saved")
    expect(page.locator(".quotes q")).to_contain_text("COURSE")
    stored = page.evaluate(dump_storage)
    assert "my remark" in stored
    assert not [word for word in ["COURSE", *files.FILLER_WORDS] if word in stored]
    open_tab(page, "My ratings")
    assert "my remark" not in page.evaluate(dump_storage)


def test_a_submit_while_offline_is_retried_until_it_arrives(page, server):
    chart_id = page.locator("h1").text_content()
    page.context.set_offline(True)
    page.keyboard.press("1")
    page.keyboard.press("Enter")
    wait_for_status(page, "Not submitted. Retrying…")
    page.context.set_offline(False)
    wait_for_status(page, "The last chart is saved")
    ratings = server.call_api("GET", "ratings")["results"]
    answers = [rating["answer"] for rating in ratings if rating["chart_id"] == chart_id]
    assert answers == ["present", "no", "definitely not", "no"]


def test_a_chart_of_a_closed_round_says_so_and_becomes_read_only(page, close_round):
    close_round()
    page.keyboard.press("1")
    wait_for_status(page, "Not saved")
    expect(page.get_by_role("alert")).to_contain_text("This round is closed")
    page.reload()
    page.keyboard.press("2")
    assert read_answers(page) == ["", "", "", ""]
    expect(page.get_by_role("link", name="Go to the next chart")).to_be_visible()
    assert_accessible(page)


def test_shift_and_a_number_gives_an_unsure_answer_or_else_changes_nothing(page):
    def press_for_every_phenotype(modifier):
        for digit in "1234":
            page.keyboard.press(f"{modifier}Digit{digit}")
        return read_answers(page)

    assert press_for_every_phenotype("") == ["present", "yes", "definite", "yes"]
    assert press_for_every_phenotype("Shift+") == ["unsure", "yes", "definite", "cannot tell"]
    assert press_for_every_phenotype("Shift+") == ["unsure", "yes", "definite", "conflicting"]
    page.keyboard.press("Shift+Digit3")
    expect(page.get_by_text("The scale of Pain has no unsure answer")).to_be_visible()
    page.keyboard.press("-")
    assert read_answers(page) == ["unsure", "yes", "uncertain", "conflicting"]


def test_the_note_and_the_panel_fit_a_phone_and_a_tablet(page, close_round):
    def assert_layout_fits():
        for width in (390, 768):
            page.set_viewport_size({"width": width, "height": 844})
            assert page.locator(".text").bounding_box()["width"] >= 320, (page.url, width)
            assert page.locator(".scroller").bounding_box()["height"] >= 200, (page.url, width)
            overflows = "elements => elements.filter(element => element.scrollWidth > element.clientWidth).length"
            assert page.locator("html, .panel, .rows, .details").evaluate_all(overflows) == 0, (page.url, width)

    assert_layout_fits()
    page.keyboard.press("Shift+Digit1")
    page.keyboard.press("Enter")
    wait_for_status(page, "The last chart is saved")
    close_round()
    open_tab(page, "Disputes")
    assert_layout_fits()
    page.goto("/studies/1/charts/1/")
    assert_layout_fits()
