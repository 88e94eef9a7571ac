"""A table's cell, with the type that the source dialect gives its column."""

from __future__ import annotations

import re
from dataclasses import replace

from bizsem.ir.declared import UNSIGNED, DeclaredType, TypeName
from bizsem.ir.ledger_sql import quoted
from bizsem.sql.dialects.traits import Trait
from bizsem.sql.front.catalog import Layout
from bizsem.sql.translation import sized_text
from bizsem.sql.translation.context import Context
from bizsem.sql.translation.conversions import wall_clock
from bizsem.sql.translation.terms import BOOL, DATE, FLOAT, INSTANT, TEXT, TIMESTAMP, Form, Kind, Term, Type, cast

_TYPES = {
    "BOOLEAN": BOOL,
    "DOUBLE": FLOAT,
    "VARCHAR": TEXT,
    "DATE": DATE,
    "TIMESTAMP": TIMESTAMP,
    "TIMESTAMPTZ": INSTANT,
}
_INTEGERS = {"SMALLINT": 5, "INTEGER": 10, "BIGINT": 19}
# What a declared type is to each dialect that has it. To any other, the column has the policy's type.
_FORMS = {
    ("tsql", TypeName.DATETIME): Form.TICKS,
    ("tsql", TypeName.SMALLDATETIME): Form.MINUTES,
    ("tsql", TypeName.MONEY): Form.MONEY,
    ("tsql", TypeName.SMALLMONEY): Form.MONEY,
    ("tsql", TypeName.UNSIGNED_TINYINT): Form.BYTE,
    ("postgres", TypeName.MONEY): Form.CASH,
    ("bigquery", TypeName.DATETIME): Form.CIVIL,
    ("oracle", TypeName.DATE): Form.ORACLE_DATE,
    **{("mysql", name): Form.UNSIGNED for name in UNSIGNED},
}
_WITHOUT_SINGLES = ("sqlite", "snowflake", "bigquery")  # their REAL has eight bytes


def cell(context: Context, layout: Layout, alias: str, name: str, sql_type: str) -> Term:
    value = _stored(context, f"{alias}.{quoted(name)}", sql_type)
    if sql_type == "VARCHAR":
        listed = frozenset(layout.listed[name]) if name in layout.listed else None
        value = value.typed(replace(TEXT, values=listed, collation=layout.collations.get(name)))
    if declared := layout.declared_types.get(name):
        return _as_declared(context, value, declared, layout.listed.get(name))
    return value


def _stored(context: Context, sql: str, sql_type: str) -> Term:
    rules, stored = context.semantics, Term(sql, _TYPES.get(sql_type, Type(Kind.OTHER)))
    if sql_type in _INTEGERS:
        return stored.typed(Type(Kind.INT, _INTEGERS[sql_type]))
    if size := re.fullmatch(r"DECIMAL\((\d+), ?(\d+)\)", sql_type):
        digits, scale = int(size[1]), int(size[2])
        if rules.decimals == "float":
            return cast(stored, "DOUBLE", replace(FLOAT, form=Form.AFFINITY))
        form = Form.BIG if rules.decimals == "bigquery" and scale > 9 else Form.PLAIN
        return stored.typed(Type(Kind.DECIMAL, digits, scale, scale, form))
    if sql_type == "TIMESTAMPTZ":
        instant = (
            stored if context.zone == "UTC" else stored.typed(replace(INSTANT, zone=context.zone, form=Form.STORED))
        )
        return cast(wall_clock(instant), "TIMESTAMP", TIMESTAMP) if context.has(Trait.INSTANTS_ARE_PLAIN) else instant
    return stored


def _as_declared(context: Context, value: Term, declared: DeclaredType, listed: tuple[str, ...] | None) -> Term:
    if form := _FORMS.get((context.dialect, declared.name)):
        return value.typed(replace(value.type, form=form))
    if declared.name == TypeName.CHAR and declared.length and context.semantics.fixed_text:
        return sized_text.stored(value, declared.length)
    if declared.length and context.dialect != "sqlite":  # which does not enforce one
        return value.typed(replace(value.type, precision=declared.length))
    if declared.name == TypeName.ENUM and context.dialect in ("postgres", "mysql"):
        return value.typed(replace(value.type, order=listed))
    if declared.name == TypeName.REAL and context.dialect not in _WITHOUT_SINGLES:
        return cast(cast(value, "FLOAT", FLOAT), "DOUBLE", FLOAT)
    return value
