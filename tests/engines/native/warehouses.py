"""The tests' own access to the servers, to put real tables there and to look at them."""

import contextlib
import time
import uuid
from pathlib import Path
from urllib.parse import unquote, urlsplit

import psutil

from bizsem.engines import target_of
from bizsem.engines.client import layouts
from bizsem.engines.native.tables import Relation, literal_on, name_on
from bizsem.sql.dialects.types import type_on

TILL = Path(__file__).with_name("till.bz")
IN_PERIOD = "sold_on >= :period_start AND sold_on < :period_end"
RIGHT = f"SELECT sum(amount) FROM sales WHERE {IN_PERIOD}"


class Warehouse:
    """Calling it runs one statement."""

    def __init__(self, address):
        self.address, self.engine = address, target_of(None, address).engine
        if self.engine == "postgres":
            import psycopg

            self._connection = psycopg.connect(address, autocommit=True)
        elif self.engine == "mysql":
            import pymysql

            url = urlsplit(address)
            place = {"host": url.hostname, "port": url.port, "database": url.path[1:]}
            login = {"user": url.username, "password": unquote(url.password or "")}
            self._connection = pymysql.connect(**place, **login, autocommit=True)
        else:
            from pyspark.sql.connect.session import SparkSession

            self._connection = SparkSession.builder.remote(address).create()

    def __call__(self, sql):
        if self.engine == "spark":
            return list(map(tuple, self._connection.sql(sql).collect()))
        cursor = self._connection.cursor()
        cursor.execute(sql)
        return list(cursor.fetchall()) if cursor.description else []

    def close(self):
        self._connection.stop() if self.engine == "spark" else self._connection.close()

    def load(self, schema, ledger, **types):
        """Without keys or indexes. `types` replaces the types of the columns that it names."""
        for layout in layouts(schema):
            name = name_on(self.engine, *layout.path)
            typed = Relation("", layout, tuple(column for column, _ in layout.columns)).typed(self.engine)
            typed = [(column, types.get(column[1:-1], type_)) for column, type_ in typed]
            self(f"DROP TABLE IF EXISTS {name}")
            self(f"CREATE TABLE {name} ({', '.join(map(' '.join, typed))})")
            rows = (map(self._cell, typed, (row[c] for c, _ in layout.columns)) for row in ledger[layout.name])
            if values := ", ".join(f"({', '.join(row)})" for row in rows):
                self(f"INSERT INTO {name} VALUES {values}")

    def _cell(self, column, value):
        text = literal_on(self.engine, value)
        return f"CAST({text} AS {column[1]})" if self.engine == "spark" else text

    def type_of(self, sql_type):
        return type_on(self.engine, sql_type)


@contextlib.contextmanager
def scratch_warehouse(address):
    """A new database. The Spark server is the tests' own, so there it is the default one."""
    server, name = Warehouse(address), f"bizsem_test_{uuid.uuid4().hex[:12]}"
    with contextlib.closing(server):
        if server.engine == "spark":
            server.schema = "default"
            yield server
            for _, table, _ in server("SHOW TABLES"):
                server(f"DROP TABLE {table}")
            return
        server(f"CREATE DATABASE {name}")
        try:
            with contextlib.closing(Warehouse(urlsplit(address)._replace(path=f"/{name}").geturl())) as own:
                own.schema = "public" if own.engine == "postgres" else name
                yield own
        finally:
            server(f"DROP DATABASE {name}" + " WITH (FORCE)" * (server.engine == "postgres"))


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def have_ended(processes):
    def has_ended(process):
        try:
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(has_ended, processes))
