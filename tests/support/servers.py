"""Temporary PostgreSQL, PgBouncer and Redis servers on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path


def find_free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, description, timeout=120, interval=0.1):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {description}"
        time.sleep(interval)
    return result


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def list_process_tree(pid):
    """Return `pid` and the process ids of its children."""
    return [pid, *map(int, subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout.split())]


def find_postgres_directory():
    initdb = next(iter(sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))), None) or shutil.which("initdb")
    return initdb and Path(initdb).resolve().parent


class Postgres:
    """A PostgreSQL server that runs within a `with` block.

    `options` are arguments of the postgres program. With `passwords`, only connections through the socket file are
    trusted. `template` is a data directory to copy in place of running initdb.
    """

    def __init__(self, *options, durable=False, passwords=False, template=None):
        self.port = find_free_port()
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"
        self.options = [*options, "-c", f"fsync={durable}"]
        self.passwords = passwords
        self.template = template
        self.user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.

    def __enter__(self):
        self.directory = Path(tempfile.mkdtemp(dir="/tmp"))
        if self.template:
            shutil.copytree(self.template, self.directory / "data")
        if self.user:
            subprocess.run(["chown", "-R", self.user, self.directory], check=True)
        if not self.template:
            method = "scram-sha-256" if self.passwords else "trust"
            options = f"-D data -U postgres --auth-local=trust --auth-host={method} -E UTF8 --locale=C.UTF-8 --no-sync"
            self.run("initdb", *options.split()).check_returncode()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.directory)

    @property
    def pid(self):
        return int((self.directory / "data" / "postmaster.pid").read_text().split()[0])

    def run(self, program, *arguments, **options):
        command = [find_postgres_directory() / program, *map(str, arguments)]
        return subprocess.run(command, user=self.user, cwd=self.directory, capture_output=True, text=True, **options)

    def start(self):
        options = " ".join([f"-p {self.port} -k {self.directory} -h 127.0.0.1", *self.options])
        wait_until(
            lambda: not self.run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options).returncode, "PostgreSQL"
        )

    def stop(self, mode="immediate"):
        self.run("pg_ctl", "stop", "-D", "data", "-m", mode)


class Redis:
    def __init__(self, *options):
        self.port = find_free_port()
        self.options = options
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        command = ["redis-server", "--save", "", *self.options, "--bind", "127.0.0.1", "--port", str(self.port)]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_until(lambda: is_listening(self.port), "Redis")

    def stop(self):
        self.process.kill()
        self.process.wait()


class TlsRedis(Redis):
    """A Redis server that also listens with TLS, at `tls_url`."""

    def __init__(self, certificate, key):
        tls_port = find_free_port()
        files = ["--tls-cert-file", certificate, "--tls-key-file", key]
        super().__init__("--tls-port", str(tls_port), "--tls-auth-clients", "no", *files)
        self.tls_url = f"rediss://localhost:{tls_port}/0"


def find_pgbouncer():
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


@contextmanager
def start_pgbouncer(server):
    """Yield the URL of a transaction pooler for a `Postgres`. Consecutive transactions get different sessions."""
    port = find_free_port()
    (server.directory / "users.txt").write_text('"postgres" ""')
    (server.directory / "pgbouncer.ini").write_text(f"""
[databases]
postgres = host=127.0.0.1 port={server.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = users.txt
pool_mode = transaction
server_round_robin = 1
min_pool_size = 2
default_pool_size = 2
""")
    command = [find_pgbouncer(), "--quiet", "pgbouncer.ini"]
    with subprocess.Popen(command, user=server.user, cwd=server.directory) as process:
        try:
            wait_until(lambda: is_listening(port), "PgBouncer")
            yield f"postgres://postgres@127.0.0.1:{port}/postgres"
        finally:
            process.kill()


@contextmanager
def start_postgres():
    """Yield the URL of a new, empty PostgreSQL server."""
    with Postgres() as server:
        yield server.url


@contextmanager
def start_redis():
    """Yield the URL of a new Redis server."""
    with Redis() as server:
        yield server.url
