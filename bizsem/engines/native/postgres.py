"""PostgreSQL. Each call is one transaction that is rolled back, so nothing outlives it, whatever ends it."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from bizsem.base.diagnostics import query_error
from bizsem.engines.native.inline import wrapped
from bizsem.engines.native.screen import Screen, not_allowed, not_repeatable
from bizsem.engines.native.session import CONNECT_SECONDS, Columns, NativeSession, Refusal
from bizsem.engines.native.tables import NativeQuery, Relation, Rows, create_table, insert_rows, postgres_definitions
from bizsem.engines.native.zones import zone_setting
from bizsem.engines.protocol import MOST_RESULT_ROWS, EditedSql, Failure, ResultSet
from bizsem.ir.collations import is_citext
from bizsem.ir.ledger_sql import quoted
from bizsem.sql.front.tokens import word_set

_SETTINGS = {
    "TimeZone": "UTC",
    "DateStyle": "ISO",
    "IntervalStyle": "postgres",
    "standard_conforming_strings": "on",
    "extra_float_digits": "3",
    "lc_monetary": "C",
}
_TYPES = {16: "BOOLEAN", 21: "SMALLINT", 23: "INTEGER", 20: "BIGINT", 700: "FLOAT", 701: "DOUBLE", 1082: "DATE"}
_TYPES |= {1114: "TIMESTAMP", 1184: "TIMESTAMP WITH TIME ZONE", 1186: "INTERVAL"}
_IN_RESULTS = {790: "DECIMAL(19,2)"}  # money is a number once fetched, though the server compares it with none
_NUMERIC, _FIRST_USER_OID = 1700, 16384
# PostgreSQL marks these as stable, not immutable, only since they read settings such as the time zone.
_STABLE = word_set(
    "date time timetz timestamp timestamptz timezone date_part date_trunc date_add date_subtract extract overlaps "
    "make_timestamptz generate_series in_range to_char to_date to_number to_timestamp concat concat_ws format length "
    "convert convert_from convert_to money numeric anytextcat textanycat quote_literal quote_nullable pg_typeof "
    "array_to_string array_to_json row_to_json to_json to_jsonb"
)
_STABLE_FAMILIES = re.compile(
    r"(date|timestamp|timestamptz|interval)_[a-z]+_(date|timestamp|timestamptz|interval)|jsonb?_.*"
)
_CITEXT = "FROM pg_catalog.pg_extension WHERE extname = 'citext'"
# What the server's users have defined. The citext extension only compares and converts text.
_IS_USERS = (
    f"(oid >= {_FIRST_USER_OID} AND oid NOT IN "
    f"(SELECT objid FROM pg_catalog.pg_depend WHERE deptype = 'e' AND refobjid IN (SELECT oid {_CITEXT})))"
)


class PostgresSession(NativeSession):
    def _start(self) -> str:
        driver = self._driver("psycopg")
        self._error = driver.Error
        try:
            settings = {"connect_timeout": CONNECT_SECONDS, "application_name": "bizsem", "client_encoding": "utf8"}
            settings |= driver.conninfo.conninfo_to_dict(self._target.address)
            self._db = driver.connect(**settings, autocommit=True, prepare_threshold=None)
        except (driver.Error, UnicodeError) as error:
            raise self._trouble("cannot connect to", str(error).rpartition(" failed: ")[2]) from None
        self._db.adapters.register_loader("money", _money_loader(driver))
        if not self._is_for_ledgers:  # totals and rules see one state of the data
            self._begin("ISOLATION LEVEL REPEATABLE READ, READ ONLY", {})
            self._execute("SAVEPOINT start")
        return str(self._db.info.parameter_status("server_version") or "unknown").split()[0]

    def abandon(self) -> None:
        self._db.cancel_safe(timeout=CONNECT_SECONDS)

    def _begin(self, mode: str, settings: dict[str, str]) -> None:
        assignments = "".join(f"; SET LOCAL {name} = '{value}'" for name, value in (_SETTINGS | settings).items())
        self._execute(f"BEGIN {mode}{assignments}")

    @contextlib.contextmanager
    def _with_tables(self, relations: Sequence[Relation]) -> Iterator[None]:
        try:
            self._stage(relations)
            yield
        finally:
            with contextlib.suppress(self._error):
                self._db.execute("ROLLBACK")

    def _stage(self, relations: Sequence[Relation]) -> None:
        milliseconds = min(max(1, round(self._limits.seconds * 1000)), 2**31 - 1)
        steps = postgres_definitions(relations)
        steps += [create_table("postgres", each, "TEMPORARY TABLE") for each in relations]
        if any(is_citext(collation) for each in relations for collation in each.layout.collations.values()):
            steps.insert(0, f"SET LOCAL search_path = pg_temp, {quoted(self._citext_schema())}")
        try:
            self._begin("READ WRITE", {"search_path": "pg_temp", "jit": "off"})
            self._execute("; ".join([*steps, f"SET LOCAL statement_timeout = {milliseconds}"]))
        except Refusal as refusal:
            hint = "ledgers need a server that is no standby, the TEMPORARY privilege, and the tables' collations"
            raise self._trouble("cannot create temporary tables on", refusal.message, hint) from None

    def _citext_schema(self) -> str:
        """Its operators are found only on the search path. Vetting refuses whatever else lies there."""
        listing = f"SELECT nspname FROM pg_catalog.pg_namespace WHERE oid IN (SELECT extnamespace {_CITEXT})"
        for (name,) in self._execute(listing).fetchall():
            return str(name)
        hint = "run CREATE EXTENSION citext there, or leave out --engine"
        raise query_error("a table has a citext column, and the engine's database lacks that extension", hint=hint)

    def _read(self, sql: str) -> tuple[Columns, ResultSet]:
        self._execute("ROLLBACK TO start")
        cursor = self._execute(sql)
        return _columns(cursor, _TYPES), cursor.fetchall()

    def _execute(self, sql: str | EditedSql) -> Any:
        """A user's text goes by the extended protocol, which takes only one statement."""
        try:
            if isinstance(sql, str):
                return self._db.execute(sql.encode())
            with self._db.pipeline():
                return self._db.execute(sql.text.encode())
        except self._error as error:
            if self._db.broken or self._db.closed:
                self._is_connected = False
                raise self._trouble("lost the connection to", error) from None
            raise _refusal(error, sql) from None

    def _describe(self, screen: Screen) -> Columns:
        with self._with_tables(screen.relations):
            view = wrapped(screen.sql, 'CREATE TEMPORARY VIEW "bizsem query" AS SELECT 1 FROM (', ") AS query")
            self._execute(view)
            self._vet(screen)
            self._execute("SET TRANSACTION READ ONLY")
            return _columns(self._execute(_limited(screen.sql, 0)), _TYPES | _IN_RESULTS)

    def _vet(self, screen: Screen) -> None:
        """By the tree that PostgreSQL stores for a view, in which it has resolved every name and run nothing."""
        rule = "SELECT ev_action::text FROM pg_catalog.pg_rewrite WHERE ev_class = 'pg_temp.\"bizsem query\"'::regclass"
        ((tree,),) = self._execute(rule).fetchall()

        def ids(fields: str) -> str:
            return ",".join(set(re.findall(rf" :(?:{fields}) (\d+)", tree)))

        outside = f"oid = ANY('{{{ids('relid')}}}') AND relnamespace <> pg_my_temp_schema()"
        for (name,) in self._execute(f"SELECT relname FROM pg_catalog.pg_class WHERE {outside}"):
            raise query_error(f"the query reaches the server's own table {name}", screen.place_of(name))
        functions = ids("funcid|opfuncid|aggfnoid|winfnoid")
        called = f"SELECT proname, provolatile, {_IS_USERS} FROM pg_catalog.pg_proc WHERE oid = ANY('{{{functions}}}')"
        for name, volatility, is_users in self._execute(called).fetchall():
            is_steady = volatility == "s" and (name in _STABLE or _STABLE_FAMILIES.fullmatch(name))
            if is_users or not (is_steady or (volatility == "i" and not name.startswith("pg_"))):
                raise not_allowed(name, screen.place_of(name))
        types = f"oid = ANY('{{{ids('consttype|resulttype|funcresulttype|row_typeid')}}}')"
        foreign = f"{_IS_USERS} AND typnamespace <> pg_my_temp_schema() OR typname ~ '^_?reg'"
        for (name,) in self._execute(f"SELECT typname FROM pg_catalog.pg_type WHERE {types} AND ({foreign})"):
            raise query_error(f"the type {name} is not allowed: it reads the server's catalog", screen.place_of(name))
        if "{SQLVALUEFUNCTION " in tree:
            raise not_repeatable("the server's user or clock", screen.place_of("user"))

    def run(self, query: NativeQuery, ledgers: Sequence[Rows]) -> list[ResultSet | Failure]:
        with self._with_tables(query.relations):
            self._execute("SET TRANSACTION READ ONLY; SAVEPOINT empty")  # temporary tables stay writable
            return super().run(query, ledgers)

    def _fetch(self, query: NativeQuery, rows: Rows) -> ResultSet:
        loads = [insert_rows("postgres", r, rows[r.layout.name]) for r in query.relations if rows[r.layout.name]]
        self._execute("; ".join(["ROLLBACK TO empty", *loads, zone_setting("postgres", query.zone)]))
        try:
            return list(self._execute(_limited(query.alone, MOST_RESULT_ROWS + 1)).fetchall())
        except self._error as error:  # a value that Python cannot hold, such as the date 'infinity'
            raise Refusal(str(error)) from None


