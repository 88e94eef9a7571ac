"""An IR expression with the type that DuckDB gives it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, NamedTuple, TypeAlias

from bizsem.ir import build, types
from bizsem.ir.declared import TypeName
from bizsem.ir.evaluate import Evaluation
from bizsem.ir.nodes import Apply, Const, Expr, Op, Parameter
from bizsem.ir.schema import Column
from bizsem.ir.types import Kind, Type

Node: TypeAlias = dict[str, Any]

WIDEST = 38
INTEGER_DIGITS = {"TINYINT": 3, "SMALLINT": 5, "INTEGER": 10, "BIGINT": 19, "HUGEINT": WIDEST}
INTEGER_BITS = {"TINYINT": 8, "SMALLINT": 16, "INTEGER": 32, "BIGINT": 64, "HUGEINT": 128}
_PLACES = ("class", "type", "alias", "query_location", "query_location_length", "qualified_name")
_EMPTY: tuple[object, ...] = ("", [], None, False, {"map": []}, {"type": "ORDER_MODIFIER", "orders": []})

_FEATURES = {
    "schema": "a function called with a dot",
    "arg_orders": "ORDER BY inside a function",
    "columns": "COLUMNS",
    "expr": "COLUMNS",
    "exclude_list": "EXCLUDE here",
    "qualified_exclude_list": "EXCLUDE with a table's name",
    "rename_list": "RENAME",
    "sample": "a sample",
}
_NOWHERE = 2**63


class Unmodelled(Exception):
    """`what` completes the sentence "… is not modelled"."""

    def __init__(self, what: str, node: Node | None = None) -> None:
        super().__init__(what)
        self.what, self.node = what, node

    @property
    def place(self) -> tuple[int, int] | None:
        """From and to, in bytes of the query's text."""
        if self.node is None or (start := self.node.get("query_location", _NOWHERE)) >= _NOWHERE:
            return None
        return start, start + self.node["query_location_length"]


class DuckKind(StrEnum):
    NULL = "NULL"
    BOOLEAN = "a boolean"
    INTEGER = "an integer"
    DECIMAL = "a decimal"
    FLOAT = "a float"
    TEXT = "text"
    UUID = "a UUID"
    LITERAL = "a string"  # takes the type of what it meets
    DATE = "a date"
    MIDNIGHT = "a midnight"  # a timestamp, held as its date
    DATE_TEXT = "a date as text"  # held as a date; `form` says how much of it is written
    TIMESTAMP = "a timestamp"
    INSTANT = "a timestamp with time zone"
    WALL_CLOCK = "a local time"  # a timestamp, held as its instant; `form` is the zone
    INTERVAL = (
        "an interval"  # held as a count; `form` is "month", "day", "second", or "span" for a difference in seconds
    )
    COLLATED = "text under a collation"  # `form` names it
    OPAQUE = "a value of this type"  # if `form` names its SQL type it is held as its text, and else not at all


NUMBERS = (DuckKind.INTEGER, DuckKind.DECIMAL, DuckKind.FLOAT)


class Recipe(NamedTuple):
    """An expression, with the values of its operands."""

    node: Node
    operands: Sequence[tuple[Node, Val]]


@dataclass(frozen=True)
class Val:
    expr: Expr
    sql: DuckKind
    digits: int = 0  # of a number's type, before the point: an upper bound
    scale: int = 0
    form: str = ""
    grain: str = "day"  # a date is known to be the first of its week, month, quarter or year
    is_exact: bool = False  # a float is free of noise: `expr` is the shortest decimal that reads back as it
    roundings: int | None = None  # that a float has been through, if that bounds its error: see `float_error`
    recipe: Recipe | None = field(default=None, compare=False)  # of an opaque value

    def holding(self, expr: Expr) -> Val:
        return replace(self, expr=expr)

    @property
    def is_held(self) -> bool:
        """Whether `expr` tells at least if it is NULL."""
        return self.sql != DuckKind.OPAQUE or bool(self.form)

    @property
    def constant(self) -> Any:
        return self.expr.value if isinstance(self.expr, Const) else None


NULL = Val(build.NULL, DuckKind.NULL)


def boolean(expr: Expr) -> Val:
    return Val(expr, DuckKind.BOOLEAN)


def integer(expr: Expr, digits: int = INTEGER_DIGITS["BIGINT"]) -> Val:
    return Val(expr, DuckKind.INTEGER, digits)


def calculate(op: Op, *args: Expr | int | str) -> Expr:
    """Constants are worked out, so that a date spelled as a sum is still a constant."""
    parts = [arg if isinstance(arg, Expr) else build.const(arg) for arg in args]
    result = build.apply(op, *parts)
    if isinstance(result, Apply) and all(isinstance(part, Const) for part in parts):
        value = Evaluation({}).value(result)
        if value is None and op == Op.SHIFT:
            raise Unmodelled("a date outside the years 1 to 9999")
        return build.const(value)
    return result


