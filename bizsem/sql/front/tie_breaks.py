"""Variations of a query, which settle in different ways each choice that SQL leaves to the engine.

Those are the ties under an inner LIMIT, in a window and in DISTINCT ON, the row that a bare column of a group comes
from, and the order in which an aggregate such as `any_value` sees its rows. Variation 0 settles them upwards and 1
downwards. The others go by a hash.
"""

from __future__ import annotations

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from sqlglot import exp

from bizsem.sql.front.bare_columns import bare_items, settle_bare_items
from bizsem.sql.front.trees import Tables, inherits_order, outputs, visible, written

PLAIN_VARIATIONS = 2
_BY_POSITION = (exp.RowNumber, exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.NthValue, exp.Ntile)
_CONCATENATING = (exp.GroupConcat, exp.ArrayAgg, exp.ArrayUniqueAgg, exp.JSONArrayAgg, exp.JSONObjectAgg)
_BY_ARRIVAL = (exp.AnyValue, exp.First, exp.Last, exp.ArgMax, exp.ArgMin, exp.Mode, *_CONCATENATING)
_ALLOW_BARE_COLUMNS = ("sqlite", "mysql")
_PRIME = 1009
_UNKNOWN_TO_SQLGLOT = re.compile("arbitrary|(arg_?(max|min))(_null|_nulls_last)?|json_group_(array|object)|listagg")
_SIGNS = re.compile(
    r"\b(limit|fetch|top|rownum|over|distinct\s+on|any_value|first|last|mode|(arg_?)(max|min)|(max|min)_by"
    r"|group_concat|\w*agg|list)\b",
    re.I,
)


def may_choose(sql: str) -> bool:
    """For a query that sqlglot cannot read."""
    return bool(_SIGNS.search(sql))


def leaves_choices(tree: Any, dialect: str) -> bool:
    return bool(_choices(tree, dialect)) or follows_row_order(tree)


def states_no_order(tree: Any, dialect: str) -> bool:
    """Whether each choice is among any rows at all, as under ROWNUM, and not among rows that tie."""
    choices = _choices(tree, dialect)
    return bool(choices) and not any(map(_has_order, choices))


def _choices(tree: Any, dialect: str) -> list[Any]:
    selects = tree.find_all(exp.Select) if dialect in _ALLOW_BARE_COLUMNS else ()
    return [*_places(tree), *(item for each in selects for item in bare_items(each))]


def _has_order(place: Any) -> bool:
    if isinstance(place, exp.Window | exp.Query):
        return any(
            each.args.get("order") for each in (_definitions(place) if isinstance(place, exp.Window) else [place])
        )
    if not _sees_arrival(place):  # a bare column
        return bool(place.parent_select.find(exp.Min, exp.Max))
    is_ranked = isinstance(place, exp.ArgMax | exp.ArgMin | exp.Mode) or place.name.lower().startswith("arg_")
    return is_ranked or bool(place.find(exp.Order)) or isinstance(place.parent, exp.WithinGroup)


def follows_row_order(tree: Any) -> bool:
    """No tie-break can be written for this, but the order of the tables' rows decides it."""
    return any(join.method == "ASOF" for join in tree.find_all(exp.Join))


def concatenates_freely(tree: Any) -> bool:
    """Whether an aggregate strings values together in no stated order."""
    return any(isinstance(each, _CONCATENATING) and not _has_order(each) for each in _places(tree))


def varied(tree: Any, dialect: str, tables: Tables, variation: int) -> str | None:
    tree = tree.copy()
    for at, place in enumerate(list(_places(tree))):
        breaker = _Breaker(dialect, variation, at)
        if isinstance(place, exp.Window):
            _inline_named_window(place)
            _extend(place, breaker.keys(_row_values(place.parent_select, tables)))
        elif isinstance(place, exp.Query):
            _break_query(place, tables, breaker)
        elif dialect == "duckdb":
            _break_aggregate(place, tables, breaker)
    if dialect in _ALLOW_BARE_COLUMNS and variation < PLAIN_VARIATIONS:
        for select in list(tree.find_all(exp.Select)):
            settle_bare_items(select, exp.Max if variation else exp.Min)
    return written(tree, dialect)


