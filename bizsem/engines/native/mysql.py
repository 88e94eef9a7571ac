"""MySQL and MariaDB. The session is read-only, and under LOCK TABLES it can open no table but its temporary ones."""

from __future__ import annotations

import contextlib
import math
import os
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from bizsem.base.diagnostics import QueryError, Source, Span, query_error, suggest, usage_error
from bizsem.base.values import Value
from bizsem.engines.native.inline import on_mysql
from bizsem.engines.native.screen import Screen
from bizsem.engines.native.session import CONNECT_SECONDS, Columns, NativeSession, Refusal
from bizsem.engines.native.tables import NativeQuery, Relation, Rows, create_table, insert_rows, name_on
from bizsem.engines.native.zones import fixed_offset, on_session_clock, zone_setting
from bizsem.engines.protocol import MOST_RESULT_ROWS, EditedSql, ResultSet
from bizsem.engines.target import URL_FORMS
from bizsem.sql.front.catalog import Clock

_URL_SETTINGS = ("unix_socket", "ssl_ca", "ssl_cert", "ssl_key", "ssl_verify_cert", "ssl_verify_identity")
_TYPES = dict.fromkeys((1, 2, 3, 8, 9, 13), "BIGINT") | {4: "FLOAT", 5: "DOUBLE", 6: '"NULL"', 246: "DECIMAL"}
_TYPES |= {10: "DATE", 12: "TIMESTAMP", 7: "TIMESTAMP WITH TIME ZONE"}
_TIMEOUTS, _NO_COLUMN, _NOT_LOCKED = (1969, 3024), 1054, 1100
_SERVER_ERRORS = (range(1000, 2000), range(3000, 50_000))
_CONNECTION_ENDED = (1053, 1927, 4031)
_MOST_SECONDS = 1_000_000
_LOAD_ZONES = "load them with mysql_tzinfo_to_sql"
_NO_ZONES = "CONVERT_TZ('2000-01-01', 'UTC', 'Europe/Paris') IS NULL"


