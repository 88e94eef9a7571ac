"""Rows that the query itself supplies: VALUES lists, and series of numbers or dates."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from bizsem.ir import build
from bizsem.ir.nodes import Op, Union
from bizsem.sql.lowering import coercion, temporal
from bizsem.sql.lowering.expressions import lower
from bizsem.sql.lowering.scope import Lowering, QueryScope, View, select
from bizsem.sql.lowering.values import (
    DuckKind,
    Node,
    Unmodelled,
    Val,
    allow,
    arguments,
    calculate,
    descendants,
    integer,
)

_MOST_ROWS = 400
_CALL_KEYS = ("function_name", "arguments")


def constant_rows(lowering: Lowering, names: list[str], rows: list[list[Val]], node: Node) -> View:
    if not 0 < len(rows) <= _MOST_ROWS:
        raise Unmodelled(f"a list of more than {_MOST_ROWS} rows" if rows else "an empty series", node)
    columns = [coercion.unify(lowering, column) for column in zip(*rows, strict=True)]
    relation = Union(tuple(select(lowering.unit(), row) for row in zip(*columns, strict=True)))
    return lowering.view(relation, names, [coercion.common_value(column) for column in columns])


def _name(call: Node) -> str:
    return str(call.get("function_name", "")).lower()


def series(node: Node, scope: QueryScope) -> View:
    """Of a table function."""
    call = node["function"]
    if _name(call) == "unnest" and len(arguments(call)) == 1:
        allow(call, _CALL_KEYS)
        (call,) = arguments(call)
    if _name(call) not in ("range", "generate_series"):
        raise Unmodelled(f"this use of {_name(node['function'])}", node)
    allow(call, _CALL_KEYS)
    rows = _steps(_name(call), [lower(each, scope) for each in arguments(call)], scope.lowering)
    view = constant_rows(scope.lowering, [_name(node["function"])], rows, node)
    return replace(view, keys=(frozenset([view.columns[0].expr]),))


def _steps(name: str, args: list[Val], lowering: Lowering) -> list[list[Val]]:
    """One more than the most, if there are too many."""
    if any(arg.constant is None for arg in args):
        raise Unmodelled(f"{name} on anything but constants")
    if all(arg.sql == DuckKind.INTEGER for arg in args):
        current, end, step = [*([integer(build.ZERO)] if len(args) == 1 else []), *args, integer(build.const(1))][:3]
        current = integer(current.expr)
    elif [arg.sql in temporal.DAYS for arg in args] == [True, True, False] and args[2].sql == DuckKind.INTERVAL:
        current, end, step = replace(args[0], sql=DuckKind.MIDNIGHT), args[1], args[2]
    else:
        raise Unmodelled(f"{name} on these arguments")
    if step.constant <= 0:
        raise Unmodelled("a series that counts down")
    rows: list[list[Val]] = []
    before_end = Op.LT if name == "range" else Op.LE
    while len(rows) <= _MOST_ROWS and coercion.compare(lowering, before_end, current, end) is build.TRUE:
        rows.append([current])
        if current.sql == DuckKind.INTEGER:
            current = integer(calculate(Op.ADD, current.expr, step.expr))
        else:
            current = temporal.add("+", current, step, lowering.zone)
    return rows


def with_unnest_as_table(select_node: Node) -> Node:
    """`SELECT f(unnest(x))`, with no other clause, is `SELECT f(unnest) FROM unnest(x)`."""
    clauses = ("where_clause", "group_sets", "having", "qualify")
    if select_node["from_table"]["type"] != "EMPTY" or any(select_node[clause] for clause in clauses):
        return select_node
    nodes = list(descendants(select_node["select_list"]))
    calls = [node for node in nodes if _name(node) == "unnest"]
    # Windows are computed before the list is unnested.
    if len(calls) != 1 or any(node.get("class") in ("WINDOW", "COLUMN_REF", "SUBQUERY") for node in nodes):
        return select_node

    def rewritten(part: Any) -> Any:
        if part is calls[0]:
            return {"class": "COLUMN_REF", "alias": part["alias"], "column_names": ["unnest"]}
        if isinstance(part, dict):
            return {key: rewritten(each) for key, each in part.items()}
        return list(map(rewritten, part)) if isinstance(part, list) else part

    table = {"type": "TABLE_FUNCTION", "alias": "", "function": calls[0], "with_ordinality": "WITHOUT_ORDINALITY"}
    place = {key: calls[0][key] for key in ("query_location", "query_location_length")}
    return {**select_node, "select_list": rewritten(select_node["select_list"]), "from_table": table | place}