def _places(tree: Any) -> Iterator[Any]:
    for node in tree.walk():
        if isinstance(node, exp.Query):
            is_free = _is_free_query(node, is_outer=node is tree)
        elif isinstance(node, exp.Window):
            is_free = node.arg_key != "windows" and _is_free_window(node)
        else:
            is_free = _sees_arrival(node) and _is_free_aggregate(node)
        if is_free:
            yield node


def _is_free_query(query: Any, is_outer: bool) -> bool:
    limit, distinct = query.args.get("limit"), query.args.get("distinct")
    options = limit.args.get("limit_options") if limit else None
    if (options and options.args.get("with_ties")) or isinstance(query.parent, exp.Exists):
        return False
    cuts = limit or query.args.get("offset") or (isinstance(distinct, exp.Distinct) and distinct.args.get("on"))
    # An inner order without a limit is there for what reads it: ROWNUM, a limit, or an aggregate.
    return bool(cuts or not is_outer) if query.args.get("order") else bool(cuts) and not inherits_order(query)


def _sees_arrival(node: Any) -> bool:
    is_unknown = isinstance(node, exp.Anonymous) and _UNKNOWN_TO_SQLGLOT.fullmatch(node.name.lower())
    return isinstance(node, _BY_ARRIVAL) or bool(is_unknown)


def _is_free_aggregate(node: Any) -> bool:
    around = node.parent
    while isinstance(around, exp.IgnoreNulls | exp.Filter | exp.WithinGroup):
        node, around = around, around.parent
    if isinstance(around, exp.Window) and node.arg_key == "this":
        return False
    return bool(node.find(exp.Order)) or not inherits_order(node.parent_select)


def _definitions(window: Any) -> Iterator[Any]:
    """The window, then the named ones that it builds on."""
    named = window.parent_select.args.get("windows") if window.parent_select else None
    waiting = {each.name.lower(): each for each in named or ()}
    while window:
        yield window
        window = waiting.pop(window.alias.lower(), None)


def _is_free_window(window: Any) -> bool:
    function = window.this
    while isinstance(function, exp.IgnoreNulls | exp.RespectNulls | exp.Filter):
        function = function.this
    frame = next((each.args["spec"] for each in _definitions(window) if each.args.get("spec")), None)
    is_whole = frame and frame.text("start").upper() == frame.text("end").upper() == "UNBOUNDED"
    counts_rows = frame and frame.text("kind").upper() == "ROWS" and not is_whole
    is_ranking = isinstance(function, exp.Rank | exp.DenseRank | exp.PercentRank | exp.CumeDist)
    if not (isinstance(function, _BY_POSITION) or _sees_arrival(function) or (counts_rows and not is_ranking)):
        return False
    return any(each.args.get("order") for each in _definitions(window)) or not inherits_order(window.parent_select)


def _inline_named_window(window: Any) -> None:
    for named in list(_definitions(window))[1:]:
        for key in ("partition_by", "order", "spec"):
            window.set(key, window.args.get(key) or named.copy().args.get(key))
    window.set("alias", None)


def _row_values(select: Any, tables: Tables) -> list[Any]:
    """What tells apart the rows that a SELECT's windows see."""
    group = select.args.get("group")
    if not group:
        aggregates = (each for each in select.find_all(exp.AggFunc) if each.parent_select is select)
        is_one_row = any(not isinstance(each.parent, exp.Window | exp.Filter | exp.IgnoreNulls) for each in aggregates)
        return [] if is_one_row else list(visible(select, tables))
    items, columns = outputs(select, tables), {each.name.lower() for each in visible(select, tables)}
    aliases = {item.alias.lower(): item.this for item in items if item.alias and item.alias.lower() not in columns}
    keys = [key for key in group.expressions if not isinstance(key, exp.Literal | exp.Rollup | exp.Cube)]
    keys = [aliases.get(key.name.lower(), key) if isinstance(key, exp.Column) else key for key in keys]
    return [*keys, *(item.unalias() for item in items if not item.find(exp.Window))]


