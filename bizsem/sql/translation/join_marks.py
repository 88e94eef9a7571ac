"""Oracle's outer joins with (+)."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from bizsem.sql.translation import sources
from bizsem.sql.translation.context import DialectRule
from bizsem.sql.translation.expressions import condition
from bizsem.sql.translation.scopes import FromItem, SelectScope

_Marks = list[tuple[exp.Expr, FromItem | None]]  # each condition, and the table that it marks
_Parents = dict[FromItem, set[FromItem]]  # the tables that each is outer-joined to


def own_columns(node: exp.Expr) -> Iterator[exp.Column]:
    """Those outside its subqueries."""
    inside = node.walk(prune=lambda each: each is not node and isinstance(each, exp.Query | exp.With))
    return (each for each in inside if isinstance(each, exp.Column))


def outer_joined(node: exp.Expr, tests: list[exp.Expr], scope: SelectScope) -> tuple[str, list[exp.Expr]]:
    """A table with (+) is joined by the conditions that mark it. All other conditions come after the joins."""
    joins = node.args.get("joins") or ()
    if not all(map(sources.is_comma, joins)):
        raise scope.context.mistake("(+) cannot be mixed with JOIN")
    texts = [sources.source(each.this, scope) for each in (node.args["from_"], *joins)]
    scope.order.clear()
    marks = [(test, _marked(test, scope)) for test in tests]
    parents = {source: _parents(source, marks, scope) for source in scope.sources}
    marks = [(test, mark or _forgiven(test, parents, scope)) for test, mark in marks]
    sql = _in_order(dict(zip(scope.sources, texts, strict=True)), parents, marks, scope)
    return sql, [test for test, mark in marks if mark is None or not parents[mark]]


def _parents(source: FromItem, marks: _Marks, scope: SelectScope) -> set[FromItem]:
    return {other for test, mark in marks if mark is source for other in _read(test, scope)} - {source}


def _forgiven(test: exp.Expr, parents: _Parents, scope: SelectScope) -> FromItem | None:
    """The table whose (+) a condition lacks, when translating without that rule."""
    read = list(_read(test, scope))
    if len(read) != 1 or not parents[read[0]] or test.find(exp.Is):
        return None
    with scope.context.at(test):
        return None if scope.context.follows(DialectRule.MISSING_MARK) else read[0]


def _in_order(tables: dict[FromItem, str], parents: _Parents, marks: _Marks, scope: SelectScope) -> str:
    placed = [source for source in tables if not parents[source]]
    sql = " CROSS JOIN ".join(tables[source] for source in placed)
    while len(placed) < len(tables):
        ready = next((source for source in tables if source not in placed and parents[source] <= set(placed)), None)
        if ready is None:
            raise scope.context.mistake("two tables are outer-joined to each other")
        on = (condition(test, scope.within("outer join")).sql for test, mark in marks if mark is ready)
        sql += f" LEFT JOIN {tables[ready]} ON {' AND '.join(on)}"
        placed.append(ready)
    return sql


def _source_of(column: exp.Column, scope: SelectScope) -> FromItem | None:
    with scope.context.at(column):
        found = scope.own_column(column.table, column.name)
    return next((source for source in scope.sources if found in source.columns), None)


def _read(test: exp.Expr, scope: SelectScope) -> set[FromItem]:
    return {source for column in own_columns(test) if (source := _source_of(column, scope))}


def _marked(test: exp.Expr, scope: SelectScope) -> FromItem | None:
    marked = {_source_of(column, scope) for column in own_columns(test) if column.args.get("join_mark")}
    unmarked = {_source_of(column, scope) for column in own_columns(test) if not column.args.get("join_mark")}
    with scope.context.at(test):
        if marked and (len(marked) > 1 or None in marked or marked & unmarked or test.find(exp.Or, exp.Select)):
            raise scope.context.refuse("this use of (+)")
    return next(iter(marked), None)
