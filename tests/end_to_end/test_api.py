"""The API on a real server with its worker."""

import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support import files, studies
from tests.support.installation import Installation
from tests.support.pages import assert_accessible, sign_in

MANUAL = Path(__file__).parents[2] / "docs/api.md"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A server on which the manual's script has run."""
    installation = Installation(tmp_path_factory.mktemp("api"))
    (installation.directory / "notes.csv").write_bytes(files.build_notes_csv(range(80)))
    (installation.directory / "labels.csv").write_bytes(files.build_labels_csv(range(60)))
    session = installation.create_api_session()
    token = session.headers["Authorization"].removeprefix("Token ")
    [create_api_client] = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    with installation.start_server():
        output = run_python(
            installation, "-c", create_api_client, CHARTREVIEW_URL=installation.url, CHARTREVIEW_TOKEN=token
        )
        yield SimpleNamespace(installation=installation, session=session, script_output=output, study="/api/studies/2")


def run_python(installation, *arguments, **environment):
    result = subprocess.run(
        [sys.executable, *arguments],
        cwd=installation.directory,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr + installation.log.read_text()
    return result.stdout


def test_the_manuals_script_goes_from_files_to_a_cohort(server):
    cohort = {line.split("\t")[0] for line in server.script_output.splitlines()}
    assert cohort == {f"n{number}" for number in range(80) if files.get_true_labels(number)["Alcohol"]}


def test_a_real_worker_scores_a_posted_text(server):
    response = server.session.post(
        f"{server.installation.url}{server.study}/scores/", json={"text": files.build_note_text(300)}
    )
    assert {score["phenotype"]: score["positive"] for score in response.json()} == files.get_true_labels(300)


def test_a_user_creates_a_token_and_tries_an_endpoint_from_the_reference(server, open_page):
    server.installation.create_user("ada", "admin")
    page = sign_in(open_page(server.installation.url), "ada")
    page.get_by_role("button", name="ada").click()
    page.get_by_role("link", name="API tokens").click()
    page.get_by_label("Name").fill("Nightly import")
    page.get_by_role("button", name="Create token").click()
    assert len(page.get_by_label("Copy your new token").input_value()) == 40
    assert_accessible(page)

    page.get_by_role("link", name="API reference").click()
    page.get_by_text("studies", exact=True).click()
    page.get_by_text("/api/studies/", exact=True).first.click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    page.get_by_text('"name": "Trial"').wait_for()
    assert_accessible(page)


def create_api_objects(server):
    """Create an object with the id 1 for most resources."""

    def post(path, **options):
        server.session.post(f"{server.installation.url}{server.study}/{path}/", **options).raise_for_status()

    post("members", json={"username": "script", "roles": ["rater", "senior"]})
    post("vocabularies/upload", files={"files": ("terms.csv", studies.VOCABULARY_CSV)})
    post("rules", json={"name": "Old", "conditions": [{"test": "older", "number": 80}]})
    for rater, answer in (("ann", 1), ("bob", 0)):
        post("labels", data={"rater": rater}, files={"file": files.build_csv(["note_id", "Alcohol"], ["n70", answer])})
    post("rounds", json={"name": "Pilot", "purpose": "pilot", "raters": ["script"], "ratings_per_chart": 1, "size": 2})
    post("uploads", data={"content": "notes"}, files={"file": ("more.csv", files.build_notes_csv(range(80, 83)))})
    post("worksheets/next")
    post("disputes/next")


def test_generated_requests_cause_no_server_error(server):
    """The requests name objects that exist, because nearly all others would get a 404 response."""
    installation = server.installation
    create_api_objects(server)
    (installation.directory / "schemathesis.toml").write_text('[parameters]\n"path.study_id" = 2\n"path.id" = 1\n')
    run_python(
        installation,
        *("-m", "schemathesis.cli", "run", f"{installation.url}/api/schema/?format=json"),
        *("--header", f"Authorization: {server.session.headers['Authorization']}", "--checks", "not_a_server_error"),
        *("--phases", "fuzzing", "--max-examples", "4", "--seed", "1", "--generation-database", "none"),
        *("--request-timeout", "120"),
    )
    assert "Traceback" not in installation.log.read_text()
