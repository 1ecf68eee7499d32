"""Runs the command in its arguments with TEST_DATABASE_URL set to a temporary, migrated PostgreSQL server."""

import os
import subprocess
import sys

from tests.support.database_templates import create_migrated_postgres
from tests.support.servers import find_postgres_directory

if __name__ == "__main__":
    if not find_postgres_directory():
        sys.exit("PostgreSQL's server programs are not installed.")
    with create_migrated_postgres() as server:
        result = subprocess.run(sys.argv[1:], env=os.environ | {"TEST_DATABASE_URL": server.url})
    sys.exit(result.returncode)
