"""An IR expression with the type that DuckDB gives it."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, TypeAlias

from bizsem.ir import build
from bizsem.ir.evaluate import Evaluation
from bizsem.ir.nodes import Apply, Const, Expr, Op
from bizsem.ir.schema import Column
from bizsem.ir.types import Kind

Node: TypeAlias = dict[str, Any]

WIDEST = 38
INTEGER_DIGITS = {"TINYINT": 3, "SMALLINT": 5, "INTEGER": 10, "BIGINT": 19, "HUGEINT": WIDEST}
_PLACES = ("class", "type", "alias", "query_location", "query_location_length", "qualified_name")
_EMPTY: tuple[object, ...] = ("", [], None, False, {"map": []}, {"type": "ORDER_MODIFIER", "orders": []})

_FEATURES = {
    "schema": "a function called with a dot",
    "order_bys": "ORDER BY inside a function",
    "arg_orders": "ORDER BY inside a function",
    "try_cast": "TRY_CAST",
    "columns": "COLUMNS",
    "expr": "COLUMNS",
    "exclude_list": "EXCLUDE here",
    "qualified_exclude_list": "EXCLUDE with a table's name",
    "rename_list": "RENAME",
    "ignore_nulls": "IGNORE NULLS",
    "has_ignore_nulls": "IGNORE NULLS or RESPECT NULLS",
    "sample": "a sample",
}
_NOWHERE = 2**63


class Unmodelled(Exception):
    """`what` completes the sentence "… is not modelled"."""

    def __init__(self, what: str, node: Node | None = None, is_float: bool = False) -> None:
        super().__init__(what)
        self.is_float = is_float  # the SQL is modelled, but in exact arithmetic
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
    INTERVAL = "an interval"  # held as a count; `form` is "month", "day" or "second"
    OPAQUE = "a value of this type"


NUMBERS = (DuckKind.INTEGER, DuckKind.DECIMAL, DuckKind.FLOAT)


@dataclass(frozen=True)
class Val:
    expr: Expr
    sql: DuckKind
    digits: int = 0  # of a number's type, before the point: an upper bound
    scale: int = 0
    form: str = ""
    grain: str = "day"  # a date is known to be the first of its week, month, quarter or year

    def holding(self, expr: Expr) -> Val:
        return replace(self, expr=expr)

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
    if column.type.kind == Kind.NULL or column.sql_type == "JSON":
        return Val(build.NULL, DuckKind.OPAQUE)
    if column.sql_type in INTEGER_DIGITS:
        return integer(expr, INTEGER_DIGITS[column.sql_type])
    if column.sql_type.startswith("DECIMAL") and column.capacity:
        return Val(expr, DuckKind.DECIMAL, len(str(int(column.capacity[1]))), scale)
    kinds = {"VARCHAR": DuckKind.TEXT, "DOUBLE": DuckKind.FLOAT, "TIMESTAMPTZ": DuckKind.INSTANT}
    kinds |= {sql.name: sql for sql in (DuckKind.BOOLEAN, DuckKind.UUID, DuckKind.DATE, DuckKind.TIMESTAMP)}
    return Val(expr, kinds[column.sql_type]) if column.sql_type in kinds else Val(build.NULL, DuckKind.OPAQUE)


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
    if isinstance(tree, dict):
        yield tree
        for key, part in tree.items():
            yield from descendants(part, stop_at) if key not in stop_at else ()
    elif isinstance(tree, list):
        for part in tree:
            yield from descendants(part, stop_at)
