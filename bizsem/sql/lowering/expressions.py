"""Scalar expressions, subqueries among them."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce

from bizsem.ir import build, rewrite
from bizsem.ir.nodes import Expr, Fold, Op
from bizsem.sql.lowering import arithmetic, calendar_functions, coercion, folds, functions, temporal, text, windows
from bizsem.sql.lowering.coercion import compare, condition, unify
from bizsem.sql.lowering.scope import QueryScope
from bizsem.sql.lowering.values import (
    NULL,
    DuckKind,
    Node,
    Recipe,
    Unmodelled,
    Val,
    allow,
    arguments,
    boolean,
    calculate,
    descendants,
    integer,
    is_spelled_out,
)

COMPARISONS = {
    "COMPARE_EQUAL": Op.EQ,
    "COMPARE_NOTEQUAL": Op.NE,
    "COMPARE_LESSTHAN": Op.LT,
    "COMPARE_LESSTHANOREQUALTO": Op.LE,
    "COMPARE_GREATERTHAN": Op.GT,
    "COMPARE_GREATERTHANOREQUALTO": Op.GE,
}
_TUPLE_TESTS = {  # whether each is true of equal ones
    "COMPARE_EQUAL": True,
    "COMPARE_NOT_DISTINCT_FROM": True,
    "COMPARE_NOTEQUAL": False,
    "COMPARE_DISTINCT_FROM": False,
}
_TYPE_NAMES = {
    **dict.fromkeys(("INT", "INT4"), "INTEGER"),
    **dict.fromkeys(("TEXT", "STRING"), "VARCHAR"),
    **dict.fromkeys(("REAL", "FLOAT4"), "FLOAT"),
    "INT8": "BIGINT",
    "NUMERIC": "DECIMAL",
    "FLOAT8": "DOUBLE",
    "BOOL": "BOOLEAN",
    "DATETIME": "TIMESTAMP",
    "TIMESTAMP WITH TIME ZONE": "TIMESTAMPTZ",
}


class AggregateOutsideGroup(Unmodelled):
    pass


def lower(node: Node, scope: QueryScope) -> Val:
    if id(node) in scope.computed:
        return scope.computed[id(node)]
    with scope.lowering.at(node):
        if node["class"] not in _BY_CLASS:
            raise Unmodelled(f"this {node['class'].lower().replace('_', ' ')} expression")
        keys, handler = _BY_CLASS[node["class"]]
        allow(node, keys)
        return handler(node, scope)


def _modelled(node: Node, scope: QueryScope, operands: Sequence[Node], model: Callable[[list[Val]], Val | None]) -> Val:
    """By the model, if that takes these operands, or else as an uninterpreted function of them."""
    args = [lower(operand, scope) for operand in operands]
    try:
        if result := model(args):
            return result
        refusal = Unmodelled(functions.name_of(node))
    except Unmodelled as error:
        refusal = error
    return functions.uninterpreted(scope.lowering, Recipe(node, list(zip(operands, args, strict=True))), refusal)


def truth(node: Node | None, scope: QueryScope) -> Expr:
    """True of the rows that a clause keeps."""
    if not node:
        return build.TRUE
    with scope.lowering.at(node):
        return coercion.as_filter(condition(lower(node, scope)))


def sort_key(order: Node, value: Val) -> folds.SortKey:
    return folds.SortKey(value, order["type"] == "DESCENDING", order["null_order"] == "NULLS FIRST")


def _constant(node: Node, scope: QueryScope) -> Val:
    kind, written = node["literal"]["kind"], node["literal"].get("text", "")
    if kind in ("INTEGER", "NUMERIC"):
        return arithmetic.literal(written)
    values = {
        "STRING": Val(build.const(written), DuckKind.LITERAL),
        "BOOLEAN": boolean(build.const(written == "true")),
        "NULL_LITERAL": NULL,
    }
    if kind not in values:
        raise Unmodelled("this kind of constant")
    return values[kind]


def _column(node: Node, scope: QueryScope | None) -> Val:
    path = node["column_names"]
    while scope:
        column, name = scope.column(path), path[0].lower()
        if not column and len(path) == 1 and (name == "rowid" or any(name == c.table for c in scope.columns)):
            break  # it may mean a row's number, or the whole row
        if len(path) > 1 or name not in scope.aliases or (column and not scope.prefers_neither):
            if column:
                return column
            scope = scope.outer
            continue
        item = scope.aliases[name]
        if item is None or (not column and _is_column(path, scope.outer)):
            break
        aliased = lower(item, replace(scope, aliases={n: v for n, v in scope.aliases.items() if n != name}))
        if column and column.expr is not aliased.expr:
            break
        return aliased
    raise Unmodelled(f"the meaning of the name {'.'.join(path)} here")


def _is_column(path: Sequence[str], scope: QueryScope | None) -> bool:
    return scope is not None and (scope.column(path) is not None or _is_column(path, scope.outer))


def _comparison(node: Node, scope: QueryScope) -> Val:
    if _is_tuple(node["left"]) and _is_tuple(node["right"]):
        if node["type"] not in _TUPLE_TESTS:
            raise Unmodelled("this comparison of tuples")
        same = _tuples_equal(scope, _members(node["left"], scope), _members(node["right"], scope))
        return boolean(same if _TUPLE_TESTS[node["type"]] else build.not_(same))

    def model(sides: list[Val]) -> Val:
        if node["type"] in COMPARISONS:
            return boolean(compare(scope.lowering, COMPARISONS[node["type"]], *sides))
        same = coercion.alike(scope.lowering, *sides)
        return boolean({"COMPARE_NOT_DISTINCT_FROM": same, "COMPARE_DISTINCT_FROM": build.not_(same)}[node["type"]])

    return _modelled(node, scope, [node["left"], node["right"]], model)


def _is_tuple(node: Node) -> bool:
    return node.get("function_name") == "row"


def _members(node: Node, scope: QueryScope) -> list[Val]:
    allow(node, ("function_name", "arguments"))
    return [lower(part, scope) for part in arguments(node)]


def _tuples_equal(scope: QueryScope, left: Sequence[Val], right: Sequence[Val]) -> Expr:
    """Tuples are structs: their parts are cast as a CASE's branches are, and inside them NULL equals NULL."""
    if len(left) != len(right) or any(part.sql == DuckKind.COLLATED for part in (*left, *right)):
        raise Unmodelled("this comparison of tuples")
    pairs = (unify(scope.lowering, pair) for pair in zip(left, right, strict=True))
    return build.and_(*(coercion.alike(scope.lowering, *pair) for pair in pairs))


