"""A private copy of real data, and the engines that run users' queries on one."""

from __future__ import annotations

import contextlib
import sqlite3
from collections.abc import Collection
from pathlib import Path

from bizsem.engines import Engine, Failure, Limits, Prepared, ResultSet, Target
from bizsem.engines.client import layouts
from bizsem.engines.native.client import NativeEngine
from bizsem.engines.native.tables import type_on
from bizsem.ir.ledger import Ledger
from bizsem.ir.ledger_sql import literal, quoted
from bizsem.warehouse.data.snapshot import Snapshot

_ROWS_AT_ONCE = 10_000
# As SQLite holds a ledger's values. A decimal's text becomes the nearest float, by its column's affinity.
_FOR_SQLITE = {
    "BOOLEAN": "{0}",
    "DOUBLE": "CAST({0} AS DOUBLE)",
    "BLOB": "{0}",
    "TIMESTAMPTZ": "CAST(CAST({0} AS TIMESTAMP) AS VARCHAR)",
}


class DataEngine(Engine):
    """Its tables are empty until `copy` swaps them for a database file's."""

    _session = "bizsem.warehouse.data.session:DataSession"
    _copy: str | None = None

    def _open(self) -> str:
        self._worker.call("point_at", self._copy, seconds=60)  # a new worker knows nothing
        return super()._open()

    def run_alone(self, query: Prepared, ledger: Ledger) -> ResultSet | Failure:
        return super().run_alone(query, {layout.name: () for layout in self._layouts})

    def copy(self, snapshot: Snapshot, tables: Collection[str]) -> None:
        file = snapshot.workspace.new_file(f".{self.name}")
        self._write(snapshot, tables, file)
        self._copy, self._version = str(file), None

    def _write(self, snapshot: Snapshot, tables: Collection[str], file: Path) -> None:
        workspace, catalog = snapshot.workspace, snapshot.workspace.new_name()
        workspace.rows(f"ATTACH {literal(str(file))} AS {catalog}")
        for layout in (layout for layout in layouts(snapshot.schema) if layout.name in tables):
            cells = ", ".join(quoted(name) for name, _ in layout.columns if name in snapshot.columns[layout.name])
            rows = f"SELECT {cells or 'true AS present'} FROM {snapshot.name_of(snapshot.schema.tables[layout.name])}"
            snapshot.rows(f"CREATE TABLE {quoted(catalog, 'main', layout.stored_as)} AS {rows}", f"copy {layout.name}")
        workspace.rows(f"DETACH {catalog}")


class SqliteDataEngine(DataEngine, NativeEngine):
    _session = "bizsem.warehouse.data.session:SqliteDataSession"

    def _write(self, snapshot: Snapshot, tables: Collection[str], file: Path) -> None:
        with contextlib.closing(sqlite3.connect(file)) as database, database:
            for layout in (layout for layout in layouts(snapshot.schema) if layout.name in tables):
                columns = [(quoted(c), type_) for c, type_ in layout.columns if c in snapshot.columns[layout.name]]
                table = quoted(layout.stored_as)
                declared = ", ".join(f"{name} {type_on('sqlite', type_)}" for name, type_ in columns)
                database.execute(f"CREATE TABLE {table} ({declared or 'present'})")
                cells = [_FOR_SQLITE.get(type_, "CAST({0} AS VARCHAR)").format(name) for name, type_ in columns] or [
                    "1"
                ]
                source = snapshot.name_of(snapshot.schema.tables[layout.name])
                for rows in snapshot.chunks(f"SELECT {', '.join(cells)} FROM {source}", _ROWS_AT_ONCE):
                    database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(cells))})", rows)


def data_engine(target: Target, limits: Limits) -> DataEngine:
    """The user's files are never sent to a server, so a server's dialect is translated."""
    return SqliteDataEngine(limits, target) if target.engine == "sqlite" else DataEngine(limits, Target(target.dialect))
