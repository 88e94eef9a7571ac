"""SELECT and the set operations."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce

from bizsem.ir import build, types
from bizsem.ir.nodes import Expr, Field, Fold, Op, Rows, Select, Union
from bizsem.sql.lowering import coercion, constant_queries, folds, grouping_sets
from bizsem.sql.lowering.expressions import AggregateOutsideGroup, lower, sort_key, truth
from bizsem.sql.lowering.joins import lower_from
from bizsem.sql.lowering.scope import Cte, Lowering, Peers, QueryScope, View, select
from bizsem.sql.lowering.values import NULL, DuckKind, Node, Unmodelled, Val, allow, descendants

_SELECT_KEYS = ("select_list", "from_table", "where_clause", "group_expressions", "group_sets", "aggregate_handling")


def lower_query(node: Node, scope: QueryScope) -> View:
    view = constant_queries.lowered(node, scope, _query)
    # A constant query's own subqueries are not lowered, so they are looked for here.
    modifiers = (each for part in descendants(node, stop_at=()) for each in part.get("modifiers", ()))
    scope.lowering.has_sorted |= any(each["type"] == "ORDER_MODIFIER" for each in modifiers)
    return view


def _query(node: Node, scope: QueryScope) -> View:
    for entry in node["cte_map"]["map"]:
        scope = replace(scope, ctes={**scope.ctes, entry["key"].lower(): Cte(entry["value"], scope)})
    modifiers = {modifier["type"]: modifier for modifier in node["modifiers"]}
    if len(modifiers) < len(node["modifiers"]) or modifiers.keys() - {
        "DISTINCT_MODIFIER",
        "ORDER_MODIFIER",
        "LIMIT_MODIFIER",
    }:
        raise Unmodelled("this combination of DISTINCT, ORDER BY and LIMIT")
    if node["type"] == "SELECT_NODE":
        allow(node, ("cte_map", "modifiers", "having", "qualify", *_SELECT_KEYS))
        return _select(node, scope, modifiers)
    if node["type"] != "SET_OPERATION_NODE":
        raise Unmodelled("this kind of query")
    allow(node, ("cte_map", "modifiers", "children", "setop_type", "setop_all"))
    parts = [lower_query(child, scope) for child in node["children"]]
    with scope.lowering.at(_first_item(node["children"][-1])):
        typed = _with_common_text(scope.lowering, parts, by_name=node["setop_type"] == "UNION_BY_NAME")
        view = reduce(lambda left, right: _combined(scope.lowering, node, left, right), typed)
    return _modified(
        _Output(Peers(view.rows()), list(view.names), list(view.columns), view.keys),
        replace(scope, outer=None),
        modifiers,
    )


def _first_item(query: Node) -> Node:
    """Stands for the query, which has no place of its own."""
    item: Node = next(node for node in descendants(query, stop_at=("cte_map",)) if "select_list" in node)[
        "select_list"
    ][0]
    return item


class _Output:
    """A query's rows before DISTINCT and LIMIT."""

    def __init__(self, peers: Peers, names: list[str], values: list[Val], keys: Sequence[frozenset[Expr]]) -> None:
        self.peers, self.names, self.values, self.keys = peers, names, values, keys

    def sorted_by(self, item: Node, scope: QueryScope) -> list[Val]:
        if item["expression"]["class"] != "STAR":
            return [self.named(item["expression"], scope)]
        allow(item["expression"], ("columns",))  # ORDER BY ALL
        return self.values

    def named(self, node: Node, scope: QueryScope) -> Val:
        """An item of ORDER BY or DISTINCT ON: a position, an output's name, or an expression."""
        if node["class"] == "CONSTANT" and node["literal"]["kind"] == "INTEGER":
            return self.values[int(node["literal"]["text"]) - 1]
        path = node.get("column_names", ())
        if len(path) == 1 and (matches := self.names.count(path[0].lower())):
            named = {value.expr for name, value in zip(self.names, self.values, strict=True) if name == path[0].lower()}
            if matches > 1 and len(named) > 1:
                raise Unmodelled(f"the meaning of the name {path[0]} here", node)
            return self.values[self.names.index(path[0].lower())]
        return lower(node, replace(scope, prefers_neither=True))