def _between(node: Node, scope: QueryScope) -> Val:
    lowering = scope.lowering

    def model(args: list[Val]) -> Val:
        value, low, high = args if args[0].sql == DuckKind.WALL_CLOCK else unify(lowering, args, comparing=True)
        return boolean(build.and_(compare(lowering, Op.GE, value, low), compare(lowering, Op.LE, value, high)))

    return _modelled(node, scope, [node["input"], node["lower"], node["upper"]], model)


def _conjunction(node: Node, scope: QueryScope) -> Val:
    connect = {"CONJUNCTION_AND": build.and_, "CONJUNCTION_OR": build.or_}[node["type"]]
    return boolean(connect(*[condition(lower(child, scope)) for child in node["children"]]))


def _operator(node: Node, scope: QueryScope) -> Val:
    if node["type"] == "GROUPING_FUNCTION" and scope.group:  # one grouping set, which has every key
        return integer(build.ZERO)
    if node["type"] in ("COMPARE_IN", "COMPARE_NOT_IN") and all(map(_is_tuple, node["children"])):
        inside = _tuple_in_list(scope, [_members(child, scope) for child in node["children"]])
        return boolean(inside if node["type"] == "COMPARE_IN" else build.not_(inside))
    return _modelled(node, scope, node["children"], lambda args: _operation(node, scope, args))


def _tuple_in_list(scope: QueryScope, tuples: list[list[Val]]) -> Expr:
    """Whether the first is among the others. All are cast to one type."""
    columns = [unify(scope.lowering, column) for column in zip(*tuples, strict=True)]
    subject, *members = zip(*columns, strict=True)
    return build.or_(*(_tuples_equal(scope, subject, member) for member in members))


