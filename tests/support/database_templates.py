"""Migrated, empty databases that tests copy, because migrating takes ten seconds and copying takes milliseconds.

The templates are cached in `.pytest_cache`, under a hash of the migration files and Django's version.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from tests.support.servers import Postgres

REPOSITORY_ROOT = Path(__file__).parents[2]
SOURCE_PACKAGES = ("chartreview", "annotations", "phenotyping")
SQLITE_FILE_NAME = "chartreview.sqlite3"


def copy_sqlite_template(destination):
    shutil.copy(_get_template(SQLITE_FILE_NAME, _build_sqlite_template), destination)


def create_migrated_postgres():
    """Return a `Postgres` server, not yet started, whose `postgres` database is migrated."""
    return Postgres(template=_get_template("postgresql", _build_postgres_template))


def _get_template(name, build_template):
    path = _get_cache_directory() / name
    with FileLock(f"{path}.lock"):
        if not path.exists():
            with tempfile.TemporaryDirectory(dir=path.parent) as directory:
                build_template(Path(directory)).rename(path)
    return path


@cache
def _get_cache_directory():
    digest = hashlib.sha256(version("django").encode())
    for package in SOURCE_PACKAGES:
        for path in sorted((REPOSITORY_ROOT / package).rglob("migrations/*.py")):
            digest.update(path.name.encode() + path.read_bytes())
    directory = REPOSITORY_ROOT / ".pytest_cache" / "databases" / digest.hexdigest()[:16]
    directory.mkdir(parents=True, exist_ok=True)
    return directory


def _build_sqlite_template(directory):
    _migrate(directory, database_url="")
    return directory / SQLITE_FILE_NAME


def _build_postgres_template(directory):
    with Postgres() as server:
        _migrate(directory, database_url=server.url)
        server.stop("fast")
        return shutil.copytree(server.directory / "data", directory / "data")


def _migrate(data_directory, database_url):
    environment = os.environ | {"CHARTREVIEW_HOME": str(data_directory), "DATABASE_URL": database_url}
    command = [sys.executable, "-m", "chartreview", "migrate", "--skip-checks"]
    result = subprocess.run(command, env=environment, cwd=REPOSITORY_ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
