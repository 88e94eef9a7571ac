"""DuckDB, locked down. This runs in the worker process."""

from __future__ import annotations

import contextlib
import itertools
import json
import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import duckdb

from bizsem.base.diagnostics import Code, Diagnostic, QueryError, Source, query_error
from bizsem.base.edits import Edit
from bizsem.base.recent import RecentlyUsed
from bizsem.base.workers import collect_seldom
from bizsem.engines import batches
from bizsem.engines.declared import on_duckdb
from bizsem.engines.errors import details_of, explain, not_a_query, syntax_error
from bizsem.engines.guard import Guard
from bizsem.engines.protocol import MOST_RESULT_ROWS, USUAL_MEGABYTES, EditedSql, Failure, Payload, Prepared, ResultSet
from bizsem.ir.ledger_sql import insert_days, literal, quoted
from bizsem.sql.front.catalog import Clock, Layout
from bizsem.sql.front.statement import Statement, find_statement
from bizsem.sql.front.survey import survey

_MOST_BATCH_ROWS = 1_000_000
_MOST_PLANS = 16
_SETTINGS: dict[str, Any] = {
    "threads": 1,
    "temp_directory": "",  # else ./.tmp stays writable
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "python_enable_replacements": False,
    "errors_as_json": True,
}


class DuckDbSession:
    _holding = "a legal ledger"
    _db: duckdb.DuckDBPyConnection

    def __init__(self) -> None:
        _set_up_process()
        self._layouts: Sequence[Layout] = ()
        self._plain: dict[str, str] = {}  # the rows that each table was last given
        self._made: dict[str, None] = {}  # every table in the database, plain or for a batch
        self._plans = RecentlyUsed[str](_MOST_PLANS)
        self._plan_numbers = itertools.count()
        self._most_bytes: int | None = None  # set once there is a database
        self._warm_up()

    def _warm_up(self) -> None:
        """The caller is still importing, so this is the time to connect, and for both parsers to load."""
        self.open((), USUAL_MEGABYTES * 2**20)
        self._prepare(Source("", "SELECT 1"), Clock({}, None))

    def open(self, layouts: Sequence[Layout], most_bytes: int) -> str:
        """A new database takes ten times as long as new tables do. No query can have left anything in the old one."""
        self._layouts, self._plain = layouts, {}
        self._plans.close()
        if self._is_reusable(most_bytes):
            self._drop_tables()
            self._create_tables(self._db)
            return duckdb.__version__
        self._made, self._most_bytes = {}, None
        self._db = self._connect({**_SETTINGS, "memory_limit": f"{most_bytes}B"})
        self._db.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
        self._db.execute("SET allowed_configs = ['TimeZone']")  # a user's statement can only be a query
        self._db.execute("SET enable_external_access = false; SET lock_configuration = true")
        self._most_bytes = most_bytes
        return duckdb.__version__

    def _is_reusable(self, most_bytes: int) -> bool:
        return most_bytes == self._most_bytes and self.is_alive()

    def _connect(self, settings: dict[str, Any]) -> duckdb.DuckDBPyConnection:
        """To a database that has the policy's tables."""
        database = duckdb.connect(config=settings)
        self._create_tables(database)
        return database

    def _create_tables(self, database: duckdb.DuckDBPyConnection) -> None:
        for layout in self._layouts:
            table = quoted(layout.stored_as)
            columns = ", ".join(f"{quoted(name)} {type_}{collated}" for name, type_, collated in on_duckdb(layout))
            self._made[table] = None
            try:
                database.execute(f"CREATE TABLE {table} ({columns})")
                if layout.days:
                    database.execute(insert_days(table, layout.days))
            except duckdb.Error as error:
                raise query_error(f"DuckDB cannot create the table {layout.name}: {details_of(error)[0]}") from None

    def _drop_tables(self) -> None:
        for table in self._made:
            self._db.execute(f"DROP TABLE IF EXISTS {table}")
        self._made = {}

    def _fill(self, table: str, rows: str) -> None:
        """Deleted rows would stay in a table's statistics, and then earlier ledgers would sway a query's plan."""
        self._made[table] = None
        self._db.execute(f"CREATE OR REPLACE TABLE {table} AS {rows}")

    def prepare(self, source: Source, clock: Clock, dialect: str, without: str | None) -> Prepared:
        if dialect == "duckdb":
            return self._prepare(source, clock)
        from bizsem.sql.translation import failure_of, translate

        translation = translate(source, dialect, self._layouts, clock, without)
        try:
            prepared = self._prepare(translation.sql, replace(clock, zone="UTC"))
        except QueryError as error:
            raise failure_of(error.diagnostics[0], dialect) from None
        divides = prepared.facts.uses_floats or translation.facts.quotient_scale is not None
        return replace(
            prepared,
            facts=replace(prepared.facts, uses_floats=divides),
            dialect=translation.facts,
            table_names=translation.table_names,
        )

    def run_once(
        self, source: Source, clock: Clock, dialect: str, without: str | None, payload: Payload
    ) -> ResultSet | Failure:
        """It is guarded as by `prepare`, but neither described nor surveyed, which takes longer than the run."""
        if dialect != "duckdb":
            from bizsem.sql.translation import translate

            source, clock = translate(source, dialect, self._layouts, clock, without).sql, replace(clock, zone="UTC")
        _, guard, alone = self._guarded(source, clock)
        read = {name: payload[name] for name in guard.tables}
        return self.run_alone(alone, read, clock.zone_in("duckdb"))

    def _guarded(self, source: Source, clock: Clock) -> tuple[Statement, Guard, EditedSql]:
        statement = find_statement(source)
        guard = Guard(statement, self._parse(statement), self._layouts, clock)
        return statement, guard, EditedSql(source, statement.text, guard.edits('main."'))

    def _prepare(self, source: Source, clock: Clock) -> Prepared:
        statement, guard, alone = self._guarded(source, clock)
        columns = self._describe(alone, guard)
        batched = EditedSql(source, statement.text, guard.edits(f'"{batches.QUALIFIED}')).text
        return Prepared(
            alone,
            batched,
            columns,
            tuple(guard.tables),
            survey(statement),
            table_names=guard.qualifiers.fullest,
            zone=clock.zone_in("duckdb"),
        )

    def parse_tree(self, sql: str) -> str:
        ((serialized,),) = self._db.execute(f"SELECT json_serialize_sql({literal(sql)})").fetchall()
        return str(serialized)

    def calculate(self, sql: str, zone: str) -> ResultSet | None:
        try:
            with self._reading(zone):
                return self._db.execute(sql).fetchall()
        except (duckdb.Error, MemoryError, ValueError, OverflowError):
            return None

    def _parse(self, statement: Statement) -> Any:
        tree = json.loads(self.parse_tree(statement.text))
        if tree["error"] and tree["error_type"] == "parser":
            raise syntax_error(tree, statement)
        if tree["error"]:
            raise not_a_query(statement, self._kind(statement))
        if len(tree["statements"]) != 1:
            raise query_error("there are several statements" if tree["statements"] else "the query is empty")
        return tree

    def _kind(self, statement: Statement) -> str | None:
        try:
            return next((each.type.name for each in self._db.extract_statements(statement.text)), None)
        except duckdb.Error:
            return None

    def _describe(self, sql: EditedSql, guard: Guard) -> tuple[tuple[str, str], ...]:
        """Unlike the relational API, DESCRIBE keeps the place of an error."""
        described = EditedSql(sql.source, sql.base, (Edit(0, 0, "DESCRIBE "), *sql.edits))
        try:
            with self._reading():
                return tuple((name, sql_type) for name, sql_type, *_ in self._db.execute(described.text).fetchall())
        except duckdb.Error as error:
            columns = [name for layout in self._layouts if layout.name in guard.tables for name, _ in layout.columns]
            raise QueryError(explain(error, described, "DuckDB cannot run the query", Code.REJECTED, columns)) from None

    @contextlib.contextmanager
    def _reading(self, zone: str = "UTC") -> Iterator[None]:
        """Rows are loaded in UTC, so the session is in another zone only for this long."""
        if zone != "UTC":
            self._db.execute(f"SET TimeZone = {literal(zone)}")
        self._db.execute("BEGIN TRANSACTION READ ONLY")
        try:
            yield
        finally:
            with contextlib.suppress(duckdb.Error):
                self._db.execute("ROLLBACK")
            if zone != "UTC":
                with contextlib.suppress(duckdb.Error):
                    self._db.execute("SET TimeZone = 'UTC'")

    def is_alive(self) -> bool:
        """An internal error can invalidate the whole database."""
        try:
            return self._db.execute("SELECT 1").fetchall() == [(1,)]
        except duckdb.Error:
            return False

    def run_alone(self, sql: EditedSql, payload: Payload, zone: str) -> ResultSet | Failure:
        """The payload has the tables that the query reads."""
        self._plans.close()  # each holds some memory, and a run that may decide a verdict must have all of it
        for layout in self._layouts:
            if layout.name in payload and self._plain.get(layout.name, "[]") != payload[layout.name]:
                self._fill(quoted(layout.stored_as), batches.unpacked(layout, payload, numbered=False))
                self._plain[layout.name] = payload[layout.name]
        try:
            with self._reading(zone):
                found = self._db.execute(sql.text).fetchmany(MOST_RESULT_ROWS + 1)
        except (duckdb.OutOfMemoryException, MemoryError):
            problem = Diagnostic("the query ran out of memory", hint="--memory raises the cap", code=Code.OUT_OF_MEMORY)
            return Failure(problem, is_costly=True)
        except (duckdb.Error, ValueError, OverflowError) as error:
            return self._failure(error, sql)
        if len(found) > MOST_RESULT_ROWS:
            return Failure(Diagnostic(f"the query returns more than {MOST_RESULT_ROWS:,} rows"), is_costly=True)
        return found

    def _failure(self, error: Exception, sql: EditedSql) -> Failure:
        from bizsem.sql.dialects.semantics import UNMODELLED  # most workers never need the dialects

        problem = explain(error, sql, f"the query raises an error on {self._holding}", Code.RAISED)
        message = details_of(error)[0]
        if message.startswith(UNMODELLED):  # a translation has no other way to say so while it runs
            hint = "run the query on a real engine with --engine"
            return Failure(Diagnostic(message, problem.span, hint, code=Code.UNTRANSLATED), is_unmodelled=True)
        return Failure(problem)

    def store(self, batch_name: str, payload: Payload) -> None:
        for layout in self._layouts:
            if layout.name in payload:
                self._fill(batches.batch_table(batch_name, layout), batches.unpacked(layout, payload, numbered=True))

    def run_stored(
        self, sql: str, tables: Sequence[str], batch_name: str, count: int, zone: str
    ) -> list[ResultSet] | None:
        """On each ledger of a batch that `store` was given."""
        read = [layout for layout in self._layouts if layout.name in tables]
        return self._by_ledger(lambda: batches.on_stored_rows(sql, read, batch_name, count), count, zone)

    def run_passed(self, sql: str, payload: Payload, count: int) -> list[ResultSet] | None:
        """On each ledger of the payload, which has the tables that the query reads."""
        read = [layout for layout in self._layouts if layout.name in payload]

        def execution() -> str:
            name = self._plans.opened((sql, *payload), lambda: self._planned(batches.on_passed_rows(sql, read)))
            return f"EXECUTE {name}({batches.arguments(read, payload, count)})"

        return self._by_ledger(execution, count, "UTC")

    @contextlib.contextmanager
    def _planned(self, sql: str) -> Iterator[str]:
        """The name of a prepared statement. It depends on no rows, so keeping it changes no result."""
        name = f"bizsem_{next(self._plan_numbers)}"
        self._db.execute(f"PREPARE {name} AS {sql}")
        yield name
        with contextlib.suppress(duckdb.Error):  # the database may be broken
            self._db.execute(f"DEALLOCATE {name}")

    def _by_ledger(self, statement: Callable[[], str], count: int, zone: str) -> list[ResultSet] | None:
        try:
            with self._reading(zone):
                found = self._db.execute(statement()).fetchmany(_MOST_BATCH_ROWS + 1)
        except (duckdb.Error, MemoryError, ValueError, OverflowError):
            return None
        results: list[ResultSet] = [[] for _ in range(count)]
        for row in found:
            results[row[0]].append(row[1:])
        return results if len(found) <= _MOST_BATCH_ROWS else None


def _set_up_process() -> None:
    sys.setrecursionlimit(10_000)  # sqlglot takes about thirty frames for each level of nesting
    logging.getLogger("sqlglot").disabled = True
    collect_seldom()