class MySqlSession(NativeSession):
    def _start(self) -> str:
        self._pymysql = self._driver("pymysql")
        self._db = self._connect()
        self._staged: tuple[Relation, ...] | None = None
        self._zone = "UTC"
        facts = f"SELECT VERSION(), @@sql_mode, @@collation_database, @@collation_connection, {_NO_ZONES}"
        ((version, modes, stored, spoken, self._lacks_zones),) = self._rows(facts)
        self._is_mariadb = "mariadb" in version.lower()
        self._title = "MariaDB" if self._is_mariadb else self._title
        if not self._is_mariadb and version.startswith("5."):
            raise Refusal(f"it is MySQL {version}, which has no CTEs")
        # Strings must end where the tokens say that they do.
        self._modes = [mode for mode in modes.split(",") if mode and mode != "NO_BACKSLASH_ESCAPES"]
        self._collation = stored if stored.startswith("utf8mb4") else spoken
        self._rows(f"SET NAMES utf8mb4 COLLATE {self._collation}")
        self._rows(f"SET time_zone = '+00:00', sql_mode = '{','.join(self._modes)}'")
        if not self._is_for_ledgers:
            self._begin_reading()
        return str(version.partition("-")[0] + "-MariaDB" * self._is_mariadb)

    def _begin_reading(self) -> None:
        """Totals and rules see one state of the data. Without the setting, MariaDB joins by nested loops."""
        exact = "utf8mb4_nopad_bin, join_cache_level = 8" if self._is_mariadb else "utf8mb4_0900_bin"
        self._execute(f"SET sql_mode = '', sql_select_limit = {2**64 - 1}, collation_connection = {exact}")
        self._execute("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        self._execute("START TRANSACTION WITH CONSISTENT SNAPSHOT")

    def _read(self, sql: str) -> tuple[Columns, ResultSet]:
        if self._lacks_zones and "CONVERT_TZ(" in sql:
            raise _no_zones(None)
        cursor = self._execute(sql)
        return _columns(cursor), list(cursor.fetchall())

    def _connect(self, with_database: bool = True) -> Any:
        url = urlsplit(self._target.address or "")
        settings: dict[str, Any] = dict(parse_qsl(url.query))
        for name in settings.keys() - {*_URL_SETTINGS, "charset"}:
            known = suggest(name, _URL_SETTINGS, "settings")
            raise usage_error(f"the engine's URL has a setting that is not known: {self._brief(name)}", known)
        if not url.path.strip("/"):
            raise usage_error("the engine's URL names no database", f"write {URL_FORMS['mysql']}")
        settings |= {name: text.lower() in ("1", "true", "yes") for name, text in settings.items() if "verify" in name}
        password = os.environ.get("MYSQL_PWD", "") if url.password is None else unquote(url.password)
        settings |= {"host": url.hostname, "port": url.port}
        settings |= {"database": unquote(url.path.strip("/"))} if with_database else {}
        settings |= {
            "user": url.username and unquote(url.username),
            "password": password.encode(),
            "charset": "utf8mb4",
        }
        try:
            connection = self._pymysql.connect(
                **settings, connect_timeout=CONNECT_SECONDS, read_timeout=CONNECT_SECONDS, autocommit=True
            )
        except (self._pymysql.Error, OSError, RuntimeError) as error:
            raise self._trouble("cannot connect to", error.args[-1]) from None
        connection._read_timeout = None  # the driver has no limit for the greeting alone
        return connection

    def abandon(self) -> None:
        with contextlib.closing(self._connect(with_database=False)) as other:
            other.cursor().execute(f"KILL {self._db.thread_id()}")

    def _execute(self, sql: str | EditedSql) -> Any:
        cursor = self._db.cursor()
        try:
            cursor.execute(sql if isinstance(sql, str) else sql.text)
        except self._pymysql.Error as error:
            code, message = error.args[0], str(error.args[-1])
            if code in _CONNECTION_ENDED or not any(code in codes for codes in _SERVER_ERRORS):
                self._is_connected = False
                raise self._trouble("lost the connection to", message) from None
            raise _refusal(code, message, sql) from None
        return cursor

    def _rows(self, sql: str | EditedSql) -> ResultSet:
        return list(self._execute(sql).fetchall())

    def _stage(self, relations: tuple[Relation, ...]) -> None:
        """MySQL cannot open a temporary table twice in one query, so there the rows come with the query instead."""
        wanted = relations if self._is_mariadb else ()
        if wanted == self._staged:
            return
        old = ", ".join(["bizsem_lock", *(name_on("mysql", each.name) for each in self._staged or ())])
        limit, unit = ("max_statement_time", 1) if self._is_mariadb else ("max_execution_time", 1000)
        steps = [f"SET {limit} = 0", "UNLOCK TABLES", "SET SESSION TRANSACTION READ WRITE"]
        steps += [f"DROP TEMPORARY TABLE IF EXISTS {old}"]
        steps += [f"{create_table('mysql', each, 'TEMPORARY TABLE')} COLLATE {self._collation}" for each in wanted]
        steps += ["CREATE TEMPORARY TABLE bizsem_lock (n INT)", "SET SESSION TRANSACTION READ ONLY"]
        steps += ["LOCK TABLES bizsem_lock READ", f"SET sql_select_limit = {MOST_RESULT_ROWS + 1}"]
        steps += [f"SET {limit} = {min(math.ceil(self._limits.seconds * unit), _MOST_SECONDS * unit)}"]
        self._staged, self._held = wanted, dict[str, Sequence[tuple[Value, ...]]]()
        try:
            for step in steps:
                self._execute(step)
        except Refusal as refusal:
            self._is_connected = False
            hint = "ledgers need the CREATE TEMPORARY TABLES privilege on the URL's database"
            raise self._trouble("cannot create temporary tables on", refusal.message, hint) from None

    def prepare(self, source: Source, clock: Clock) -> NativeQuery:
        query = super().prepare(source, clock)
        if self._lacks_zones and fixed_offset(query.zone) is None:
            raise query_error(
                f"the server has no time zone tables, so no session can be in {query.zone}", hint=_LOAD_ZONES
            )
        return query

    def _describe(self, screen: Screen) -> Columns:
        if self._lacks_zones and (place := screen.place_of("convert_tz")) and any("/" in w.text for w in screen.words):
            raise _no_zones(place)
        self._stage(screen.relations)
        sql = self._with_rows(screen.sql, screen.relations, None)
        self._execute(f"SET sql_select_limit = 0, sql_mode = '{','.join(self._modes)}'")
        try:
            return _columns(self._execute(sql))
        finally:
            # The query has passed the rule, with the keys that a ledger's rows come without.
            modes = ",".join(mode for mode in self._modes if mode not in ("ONLY_FULL_GROUP_BY", "ANSI"))
            self._execute(f"SET sql_select_limit = {MOST_RESULT_ROWS + 1}, sql_mode = '{modes}'")

    def _fetch(self, query: NativeQuery, rows: Rows) -> ResultSet:
        self._stage(query.relations)
        if query.zone != self._zone:
            self._execute(zone_setting("mysql", query.zone))
            self._zone = query.zone
        shown = on_session_clock(query.relations, rows, query.zone)
        return self._rows(self._with_rows(query.alone, query.relations, shown))

    def _with_rows(self, sql: EditedSql, relations: Sequence[Relation], rows: Rows | None) -> EditedSql:
        if not self._is_mariadb:
            return on_mysql(sql, relations, rows, self._collation)
        for relation in relations:
            self._load(relation, rows[relation.layout.name] if rows else ())
        return sql

    def _load(self, relation: Relation, rows: Sequence[tuple[Value, ...]]) -> None:
        if (held := self._held.pop(relation.name, None)) != rows:
            if held is None or held:
                self._execute(f"DELETE FROM {name_on('mysql', relation.name)}")
            if rows:
                self._execute(insert_rows("mysql", relation, rows))
        self._held[relation.name] = rows


def _columns(cursor: Any) -> Columns:
    return tuple((column[0], _TYPES.get(column[1], "VARCHAR")) for column in cursor.description or ())


def _no_zones(place: Span | None) -> QueryError:
    message = "the server has no time zone tables, so CONVERT_TZ would give NULL for a named zone"
    return query_error(message, place, _LOAD_ZONES)


def _refusal(code: int, message: str, sql: str | EditedSql) -> Refusal:
    named = re.search(r"'(?:[^']*\.)?([^'.]*)'", message)
    if code == _NOT_LOCKED and named:
        return Refusal(f"the policy has no table {named[1]}, and no other is in reach")
    near = re.search(r"near '(.*)' at line \d+$", message, re.S)
    if near and isinstance(sql, EditedSql):
        start = sql.text.rfind(near[1]) if near[1] else -1
        word = re.compile(r"\w+|.", re.S).match(sql.text, start) if start >= 0 else None
        return Refusal(f"syntax error at {word[0] if word else 'the end'}", sql.span(*word.span()) if word else None)
    return Refusal(message, None, named[1] if named and code == _NO_COLUMN else None, code in _TIMEOUTS)