def _operation(node: Node, scope: QueryScope, args: list[Val]) -> Val | None:
    match node["type"]:
        case "OPERATOR_NOT":
            return boolean(build.not_(condition(args[0])))
        case "OPERATOR_IS_NULL" | "OPERATOR_IS_NOT_NULL" if args[0].is_held:
            is_null = build.is_null(args[0].expr)
            return boolean(is_null if node["type"] == "OPERATOR_IS_NULL" else build.not_(is_null))
        case "OPERATOR_COALESCE" if all(arg.is_held for arg in args):
            args = unify(scope.lowering, args)
            return args[0].holding(
                reduce(lambda rest, arg: build.coalesce(arg.expr, rest), reversed(args[:-1]), args[-1].expr)
            )
        case "COMPARE_IN" | "COMPARE_NOT_IN":
            subject, *members = unify(scope.lowering, args, comparing=True)
            inside = build.or_(*(compare(scope.lowering, Op.EQ, subject, member) for member in members))
            return boolean(inside if node["type"] == "COMPARE_IN" else build.not_(inside))
    return None


def _branches(scope: QueryScope, tests: Sequence[Expr], values: Sequence[Val]) -> Val:
    *results, result = unify(scope.lowering, values)
    for test, then in reversed(list(zip(tests, results, strict=True))):
        result = result.holding(build.if_(test, then.expr, result.expr))
    return result


def _case(node: Node, scope: QueryScope) -> Val:
    tests, results = ([check[part] for check in node["case_checks"]] for part in ("when_expr", "then_expr"))

    def model(args: list[Val]) -> Val:
        conditions = [coercion.as_filter(condition(test)) for test in args[: len(tests)]]
        return _branches(scope, conditions, args[len(tests) :])

    return _modelled(node, scope, [*tests, *results, node["else_expr"]], model)


def _cast(node: Node, scope: QueryScope) -> Val:
    return _modelled(node, scope, [node["child"]], lambda args: _converted(node, scope, *args))


def _converted(node: Node, scope: QueryScope, value: Val) -> Val | None:
    lowering, target = scope.lowering, node["type_expr"]
    allow(target, ("type_name", "children"))
    name = _TYPE_NAMES.get(target["type_name"].upper(), target["type_name"].upper())
    is_whole_day = value.sql in (*temporal.DAYS, DuckKind.NULL)  # which no precision changes
    if target["children"] and name not in ("DECIMAL", "VARCHAR") and not (name == "TIMESTAMP" and is_whole_day):
        raise Unmodelled(f"a cast to this form of {name}")
    if name in ("TIMESTAMP_S", "TIMESTAMP_MS") and is_whole_day:
        name = "TIMESTAMP"
    options = [lower(option, scope).constant for option in target["children"]]
    if not all(isinstance(option, int) for option in options):
        raise Unmodelled(f"a cast to this form of {name}")
    if node["try_cast"] and value.sql not in temporal.KINDS and name not in ("VARCHAR", "DOUBLE"):
        return arithmetic.try_cast(lowering, value, name, options)
    if converted := arithmetic.cast(lowering, value, name, options) or temporal.cast(value, name, lowering.zone):
        return converted
    if name == "BOOLEAN" and value.sql in (DuckKind.BOOLEAN, DuckKind.NULL):
        return boolean(value.expr)
    if name == "BOOLEAN" and value.sql == DuckKind.INTEGER:
        return boolean(calculate(Op.NE, value.expr, 0))
    if name == "VARCHAR" and value.sql in (DuckKind.TEXT, DuckKind.LITERAL, DuckKind.UUID, DuckKind.NULL):
        return Val(value.expr, DuckKind.TEXT)
    if name == "VARCHAR" and value.sql == DuckKind.DATE:
        return replace(value, sql=DuckKind.DATE_TEXT, form="%Y-%m-%d")
    if name == "VARCHAR" and value.sql == DuckKind.DATE_TEXT:
        return value
    raise Unmodelled(f"a cast of {value.sql} to {name}")


def _collate(node: Node, scope: QueryScope) -> Val:
    return text.collated(lower(node["child"], scope), node["collation"])


def _lambda(node: Node, scope: QueryScope) -> Val:
    if node["syntax_type"] == "SINGLE_ARROW":  # the operator on JSON
        return _modelled(node, scope, [node["lhs"], node["expr"]], lambda _: None)
    # It goes into its function as it is. If it reads a column, that function will not bind.
    if any("$" in name for part in descendants(node) for name in part.get("column_names", ())):
        raise Unmodelled("this lambda")
    return Val(build.NULL, DuckKind.OPAQUE, recipe=Recipe(node, ()))


