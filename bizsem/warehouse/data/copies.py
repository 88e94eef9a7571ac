"""A private copy of real data, for users' queries to run on."""

from __future__ import annotations

import contextlib
import sqlite3
from collections.abc import Collection, Sequence
from pathlib import Path

from bizsem.engines.client import layouts
from bizsem.engines.data.client import DataEngine, RealData
from bizsem.ir.ledger_sql import literal, quoted
from bizsem.sql.dialects.types import type_on
from bizsem.sql.front.catalog import Layout
from bizsem.warehouse.data.snapshot import Snapshot

_ROWS_AT_ONCE = 10_000
# As SQLite holds a ledger's values. A decimal's text becomes the nearest float, by its column's affinity.
_FOR_SQLITE = {
    "BOOLEAN": "{0}",
    "DOUBLE": "CAST({0} AS DOUBLE)",
    "BLOB": "{0}",
    "TIMESTAMPTZ": "CAST(CAST({0} AS TIMESTAMP) AS VARCHAR)",
}


def give_copy(engine: DataEngine, snapshot: Snapshot, tables: Collection[str]) -> None:
    """Writes the tables to a file in the engine's format, and points the engine at it."""
    file = snapshot.workspace.new_file(f".{engine.name}")
    write = _write_sqlite if engine.name == "sqlite" else _write_duckdb
    write(snapshot, [layout for layout in layouts(snapshot.schema) if layout.name in tables], file)
    engine.point_at(RealData(file))


def _write_duckdb(snapshot: Snapshot, wanted: Sequence[Layout], file: Path) -> None:
    workspace, catalog = snapshot.workspace, snapshot.workspace.new_name()
    workspace.rows(f"ATTACH {literal(str(file))} AS {catalog}")
    for layout in wanted:
        cells = ", ".join(quoted(name) for name, _ in layout.columns if name in snapshot.columns[layout.name])
        rows = f"SELECT {cells or 'true AS present'} FROM {snapshot.name_of(snapshot.schema.tables[layout.name])}"
        snapshot.rows(f"CREATE TABLE {quoted(catalog, 'main', layout.stored_as)} AS {rows}", f"copy {layout.name}")
    workspace.rows(f"DETACH {catalog}")


def _write_sqlite(snapshot: Snapshot, wanted: Sequence[Layout], file: Path) -> None:
    with contextlib.closing(sqlite3.connect(file)) as database, database:
        for layout in wanted:
            columns = [(quoted(c), type_) for c, type_ in layout.columns if c in snapshot.columns[layout.name]]
            table = quoted(layout.stored_as)
            declared = ", ".join(f"{name} {type_on('sqlite', type_)}" for name, type_ in columns)
            database.execute(f"CREATE TABLE {table} ({declared or 'present'})")
            cells = [_FOR_SQLITE.get(type_, "CAST({0} AS VARCHAR)").format(name) for name, type_ in columns] or ["1"]
            source = snapshot.name_of(snapshot.schema.tables[layout.name])
            for rows in snapshot.chunks(f"SELECT {', '.join(cells)} FROM {source}", _ROWS_AT_ONCE):
                database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(cells))})", rows)