@dataclass(frozen=True)
class _Breaker:
    dialect: str
    variation: int
    place: int

    def keys(self, values: Sequence[Any]) -> list[exp.Ordered]:
        values = [value.copy() for value in values if value.find(exp.Column, exp.AggFunc, exp.Window)]
        is_hashed = values and self.variation >= PLAIN_VARIATIONS
        return [self.key(value) for value in ([self._hash(values)] if is_hashed else values)]

    def key(self, value: Any) -> exp.Ordered:
        return exp.Ordered(this=value, desc=bool(self.variation % 2), nulls_first=not self.variation % 2)

    def _hash(self, values: list[Any]) -> Any:
        pick = random.Random(self.variation * 1009 + self.place)
        seed = exp.Literal.number(pick.randrange(10**6))
        if self.dialect == "duckdb":
            return _call("hash", seed, *values)
        if self.dialect != "sqlite":
            return _call("md5", _call("concat_ws", exp.Literal.string(","), seed, *values))
        # It has no hash, but made-up values differ in their first or last character.
        ends = (_call("substr", value.copy(), exp.Literal.number(at)) for value in values[:30] for at in (1, -1))
        codes = (_call("ifnull", _call("unicode", end), exp.Literal.number(1)) for end in ends)
        total = reduce(lambda so_far, code: so_far + code * pick.randrange(1, _PRIME), codes, seed)
        return exp.Mod(this=exp.paren(total), expression=exp.Literal.number(_PRIME))


def _call(name: str, *arguments: Any) -> Any:
    return exp.Anonymous(this=name, expressions=list(arguments))


def _extend(node: Any, keys: list[exp.Ordered]) -> None:
    if keys and not node.args.get("order"):
        node.set("order", exp.Order(expressions=[]))
    for key in keys:
        node.args["order"].append("expressions", key)


def _break_query(query: Any, tables: Tables, breaker: _Breaker) -> None:
    order, items = query.args.get("order"), outputs(query, tables)
    if order and isinstance(order.expressions[0].this, exp.Var):  # ORDER BY ALL leaves no tie
        return
    # After a plain DISTINCT, as after a set operation, some engines sort only by what is selected.
    distinct = query.args.get("distinct")
    if isinstance(query, exp.Select) and not (distinct and not distinct.args.get("on") and breaker.dialect != "duckdb"):
        _extend(query, breaker.keys([item.unalias() for item in items]))
    else:
        positions = [(at + breaker.variation // 2) % len(items) + 1 for at in range(len(items))]
        _extend(query, [breaker.key(exp.Literal.number(position)) for position in positions])


def _break_aggregate(call: Any, tables: Tables, breaker: _Breaker) -> None:
    """sqlglot keeps an aggregate's ORDER BY around its last argument, or around the first of `string_agg`."""
    is_anonymous = isinstance(call, exp.Anonymous)
    first = call.expressions[0] if is_anonymous else call.this
    last = call.expressions[-1] if is_anonymous else call.args.get("count") or call.args.get("expression") or first
    value = first.this if isinstance(first, exp.Order) else first
    if isinstance(value, exp.Distinct):
        keys = [breaker.key(value.expressions[0].copy())]
    else:
        keys = breaker.keys([value, *visible(call.parent_select, tables)])
    if keys and not isinstance(last, exp.Order):
        last = last.replace(exp.Order(this=last.copy(), expressions=[]))
    for key in keys:
        last.append("expressions", key)
