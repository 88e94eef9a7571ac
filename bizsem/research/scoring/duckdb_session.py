"""The DuckDB engine's session, on the user's database or a copy in memory. This runs in the worker process."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import duckdb

from bizsem.base.diagnostics import UsageError, usage_error
from bizsem.base.encoding import reading_as
from bizsem.engines.duckdb_session import DuckDbSession
from bizsem.engines.errors import details_of
from bizsem.engines.protocol import EditedSql, Failure, Payload, ResultSet
from bizsem.ir.ledger_sql import literal, quoted
from bizsem.research.scoring.databases import Database, Form, read_script
from bizsem.sql.front.catalog import Layout
from bizsem.warehouse.data.options import DataOptions
from bizsem.warehouse.data.snapshot import open_snapshot
from bizsem.warehouse.data.sources import tables_in
from bizsem.warehouse.data.stored import Workspace

_COLUMNS = """
    SELECT table_schema, table_name, list([column_name, data_type] ORDER BY ordinal_position)
    FROM information_schema.columns WHERE table_catalog = current_database() GROUP BY ALL ORDER BY ALL"""
_STATEMENTS = """
    SELECT sql FROM duckdb_tables() WHERE database_name = current_database()
    UNION ALL SELECT sql FROM duckdb_indexes() WHERE is_unique"""
_SCRIPT_HINT = "if it is SQLite's, pass --dialect sqlite; or give the rows as CSV files beside schema.sql"


class DuckDbBankSession(DuckDbSession):
    _holding = "the data"

    def point_at(self, database: Database) -> None:
        self._database = database

    def _connect(self, settings: dict[str, Any]) -> duckdb.DuckDBPyConnection:
        database = self._database
        if hasattr(self, "_db"):
            self._db.close()  # DuckDB would hand back the same database, perhaps broken, for the same file
        try:
            is_own = database.form == Form.DUCKDB
            self._db = duckdb.connect(database.path if is_own else ":memory:", read_only=is_own, config=settings)
            with reading_as(database.encodings):
                if database.form == Form.SCRIPTS:
                    self._run_scripts()
                elif not is_own:
                    self._copy_tables()
            self._layouts = self._found_layouts()
        except duckdb.Error as error:
            hint = "close the program that is writing to it, or pass a copy" if "lock on" in str(error) else None
            raise usage_error(f"cannot read {database.path}: {details_of(error)[0]}", hint) from None
        if not self._layouts:
            raise usage_error(f"{database.path} holds no tables")
        return self._db

    def _run_scripts(self) -> None:
        self._db.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_external_access = false")
        for file in self._database.files:
            try:
                self._db.execute(read_script(file))
            except duckdb.Error as error:
                hint = None if isinstance(error, duckdb.ConstraintException) else _SCRIPT_HINT
                raise usage_error(f"DuckDB cannot run {file}: {details_of(error)[0]}", hint) from None

    def _copy_tables(self) -> None:
        """Through a file, since the readers have a connection of their own."""
        with _relations(self._database) as (workspace, relations):
            file = literal(str(workspace.new_file(".duckdb")))
            workspace.rows(f"ATTACH {file} AS bizsem_copy")
            for path, relation in relations.items():
                schema = quoted("bizsem_copy", path[-2] if path[1:] else "main")
                workspace.rows(f"CREATE SCHEMA IF NOT EXISTS {schema}")
                workspace.rows(f"CREATE TABLE {schema}.{quoted(path[-1])} AS SELECT * FROM {relation}")
            workspace.rows("DETACH bizsem_copy")
            self._db.execute(f"ATTACH {file} AS bizsem_copy (READ_ONLY)")
            self._db.execute("COPY FROM DATABASE bizsem_copy TO memory; DETACH bizsem_copy")

    def _found_layouts(self) -> Sequence[Layout]:
        """The engine expects every table in its main schema, so each of the others gets a view there."""
        tables, layouts = self._db.execute(_COLUMNS).fetchall(), []
        ((catalog,),) = self._db.execute("SELECT current_database()").fetchall()
        namesakes = Counter(name.lower() for _, name, _ in tables)
        for schema, name, columns in tables:
            path = (name,) if schema == "main" else (schema, name)
            stored_as = ".".join(path) if namesakes[name.lower()] > 1 else name
            if schema != "main":
                self._db.execute(f"CREATE TEMP VIEW {quoted(stored_as)} AS FROM {quoted(catalog, schema, name)}")
            layouts.append(Layout(".".join(path), path, stored_as, tuple(map(tuple, columns))))
        return layouts

    def ddl(self) -> str:
        return "\n;\n".join(sql for (sql,) in self._db.execute(_STATEMENTS).fetchall() if sql)

    def run_alone(self, sql: EditedSql, payload: Payload, zone: str) -> ResultSet | Failure:
        return super().run_alone(sql, {layout.name: "[]" for layout in self._layouts}, zone)  # which loads nothing


@contextlib.contextmanager
def _relations(database: Database) -> Iterator[tuple[Workspace, Mapping[tuple[str, ...], str]]]:
    """Files of tables take their types from the DDL, and a SQLite file keeps its own."""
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