def _select(node: Node, scope: QueryScope, modifiers: dict[str, Node]) -> View:
    lowering, items = scope.lowering, node["select_list"]
    repeats = Counter(item["alias"].lower() for item in items)
    aliases = {name: item if repeats[name] == 1 else None for item in items if (name := item["alias"].lower())}
    source = lower_from(node["from_table"], scope)
    source = source.where(truth(node["where_clause"], replace(scope, columns=source.columns, aliases=aliases))).closed(
        lowering
    )
    view, scope = source.loops[0], replace(scope, columns=source.columns, aliases=aliases)
    rows, keys = view.rows(), view.keys
    if grouping_sets.are_used(node):
        rows, scope = grouping_sets.grouped(node, _key_nodes(node, scope), view, scope)
        rows, keys = _narrowed(rows, truth(node["having"], replace(scope, prefers_neither=True))), ()
    elif (by := _group_keys(node, scope)) is not None:
        group = Peers(view.rows(), tuple(coercion.exact_operand(lowering, value, "GROUP BY") for value in by))
        scope = replace(scope, group=group)
        rows = folds.representatives(lowering, group, by) if by else lowering.unit()
        rows = _narrowed(rows, truth(node["having"], replace(scope, prefers_neither=True)))
        keys = (frozenset(group.keys),)
    scope = replace(scope, window=Peers(rows))
    selected = [pair for item in items for pair in _item(item, scope)]
    rows = _narrowed(rows, truth(node["qualify"], replace(scope, prefers_neither=True)))
    return _modified(
        _Output(Peers(rows), [name for name, _ in selected], [value for _, value in selected], keys), scope, modifiers
    )


def _narrowed(rows: Rows, more: Expr) -> Rows:
    return Rows(rows.var, rows.source, build.and_(rows.where, more))


def _own_scope(item: Node, scope: QueryScope) -> QueryScope:
    return replace(scope, aliases={name: node for name, node in scope.aliases.items() if node is not item})


def _item(item: Node, scope: QueryScope) -> Iterator[tuple[str, Val]]:
    if item["class"] != "STAR":
        value = lower(item, _own_scope(item, scope))
        yield (
            (item["alias"] or item.get("column_names", [""])[-1]).lower(),
            replace(value, sql=DuckKind.TEXT) if value.sql == DuckKind.LITERAL else value,
        )
        return
    allow(item, ("relation_name", "exclude_list", "replace_list"))
    table, left_out = item["relation_name"].lower(), [name.lower() for name in item["exclude_list"]]
    instead = {entry["key"].lower(): entry["value"] for entry in item["replace_list"]}
    columns = [column for column in scope.columns if (column.table == table if table else not column.is_hidden)]
    if item["alias"] or not columns or any(sum(column.name == name for column in columns) != 1 for name in instead):
        raise Unmodelled("this *", item)
    for column in (column for column in columns if column.name not in left_out):
        yield column.name, lower(instead[column.name], scope) if column.name in instead else column.value


def _aggregates_in(tree: object) -> list[Node]:
    return [node for node in descendants(tree) if folds.is_aggregate(node)]


def _listed_keys(node: Node) -> Iterator[Node]:
    """With the item in place of a position."""
    items = node["select_list"]
    for key in node["group_expressions"]:
        if key["class"] != "CONSTANT" or key["literal"]["kind"] != "INTEGER":
            yield key
        elif any(item["class"] == "STAR" for item in items):
            raise Unmodelled("a group's position beside *", key)
        else:
            yield items[int(key["literal"]["text"]) - 1]


