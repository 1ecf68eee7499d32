"""A web server, workers and a reconciler, each restarted when it dies, as Compose or systemd would."""

import subprocess
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import requests

from benchmarks.operations.database import Database
from tests.support.installation import PROGRAM, Installation
from tests.support.servers import Postgres, Redis, wait_until

STACKS = ("postgres", "sqlite")
CREATE_RATER_SESSIONS = """
from django.test import Client
from chartreview.studies.access import get_study_operator
from chartreview.studies.actions import add_member
from chartreview.studies.models import Role
for number in range({count}):
    client = Client()
    member = add_member(actor=get_study_operator("Trial"), username=f"rater{{number}}", roles=[Role.RATER])
    client.force_login(member.user)
    print(client.session.session_key)
"""


class Cluster(ExitStack):
    def __init__(self, directory: Path, stack: str, **environment: str) -> None:
        super().__init__()
        self.postgres = self.redis = None
        if stack == "postgres":
            self.postgres = self.enter_context(Postgres(durable=True))
            self.redis = self.enter_context(Redis())
            environment |= {"DATABASE_URL": self.postgres.url, "REDIS_URL": self.redis.url}
        self.installation = Installation(directory, **environment)
        self.url = self.installation.url
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._closing = threading.Event()
        self._database = Database(self.postgres.url if self.postgres else directory / "home" / "chartreview.sqlite3")
        self.callback(self._database.close)

    def start(self, workers: int) -> None:
        self._token = self.installation.create_api_session().headers["Authorization"]
        commands = {"web": ["serve", "--no-worker", "--port", str(self.installation.port)], "reconciler": ["reconcile"]}
        commands |= {f"worker {number}": ["worker"] for number in range(workers)}
        supervisor = threading.Thread(target=self._supervise, args=[commands])
        supervisor.start()
        self.callback(supervisor.join)
        self.callback(self._closing.set)
        wait_until(
            lambda: self.installation.is_healthy() and self.fetch_value("SELECT count(*) FROM jobs_worker") == workers,
            "the workers",
        )

    def request_api(self, method: str, path: str, *, study: int | None = 1, **options: Any) -> requests.Response:
        """Send a request with an admin's token."""
        url = f"{self.url}/api/studies/" + (f"{study}/{path}/" if study else "")
        return requests.request(method, url, headers={"Authorization": self._token}, timeout=120, **options)

    def post(self, path: str, **options: Any) -> Any:
        response = self.request_api("POST", path, **options)
        assert response.ok, f"{path}: {response.status_code} {response.text}"
        return response.json()

    def open_round(self, raters: int, ratings_per_chart: int) -> list[str]:
        """Open a round for `raters` new raters, and return the session key of each."""
        output = self.installation.run_python(CREATE_RATER_SESSIONS.format(count=raters))
        names = [f"rater{number}" for number in range(raters)]
        self.post("rounds", json={"name": "All", "raters": names, "ratings_per_chart": ratings_per_chart})
        return output.split()

    def fetch_rows(self, statement: str) -> list[tuple[Any, ...]]:
        return self._database.fetch_rows(statement)

    def fetch_value(self, statement: str) -> Any:
        return self._database.fetch_value(statement)

    def wait_for_jobs(self) -> None:
        count_unfinished = "SELECT count(*) FROM jobs_job WHERE ended_at IS NULL"
        wait_until(lambda: not self.fetch_value(count_unfinished), "the jobs, of which one hangs", timeout=300)

    def _supervise(self, commands: dict[str, list[str]]) -> None:
        with self.installation.log.open("a") as log:
            while not self._closing.wait(0.2):
                for name, arguments in commands.items():
                    if name not in self.processes or self.processes[name].poll() is not None:
                        self.processes[name] = subprocess.Popen(
                            [PROGRAM, *arguments], env=self.installation.environment, stdout=log, stderr=log
                        )
        for process in self.processes.values():
            process.kill()
            process.wait()
