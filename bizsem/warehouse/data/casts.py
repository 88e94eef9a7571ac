"""From one SQL type to a column's, with a test for each value that the cast would change."""

from __future__ import annotations

import re
from typing import NamedTuple

from bizsem.ir.ledger_sql import literal
from bizsem.ir.schema import FLOAT_DIGITS, Column
from bizsem.ir.types import Kind

_BITS = {"TINYINT": 8, "SMALLINT": 16, "INTEGER": 32, "BIGINT": 64, "HUGEINT": 128}


class Cast(NamedTuple):
    value: str
    misfit: str = "false"  # the value is not NULL, and the column cannot hold it
    noisy: str = "false"  # it is a binary float beside the decimal that it is read as


def exact_type(column: Column) -> str:
    """A `float` with stated places is a decimal that is stored as one."""
    if column.sql_type == "DOUBLE" and not column.is_unsized:
        return f"DECIMAL({FLOAT_DIGITS}, {column.type.scale})"
    return column.sql_type


def typed_cast(cell: str, stored_type: str, column: Column) -> Cast | None:
    """None if the values must be read as text."""
    kind, wanted = column.type.kind, column.sql_type
    is_whole = stored_type.removeprefix("U") in _BITS
    if kind == Kind.NUMBER and stored_type in ("DOUBLE", "FLOAT"):
        # The shortest spelling of a single is the number that was meant.
        return _from_float(cell if stored_type == "DOUBLE" else f"{cell}::VARCHAR::DOUBLE", column)
    if wanted == "DOUBLE" and column.is_unsized and (is_whole or stored_type.startswith("DECIMAL")):
        return Cast(f"CAST({cell} AS DOUBLE)")
    if _same(stored_type, wanted) or _BITS.get(stored_type, 999) <= _BITS.get(wanted, 0):
        return Cast(f"CAST({cell} AS {wanted})")
    if is_whole and wanted in _BITS:
        # Plain comparisons, which DuckDB answers from a file's statistics without reading it.
        end = 2 ** (_BITS[wanted] - 1)
        return Cast(f"TRY_CAST({cell} AS {wanted})", f"{cell} < {-end} OR {cell} > {end - 1}")
    if kind == Kind.NUMBER and (is_whole or stored_type.startswith("DECIMAL")):
        value = f"TRY_CAST({cell} AS {exact_type(column)})"
        changed = f"{value} IS NULL" if is_whole else f"TRY_CAST({value} AS {stored_type}) IS DISTINCT FROM {cell}"
        return Cast(f"CAST({value} AS {wanted})", f"{cell} IS NOT NULL AND {changed}")
    if kind in (Kind.DATE, Kind.TIMESTAMP) and (stored_type == "DATE" or stored_type.startswith("TIMESTAMP")):
        return _from_moment(cell, stored_type, column)
    if kind in (Kind.TEXT, Kind.NULL):
        is_textual = is_whole or stored_type.startswith(("VARCHAR", "ENUM", "UUID", "JSON"))
        value = f"TRY_CAST({cell} AS {wanted})" if is_textual or wanted != "VARCHAR" else "NULL::VARCHAR"
        return Cast(value, f"{cell} IS NOT NULL AND {value} IS NULL")
    return None


def _same(one: str, other: str) -> bool:
    return len({re.sub(" WITH TIME ZONE", "TZ", each).replace(" ", "") for each in (one, other)}) == 1


def within_noise(double: str, column: Column) -> str:
    """Whether a float is as near to a value of the column as a few additions leave it."""
    places = column.type.scale or 0
    gap = f"abs(TRY_CAST({double} AS {exact_type(column)})::DOUBLE - {double})"
    allowed = f"least(1e-{places + 7} + abs({double}) * 1e-15, 1e-{places + 2})"
    return f"coalesce({gap} <= {allowed} AND abs({double}) < 9e{FLOAT_DIGITS - places}, false)"


def _from_float(cell: str, column: Column) -> Cast:
    if column.is_unsized:
        return Cast(cell, f"NOT isfinite({cell})")
    nearest = f"TRY_CAST({cell} AS {exact_type(column)})"
    misfit = f"{cell} IS NOT NULL AND NOT {within_noise(cell, column)}"
    return Cast(cell if column.sql_type == "DOUBLE" else nearest, misfit, f"{nearest}::DOUBLE <> {cell}")


def _from_moment(cell: str, stored_type: str, column: Column) -> Cast:
    if stored_type == "TIMESTAMP_NS":  # a plain cast would round up into the next day
        cell = f"make_timestamp((epoch_ns({cell}) - (epoch_ns({cell}) % 1000 + 1000) % 1000) // 1000)"
    wall_clock = in_storage_zone(cell, column) if "ZONE" in stored_type else f"{cell}::TIMESTAMP"
    value = f"CAST({wall_clock} AS {column.sql_type})"
    return Cast(value, f"{value} <> {wall_clock}") if column.type.kind == Kind.DATE else Cast(value)


def in_storage_zone(instant: str, column: Column) -> str:
    return f"timezone({literal(column.zone or 'UTC')}, {instant})"
