"""Tables and rows as SQL.

The spelling is DuckDB's. Names and texts are quoted, so a user's text stays text, and numbers are written exactly.
Tables get their types and NOT NULL, but no keys.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import date, datetime

from bizsem.base.values import Value, format_value
from bizsem.ir.escapes import with_byte_escapes
from bizsem.ir.ledger import Row
from bizsem.ir.schema import Table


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


def insert_rows(name: str, table: Table, rows: Sequence[Row]) -> str:
    cells = ([with_byte_escapes(literal(row[column])) for column in table.columns] for row in rows)
    values = (f"  ({', '.join(row)})" for row in cells)
    return f"INSERT INTO {name} VALUES\n" + ",\n".join(values) + ";"