def _key_nodes(node: Node, scope: QueryScope) -> list[Node]:
    """With the item in place of its alias, too."""
    keys = []
    for key in _listed_keys(node):
        path = key.get("column_names", ())
        is_alias = len(path) == 1 and scope.column(path) is None
        keys.append((scope.aliases.get(path[0].lower()) or key) if is_alias else key)
    return keys


def _group_keys(node: Node, scope: QueryScope) -> list[Val] | None:
    """None if the query does not aggregate."""
    items = node["select_list"]
    aggregates = _aggregates_in([items, node["having"], node["qualify"], node["modifiers"]])
    values = []
    if node["aggregate_handling"] == "FORCE_AGGREGATES":
        values = [value for item in items for value in _implicit_keys(item, scope)]
        if not values and not aggregates:
            raise Unmodelled("GROUP BY ALL on constants")
    for key in _listed_keys(node):
        values.append(lower(key, _own_scope(key, scope)))
        with scope.lowering.at(key):
            coercion.exact_operand(scope.lowering, values[-1], "GROUP BY")
    if not (values or aggregates or node["having"] or node["group_sets"]):
        return None
    return values


def _implicit_keys(item: Node, scope: QueryScope) -> list[Val]:
    """GROUP BY ALL groups by each item that reads columns and has no aggregate."""
    try:
        values = [value for _, value in _item(item, scope)]
    except AggregateOutsideGroup:
        inside = {id(node) for aggregate in _aggregates_in(item) for node in descendants(aggregate)}
        if any(n.get("class") in ("COLUMN_REF", "SUBQUERY") and id(n) not in inside for n in descendants(item)):
            raise Unmodelled("GROUP BY ALL with an item that mixes columns and aggregates", item) from None
        return []
    reads_columns = any(node.get("class") in ("COLUMN_REF", "STAR") for node in descendants(item, stop_at=()))
    own = {var for column in scope.columns for var in column.value.expr.free}
    if reads_columns and not all(own.intersection(value.expr.free) for value in values):
        raise Unmodelled("GROUP BY ALL with an item that may be constant", item)
    return values if reads_columns else []


def _check_unused(items: Sequence[Node], scope: QueryScope) -> None:
    """The order of a result does not matter, but a function in it could aggregate or unnest the rows."""
    for item in items:
        if any(node.get("class") == "FUNCTION" for node in descendants(item, stop_at=())):
            lower(item["expression"], scope)


def _modified(output: _Output, scope: QueryScope, modifiers: dict[str, Node]) -> View:
    lowering, peers, keys = scope.lowering, output.peers, output.keys
    distinct, limit = modifiers.get("DISTINCT_MODIFIER"), modifiers.get("LIMIT_MODIFIER")
    targets = distinct["distinct_on_targets"] if distinct else []
    items = modifiers.get("ORDER_MODIFIER", {}).get("orders", ())
    if not limit and not targets:
        _check_unused(items, scope)
    order = [sort_key(item, value) for item in items if limit or targets for value in output.sorted_by(item, scope)]
    if distinct:
        on = [output.named(target, scope) for target in targets] or output.values
        together = replace(peers, keys=tuple(coercion.exact_operand(lowering, value, "DISTINCT") for value in on))
        if not targets and any(key.value not in output.values for key in order):
            raise Unmodelled("DISTINCT with an order that is not selected")
        if targets:
            kept = _narrowed(peers.rows, folds.Ordering(lowering, together, order).is_first())
        else:
            kept = folds.representatives(lowering, together, on)
        peers, keys = Peers(kept), [frozenset(together.keys)]
    if limit:
        most, skipped = (lower(limit[part], scope).constant if limit[part] else None for part in ("limit", "offset"))
        if limit["limit_type"] != "ROW_COUNT" or any(
            limit[p] and type(n) is not int for p, n in (("limit", most), ("offset", skipped))
        ):
            raise Unmodelled("a limit that is not a whole number", limit["limit"])
        position, skipped = folds.Ordering(lowering, peers, order).position(), skipped or 0
        within = build.TRUE if most is None else build.apply(Op.LE, position, build.const(skipped + most))
        after = build.apply(Op.GT, position, build.const(skipped)) if skipped else build.TRUE
        peers, keys = Peers(_narrowed(peers.rows, build.and_(within, after))), [frozenset()] if most == 1 else keys
    return lowering.project(peers.rows, output.names, output.values, keys)