def _money_loader(driver: Any) -> type:
    """The driver would give money as text, such as -$1,234.50."""

    def load(self: object, data: bytes) -> Decimal:
        return Decimal(bytes(data).decode().replace("$", "").replace(",", ""))

    return type("MoneyLoader", (driver.adapt.Loader,), {"load": load})


def _columns(cursor: Any, types: dict[int, str]) -> Columns:
    def type_of(column: Any) -> str:
        digits = f"({column.precision},{column.scale})" if column.precision else ""
        return f"DECIMAL{digits}" if column.type_code == _NUMERIC else types.get(column.type_code, "VARCHAR")

    return tuple((column.name, type_of(column)) for column in cursor.description or ())


def _limited(sql: EditedSql, rows: int) -> EditedSql:
    return wrapped(sql, "SELECT * FROM (", f") AS query LIMIT {rows}")


def _refusal(error: Any, sql: str | EditedSql) -> Refusal:
    message, position, span = error.diag.message_primary or str(error), error.diag.statement_position, None
    if position and isinstance(sql, EditedSql):
        word = re.compile(r'"[^"]*"|[\w.]+|.?', re.S).match(sql.text, int(position) - 1)
        span = sql.span(*word.span()) if word else None
    column = re.search(r'column "?(?:\w+\.)?(.+?)"? does not', message) if error.sqlstate == "42703" else None
    return Refusal(message, span, column and column[1], error.sqlstate == "57014")
