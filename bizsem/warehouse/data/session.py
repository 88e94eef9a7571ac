"""The engines' sessions, on a read-only copy of the data. This runs in the worker process."""

from __future__ import annotations

import sqlite3
from pathlib import Path
from typing import Any

import duckdb

from bizsem.engines.duckdb_session import DuckDbSession
from bizsem.engines.native.sqlite import SqliteSession


class DataSession(DuckDbSession):
    _holding = "the data"
    _copy: str | None = None

    def point_at(self, copy: str | None) -> None:
        self._copy = copy

    def _connect(self, settings: dict[str, Any]) -> duckdb.DuckDBPyConnection:
        if self._copy is None:
            return super()._connect(settings)
        if hasattr(self, "_db"):
            self._db.close()  # DuckDB would hand back the same database, perhaps broken, for the same file
        return duckdb.connect(self._copy, read_only=True, config=settings)


class SqliteDataSession(SqliteSession):
    _holding = "the data"
    _copy: str | None = None

    def point_at(self, copy: str | None) -> None:
        self._copy = copy

    def _connect(self) -> sqlite3.Connection:
        if self._copy is None:
            return super()._connect()
        return sqlite3.connect(f"{Path(self._copy).as_uri()}?mode=ro", uri=True, cached_statements=0)
