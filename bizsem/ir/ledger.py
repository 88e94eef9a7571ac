"""A ledger maps every table, in load order, to its rows. Nothing changes one once it is built.

Each row has every column of its table. A number is an int or a Fraction, never a float, and a timestamp has no zone.
`from_json` gives back what `to_json` was given; it checks each cell's kind, but not that the ledger is legal.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from fractions import Fraction
from typing import Any, TypeAlias

from bizsem.base.values import Value, exact, format_number
from bizsem.ir.schema import Column, Schema
from bizsem.ir.types import Kind

Row: TypeAlias = Mapping[str, Any]
Ledger: TypeAlias = Mapping[str, Sequence[Row]]

_DECIMAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")


def row_count(ledger: Ledger, tables: Iterable[str] | None = None) -> int:
    return sum(map(len, ledger.values() if tables is None else (ledger[name] for name in tables)))


def value_to_json(value: Value, places: int = 0) -> bool | int | str | None:
    """Decimals are strings, so that no reader rounds them."""
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Fraction) or (places and isinstance(value, int)):
        return format_number(value, places)
    return value


def to_json(schema: Schema, ledger: Ledger) -> dict[str, list[dict[str, Any]]]:
    tables = {}
    for name, table in schema.tables.items():
        places = {column.name: column.written_places for column in table.columns.values()}
        tables[name] = [{c: value_to_json(row[c], places[c]) for c in places} for row in ledger[name]]
    return tables


def from_json(schema: Schema, tables: Mapping[str, Any]) -> Ledger:
    """Raises ValueError, KeyError or TypeError on anything that `to_json` would not have written."""
    return {
        name: [{c.name: _from_json(c, row[c.name]) for c in table.columns.values()} for row in tables[name]]
        for name, table in schema.tables.items()
    }


def _from_json(column: Column, value: Any) -> Value:
    match column.type.kind, value:
        case _, None:
            return None
        case Kind.NUMBER, int() if not isinstance(value, bool):
            return value
        case Kind.NUMBER, str() if _DECIMAL.fullmatch(value):
            whole, _, places = value.partition(".")  # three times as fast as Fraction's own parser
            return exact(Fraction(int(whole + places), 10 ** len(places)))
        case Kind.DATE, str():
            return date.fromisoformat(value)
        case Kind.TIMESTAMP, str() if (moment := datetime.fromisoformat(value)).tzinfo is None:
            return moment
        case Kind.TEXT, str():
            return value
        case Kind.BOOL, bool():
            return value
    raise ValueError(f"{column.name} cannot be {value!r}")
