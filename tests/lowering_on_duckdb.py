"""Lower a query with a DuckDB connection of this process in place of the worker."""

import functools
import json

import duckdb

from bizsem.ir.ledger_sql import literal
from bizsem.sql.lowering import Calculator, LoweringSettings, lower


@functools.cache
def calculator():
    database = duckdb.connect(config={"threads": 1})

    def ask(sql, zone):
        database.execute(f"SET TimeZone = {literal(zone)}")
        try:
            return database.execute(sql).fetchall()
        except duckdb.Error:
            return None

    return Calculator(ask)


def lowered_on(database, schema, sql, **settings):
    return lowering_of(database, schema, sql, **settings)[:2]


def lowering_of(database, schema, sql, **settings):
    ((tree,),) = database.execute(f"SELECT json_serialize_sql({literal(sql)})").fetchall()
    tables = {name: name for name in schema.tables}
    return lower(json.loads(tree), schema, tables, calculator(), LoweringSettings(**settings))