def _combined(lowering: Lowering, node: Node, left: View, right: View) -> View:
    kind, names = node["setop_type"], list(left.names)
    sides = [list(left.columns), list(right.columns)]
    if kind == "UNION_BY_NAME":
        if any("" in view.names or len(set(view.names)) < len(view.names) for view in (left, right)):
            raise Unmodelled("UNION BY NAME with unnamed columns")
        names = list(dict.fromkeys((*left.names, *right.names)))
        sides = [
            [dict(zip(view.names, view.columns, strict=True)).get(name, NULL) for name in names]
            for view in (left, right)
        ]
    pairs = [coercion.unify(lowering, pair) for pair in zip(*sides, strict=True)]
    common = [coercion.common_value(pair) for pair in pairs]
    parts = [select(view.rows(), [pair[index] for pair in pairs]) for index, view in enumerate((left, right))]
    result = lowering.view(_union(*parts) if kind.startswith("UNION") else parts[0], names, common)
    if kind.startswith("UNION") and node["setop_all"]:
        return result
    twins = Peers(result.rows(), tuple(coercion.exact_operand(lowering, value, kind) for value in result.columns))
    if node["setop_all"]:
        rows, keys = result.rows(), []
    else:
        rows, keys = folds.representatives(lowering, twins, result.columns), [frozenset(twins.keys)]
    if kind in ("INTERSECT", "EXCEPT"):
        if any(column.sql == DuckKind.COLLATED for column in common):
            raise Unmodelled(f"{kind} under a collation")
        other = lowering.view(parts[1], names, common)
        theirs = (coercion.exact_operand(lowering, value, kind) for value in other.columns)
        same = build.and_(*map(build.alike, theirs, twins.keys))
        # Under ALL, the nth copy of a row is matched if the other side has n copies.
        needed = folds.occurrence(twins) if node["setop_all"] else build.const(1)
        is_matched = build.apply(Op.LE, needed, build.aggregate(Fold.COUNT, other.rows(same)))
        rows = _narrowed(rows, is_matched if kind == "INTERSECT" else build.not_(is_matched))
    return lowering.project(rows, names, result.columns, keys)


def _union(left: Select, right: Select) -> Union:
    """A chain of them is one node, or each walk through its parts would take time in their square."""
    rows = left.rows
    cells = [(each.row, each.column) if isinstance(each, Field) else None for each in left.body]
    if isinstance(rows.source, Union) and cells == [(rows.var, name) for name in left.names]:
        return Union((*rows.source.parts, right))
    return Union((left, right))


def _with_common_text(lowering: Lowering, parts: Sequence[View], by_name: bool) -> Iterator[View]:
    """Here alone, DuckDB makes text of whatever meets text. Each part of a chain is written from its own type."""
    written = (DuckKind.BOOLEAN, DuckKind.INTEGER, DuckKind.DECIMAL, DuckKind.DATE)

    def places(view: View) -> Iterator[tuple[str | int, Val]]:
        for position, (name, value) in enumerate(zip(view.names, view.columns, strict=True)):
            yield name if by_name else position, value

    texts = {place for view in parts for place, value in places(view) if value.sql == DuckKind.TEXT}
    for view in parts:
        columns = []
        for place, value in places(view):
            if place in texts and value.sql in written:
                value = Val(lowering.call('CAST("$1" AS VARCHAR)', types.TEXT, value), DuckKind.TEXT)
            columns.append(value)
        yield replace(view, columns=tuple(columns))
