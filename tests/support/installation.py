"""Runs the product as an operator does: real processes on a data directory of their own."""

import csv
import io
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import requests

from tests.support import database_templates
from tests.support.servers import find_free_port, is_listening, wait_until

PROGRAM = Path(sys.executable).with_name("chartreview")
PASSWORD = "seven quiet herons"


def get_process_environment():
    """Return this process's environment, without the variable that the shared browser needs only in this process."""
    return {name: value for name, value in os.environ.items() if name != "DJANGO_ALLOW_ASYNC_UNSAFE"}


class Installation:
    """An installation under `directory`, with `environment` added to that of each of its processes.

    Its SQLite database starts as a copy of the migrated template. With `migrated=False`, the first command creates it.
    """

    def __init__(self, directory, *, migrated=True, **environment):
        self.directory = directory
        self.data_directory = directory / "home"
        self.log = directory / "log"
        self.port = find_free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.tls_verify = True  # The `verify` argument of requests: True, or the path of a certificate.
        defaults = {
            "CHARTREVIEW_HOME": str(self.data_directory),
            "DATABASE_URL": "",
            "REDIS_URL": "",
            "CHARTREVIEW_WORKER_NICENESS": "0",  # Concurrent tests would starve a low-priority worker.
        }
        self.environment = get_process_environment() | defaults | environment
        if migrated and not self.environment["DATABASE_URL"] and not self.data_directory.exists():
            self.data_directory.mkdir(mode=0o700, parents=True)
            database_templates.copy_sqlite_template(self.data_directory / database_templates.SQLITE_FILE_NAME)

    def run_command(self, *arguments, stdin=""):
        """Run `chartreview` and return its CompletedProcess, whatever its exit status."""
        command = [PROGRAM, *map(str, arguments)]
        return subprocess.run(
            command, env=self.environment, cwd=self.directory, input=stdin, capture_output=True, text=True
        )

    def check_output(self, *arguments, stdin=""):
        """Run `chartreview`, assert that it succeeds, and return its standard output."""
        result = self.run_command(*arguments, stdin=stdin)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def run_study_command(self, *arguments, stdin=""):
        return self.check_output(*arguments, "--study", "Trial", stdin=stdin)

    def run_python(self, code):
        """Run `code` in Django's shell, which imports every model, and return its standard output."""
        return self.check_output("shell", "--verbosity", "0", "--command", code)

    def import_file(self, command, content, *options):
        (self.directory / "input.csv").write_bytes(content)
        self.run_study_command(command, "input.csv", *options)

    def export_table(self, name):
        return list(csv.DictReader(io.StringIO(self.run_study_command("export", name))))

    def create_user(self, name, *roles):
        self.run_study_command("create_user", name, *(f"--role={role}" for role in roles), stdin=PASSWORD)

    def create_api_session(self, name="script", role="admin"):
        """Create a user, and return a session that sends their token."""
        token = self.run_study_command("create_user", name, "--role", role, "--token").strip()
        session = requests.Session()
        session.headers["Authorization"] = f"Token {token}"
        return session

    def is_healthy(self):
        with suppress(requests.ConnectionError):
            return requests.get(f"{self.url}/healthz", verify=self.tls_verify).ok
        return False

    @contextmanager
    def start_process(self, *arguments):
        with self.log.open("a") as log:
            process = subprocess.Popen(
                [PROGRAM, *arguments], env=self.environment, cwd=self.directory, stdout=log, stderr=log
            )
        try:
            yield process
        finally:
            process.send_signal(signal.SIGTERM)
            process.wait(60)

    @contextmanager
    def start_server(self, *options, command="serve"):
        """Start the web server and its worker, and yield the server's process once both are running."""
        with self.start_process(command, "--port", str(self.port), *options) as server:
            wait_until(lambda: self.is_healthy() or server.poll() is not None, "the server")
            assert server.poll() is None, self.log.read_text()
            yield server

    @contextmanager
    def start_web_server(self):
        """Start the web server alone, for a test that runs no job."""
        with self.start_process("serve", "--no-worker", "--port", str(self.port)) as server:
            wait_until(lambda: is_listening(self.port) or server.poll() is not None, "the server")
            assert server.poll() is None, self.log.read_text()
            yield server
