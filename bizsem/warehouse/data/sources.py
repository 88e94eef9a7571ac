"""The tables in a database file or a folder. Nothing is ever written to them or beside them."""

from __future__ import annotations

import contextlib
import re
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import duckdb

from bizsem.base.diagnostics import usage_error
from bizsem.base.files import database_kind, os_reason
from bizsem.base.scratch import private_folder
from bizsem.ir.ledger_sql import literal, quoted
from bizsem.warehouse.data.csv_files import CsvTable
from bizsem.warehouse.data.sqlite_files import open_sqlite, sqlite_tables
from bizsem.warehouse.data.stored import StoredTable, Workspace, engine_reason, parquet_relation

_TABLE_FILE = re.compile(r"(.+?)\.(?:(?P<text>[ct]sv(?:\.gz)?)|parquet)", re.I)
_PART = re.compile(r"(part|data)[-_.]?\d.*|\d+(_.*)?\.parquet|.+=.*", re.I)
_TAKEN_CATALOGS = ("", "main", "memory", "system", "temp", "information_schema", "pg_catalog")
_WHAT_IS_READ = "data is a DuckDB or SQLite file, or a folder with a CSV or Parquet file per table"
_SETTINGS = {
    "autoinstall_known_extensions": "false",
    "autoload_known_extensions": "false",
    "python_enable_replacements": "false",
    "memory_limit": "1500MB",  # beyond it, DuckDB spills to the private folder
}


@dataclass(frozen=True)
class Stored:
    workspace: Workspace
    tables: list[StoredTable]

    @property
    def connection(self) -> duckdb.DuckDBPyConnection:
        return self.workspace.connection


@contextlib.contextmanager
def tables_in(path: Path) -> Iterator[Stored]:
    """Raises UsageError if there is no table to be found. A table is not opened until it is asked for."""
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(private_folder())
        connection = stack.enter_context(duckdb.connect(config={**_SETTINGS, "temp_directory": str(folder / "spill")}))
        connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        workspace = Workspace(connection, folder)
        try:
            tables = list(_in_folder(path, workspace)) if path.is_dir() else _in_file(path, workspace, stack)
        except (OSError, ValueError, sqlite3.Error) as error:
            raise usage_error(f"cannot read {path}: {os_reason(error)}") from None
        if not tables:
            raise usage_error(f"{path} holds no tables", _WHAT_IS_READ)
        yield Stored(workspace, tables)


def _in_file(file: Path, workspace: Workspace, stack: contextlib.ExitStack) -> list[StoredTable]:
    if file.exists() and not file.is_file():
        raise usage_error(f"cannot read {file}: it is not a regular file", _WHAT_IS_READ)
    kind = database_kind(file)
    if kind == "sqlite":
        database = stack.enter_context(contextlib.closing(open_sqlite(file, workspace.folder)))
        return sqlite_tables(database, file, workspace)
    if kind == "duckdb":
        return _in_duckdb(file, workspace)
    if table := _table_file(file, (), workspace):
        return [table]
    raise usage_error(f"cannot read {file}: it is neither a DuckDB nor a SQLite file", _WHAT_IS_READ)


def _in_duckdb(file: Path, workspace: Workspace) -> list[StoredTable]:
    # Views may name their own catalog, which DuckDB calls after the file.
    stem = file.name.partition(".")[0]
    catalog = workspace.new_name() if stem.lower() in _TAKEN_CATALOGS else stem
    try:
        workspace.rows(f"ATTACH {literal(str(file.absolute()))} AS {quoted(catalog)} (TYPE duckdb, READ_ONLY)")
    except duckdb.Error as error:
        hint = "close the program that is writing to it, or pass a copy" if "lock" in str(error) else None
        raise usage_error(f"cannot read {file}: {engine_reason(error)}", hint) from None
    listing = f"SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = {literal(catalog)}"
    tables = []
    for schema, name in sorted(workspace.rows(listing)):
        path = (name,) if schema == "main" else (schema, name)
        tables.append(StoredTable(workspace, path, f"{file}, table {'.'.join(path)}", quoted(catalog, schema, name)))
    return tables


def _in_folder(folder: Path, workspace: Workspace) -> Iterator[StoredTable]:
    """A folder inside it is one table in parts, as Spark and DuckDB write them, or else a schema."""
    for entry in _visible(folder):
        if not entry.is_dir():
            yield from filter(None, [_table_file(entry, (), workspace)])
            continue
        try:
            inside = _visible(entry)
        except PermissionError:
            continue
        if entry.suffix.lower() != ".parquet" and not all(_PART.fullmatch(each.name) for each in inside):
            yield from filter(None, (_table_file(each, (entry.name,), workspace) for each in inside))
        elif parts := _parts(entry):
            relation = parquet_relation(parts, partitioned=any("=" in each.name for each in inside))
            yield StoredTable(workspace, tuple(entry.name.removesuffix(".parquet").split(".")), str(entry), relation)


def _parts(folder: Path) -> list[Path]:
    nested = (_parts(each) if each.is_dir() else [each] for each in _visible(folder))
    return [file for files in nested for file in files if file.suffix.lower() == ".parquet"]


def _visible(folder: Path) -> list[Path]:
    """Without hidden files, the lock files of spreadsheets, and Spark's markers."""
    hidden = (".", "~$", "_SUCCESS", "_temporary", "_committed", "_started")
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith(hidden))


def _table_file(file: Path, schema: tuple[str, ...], workspace: Workspace) -> StoredTable | None:
    match = _TABLE_FILE.fullmatch(file.name)
    if not match or not file.is_file():
        return None
    path = (*schema, *match[1].split("."))
    if match["text"]:
        return CsvTable(workspace, path, file)
    return StoredTable(workspace, path, str(file), parquet_relation([file]))