def _subquery(node: Node, scope: QueryScope) -> Val:
    view = scope.lowering.copy(scope.lowering.query(node["subquery"]["node"], scope.inner()))
    if node["subquery_type"] == "EXISTS":
        return boolean(build.aggregate(Fold.EXISTS, view.rows()))
    if node["subquery_type"] == "SCALAR" and len(view.columns) == 1:  # a second row would be an error
        known, place = scope.lowering.has_one_row, node["query_location"]
        known[place] = known.get(place, True) and frozenset() in view.keys
        (column,) = view.columns
        return column.holding(rewrite.replace(column.expr, {view.var: build.lookup(view.rows())}))
    op = COMPARISONS.get(node["comparison_type"]) if node["subquery_type"] == "ANY" else None
    if op == Op.EQ and len(view.columns) > 1 and _is_tuple(node["child"]):
        subjects = _members(node["child"], scope)  # here a NULL in a tuple is unknown, as in the standard
    elif op and len(view.columns) == 1:
        subjects = [lower(node["child"], scope)]
    else:
        raise Unmodelled("this kind of subquery")
    # Unlike those of a plain comparison, the two sides are cast as a CASE's branches are.
    pairs = (unify(scope.lowering, pair) for pair in zip(subjects, view.columns, strict=True))
    test = build.and_(*(compare(scope.lowering, op, *pair) for pair in pairs))
    found, unknown = (build.aggregate(Fold.EXISTS, view.rows(each)) for each in (test, build.is_null(test)))
    return boolean(build.if_(found, build.TRUE, build.if_(unknown, build.NULL, build.FALSE)))


def _aggregate(node: Node, scope: QueryScope) -> Val:
    if scope.group is None:
        raise AggregateOutsideGroup("an aggregate here")
    plain = replace(scope, group=None, window=None, prefers_neither=False)
    operands, keep = arguments(node), truth(node["filter"], plain)
    counts_tuples = node["function_name"].lower() == "count" and len(operands) == 1 and _is_tuple(operands[0])
    args = _members(operands[0], plain) if counts_tuples else [lower(operand, plain) for operand in operands]
    order = [sort_key(item, lower(item["expression"], plain)) for item in node["order_bys"]["orders"]]
    read = (*(arg.expr for arg in args), keep, *(key.value.expr for key in order))
    is_own = any(scope.group.rows.var in part.free for part in read)
    names = (part["column_names"] for part in descendants(node, stop_at=()) if "column_names" in part)
    if not is_own and scope.outer and any(scope.column(path) is None for path in names):
        raise Unmodelled("an aggregate of an outer query's columns")
    others = folds.Others(scope.lowering, scope.group)
    if counts_tuples:
        return folds.count_of_tuples(others, args, keep, node["distinct"])
    return folds.ordered_aggregate(others, node["function_name"].lower(), args, keep, node["distinct"], order)


def _window(node: Node, scope: QueryScope) -> Val:
    if scope.window is None or node["exclude_clause"] != "NO_OTHER":
        raise Unmodelled("a window like this")
    plain = replace(scope, window=None)
    keys = (coercion.exact_operand(scope.lowering, lower(part, plain), "a partition") for part in node["partitions"])
    orders = [sort_key(order, lower(order["expression"], plain)) for order in node["orders"]]
    args = [lower(argument, plain) for argument in arguments(node)]
    offsets = [lower(node[side], plain) if node[side] else NULL for side in ("start_expr", "end_expr")]
    peers = replace(scope.window, keys=tuple(keys))
    return windows.window(scope.lowering, node, peers, orders, args, truth(node["filter_expr"], plain), offsets)


def _interval_amount(node: Node, scope: QueryScope) -> Expr:
    """INTERVAL n DAY parses as to_days(CAST(trunc(CAST(n AS DOUBLE)) AS INTEGER))."""
    while node["class"] == "CAST" and not is_spelled_out(node):
        node = node["child"]
        if node.get("function_name") == "trunc" and not is_spelled_out(node):
            node = arguments(node)[0]
    amount = lower(node, scope)
    if amount.sql == DuckKind.LITERAL and re.fullmatch("-?[0-9]{1,6}", amount.constant):
        return build.const(int(amount.constant))
    if amount.sql != DuckKind.INTEGER:
        raise Unmodelled(f"an interval of {amount.sql}")
    return amount.expr


