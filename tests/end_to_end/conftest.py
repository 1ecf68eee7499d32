"""Fixtures for the production stack and the browser."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.support import servers
from tests.support.database_templates import create_migrated_postgres
from tests.support.installation import Installation
from tests.support.pages import OFFLINE_BROWSER_FLAGS

PAGE_TIMEOUT_MS = 90_000


@pytest.fixture
def postgres_server():
    if not servers.find_postgres_directory():
        pytest.skip("PostgreSQL's server programs (initdb) are not installed")
    with create_migrated_postgres() as server:
        yield server


@pytest.fixture
def redis_url():
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not installed")
    with servers.start_redis() as url:
        yield url


@pytest.fixture
def production_installation(tmp_path, postgres_server, redis_url):
    return Installation(tmp_path, DATABASE_URL=postgres_server.url, REDIS_URL=redis_url)


@pytest.fixture(params=["embedded", "production"])
def installation(request):
    """An installation on each stack in turn."""
    return request.getfixturevalue(f"{request.param}_installation")


@pytest.fixture(scope="package")
def browser():
    """One Chromium process for all of these tests."""
    executable = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not executable:
        pytest.skip("Chromium is not installed")
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        # Playwright leaves an event loop running in this thread, which Django would take for asynchronous code.
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        yield playwright.chromium.launch(executable_path=executable, args=OFFLINE_BROWSER_FLAGS)


@pytest.fixture
def open_page(browser):
    """A function that opens a page in a new browser profile. A script error or a blocked resource fails the test."""
    errors = []

    def record_policy_violation(message):
        if "Content Security Policy" in message.text:
            errors.append(message.text)

    def open_page_in_new_context(url, **options):
        context = browser.new_context(base_url=url, viewport={"width": 1366, "height": 768}, **options)
        context.set_default_timeout(PAGE_TIMEOUT_MS)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", record_policy_violation)
        return page

    yield open_page_in_new_context
    for context in browser.contexts:
        context.close()
    assert not errors
