"""The tables of a database file or a folder: what they declare, then what their rows suggest."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Sequence
from datetime import date
from pathlib import Path

import duckdb

from bizsem.base.diagnostics import Source, usage_error
from bizsem.ir.ledger_sql import quoted
from bizsem.ir.types import Kind
from bizsem.warehouse.data.csv_files import CsvTable
from bizsem.warehouse.data.sources import Stored, tables_in
from bizsem.warehouse.data.sqlite_files import SqliteTable, open_sqlite
from bizsem.warehouse.data.stored import StoredTable, engine_reason
from bizsem.warehouse.draft.checks import apply_checks
from bizsem.warehouse.draft.ddl import read_ddl
from bizsem.warehouse.draft.guessing import TableData, guess_columns, guess_links, guess_types
from bizsem.warehouse.draft.model import DraftTable, Findings
from bizsem.warehouse.draft.sql_types import typed_column
from bizsem.warehouse.draft.structure import choose_tables, settle

_DUCKDB_STATEMENTS = """
    SELECT sql FROM duckdb_tables() WHERE database_name NOT IN ('memory', 'temp', 'system')
    UNION ALL SELECT sql FROM duckdb_indexes() WHERE is_unique"""


def read_stored(path: Path, wanted: Sequence[str]) -> tuple[Findings, dict[str, date]]:
    """With the latest day of each `table.column` that has days."""
    with tables_in(path) as stored:
        declared = _declared(stored, path)
        origins = {_table_for(each, declared): each for each in stored.tables}
        findings = Findings(list(origins), declared.read_as if declared else "data")
        choose_tables(findings, wanted)
        try:
            rows = {table: _opened(table, origins[table], stored) for table in findings.tables}
            settle(findings)
            for table in findings.tables:
                apply_checks(table)
            rows = {table: rows[table] for table in findings.tables}
            guess_links(rows)
            return findings, {name: day for table in rows for name, day in guess_columns(table, rows[table])}
        except duckdb.Error as error:
            raise usage_error(f"cannot read {path}: {engine_reason(error)}") from None


def _declared(stored: Stored, path: Path) -> Findings | None:
    """Both databases keep their tables' DDL."""
    if isinstance(stored.tables[0], SqliteTable):
        with contextlib.closing(open_sqlite(path, stored.workspace.folder)) as database:
            listing = "SELECT sql FROM sqlite_master WHERE type IN ('table', 'index') ORDER BY type DESC"
            statements, dialect, kind = database.execute(listing).fetchall(), "sqlite", "a SQLite file"
    else:
        statements, dialect, kind = stored.workspace.rows(_DUCKDB_STATEMENTS), "duckdb", "a DuckDB file"
    if not statements:
        return None
    script = "\n;\n".join(sql for (sql,) in statements if sql)
    return Findings(read_ddl(Source(f"the schema of {path}", script), dialect).tables, kind)


def _table_for(origin: StoredTable, declared: Findings | None) -> DraftTable:
    for table in declared.tables if declared else ():
        if table.path in (origin.path, ("main", *origin.path)):
            table.path = origin.path
            return table
    return DraftTable(origin.path, is_derived=declared is not None)


def _opened(table: DraftTable, origin: StoredTable, stored: Stored) -> TableData:
    # A table that was made by a query or a loader allows NULL everywhere, whatever its rows are like.
    declares_nulls = bool(table.key) or not all(column.nullable for column in table.columns.values())
    is_sqlite = isinstance(origin, SqliteTable)
    for name, sql_type in stored.workspace.types(origin.relation).items():
        found, column = typed_column(name, sql_type, "duckdb"), table.column(name)
        if column is None:
            table.add(column := found)
        elif is_sqlite and column.type.kind != found.type.kind and not re.search("BLOB", column.type.spelling):
            # SQLite holds any value in any column.
            column.type, column.notes, column.range = found.type, [], None
            column.guesses = ["type", *found.guesses]
        column.length = None  # neither SQLite nor DuckDB enforces one
        column.cell = quoted(name) if column.type.kind != Kind.NULL else ""
    rows = TableData(stored.workspace, origin.relation, declares_nulls)
    guess_types(table, rows, in_text=is_sqlite or isinstance(origin, CsvTable), is_csv=isinstance(origin, CsvTable))
    return rows
