"""Tables and rows as SQL.

The spelling is DuckDB's. Names and texts are quoted, so a user's text stays text, and numbers are written exactly.
Tables get their types and NOT NULL, but no keys.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import TYPE_CHECKING, Any

from bizsem.base.values import Period, Value, format_value
from bizsem.ir.escapes import with_byte_escapes
from bizsem.ir.shapes import ARRAY, STRUCT, Shape, as_document, parsed_document

if TYPE_CHECKING:  # an engine's worker starts sooner without the IR
    from bizsem.ir.ledger import Row
    from bizsem.ir.schema import Column, Table


def quoted(*path: str) -> str:
    return ".".join('"' + part.replace('"', '""') + '"' for part in path)


def literal(value: Value) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    if isinstance(value, date):
        return f"{'TIMESTAMP' if isinstance(value, datetime) else 'DATE'} '{value}'"
    return format_value(value).upper()


def create_table(name: str, table: Table, types: Mapping[str, str] | None = None) -> str:
    """`types` has one for each column, if they are not to be the policy's."""
    columns = (
        f"  {quoted(c.name)} {types[c.name] if types else c.sql_type}{'' if c.nullable else ' NOT NULL'}"
        for c in table.columns.values()
    )
    return f"CREATE TABLE {name} (\n" + ",\n".join(columns) + "\n);"


def _cell(column: Column, value: Value) -> str:
    if column.shape and column.shape.has_parts and isinstance(value, str):
        return _part(column.shape, column.shape.completed(parsed_document(value)))
    return with_byte_escapes(literal(value))


def _part(shape: Shape, value: Any) -> str:
    """A field that is left out becomes NULL as the value is stored."""
    if value is None:
        return "NULL"
    if shape.name == STRUCT:
        given = [field for field in shape.fields if field[0] in value] or shape.fields[:1]
        return "{" + ", ".join(f"{literal(name)}: {_part(part, value.get(name))}" for name, part in given) + "}"
    if shape.item and shape.name == ARRAY:
        return f"[{', '.join(_part(shape.item, each) for each in value)}]"
    if shape.item:
        return "MAP {" + ", ".join(f"{literal(key)}: {_part(shape.item, each)}" for key, each in value.items()) + "}"
    if shape.sql_type == "JSON":
        return f"{with_byte_escapes(literal(as_document(value)))}::JSON"
    return with_byte_escapes(literal(value)) if isinstance(value, str) else as_document(value).upper()


def insert_days(name: str, days: Period) -> str:
    return f"INSERT INTO {name} SELECT * FROM range({literal(days.start)}, {literal(days.end)}, INTERVAL 1 DAY);"


def insert_rows(name: str, table: Table, rows: Sequence[Row]) -> str:
    cells = ([_cell(column, row[column.name]) for column in table.columns.values()] for row in rows)
    values = (f"  ({', '.join(row)})" for row in cells)
    return f"INSERT INTO {name} VALUES\n" + ",\n".join(values) + ";"