def _function(node: Node, scope: QueryScope) -> Val:
    name = node["function_name"].lower()
    if name in folds.AGGREGATES:
        return _aggregate(node, scope)
    if node["filter"] or node["distinct"] or node["order_bys"]["orders"]:
        raise Unmodelled(f"the aggregate {name}")
    if name.startswith("to_") and name[3:-1] in temporal.UNITS:
        return temporal.interval(_interval_amount(arguments(node)[0], scope), name[3:-1])
    if name == "error":  # a bound covers only the ledgers on which the query returns, so any value will do
        return NULL
    operands = [argument["expression"] for argument in node["arguments"]]
    return _modelled(node, scope, operands, lambda args: _called(node, scope, args))


def _called(node: Node, scope: QueryScope, args: list[Val]) -> Val | None:
    name, lowering = node["function_name"].lower(), scope.lowering
    arguments(node)  # refuses named ones
    match name, args:
        case "+" | "-", [left, right] if left.sql in temporal.KINDS or right.sql in temporal.KINDS:
            return temporal.add(name, left, right, lowering.zone)
        case _ if name in arithmetic.FUNCTIONS and all(arg.sql != DuckKind.INTERVAL for arg in args):
            return arithmetic.apply(lowering, name, args)
        case "if", [test, then, otherwise]:
            return _branches(scope, [condition(test)], [then, otherwise])
        case "nullif", [value, other]:
            return _branches(scope, [compare(lowering, Op.EQ, value, other)], [NULL, value])
        case "~~" | "!~~", [subject, pattern] if subject.sql == DuckKind.TEXT and text.is_plain_pattern(pattern):
            return boolean(compare(lowering, Op.EQ if name == "~~" else Op.NE, subject, pattern))
        case "least" | "greatest", _:
            return _extreme(scope, Op(name), unify(lowering, args))
    return temporal.call(name, args, lowering.zone) or calendar_functions.call(name, args, lowering.zone)


def _extreme(scope: QueryScope, op: Op, args: list[Val]) -> Val:
    """DuckDB's skips NULL."""
    parts = [coercion.exact_operand(scope.lowering, arg, "a comparison") for arg in args]
    if args[0].sql == DuckKind.TEXT:
        return args[0].holding(reduce(lambda a, b: _extreme_text(scope, op, a, b), parts))
    if not all(part.type.is_ordered or part is build.NULL for part in parts):
        raise Unmodelled(f"the order of {args[0].sql}")
    return args[0].holding(reduce(lambda a, b: build.coalesce(calculate(op, a, b), build.coalesce(a, b)), parts))


def _extreme_text(scope: QueryScope, op: Op, one: Expr, other: Expr) -> Expr:
    sides = (Val(side, DuckKind.TEXT) for side in (one, other))
    wins = compare(scope.lowering, Op.LT if op == Op.LEAST else Op.GT, *sides)
    return build.if_(wins, one, build.coalesce(other, one))


_WINDOW_KEYS = (
    *("partitions", "orders", "start", "end", "start_expr", "end_expr"),
    *("exclude_clause", "filter_expr", "ignore_nulls", "has_ignore_nulls"),
)
_BY_CLASS: dict[str, tuple[tuple[str, ...], Callable[[Node, QueryScope], Val]]] = {
    "CONSTANT": (("literal",), _constant),
    "COLUMN_REF": (("column_names",), _column),
    "COMPARISON": (("left", "right"), _comparison),
    "BETWEEN": (("input", "lower", "upper"), _between),
    "CONJUNCTION": (("children",), _conjunction),
    "OPERATOR": (("children",), _operator),
    "CASE": (("case_checks", "else_expr"), _case),
    "CAST": (("child", "type_expr", "try_cast"), _cast),
    "COLLATE": (("child", "collation"), _collate),
    "LAMBDA": (("lhs", "expr", "syntax_type"), _lambda),
    "SUBQUERY": (("subquery_type", "subquery", "child", "comparison_type"), _subquery),
    "FUNCTION": (("function_name", "arguments", "is_operator", "filter", "distinct", "order_bys"), _function),
    "WINDOW": (("function_name", "arguments", "distinct", *_WINDOW_KEYS), _window),
}
