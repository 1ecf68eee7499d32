"""The demo, and the accessibility of every page."""

import pytest
import requests
from playwright.sync_api import expect

from tests.support import files
from tests.support.demo import ROLES, iterate_pages
from tests.support.installation import Installation
from tests.support.pages import assert_accessible, enter_demo

DISPLAY_MODES = [("light", {"width": 1366, "height": 768}), ("dark", {"width": 820, "height": 1180})]
LIST_CLIPPED_NAMES = """[...document.querySelectorAll('.row .name, .correcting select')]
    .filter(element => element.scrollWidth > element.clientWidth).map(element => element.textContent)"""


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """An installation that holds three notes of its own, while it serves the demo."""
    installation = Installation(tmp_path_factory.mktemp("demo"))
    installation.import_file("import_notes", files.build_notes_csv(range(3)))
    with installation.start_server(command="demo"):
        yield installation


def test_a_reviewer_goes_from_the_home_page_to_a_highlight(demo, open_page):
    page = enter_demo(open_page(demo.url), "reviewer")
    page.get_by_role("link", name="Alcohol abuse").click()
    page.locator("tbody a").first.click()
    expect(page.locator("mark.current").first).to_be_in_viewport()
    expect(page.locator(".row").nth(9)).to_be_in_viewport(ratio=1)


def test_every_page_is_accessible_in_both_colour_schemes_and_viewports(demo, open_page):
    pages = {role: enter_demo(open_page(demo.url), role) for role in ROLES}
    for page in pages.values():
        expect(page.get_by_role("heading", level=1)).to_have_text("Synthetic discharge summaries")
    visited_names = set()
    for name, page in iterate_pages(pages | {"nobody": open_page(demo.url)}):
        for colour_scheme, viewport in DISPLAY_MODES:
            page.emulate_media(color_scheme=colour_scheme)
            page.set_viewport_size(viewport)
            assert_accessible(page)
            assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"], name
            assert page.evaluate(LIST_CLIPPED_NAMES) == [], name
        visited_names.add(name)
    assert {"worksheet", "adjudicate", "chart", "comparison", "survey", "sign-in", "api-reference"} < visited_names


def test_the_demo_does_not_change_the_real_data_directory(demo):
    assert len(demo.export_table("notes")) == 3


def test_the_ordinary_server_has_no_demo_sign_in(embedded_installation):
    with embedded_installation.start_web_server():
        assert requests.get(f"{embedded_installation.url}/demo/").status_code == 404
