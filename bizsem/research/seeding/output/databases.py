"""A ledger as a DuckDB or a SQLite file, loaded with the schema's constraints in force.

A constraint that the engine will not take, as DuckDB takes no cycle of references, is left out and named. The rows obey
it all the same, since the ledger is legal.
"""

from __future__ import annotations

import contextlib
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from bizsem.engines.batches import unpacked
from bizsem.engines.client import Engine, layouts
from bizsem.engines.native.sqlite import as_stored
from bizsem.evidence.schema_spec import SchemaSpec
from bizsem.ir.ledger import Ledger, Row
from bizsem.ir.ledger_sql import literal
from bizsem.ir.schema import Table
from bizsem.research.seeding.output.ddl import Clause, Ddl
from bizsem.research.seeding.output.names import Names
from bizsem.research.seeding.rows.order import independent_runs

_BLOCK_BYTES = 16_384  # with DuckDB's usual 256 kB, each small table and index would take that much
_DUCKDB_SETTINGS: dict[str, Any] = {"threads": 1, "autoinstall_known_extensions": False, "temp_directory": ""}


class DuckDbTables:
    def __init__(self, spec: SchemaSpec, is_translated: bool) -> None:
        self.schema = spec.schema
        self._names = Names(spec.schema, "duckdb", frozenset())
        self._ddl = Ddl(spec, "duckdb", self._names, is_translated)
        self._layouts = {layout.name: layout for layout in layouts(spec.schema, is_translated)}

    def _schemas(self) -> list[str]:
        names = self._names.schemas(self.schema.tables.values())
        return [f"CREATE SCHEMA IF NOT EXISTS {self._names.column(name)}" for name in names]

    def without_constraints(self) -> str:
        tables = (self._ddl.create_table(table, with_keys=False) for table in self.schema.tables.values())
        return ";\n".join([*self._schemas(), *tables])

    def refill(self, name: str, rows: Sequence[Row]) -> tuple[str, str]:
        """The table, and the statement that inserts the rows."""
        layout, table = self._layouts[name], self._names.table(self.schema.tables[name])
        select = unpacked(layout, Engine.payload([{name: rows}], [layout]), numbered=False)
        return table, f"INSERT INTO {table} {select}"

    def write(self, path: Path, ledger: Ledger) -> list[str]:
        """Gives the constraints that were left out. Raises OSError."""
        import duckdb

        def load(table: Table, clauses: Sequence[Clause], indexes: Sequence[Clause]) -> None:
            database.execute(self._ddl.create_table(table, clauses))
            for rows in independent_runs(table, ledger[table.name]):
                database.execute(self.refill(table.name, rows)[1])
            for index in indexes:
                database.execute(index.sql)

        refusals = (duckdb.ProgrammingError, duckdb.IntegrityError, duckdb.NotSupportedError, duckdb.DataError)
        try:
            with duckdb.connect(config=_DUCKDB_SETTINGS) as database:
                database.execute(f"ATTACH {literal(str(path))} AS bizsem_seed (BLOCK_SIZE {_BLOCK_BYTES})")
                database.execute("; ".join(["USE bizsem_seed", "SET TimeZone = 'UTC'", *self._schemas()]))
                left_out = _load_all(self._ddl, load, database.execute, refusals)
                database.execute("CHECKPOINT bizsem_seed")
        except (duckdb.IOException, duckdb.FatalException, duckdb.TransactionException) as error:
            raise OSError(str(error).rpartition(": ")[2]) from None
        return left_out


class SqliteTables:
    def __init__(self, spec: SchemaSpec) -> None:
        self.schema = spec.schema
        self._names = Names(spec.schema, "sqlite", frozenset())
        self._ddl = Ddl(spec, "sqlite", self._names)

    def without_constraints(self) -> str:
        return ";\n".join(self._ddl.create_table(table, with_keys=False) for table in self.schema.tables.values())

    def refill(self, name: str, rows: Sequence[Row]) -> tuple[str, str, list[list[object]]]:
        """The table, the statement that inserts a row, and its values for each."""
        table = self.schema.tables[name]
        insert = f"INSERT INTO {self._names.table(table)} VALUES ({', '.join('?' * len(table.columns))})"
        cells: list[list[object]] = [[as_stored(row[column]) for column in table.columns] for row in rows]
        return self._names.table(table), insert, cells

    def write(self, path: Path, ledger: Ledger) -> list[str]:
        """Gives the constraints that were left out. Raises OSError."""

        def load(table: Table, clauses: Sequence[Clause], indexes: Sequence[Clause]) -> None:
            database.execute(self._ddl.create_table(table, clauses))
            database.executemany(*self.refill(table.name, ledger[table.name])[1:])
            for index in indexes:
                database.execute(index.sql)

        with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database, _as_os_errors():
            database.execute("PRAGMA synchronous = OFF")
            left_out = _load_all(self._ddl, load, database.execute, (sqlite3.IntegrityError, sqlite3.OperationalError))
            # Tables that refer to each other can only be tested once all are there.
            if orphan := database.execute("PRAGMA foreign_key_check").fetchone():
                raise AssertionError(f"a row of {orphan[0]} has no parent in {orphan[2]}")
        return left_out


@contextlib.contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        if _is_about_the_disk(error):
            raise OSError(str(error)) from None
        raise


def _is_about_the_disk(error: Exception) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN"))


def _load_all(
    ddl: Ddl,
    load: Callable[[Table, Sequence[Clause], Sequence[Clause]], None],
    execute: Callable[[str], object],
    refusals: tuple[type[Exception], ...],
) -> list[str]:
    """Each table with all its constraints, or else with each that the engine takes on its own."""

    def is_taken(table: Table, clauses: Sequence[Clause], indexes: Sequence[Clause], ending: str) -> bool:
        execute("BEGIN")
        try:
            load(table, clauses, indexes)
        except refusals as error:
            if _is_about_the_disk(error):
                raise
            execute("ROLLBACK")
            return False
        execute(ending)
        return True

    ddl.left_out.clear()
    refused = []
    for table in ddl.schema.tables.values():
        clauses = [*map(ddl.foreign_key, table.references), *ddl.checks(table)]
        indexes = list(ddl.indexes(table))
        if is_taken(table, clauses, indexes, "COMMIT"):
            continue
        good_clauses = [each for each in clauses if is_taken(table, [each], [], "ROLLBACK")]
        good_indexes = [each for each in indexes if is_taken(table, [], [each], "ROLLBACK")]
        refused += [each.about for each in (*clauses, *indexes) if each not in (*good_clauses, *good_indexes)]
        execute("BEGIN")
        load(table, good_clauses, good_indexes)
        execute("COMMIT")
    return [*ddl.left_out, *refused]
