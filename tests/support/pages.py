"""Common steps and assertions on a Playwright page."""

from axe_playwright_python.sync_playwright import Axe

from tests.support.installation import PASSWORD

OFFLINE_BROWSER_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


def sign_in(page, name):
    page.goto("/")
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_role("navigation", name="Study").wait_for()
    return page


def enter_demo(page, role):
    """Sign in to the demo as the user with `role`."""
    page.goto("/demo/")
    page.get_by_role("button", name=f"Enter as {role}").click()
    page.get_by_role("navigation", name="Study").wait_for()
    return page


def open_tab(page, tab):
    page.get_by_role("navigation", name="Study").get_by_role("link", name=tab, exact=True).click()
    page.wait_for_load_state()  # A key that is pressed before the scripts have run is lost.


def upload_file(page, label, content):
    page.get_by_label(label).set_input_files({"name": "file.csv", "mimeType": "text/csv", "buffer": content})


def assert_accessible(page):
    # A colour that is still fading would be measured in the middle of its transition.
    page.evaluate("document.getAnimations().forEach(item => item instanceof CSSTransition && item.finish())")
    # Preloading copies imported stylesheets into style elements, which the content security policy blocks.
    results = Axe().run(page, options={"preload": False, "resultTypes": ["violations"]})
    assert results.violations_count == 0, f"{page.url}\n{results.generate_report()}"
