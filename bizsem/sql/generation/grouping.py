"""Sums over a row's children as joins, one for all the sums over the same rows.

Without an index, a server runs a subquery's scan once for every row. DuckDB makes a join of it, but a slower one.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from bizsem.ir import build, rewrite
from bizsem.ir.nodes import Aggregate, Expr, Fold, Op, Rows, Var
from bizsem.ir.schema import Schema, Table
from bizsem.sql.dialects import DUCKDB, Dialect
from bizsem.sql.generation import numbers
from bizsem.sql.generation.fragments import Fragment, Precedence, predicate
from bizsem.sql.generation.writer import FromClause, Writer


def writer_for_data(schema: Schema, dialect: Dialect, name_of: Callable[[Table], str]) -> Writer:
    """For totals. There DuckDB keeps its subqueries, since it sums only for the rows that pass a term's filter."""
    return (Writer if dialect is DUCKDB else GroupingWriter).for_data(schema, dialect, name_of)


@dataclass
class _Totals:
    """One grouped subquery, which gains a column for each sum."""

    home: FromClause
    inner: FromClause
    alias: str
    folds: list[str]
    join: str = ""


class GroupingWriter(Writer):
    @cached_property
    def _totals(self) -> dict[tuple[object, ...], _Totals]:
        return {}

    def _aggregate(self, expr: Aggregate, at: FromClause) -> Fragment:
        var, conditions = expr.rows.var, build.operands(expr.rows.where, Op.AND)
        kept = [c for c in conditions if not build.is_op(build.not_(c), Op.SAME_ROW)]
        own = [c for c in kept if c.free in ((), (var,))]
        links = [_link(c, var) for c in kept if c not in own]
        home, *others = [at.owner(outer) for outer in expr.free] or [None]
        is_simple = links and all(links) and all(part.free == (var,) for part in expr.body)
        if not (is_simple and home and home.table and all(other is home for other in others)):
            return super()._aggregate(expr, at)
        child = build.row_of(var.type.table, "child", var.level)  # whatever each sum calls it
        renamed = rewrite.replacer({var: child})
        rows = build.rows_of(child, renamed(build.and_(*own)))
        pairs = [(renamed(link[0]), link[1]) for link in links if link]
        folded = self._grouped(expr.fold, rows, [renamed(part) for part in expr.body], pairs, home)
        if len(kept) < len(conditions):  # only keys ask for another row, and there a row matches itself
            return predicate(f"{folded.text} > 1")
        return predicate(f"{folded.text} > 0") if expr.fold == Fold.EXISTS else folded

    def _grouped(
        self, fold: Fold, rows: Rows, body: list[Expr], pairs: list[tuple[Expr, Expr]], home: FromClause
    ) -> Fragment:
        key = id(home), rows, *pairs
        if key not in self._totals:
            self._totals[key] = _Totals(home, self.source(rows.var, home), self._alias("totals"), [])
        totals = self._totals[key]
        value = self.value(body[0], totals.inner) if body else None
        template = "COUNT(DISTINCT {0})" if fold == Fold.COUNT_DISTINCT else f"{fold.name}({{0}})"
        folded = template.format(value.text) if value else "COUNT(*)"
        if folded not in totals.folds:
            totals.folds.append(folded)
            self._join(totals, rows, pairs)
        cell = f"{totals.alias}.v{totals.folds.index(folded)}"
        if value is None or fold == Fold.COUNT_DISTINCT:
            return numbers.count(f"COALESCE({cell}, 0)")
        if fold == Fold.SUM:
            return self.numbers.total(f"COALESCE({cell}, 0)", value)
        return replace(value, text=cell, binding=Precedence.ATOM)

    def _join(self, totals: _Totals, rows: Rows, pairs: list[tuple[Expr, Expr]]) -> None:
        """Writes it, or writes it again in its place."""
        home, inner, alias = totals.home, totals.inner, totals.alias
        cells = [f"{self.value(key, inner).text} AS k{at}" for at, (key, _) in enumerate(pairs)]
        cells += [f"{folded} AS v{at}" for at, folded in enumerate(totals.folds)]
        keys = ", ".join(str(at + 1) for at in range(len(pairs)))
        grouped = self._subquery(", ".join(cells), rows, inner, f" GROUP BY {keys}")
        on = [
            f"{alias}.k{at} = {self.value(outer, home).within(Precedence.SUM)}" for at, (_, outer) in enumerate(pairs)
        ]
        before, totals.join = totals.join, f"LEFT JOIN {grouped} AS {alias} ON {' AND '.join(on)}"
        if before:
            home.joins[home.joins.index(before)] = totals.join
        else:
            home.joins.append(totals.join)


def _link(condition: Expr, var: Var) -> tuple[Expr, Expr] | None:
    """The two sides of `of the row = of outer rows`."""
    sides = build.operands(condition, Op.EQ)
    for own, outer in (sides, sides[::-1]) if len(sides) == 2 else ():
        if own.free == (var,) and var not in outer.free:
            return own, outer
    return None
