"""Visits every page of a running demo, as found in the URL configuration."""

import re

from tests.access import ALLOWED_ROLES
from tests.support.files import build_csv
from tests.support.servers import wait_until
from tests.support.urls import build_url, list_routes

ROLES = ("admin", "reviewer", "rater", "senior")
QUERIES = {
    "agreement-cell": ["?a=simulated-rater-1&b=simulated-rater-2&row=absent&column=absent"],
    "chart": ["", "?phenotype=1&cohort=1"],
    "charts": ["", "?phenotype=1"],
}


def call_api(page, path, **body):
    """Call the API with the session of `page`: GET, or POST if there is a `body`."""
    token = re.search(r'"X-CSRFToken": "(\w+)"', page.locator("body").get_attribute("hx-headers"))[1]
    method = page.request.post if body else page.request.get
    response = method(f"/api/studies/1/{path}/", headers={"X-CSRFToken": token}, **body)
    assert response.ok, response.text()
    return response.json() if response.body() else None


def build_csv_upload(*rows):
    return {"name": "file.csv", "mimeType": "text/csv", "buffer": build_csv(*rows)}


def wait_for_jobs(admin):
    wait_until(lambda: {job["state"] for job in call_api(admin, "jobs")["results"]} == {"done"}, "the jobs")


def import_and_undo_note(admin):
    call_api(
        admin, "notes", multipart={"file": build_csv_upload(["patient_id", "text"], ["mistake", "Imported in error."])}
    )
    wait_for_jobs(admin)
    import_id = max(source["id"] for source in call_api(admin, "imports")["results"])
    call_api(admin, f"imports/{import_id}/undo", data={"confirmed": True})
    wait_for_jobs(admin)


def create_demo_fixtures(pages):
    """Create each kind of object that a page shows and the demo lacks. Return the URL arguments that are not 1."""
    admin = pages["admin"]
    import_and_undo_note(admin)
    phenotype = call_api(admin, "phenotypes/1")["name"]
    call_api(admin, "cohorts", data={"name": "Flagged", "criteria": {"phenotypes": [{"phenotype": phenotype}]}})
    call_api(admin, "rules/preset", data={"preset": "frequent-flyers"})
    call_api(admin, "vocabularies/upload", multipart={"files": build_csv_upload(["id", "term"], ["C1", "metastatic"])})
    upload = call_api(
        admin, "uploads", multipart={"content": "notes", "file": build_csv_upload(["text"], ["No pain."])}
    )
    models = [{"kind": "logistic"}, {"kind": "naive-bayes"}]
    comparison = call_api(admin, "comparisons", data={"phenotypes": [phenotype], "models": models})
    call_api(admin, "phrases", data={"name": "Phrases", "models": ["Seeded CNN"]})
    call_api(admin, "rounds/1/change", data={"open": False})
    rating = {"size": 20, "raters": ["demo-rater"], "ratings_per_chart": 1}
    survey = call_api(admin, "surveys", data={"name": "Survey", "phenotype": phenotype, **rating})
    wait_for_jobs(admin)
    worksheet = call_api(pages["rater"], "worksheets/next", data={})
    created = {"comparison": comparison, "survey": survey, "upload": upload, "worksheet": worksheet}
    return {name: row["id"] for name, row in created.items()} | {"table": "codebook"}


def iterate_pages(pages):
    """Open each URL that returns a whole page, as a role that may see it. Yield its name and the browser's page.

    `pages` has a page for each role, and one for "nobody". A URL that fails may need an object from
    `create_demo_fixtures`.
    """
    routes = [(name, route) for name, route in list_routes() if not name.startswith("api-") or name == "api-reference"]
    url_arguments = {key: 1 for _, route in routes for key in re.findall(r"<int:(\w+)_id>", route)}
    url_arguments |= create_demo_fixtures(pages)
    for name, route in [("demo-entry", "/demo/"), *routes]:
        allowed_roles = [role for role in ("nobody", *ROLES) if role in ALLOWED_ROLES.get(name, ["nobody"])]
        for role in allowed_roles if name == "home" else allowed_roles[:1]:
            for query in QUERIES.get(name, [""]):
                page = pages[role]
                url = build_url(name, route, url_arguments) + query
                response = page.request.get(url, max_redirects=0)
                assert response.status < 400 or response.status == 405, url
                if response.body().lstrip().lower().startswith(b"<!doctype html>"):
                    page.goto(url)
                    page.locator("h1").first.wait_for()  # A script renders the API reference.
                    yield name, page