def cell(column: Column, row: Expr) -> Val:
    expr, scale = column.of(row), column.type.scale or 0
    if column.type.kind == Kind.NULL:
        return Val(build.NULL, DuckKind.OPAQUE)
    if column.sql_type == "JSON":
        return Val(expr, DuckKind.OPAQUE, form="JSON")
    if column.sql_type == "DOUBLE":  # a 32-bit one is widened when it meets a DOUBLE, and gains digits
        return Val(expr, DuckKind.FLOAT, is_exact=not column.is_declared(TypeName.REAL))
    if column.sql_type in INTEGER_DIGITS:
        return integer(expr, INTEGER_DIGITS[column.sql_type])
    if column.sql_type.startswith("DECIMAL") and column.capacity:
        return Val(expr, DuckKind.DECIMAL, len(str(int(column.capacity[1]))), scale)
    kinds = {"VARCHAR": DuckKind.TEXT, "TIMESTAMPTZ": DuckKind.INSTANT}
    kinds |= {sql.name: sql for sql in (DuckKind.BOOLEAN, DuckKind.UUID, DuckKind.DATE, DuckKind.TIMESTAMP)}
    return Val(expr, kinds[column.sql_type]) if column.sql_type in kinds else Val(build.NULL, DuckKind.OPAQUE)


_PLAIN_TYPES = {
    "BOOLEAN": (DuckKind.BOOLEAN, types.BOOL),
    "VARCHAR": (DuckKind.TEXT, types.TEXT),
    "UUID": (DuckKind.UUID, types.TEXT),
    "DOUBLE": (DuckKind.FLOAT, types.RATIONAL),
    "DATE": (DuckKind.DATE, types.DATE),
    "TIMESTAMP": (DuckKind.TIMESTAMP, types.TIMESTAMP),
    "TIMESTAMPTZ": (DuckKind.INSTANT, types.TIMESTAMP),
    '"NULL"': (DuckKind.NULL, types.NULL),
}
_ALSO_CALLED = {"TIMESTAMP WITH TIME ZONE": "TIMESTAMPTZ", "TIMESTAMP_S": "TIMESTAMP", "TIMESTAMP_MS": "TIMESTAMP"}
_UNSIGNED = {"UTINYINT": "SMALLINT", "USMALLINT": "INTEGER", "UINTEGER": "BIGINT", "UBIGINT": "HUGEINT"}


def of_sql_type(name: str) -> Val:
    """Stands for any value that the engine gives as this type. Only its type means anything."""
    name = _ALSO_CALLED.get(name) or _UNSIGNED.get(name, name)
    if name in INTEGER_DIGITS:
        return integer(Parameter(types.INTEGER, "any"), INTEGER_DIGITS[name])
    if match := re.fullmatch(r"DECIMAL\((\d+), ?(\d+)\)", name):
        width, scale = map(int, match.groups())
        return Val(Parameter(Type(Kind.NUMBER, scale), "any"), DuckKind.DECIMAL, width - scale, scale)
    if name not in _PLAIN_TYPES:
        return Val(Parameter(types.TEXT, "any"), DuckKind.OPAQUE, form=name)
    sql, type_ = _PLAIN_TYPES[name]
    return Val(Parameter(type_, "any"), sql, is_exact=sql == DuckKind.FLOAT)


def sql_type_of(value: Val) -> str:
    """A number's may be wider than the one that DuckDB gives it."""
    if value.sql == DuckKind.INTEGER:
        return next(name for name in ("INTEGER", "BIGINT", "HUGEINT") if value.digits <= INTEGER_DIGITS[name])
    if value.sql == DuckKind.DECIMAL:
        return f"DECIMAL({max(1, value.digits + value.scale)},{value.scale})"
    if value.sql == DuckKind.OPAQUE:
        return value.form
    return next((name for name, (sql, _) in _PLAIN_TYPES.items() if sql == value.sql), "VARCHAR")


def column_node(name: str) -> Node:
    return {"class": "COLUMN_REF", "type": "COLUMN_REF", "alias": "", "column_names": [name]}


def select_node(items: Sequence[Node], from_table: Node | None = None, ctes: Sequence[Node] = ()) -> Node:
    return {
        "type": "SELECT_NODE",
        "cte_map": {"map": list(ctes)},
        "select_list": list(items),
        "from_table": from_table or {"type": "EMPTY"},
        "aggregate_handling": "STANDARD_HANDLING",
    }


def allow(node: Node, keys: Collection[str]) -> None:
    """Refuse a node that sets anything but these."""
    for key, value in node.items():
        if key not in keys and key not in _PLACES and value not in _EMPTY:
            raise Unmodelled(_FEATURES.get(key, f"the option `{key.replace('_', ' ')}`"), node)


def is_spelled_out(node: Node) -> bool:
    """The parser adds nodes of its own, which have no place in the text."""
    return bool(node["query_location"] < _NOWHERE)


def arguments(node: Node) -> list[Node]:
    if any(argument.get("name") for argument in node["arguments"]):
        raise Unmodelled("a named argument", node)
    return [argument["expression"] for argument in node["arguments"]]


def descendants(tree: object, stop_at: Collection[str] = ("subquery",)) -> Iterator[Node]:
    """Parents first, and in the order of the text."""
    pending = [tree]
    while pending:
        part = pending.pop()
        if isinstance(part, dict):
            yield part
            pending += [inner for key, inner in reversed(part.items()) if key not in stop_at]
        elif isinstance(part, list):
            pending += reversed(part)
