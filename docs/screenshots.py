"""Takes the manual's screenshots from the synthetic demo: python -m docs.screenshots"""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from tests.support.installation import Installation
from tests.support.pages import OFFLINE_BROWSER_FLAGS, enter_demo

IMAGES = Path(__file__).with_name("images")


def open_review(page: Page) -> None:
    enter_demo(page, "reviewer").goto("/studies/1/charts/25/")
    page.locator(".outline button").first.click()


def open_labelling(page: Page) -> None:
    enter_demo(page, "rater").get_by_role("link", name="Start labelling").click()
    page.wait_for_load_state()
    page.keyboard.press("n")


def open_disputes(page: Page) -> None:
    enter_demo(page, "senior").get_by_role("link", name="Start deciding").click()


def open_model(page: Page) -> None:
    enter_demo(page, "admin").goto("/studies/1/models/1/")


def main() -> None:
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        demo = Installation(Path(directory))
        with demo.start_server(command="demo"):
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE_BROWSER_FLAGS)
            page = browser.new_page(base_url=demo.url, viewport={"width": 1366, "height": 768})
            for open_page in (open_review, open_labelling, open_disputes, open_model):
                open_page(page)
                page.wait_for_load_state("networkidle")
                page.screenshot(path=IMAGES / f"{open_page.__name__.removeprefix('open_')}.png")


if __name__ == "__main__":
    main()
