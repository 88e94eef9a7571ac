"""Whether a query's result depends on its session's zone. The query is run in other zones, so this is no guess."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from bizsem.base.diagnostics import QueryError
from bizsem.engines import Failure, Prepared, ResultSet
from bizsem.evidence.trials import RunnableQuery, run_all
from bizsem.ir.ledger import Ledger
from bizsem.ir.schema import Schema

# Thirteen hours east and eleven west. A time that any session could move to another day is moved by one of these.
FAR_ZONES = ("Etc/GMT-13", "Etc/GMT+11")
MOST_LEDGERS = 24
_MAKES_INSTANTS = re.compile(
    r"zone|tz|utc|unix|epoch|getdate|\b(now|ago)\b|(current_|local)time|(to|transaction|statement|clock|sys)_?timestamp",
    re.I,
)
_TIMESTAMP_IS_AN_INSTANT = ("bigquery", "spark", "databricks")


def session_note(zone: str) -> str:
    return f"The result depends on the session's time zone, which is taken to be {zone}; --session-zone sets it."


def may_meet_instants(sql: str, dialect: str, column_types: Iterable[str]) -> bool:
    """If not, no zone can matter. Most queries are spared the runs by this."""
    if dialect in _TIMESTAMP_IS_AN_INSTANT and "timestamp" in sql.lower():
        return True
    return "TIMESTAMPTZ" in column_types or bool(_MAKES_INSTANTS.search(sql))


def column_types(schema: Schema, tables: Iterable[str]) -> set[str]:
    return {column.sql_type for name in tables for column in schema.tables[name].columns.values()}


def depends_on_session(query: RunnableQuery, schema: Schema, ledgers: Callable[[], Sequence[Ledger]]) -> bool:
    """`ledgers` are asked for only if a run is needed."""
    engine = query.engine
    if not may_meet_instants(query.script.query.text, engine.target.dialect, column_types(schema, query.query.tables)):
        return False
    return changes_with_zone(
        query.query,
        lambda zone: engine.prepare(query.script.query, replace(query.script.clock, zone=zone)),
        lambda prepared: run_all(engine, prepared, ledgers()[:MOST_LEDGERS], "scratch"),
    )


def changes_with_zone(
    query: Prepared, prepare_in: Callable[[str], Prepared], run: Callable[[Prepared], Sequence[ResultSet | Failure]]
) -> bool:
    own = None
    for zone in FAR_ZONES:
        try:
            other = prepare_in(zone)
        except QueryError:  # it translates only in some zones
            return True
        if (other.alone.text, other.zone) == (query.alone.text, query.zone):
            continue
        own = own or list(map(_as_bag, run(query)))
        if own != list(map(_as_bag, run(other))):
            return True
    return False


def _as_bag(result: ResultSet | Failure) -> Counter[str] | None:
    if isinstance(result, Failure):
        return None
    return Counter(repr(list(map(_comparable, row))) for row in result)


def _comparable(cell: object) -> object:
    """An instant is the same in whichever zone it is shown, and floats may be added in any order."""
    if isinstance(cell, datetime) and cell.tzinfo and datetime.min.year < cell.year < datetime.max.year:
        return cell.astimezone(UTC).replace(tzinfo=None)
    return f"{cell:.9g}" if isinstance(cell, float) else cell
