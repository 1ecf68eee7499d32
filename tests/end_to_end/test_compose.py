"""The services of docker-compose.yml, run as plain processes."""

import re
import shutil

import pytest
import requests

from tests.support import compose, files
from tests.support.installation import PASSWORD, Installation
from tests.support.servers import find_postgres_directory, wait_until


def test_only_the_proxy_is_published_and_every_service_is_unprivileged_and_health_checked():
    services = compose.load_services()
    assert [name for name, service in services.items() if "ports" in service] == ["proxy"]
    for service in services.values():
        assert str(service["user"]).split(":")[0] not in ("0", "root")
        assert service["healthcheck"]["test"]
    assert not re.search(r"PASSWORD(:-|: [^$])", (compose.ROOT / "docker-compose.yml").read_text())


def test_no_container_depends_on_the_file_modes_of_the_clone():
    mounts = [mount for service in compose.load_services().values() for mount in service.get("volumes", [])]
    assert [mount for mount in mounts if mount.startswith(".")] == []
    copied_paths = re.findall(r"COPY --chmod=644 (\S+)", (compose.ROOT / "Dockerfile").read_text())
    assert copied_paths == ["deploy/Caddyfile", "deploy/database.sql"]
    assert {f"!{path}" for path in copied_paths} <= set((compose.ROOT / ".dockerignore").read_text().split())


def test_the_web_server_and_the_workers_mount_the_import_directory_read_only():
    services = compose.load_services()
    [import_directory] = re.findall(r"CHARTREVIEW_IMPORT_FOLDER=(\S+)", (compose.ROOT / "Dockerfile").read_text())
    for name in ("web", "worker"):
        assert f"imports:{import_directory}:ro" in services[name]["volumes"]


@pytest.fixture
def deployment(tmp_path):
    if not (find_postgres_directory() and all(map(shutil.which, ["caddy", "redis-server", "wget"]))):
        pytest.skip("PostgreSQL, Redis, Caddy or wget is not installed")
    with compose.Deployment(tmp_path) as deployment:
        deployment.start()
        for name in deployment.services:
            wait_until(lambda name=name: deployment.is_healthy(name), name)
        yield deployment


def test_the_compose_files_services_run_a_study_behind_the_proxy(deployment):
    assert not deployment.was_healthy_without_role
    browser = requests.Session()
    browser.trust_env = False
    browser.verify = str(deployment.certificate)
    [setup] = re.findall(r"https://localhost(/setup/\?code=\S+)", deployment.log.read_text())
    page = browser.get(deployment.url + setup)
    assert "max-age" in page.headers["Strict-Transport-Security"]
    form = {"code": setup.partition("=")[2], "username": "ada", "password1": PASSWORD, "password2": PASSWORD}
    form["csrfmiddlewaretoken"] = browser.cookies["csrftoken"]
    assert browser.post(page.url, form, headers={"Origin": deployment.url}).ok
    assert next(cookie for cookie in browser.cookies if cookie.name == "chartreview").secure

    web = Installation(deployment.directory, **deployment.get_environment("web"))
    assert web.run_command("check", "--deploy", "--fail-level", "WARNING").returncode == 0
    api = web.create_api_session()
    study_url = f"{deployment.url}/api/studies/1"
    api.trust_env = False
    api.verify = browser.verify

    def wait_for_job(response):
        def get_job():
            return api.get(f"{study_url}/jobs/{response.json()['id']}/").json()

        wait_until(lambda: get_job()["ended_at"], "the job")
        return get_job()["state"]

    assert wait_for_job(api.post(f"{study_url}/notes/", files={"file": files.build_notes_csv(range(80))})) == "done"
    api.post(f"{study_url}/labels/", files={"file": files.build_labels_csv(range(60))}).raise_for_status()
    assert wait_for_job(api.post(f"{study_url}/models/", json={})) == "done"
    jobs = api.get(f"{study_url}/jobs/").json()["results"]
    assert len({job["worker"] for job in jobs if job["kind"] in ("train", "help_train")} - {""}) == 2
    assert len(web.export_table("predictions")) == 160

    deployment.processes["web", 0].terminate()
    assert deployment.processes["web", 0].wait() == 0
    assert "Try again" in browser.get(f"{deployment.url}/studies/1/search/?q=Quillfeather").text
    assert "Quillfeather" not in deployment.log.read_text()
