"""Recovery from killed and frozen processes."""

import os
import signal
import subprocess
from pathlib import Path

from tests.support import files
from tests.support.servers import is_listening, wait_until


def find_worker_pid(server):
    return int(subprocess.check_output(["pgrep", "-P", str(server.pid), "-f", "worker --supervised"]))


def test_a_killed_workers_training_finishes_exactly_once(installation):
    installation.environment["CHARTREVIEW_JOB_LEASE_SECONDS"] = "5"
    installation.import_file("import_notes", files.build_notes_csv(range(80)))
    installation.import_file("import_labels", files.build_labels_csv(range(60)))
    api = installation.create_api_session()
    study_url = f"{installation.url}/api/studies/1"
    with installation.start_server() as server:
        queued_job = api.post(f"{study_url}/models/", json={}).json()

        def get_job():
            return api.get(f"{study_url}/jobs/{queued_job['id']}/").json()

        wait_until(lambda: get_job()["state"] == "running", "the job to start")
        os.kill(find_worker_pid(server), signal.SIGKILL)
        wait_until(lambda: get_job()["state"] not in ("queued", "running"), "the job to end")

        assert (get_job()["state"], get_job()["attempts"]) == ("done", 2)
        models = api.get(f"{study_url}/models/").json()["results"]
        assert [(model["version"], model["active"]) for model in models] == [(1, True), (1, True)]


def test_stopping_the_server_stops_its_worker(embedded_installation):
    with embedded_installation.start_server() as server:
        worker_pid = find_worker_pid(server)
        server.send_signal(signal.SIGTERM)
        assert server.wait(30) == 0
    assert subprocess.run(["ps", "-p", str(worker_pid)], capture_output=True).returncode == 1
    assert not is_listening(embedded_installation.port)


def test_the_server_replaces_a_worker_that_has_frozen(embedded_installation):
    embedded_installation.environment["CHARTREVIEW_JOB_LEASE_SECONDS"] = "2"
    with embedded_installation.start_server() as server:
        frozen_pid = find_worker_pid(server)
        os.kill(frozen_pid, signal.SIGSTOP)
        wait_until(lambda: not Path(f"/proc/{frozen_pid}").exists(), "the frozen worker to be killed")
        wait_until(embedded_installation.is_healthy, "another worker")


def test_additional_web_processes_share_the_port_and_exit_with_the_supervisor(embedded_installation):
    embedded_installation.environment["CHARTREVIEW_WEB_PROCESSES"] = "2"
    with embedded_installation.start_server() as server:
        server.send_signal(signal.SIGSTOP)
        assert embedded_installation.is_healthy()
        server.kill()
        wait_until(lambda: not is_listening(embedded_installation.port), "the port to be free", timeout=20)
