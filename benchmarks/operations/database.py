"""Direct SQL, so that what the fault script checks does not depend on the product."""

import sqlite3
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import psycopg2


class Database:
    """`location` is a PostgreSQL URL or a SQLite file. One connection is reused, since connecting costs CPU time."""

    def __init__(self, location: str | Path) -> None:
        self._location = location
        self._connection: Any = None
        self._lock = threading.Lock()

    def fetch_rows(self, statement: str) -> list[tuple[Any, ...]]:
        with self._lock:
            if self._connection is not None:
                with suppress(psycopg2.OperationalError, psycopg2.InterfaceError):  # the server has been restarted
                    return self._execute(statement)
            self._connection = self._connect()
            return self._execute(statement)

    def fetch_value(self, statement: str) -> Any:
        return next((row[0] for row in self.fetch_rows(statement)), None)

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _connect(self) -> Any:
        if isinstance(self._location, Path):
            return sqlite3.connect(self._location, 60, isolation_level=None, check_same_thread=False)
        connection = psycopg2.connect(self._location)
        connection.autocommit = True
        return connection

    def _execute(self, statement: str) -> list[tuple[Any, ...]]:
        cursor = self._connection.cursor()
        cursor.execute(statement)
        return list(cursor.fetchall()) if cursor.description else []
