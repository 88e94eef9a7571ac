"""SQLite on real data. This runs in the worker process."""

from __future__ import annotations

import contextlib
import sqlite3
from typing import TYPE_CHECKING

from bizsem.base.diagnostics import usage_error
from bizsem.engines.native.screen import Screen
from bizsem.engines.native.session import Columns
from bizsem.engines.native.sqlite import SqliteSession
from bizsem.engines.native.tables import Rows
from bizsem.sql.front.catalog import Layout

if TYPE_CHECKING:
    from bizsem.engines.data.client import RealData

_TABLES = r"SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'"


class SqliteDataSession(SqliteSession):
    _holding = "the data"
    _data: RealData | None = None
    _has_schema = True  # else the tables are found, and hold whatever SQLite allows

    def point_at(self, data: RealData) -> None:
        self._data = data

    def _start(self) -> str:
        self._has_schema = bool(self._layouts)
        version = super()._start()
        if not self._has_schema:
            self._db.text_factory = _text
        return version

    def _connect(self) -> sqlite3.Connection:
        if self._data is None:
            return super()._connect()
        try:
            connection = self._data.on_sqlite()
            connection.text_factory = _text
            connection.execute("PRAGMA query_only = ON")
            if not self._has_schema:
                self._layouts = [_layout(connection, name) for (name,) in connection.execute(_TABLES).fetchall()]
        except (sqlite3.Error, OSError, UnicodeError) as error:
            raise usage_error(f"cannot read {self._data.path}: {error}") from None
        if not self._layouts:
            raise usage_error(f"{self._data.path} holds no tables")
        return connection

    def _describe(self, screen: Screen) -> Columns:
        if self._has_schema:
            return super()._describe(screen)
        # It is only vetted: on real data, even a query's first step can take as long as all of it.
        with contextlib.closing(self._db.cursor()) as cursor:
            self._execute(cursor, f"EXPLAIN {screen.sql.text}", 0, screen)
        return ()

    def _load(self, rows: Rows) -> None:
        """The rows are there already."""


def _text(data: bytes) -> str:
    """Texts that are not UTF-8 stay as distinct as their bytes."""
    return data.decode(errors="surrogateescape")


def _layout(connection: sqlite3.Connection, name: str) -> Layout:
    try:
        columns = connection.execute("SELECT name, type FROM pragma_table_xinfo(?)", [name]).fetchall()
    except (sqlite3.Error, UnicodeError):  # a broken view, or a module that is not there, costs only its own queries
        columns = []
    return Layout(name, (name,), name, tuple(columns))
