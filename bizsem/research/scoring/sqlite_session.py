"""The SQLite engine's session, on the user's database as it is. This runs in the worker process."""

from __future__ import annotations

import contextlib
import sqlite3
from pathlib import Path

from bizsem.base.diagnostics import usage_error
from bizsem.base.encoding import reading_as
from bizsem.base.scratch import private_folder
from bizsem.engines.native.screen import Screen
from bizsem.engines.native.session import Columns
from bizsem.engines.native.sqlite import SqliteSession
from bizsem.engines.native.tables import Rows
from bizsem.research.scoring.databases import Database, Form, read_script
from bizsem.sql.front.catalog import Layout
from bizsem.warehouse.data.sqlite_files import open_sqlite

_TABLES = r"SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'"


class SqliteBankSession(SqliteSession):
    _holding = "the data"

    def point_at(self, database: Database) -> None:
        self._database = database

    def _connect(self) -> sqlite3.Connection:
        path = self._database.path
        try:
            connection = _from_scripts(self._database) if self._database.form == Form.SCRIPTS else _from_file(path)
            connection.text_factory = _text
            connection.execute("PRAGMA query_only = ON")
            self._layouts = [_layout(connection, name) for (name,) in connection.execute(_TABLES).fetchall()]
        except (sqlite3.Error, OSError, UnicodeError) as error:
            raise usage_error(f"cannot read {path}: {error}") from None
        if not self._layouts:
            raise usage_error(f"{path} holds no tables")
        return connection

    def _start(self) -> str:
        version = super()._start()
        self._db.text_factory = _text
        return version

    def _describe(self, screen: Screen) -> Columns:
        """Only vets the query: on real data, even its first step can take as long as all of it."""
        with contextlib.closing(self._db.cursor()) as cursor:
            self._execute(cursor, f"EXPLAIN {screen.sql.text}", 0, screen)
        return ()

    def _load(self, rows: Rows) -> None:
        """The rows are there already."""


def _text(data: bytes) -> str:
    """Texts that are not UTF-8 stay as distinct as their bytes."""
    return data.decode(errors="surrogateescape")


def _from_file(file: Path) -> sqlite3.Connection:
    with private_folder() as folder:
        connection = open_sqlite(file, folder)
        if not any(folder.iterdir()):
            return connection
        # It has a log, so it was copied; and the copy does not outlast this function.
        with contextlib.closing(connection):
            connection.backup(in_memory := sqlite3.connect(":memory:"))
        return in_memory


def _from_scripts(database: Database) -> sqlite3.Connection:
    connection = sqlite3.connect(":memory:", isolation_level=None)
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # which leaves a script no way to a file
    for file in database.files:
        try:
            with reading_as(database.encodings):
                connection.executescript(read_script(file))
        except sqlite3.Error as error:
            raise usage_error(f"SQLite cannot run {file}: {error}") from None
    return connection


def _layout(connection: sqlite3.Connection, name: str) -> Layout:
    try:
        columns = connection.execute("SELECT name, type FROM pragma_table_xinfo(?)", [name]).fetchall()
    except (sqlite3.Error, UnicodeError):  # a broken view, or a module that is not there, costs only its own queries
        columns = []
    return Layout(name, (name,), name, tuple(columns))
