"""A query's outer ORDER BY and LIMIT, and a second query whose rows show where that order ties."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlglot import exp

from bizsem.base.diagnostics import QueryError, Source
from bizsem.sql.front.statement import find_statement
from bizsem.sql.front.trees import Tables, first_select, inherits_order, shared_tree, visible, written

_LIMITS = ("LIMIT", "FETCH", "TOP", "OFFSET")


class ResultKey(NamedTuple):
    column: int | str  # of the second query: a position, counted from the end if negative, or a name
    descending: bool
    nulls_first: bool


@dataclass(frozen=True)
class ResultOrder:
    """`sql` is the query without its limit, and with `added` more columns for the keys that it does not select."""

    is_ordered: bool
    is_limited: bool
    sql: str | None = None  # None if it cannot be written
    keys: tuple[ResultKey, ...] = ()
    added: int = 0
    offset: int = 0
    limit: int | None = None  # None also where only the result tells, as under WITH TIES
    is_distinct: bool = False
    sorts_by_all: bool = False  # its one key stands for every column
    only_skips: bool = False  # it has an offset, and no limit

    @property
    def is_its_own_second(self) -> bool:
        """Whether `sql` says what the query does, which then has all its rows and sort keys already."""
        return self.sql is not None and not self.is_limited and not self.added


def ordering_of(source: Source, dialect: str, tables: Tables | None = None) -> ResultOrder | None:
    """None if the query neither sorts nor limits its result."""
    tree = shared_tree(source.text, dialect)
    if tree is None:
        return _by_words(source, dialect)
    order, is_limited = tree.args.get("order"), bool(tree.args.get("limit") or tree.args.get("offset"))
    if not order and (not is_limited or inherits_order(tree)):
        return None
    tree = tree.copy()
    order = tree.args.get("order")
    limit, offset = _window(tree)
    items = [] if not order else list(order.expressions)
    added: list[Any] = []
    keys = [_key(tree, item, added, tables or {}) for item in items]
    if offset is None or (added and not isinstance(tree, exp.Select)) or (order and order.args.get("siblings")):
        return ResultOrder(bool(order), is_limited)
    keys = [key._replace(column=added.index(key.column) - len(added)) if key.column in added else key for key in keys]
    only_skips = is_limited and not tree.args.get("limit")
    tree.set("limit", None)
    tree.set("offset", None)
    for at, value in enumerate(added):
        tree.append("expressions", exp.alias_(value, f"bizsem_key_{at}"))
    distinct = tree.args.get("distinct")
    is_distinct = isinstance(distinct, exp.Distinct) and not distinct.args.get("on")
    by_all = any(_is_all(item.this) for item in items)
    sql = written(tree, dialect)
    return ResultOrder(
        bool(order), is_limited, sql, tuple(keys), len(added), offset, limit, is_distinct, by_all, only_skips
    )


def _by_words(source: Source, dialect: str) -> ResultOrder | None:
    outer, depth = set(), 0
    with contextlib.suppress(QueryError):
        for token in find_statement(source, dialect).tokens:
            depth += (token.token_type.name == "L_PAREN") - (token.token_type.name == "R_PAREN")
            outer |= {token.token_type.name} if not depth else set()
    is_ordered, is_limited = "ORDER_BY" in outer, bool(outer.intersection(_LIMITS))
    return ResultOrder(is_ordered, is_limited) if is_ordered or is_limited else None


def _whole(node: Any) -> int | None:
    node = node.unnest() if node else None
    return int(node.name) if isinstance(node, exp.Literal) and node.name.isdecimal() and len(node.name) < 19 else None


def _window(query: Any) -> tuple[int | None, int | None]:
    """The limit and the offset, each None unless it is a plain number."""
    limit, offset = query.args.get("limit"), query.args.get("offset")
    skipped = _whole(offset.expression) if offset else 0
    options = limit.args.get("limit_options") if limit else None
    if not limit or (options and (options.args.get("percent") or options.args.get("with_ties"))):
        return None, skipped
    count = limit.args.get("count") or exp.Literal.number(1) if isinstance(limit, exp.Fetch) else limit.expression
    return _whole(count), skipped


def _is_all(value: Any) -> bool:
    return isinstance(value, exp.Var) and value.name.upper() == "ALL"


def _key(query: Any, item: Any, added: list[Any], tables: Tables) -> ResultKey:
    """A key that is not selected joins `added`, and stands for its own column until that has a place."""
    column = 0 if _is_all(item.this) else _selected(query, item.this)
    if column is None:
        column = _without_aliases(query, item.this, tables)
        added += [column] if column not in added else []
    return ResultKey(column, bool(item.args.get("desc")), bool(item.args.get("nulls_first")))


def _selected(query: Any, value: Any) -> int | str | None:
    if isinstance(value, exp.Literal) and not value.is_string and (position := _whole(value)):
        return position - 1
    items, value = first_select(query).expressions, value.unnest()
    is_set_operation = not isinstance(query, exp.Select)
    name = value.name.lower() if isinstance(value, exp.Column) and (is_set_operation or not value.table) else None
    named = [at for at, item in enumerate(items) if name and item.output_name.lower() == name]
    aliased = [at for at in named if isinstance(items[at], exp.Alias)]
    found = aliased or named or [at for at, item in enumerate(items) if item.unalias() == value]
    if not found:
        return name if is_set_operation else None
    return name if any(item.is_star for item in items[: found[0]]) else found[0]


def _without_aliases(query: Any, value: Any, tables: Tables) -> Any:
    """A select list cannot read its own aliases in every dialect. Inside an expression, a column comes first."""
    select = first_select(query)
    columns = {each.name.lower() for each in visible(select, tables)}
    aliases = {item.alias.lower(): item.this for item in select.expressions if isinstance(item, exp.Alias)}

    def inlined(node: Any) -> Any:
        name = node.name.lower() if isinstance(node, exp.Column) and not node.table else ""
        return exp.paren(aliases[name]) if name in aliases and name not in columns else node

    return value.transform(inlined)
