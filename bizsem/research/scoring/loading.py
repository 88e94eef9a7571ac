"""A bank's database, in any of its forms, as data for an engine. Only the worker loads one, so imports are lazy."""

from __future__ import annotations

import contextlib
import sqlite3
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bizsem.base.diagnostics import UsageError, usage_error
from bizsem.base.encoding import reading_as
from bizsem.base.scratch import private_folder
from bizsem.engines.data.client import RealData
from bizsem.ir.ledger_sql import literal, quoted
from bizsem.research.scoring.databases import Database, Form, read_script

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from bizsem.warehouse.data.stored import Workspace

_SCRIPT_HINT = "if it is SQLite's, pass --dialect sqlite; or give the rows as CSV files beside schema.sql"


@dataclass(frozen=True)
class BankData(RealData):
    """A file of the engine's own is read as it is. Anything else is loaded into memory."""

    database: Database

    def on_duckdb(self, settings: dict[str, Any]) -> DuckDBPyConnection:
        import duckdb

        if self.database.form == Form.DUCKDB:
            return super().on_duckdb(settings)
        connection = duckdb.connect(":memory:", config=settings)
        with reading_as(self.database.encodings):
            if self.database.form == Form.SCRIPTS:
                _scripts_on_duckdb(connection, self.database)
            else:
                _copy_tables(connection, self.database)
        return connection

    def on_sqlite(self) -> sqlite3.Connection:
        if self.database.form == Form.SCRIPTS:
            return _scripts_on_sqlite(self.database)
        return _sqlite_file(self.path)


def _scripts_on_duckdb(connection: DuckDBPyConnection, database: Database) -> None:
    import duckdb

    from bizsem.engines.errors import details_of

    connection.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_external_access = false")
    for file in database.files:
        try:
            connection.execute(read_script(file))
        except duckdb.Error as error:
            hint = None if isinstance(error, duckdb.ConstraintException) else _SCRIPT_HINT
            raise usage_error(f"DuckDB cannot run {file}: {details_of(error)[0]}", hint) from None


def _copy_tables(connection: DuckDBPyConnection, database: Database) -> None:
    """Through a file, since the readers have a connection of their own."""
    with _relations(database) as (workspace, relations):
        file = literal(str(workspace.new_file(".duckdb")))
        workspace.rows(f"ATTACH {file} AS bizsem_copy")
        for path, relation in relations.items():
            schema = quoted("bizsem_copy", path[-2] if path[1:] else "main")
            workspace.rows(f"CREATE SCHEMA IF NOT EXISTS {schema}")
            workspace.rows(f"CREATE TABLE {schema}.{quoted(path[-1])} AS SELECT * FROM {relation}")
        workspace.rows("DETACH bizsem_copy")
        connection.execute(f"ATTACH {file} AS bizsem_copy (READ_ONLY)")
        connection.execute("COPY FROM DATABASE bizsem_copy TO memory; DETACH bizsem_copy")


@contextlib.contextmanager
def _relations(database: Database) -> Iterator[tuple[Workspace, Mapping[tuple[str, ...], str]]]:
    """Files of tables take their types from the DDL, and a SQLite file keeps its own."""
    from bizsem.warehouse.data.options import DataOptions
    from bizsem.warehouse.data.snapshot import open_snapshot
    from bizsem.warehouse.data.sources import tables_in

    if database.form == Form.SQLITE:
        with tables_in(database.path) as stored:
            relations = {}
            for table in stored.tables:
                with contextlib.suppress(UsageError):  # such as a broken view, which costs only its own queries
                    relations[table.path] = table.relation
            yield stored.workspace, relations
        return
    from bizsem.warehouse.draft.schemas import read_schema

    assert database.schema
    declared = read_schema(database.schema)
    schema = declared.spec(*declared.table_names).schema
    with open_snapshot(schema, DataOptions(database.path)) as snapshot:
        tables = [table for table in schema.tables.values() if snapshot.offer(table.name, table.columns) is not None]
        snapshot.load()
        cells = {t.name: ", ".join(quoted(c) for c in t.columns if c in snapshot.columns[t.name]) for t in tables}
        yield snapshot.workspace, {t.path: f"(SELECT {cells[t.name]} FROM {snapshot.name_of(t)})" for t in tables}


def _sqlite_file(file: Path) -> sqlite3.Connection:
    from bizsem.warehouse.data.sqlite_files import open_sqlite

    with private_folder() as folder:
        connection = open_sqlite(file, folder)
        if not any(folder.iterdir()):
            return connection
        # It has a log, so it was copied; and the copy does not outlast this function.
        with contextlib.closing(connection):
            connection.backup(in_memory := sqlite3.connect(":memory:"))
        return in_memory


def _scripts_on_sqlite(database: Database) -> sqlite3.Connection:
    connection = sqlite3.connect(":memory:", isolation_level=None)
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # which leaves a script no way to a file
    for file in database.files:
        try:
            with reading_as(database.encodings):
                connection.executescript(read_script(file))
        except sqlite3.Error as error:
            raise usage_error(f"SQLite cannot run {file}: {error}") from None
    return connection
