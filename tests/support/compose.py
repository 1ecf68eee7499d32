"""The services of docker-compose.yml as plain processes: the same commands and settings, on loopback."""

import os
import re
import shlex
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import yaml

from tests.support.certificates import create_localhost_certificate
from tests.support.installation import PROGRAM, get_process_environment
from tests.support.servers import Postgres, Redis, find_free_port, find_postgres_directory

ROOT = Path(__file__).parents[2]
ENVIRONMENT = {
    "SITE_NAME": "localhost",
    "POSTGRES_PASSWORD": "first",
    "DATABASE_PASSWORD": "second",
    "REDIS_PASSWORD": "third",
    "TLS_CERTIFICATE": "certificate.pem",
    "TLS_KEY": "key.pem",
}


def load_services(replacements=None):
    """Return the services as Compose reads them with ENVIRONMENT in .env, after the text `replacements`."""
    text = (ROOT / "docker-compose.yml").read_text()
    text = re.sub(r"\$\{(\w+):(?:\?|-(\w+))\}", lambda match: match[2] or ENVIRONMENT[match[1]], text)
    text = text.replace("$$", "$")
    if replacements:
        text = re.sub("|".join(map(re.escape, replacements)), lambda match: str(replacements[match[0]]), text)
    return yaml.safe_load(text)["services"]


def split_command(command):
    return shlex.split(command) if isinstance(command, str) else command


class Deployment(ExitStack):
    def __init__(self, directory):
        super().__init__()
        self.directory = directory
        self.log = directory / "log"
        self.processes = {}
        self.certificate, key = create_localhost_certificate(directory)
        self.postgres = Postgres(*split_command(load_services()["postgres"]["command"])[1:], passwords=True)
        self.redis = Redis(*split_command(load_services()["redis"]["command"])[1:])
        ports = {"5432": self.postgres.port, "6379": self.redis.port}
        ports |= {port: find_free_port() for port in ("8000", "8080", "8443")}
        self.url = f"https://localhost:{ports['8443']}"
        hosts = {"@postgres:": "@127.0.0.1:", "@redis:": "@127.0.0.1:", "UPSTREAM: web:": "UPSTREAM: 127.0.0.1:"}
        files = {
            "/run/secrets/certificate": self.certificate,
            "/run/secrets/key": key,
            "_HOME: /tmp": f"_HOME: {directory}",
        }
        self.services = load_services(
            ports | hosts | files | {"0.0.0.0": "127.0.0.1", "/etc/caddy": ROOT / "deploy", "/data/tmp": "tmp"}
        )

    def start(self):
        self.enter_context(self.postgres)
        self.enter_context(self.redis)
        self.was_healthy_without_role = self.is_healthy("postgres")
        psql = f"psql -h {self.postgres.directory} -p {self.postgres.port} -U postgres -v ON_ERROR_STOP=1".split()
        script = (ROOT / "deploy/database.sql").read_text()
        self.postgres.run(*psql, input=script, env=self.get_environment("postgres")).check_returncode()
        for name in ("proxy", "web", "worker", "reconciler"):
            for number in range(self.services[name].get("deploy", {}).get("replicas", 1)):
                self.processes[name, number] = self.enter_context(self._start_process(name, number))

    def get_data_directory(self, name, number=0):
        """Return a directory that belongs to one replica, since no two containers share a disk."""
        data_directory = self.directory / f"{name}-{number}"
        data_directory.mkdir(exist_ok=True)
        return data_directory

    def get_environment(self, name, number=0):
        path = os.pathsep.join([str(PROGRAM.parent), os.environ["PATH"], str(find_postgres_directory())])
        overrides = {
            "PATH": path,
            "CHARTREVIEW_HOME": str(self.get_data_directory(name, number)),
            "CHARTREVIEW_WORKER_NICENESS": "0",
        }
        return get_process_environment() | overrides | self.services[name]["environment"]

    def is_healthy(self, name):
        test = self.services[name]["healthcheck"]["test"]
        command = ["sh", "-c", test] if isinstance(test, str) else test[1:]
        return not subprocess.run(
            command, env=self.get_environment(name), cwd=self.get_data_directory(name), capture_output=True
        ).returncode

    @contextmanager
    def _start_process(self, name, number):
        service = self.services[name]
        command = ["chartreview"] * (service.get("build") == ".") + split_command(service["command"])
        with (
            self.log.open("a") as log,
            subprocess.Popen(command, env=self.get_environment(name, number), stdout=log, stderr=log) as process,
        ):
            try:
                yield process
            finally:
                process.terminate()
