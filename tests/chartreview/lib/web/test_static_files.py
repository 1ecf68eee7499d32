"""Serving and inlining static files."""

import re
from urllib.parse import urljoin

import pytest
from django.templatetags.static import static

from chartreview.lib.web.static_files import inline_static
from chartreview.settings.static_files import compute_static_hash

RELATIVE_IMPORT_PATTERN = re.compile(r'(?:from|import) "(\.[^"]+)"')


def test_a_page_links_to_static_files_that_are_cached_permanently(client, db):
    urls = re.findall(r'"(/static/[^"]+)"', client.get("/nowhere/", follow=True).text)
    assert {static("css/site.css"), static("js/page.js")} <= set(urls)
    for url in urls:
        assert "immutable" in client.head(url)["Cache-Control"]


@pytest.mark.parametrize("pattern", ["js/**/*.js", "css/**/*.css"])
def test_every_relative_import_resolves_to_a_served_file(client, settings, pattern):
    imported_urls = set()
    for path in settings.STATIC_DIRECTORY.glob(pattern):
        url = static(path.relative_to(settings.STATIC_DIRECTORY).as_posix())
        imported_urls |= {urljoin(url, target) for target in RELATIVE_IMPORT_PATTERN.findall(path.read_text("utf-8"))}
    assert {client.head(url).status_code for url in imported_urls} == {200}


def test_a_url_with_an_outdated_hash_is_not_found(client, db):
    assert client.get("/static/0123456789ab/css/site.css").status_code == 404


def test_the_hash_changes_with_the_content_of_any_file(tmp_path):
    module_path = tmp_path / "js" / "module.js"
    module_path.parent.mkdir()
    module_path.write_text("export const value = 1;")
    original_hash = compute_static_hash(tmp_path)
    assert compute_static_hash(tmp_path) == original_hash
    module_path.write_text("export const value = 2;")
    assert compute_static_hash(tmp_path) != original_hash


def test_an_inlined_stylesheet_contains_its_imports():
    stylesheet = inline_static("css/site.css")
    assert stylesheet.count("--accent:") == 1
    assert "@import" not in stylesheet
