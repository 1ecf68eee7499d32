"""How a page reacts when a job that it polls ends."""

import pytest
from playwright.sync_api import expect

from tests.support import files
from tests.support.pages import assert_accessible, sign_in, upload_file
from tests.support.servers import wait_until

POLL_THEN_LEAVE = "() => { htmx.ajax('GET', '/poll'); setTimeout(() => (location.href = '/away'), 100); }"


@pytest.fixture
def page(embedded_installation, open_page):
    embedded_installation.create_user("ada", "admin")
    with embedded_installation.start_web_server():
        page = sign_in(open_page(embedded_installation.url), "ada")
        page.set_default_timeout(30_000)
        yield page


def finish_job_during_navigation(page, header):
    """Answer a poll with `header` during a navigation, and return the navigation's pending route."""
    pending_routes = {}
    page.goto("/studies/1/models/")
    page.route(
        lambda url: url.endswith(("/poll", "/away")),
        lambda route: pending_routes.update({route.request.url[-4:]: route}),
    )
    page.evaluate(POLL_THEN_LEAVE)
    wait_until(
        lambda: page.wait_for_timeout(50) or len(pending_routes) == 2, "both requests"
    )  # routes run only inside a call
    pending_routes["poll"].fulfill(headers=header)
    page.wait_for_timeout(1000)
    return pending_routes["away"]


def test_a_finished_job_does_not_interrupt_a_navigation_but_refreshes_after_a_download(page):
    for header in ({"HX-Refresh": "true"}, {"HX-Redirect": "/studies/1/"}):
        finish_job_during_navigation(page, header).fulfill(content_type="text/html", body="<h1>Elsewhere</h1>")
        page.get_by_role("heading", name="Elsewhere").wait_for()

    download = finish_job_during_navigation(page, {"HX-Redirect": "/studies/1/"})
    download.fulfill(headers={"Content-Disposition": "attachment"}, body="a,b")
    page.locator("nav [aria-current]", has_text="Home").wait_for()


def test_a_job_that_ends_keeps_unsaved_input_and_otherwise_refreshes_the_page(embedded_installation, open_page):
    embedded_installation.import_file("import_notes", files.build_notes_csv(range(20)))
    embedded_installation.import_file("import_labels", files.build_labels_csv(range(20)))
    embedded_installation.create_user("ada", "admin")
    api = embedded_installation.create_api_session()
    study_url = f"{embedded_installation.url}/api/studies/1"
    with embedded_installation.start_web_server():
        job = api.post(f"{study_url}/models/", json={}).json()
        edited_page = sign_in(open_page(embedded_installation.url), "ada")
        untouched_page = edited_page.context.new_page()
        for page in (untouched_page, edited_page):
            page.goto("/studies/1/models/")
        edited_page.get_by_text("Import a shared model").click()
        upload_file(edited_page, "Bundle", b"chosen")
        edited_page.get_by_text("Training options").click()
        seed_field = edited_page.get_by_label("Seed")
        seed_field.fill("12")

        api.post(f"{study_url}/jobs/{job['id']}/cancel/").raise_for_status()
        for page in (untouched_page, edited_page):
            page.get_by_text("Cancelled", exact=True).wait_for()
        expect(untouched_page.get_by_role("button", name="Refresh the page")).to_have_count(0)
        edited_page.keyboard.type("3")
        expect(seed_field).to_have_value("123")
        assert edited_page.get_by_label("Bundle").input_value().endswith("file.csv")
        assert_accessible(edited_page)

        with edited_page.expect_navigation():
            edited_page.get_by_role("button", name="Refresh the page").click()
        expect(seed_field).to_have_value("123")
