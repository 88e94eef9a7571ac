"""Sums over a row's children as joins. Without an index, a server runs a subquery's scan once for every row."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from bizsem.ir import build
from bizsem.ir.nodes import Aggregate, Expr, Fold, Op, Rows, Var
from bizsem.ir.schema import Schema, Table
from bizsem.sql.dialects import DUCKDB, Dialect
from bizsem.sql.generation import numbers
from bizsem.sql.generation.fragments import Fragment, Precedence, Spelling, predicate
from bizsem.sql.generation.writer import FromClause, Writer


def writer_for_data(schema: Schema, dialect: Dialect, name_of: Callable[[Table], str]) -> Writer:
    """DuckDB turns subqueries into joins by itself."""
    return (Writer if dialect is DUCKDB else _GroupingWriter)(schema, Spelling(dialect, quote_all=True), name_of)


class _GroupingWriter(Writer):
    def _aggregate(self, expr: Aggregate, at: FromClause) -> Fragment:
        var, conditions = expr.rows.var, build.operands(expr.rows.where, Op.AND)
        kept = [c for c in conditions if not build.is_op(build.not_(c), Op.SAME_ROW)]
        own = [c for c in kept if c.free in ((), (var,))]
        links = [_link(c, var) for c in kept if c not in own]
        home, *others = [at.owner(outer) for outer in expr.free] or [None]
        is_simple = links and all(links) and all(part.free == (var,) for part in expr.body)
        if not (is_simple and home and home.table and all(other is home for other in others)):
            return super()._aggregate(expr, at)
        rows, pairs = build.rows_of(var, build.and_(*own)), [link for link in links if link]
        folded = self._grouped(expr, rows, pairs, home)
        if len(kept) < len(conditions):  # only keys ask for another row, and there a row matches itself
            return predicate(f"{folded.text} > 1")
        return predicate(f"{folded.text} > 0") if expr.fold == Fold.EXISTS else folded

    def _grouped(self, expr: Aggregate, rows: Rows, pairs: list[tuple[Expr, Expr]], home: FromClause) -> Fragment:
        inner, alias = self.source(rows.var, home), self._alias("totals")
        cells = [f"{self.value(key, inner).text} AS k{at}" for at, (key, _) in enumerate(pairs)]
        keys = ", ".join(str(at + 1) for at in range(len(pairs)))
        value = self.value(expr.body[0], inner) if expr.body else None
        fold = "COUNT(DISTINCT {0})" if expr.fold == Fold.COUNT_DISTINCT else f"{expr.fold.name}({{0}})"
        cells.append(f"{fold.format(value.text) if value else 'COUNT(*)'} AS v")
        grouped = self._subquery(", ".join(cells), rows, inner, f" GROUP BY {keys}")
        on = [
            f"{alias}.k{at} = {self.value(outer, home).within(Precedence.SUM)}" for at, (_, outer) in enumerate(pairs)
        ]
        home.joins.append(f"LEFT JOIN {grouped} AS {alias} ON {' AND '.join(on)}")
        if value is None or expr.fold == Fold.COUNT_DISTINCT:
            return numbers.count(f"COALESCE({alias}.v, 0)")
        if expr.fold == Fold.SUM:
            return self.numbers.total(f"COALESCE({alias}.v, 0)", value)
        return replace(value, text=f"{alias}.v", binding=Precedence.ATOM)


def _link(condition: Expr, var: Var) -> tuple[Expr, Expr] | None:
    """The two sides of `of the row = of outer rows`."""
    sides = build.operands(condition, Op.EQ)
    for own, outer in (sides, sides[::-1]) if len(sides) == 2 else ():
        if own.free == (var,) and var not in outer.free:
            return own, outer
    return None
