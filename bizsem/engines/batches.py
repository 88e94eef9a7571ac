"""DuckDB's SQL for loading ledgers, and for running one query on many at once.

A batch is one LATERAL query, in which CTEs shadow the tables with one ledger's rows. The rows of all ledgers are either
*stored* in tables, or *passed* to a prepared statement as parameters. DuckDB plans a statement on tables again each
time that it runs, and for small ledgers that is most of the work. One on parameters is planned once, but blindly.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence

from bizsem.engines.declared import on_duckdb
from bizsem.engines.protocol import Payload
from bizsem.ir.ledger_sql import literal, quoted
from bizsem.ir.shapes import nested_shape
from bizsem.sql.front.catalog import Layout

QUALIFIED = "bizsem:"  # in a batch, before the name of a table that the query gives a schema
_NUMBER = '"bizsem ledger"'
_MOST_INLINED = 24  # tables; planning a scalar subquery on each would take time in their cube


def batch_table(batch_name: str, layout: Layout) -> str:
    return quoted(f"bizsem {batch_name} {layout.name}")


def on_stored_rows(sql: str, layouts: Sequence[Layout], batch_name: str, count: int) -> str:
    """Each row of its result starts with its ledger's number."""
    return _for_each_ledger(sql, layouts, f"range({count})", lambda layout: batch_table(batch_name, layout))


def on_passed_rows(sql: str, layouts: Sequence[Layout]) -> str:
    """As `on_stored_rows`, but to be prepared, and then given `arguments`. No table may be one of days."""
    batch = _for_each_ledger(sql, layouts, "(SELECT unnest(range(CAST($1 AS BIGINT))))", _passed_table)
    tables = [
        f"{_passed_table(layout)} AS MATERIALIZED ({_rows_in(f'CAST(${at} AS VARCHAR)', layout, numbered=True)})"
        for at, layout in enumerate(layouts, 2)
    ]
    return _with(tables, batch)


def arguments(layouts: Sequence[Layout], payload: Payload, count: int) -> str:
    return ", ".join([f"CAST({count} AS BIGINT)", *(literal(payload[each.name]) for each in layouts)])


def _passed_table(layout: Layout) -> str:
    return batch_table("passed", layout)


def _for_each_ledger(sql: str, layouts: Sequence[Layout], numbers: str, table_of: Callable[[Layout], str]) -> str:
    prefixes = ("", QUALIFIED) if QUALIFIED in sql else ("",)  # even an unread CTE takes time
    kind = "NOT MATERIALIZED" if len(layouts) <= _MOST_INLINED else "MATERIALIZED"
    views = []
    for layout in layouts:
        rows = f'SELECT * EXCLUDE ({_NUMBER}) FROM {table_of(layout)} WHERE {_NUMBER} = "bizsem run"."bizsem n"'
        if layout.days:
            rows = f"SELECT * FROM main.{quoted(layout.stored_as)}"
        views += [f"{quoted(prefix + layout.stored_as)} AS {kind} ({rows})" for prefix in prefixes]
    each = _with(views, f"SELECT * FROM ({sql}\n)")
    return f'SELECT * FROM {numbers} "bizsem run"("bizsem n"), LATERAL ({each})'


def _with(ctes: Sequence[str], select: str) -> str:
    return f"WITH {', '.join(ctes)} {select}" if ctes else select


def unpacked(layout: Layout, payload: Payload, numbered: bool) -> str:
    """One JSON string loads many times faster than a long VALUES list."""
    return _rows_in(literal(payload[layout.name]), layout, numbered)


def _rows_in(document: str, layout: Layout, numbered: bool) -> str:
    columns = enumerate(on_duckdb(layout), 2)
    cells = [f"{_loaded(f'r[{at}]', type_)}{collated} AS {quoted(name)}" for at, (name, type_, collated) in columns]
    cells += [f"CAST(r[1] AS BIGINT) AS {_NUMBER}"] if numbered else []
    rows = f"""SELECT unnest(from_json({document}, '[["VARCHAR"]]')) AS r"""
    return f"SELECT {', '.join(cells)} FROM ({rows})"


def _loaded(text: str, sql_type: str) -> str:
    cast = f"CAST({text} AS {sql_type})"
    if not nested_shape(sql_type):
        return cast
    # Unlike a cast, this lets a document leave fields out. A policy may also list values in DuckDB's own notation.
    return f"CASE WHEN json_valid({text}) THEN from_json({text}, {literal(json.dumps(sql_type))}) ELSE {cast} END"
