"""That two lowered queries give the same rows, as IR expressions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Any

from bizsem.evidence.pairs import PairTrial
from bizsem.evidence.tables import same_rows
from bizsem.evidence.tolerance import Noise
from bizsem.ir import build, rewrite
from bizsem.ir.evaluate import Evaluation
from bizsem.ir.ledger import Ledger
from bizsem.ir.nodes import Apply, Expr, Fold, Op, Parameter
from bizsem.ir.schema import Schema
from bizsem.ir.types import Kind, Type
from bizsem.search.proof.definition_claim import most_loops
from bizsem.sql.lowering import Unmodelled, View
from bizsem.sql.lowering.values import NUMBERS, DuckKind, Val

_FAMILIES = {
    **dict.fromkeys(NUMBERS, Kind.NUMBER),
    **dict.fromkeys((DuckKind.TEXT, DuckKind.LITERAL, DuckKind.UUID), Kind.TEXT),
    **dict.fromkeys((DuckKind.DATE, DuckKind.MIDNIGHT, DuckKind.DATE_TEXT), Kind.DATE),
    **dict.fromkeys((DuckKind.TIMESTAMP, DuckKind.INSTANT), Kind.TIMESTAMP),
    DuckKind.BOOLEAN: Kind.BOOL,
}


@dataclass(frozen=True)
class SameRows:
    """Each view has any row as often as the other or, for sets, whenever the other has it. The row is left open."""

    schema: Schema
    gold: View
    candidate: View
    as_sets: bool
    is_unlimited: bool  # the views are of the queries before their limits
    compared: tuple[Sequence[int], Sequence[int]]  # positions in each view
    noise_on: Callable[[Ledger], Noise]

    repeats, is_ratio, is_rounded = build.FALSE, False, False

    @cached_property
    def _columns(self) -> list[tuple[Val, Val]]:
        if len(self.compared[0]) != len(self.compared[1]):
            raise Unmodelled("this list of columns")
        return [(self.gold.columns[a], self.candidate.columns[b]) for a, b in zip(*self.compared, strict=True)]

    @cached_property
    def _row(self) -> list[Expr]:
        return [Parameter(Type(_kind(*pair)), f"column {at}") for at, pair in enumerate(self._columns)]

    def refuse_other_columns(self) -> None:
        """Raises Unmodelled unless the columns pair up by kind."""
        _ = self._row

    def _times(self, side: int) -> Expr:
        same = (build.alike(pair[side].expr, cell) for pair, cell in zip(self._columns, self._row, strict=True))
        rows = (self.gold, self.candidate)[side].rows(build.and_(*same))
        if self.as_sets:
            return build.if_(build.aggregate(Fold.EXISTS, rows), build.const(1), build.ZERO)
        return build.aggregate(Fold.COUNT, rows)

    @cached_property
    def expected(self) -> Expr:
        return self._times(0)

    @cached_property
    def actual(self) -> Expr:
        return self._times(1)

    @property
    def counts(self) -> Expr:
        view = self.gold
        cells = (each.expr for each in view.columns)
        said = (
            build.is_true(build.ne(e, build.ZERO)) if e.kind == Kind.NUMBER else build.not_(build.is_null(e))
            for e in cells
        )
        return build.aggregate(Fold.EXISTS, view.rows(build.or_(*said)))

    @property
    def quotients(self) -> Sequence[Expr]:
        views = (self.gold, self.candidate)
        floats = ((view, each.expr) for view in views for each in view.columns if each.sql == DuckKind.FLOAT)
        return [build.aggregate(Fold.SUM, view.rows(), value) for view, value in floats]

    @property
    def preferred(self) -> Expr:
        """No row is its own ancestor, so that the rows can be inserted one by one."""
        demands = []
        for reference in (each for each in self.schema.references if each.table == each.target):
            child, parent = (build.row_of(reference.table, name, -1) for name in ("child", "parent"))
            is_late = build.apply(Op.GE, *(build.apply(Op.ORDINAL, row) for row in (parent, child)))
            if any(self.schema.tables[reference.table].columns[name].nullable for name in reference.columns):
                demands.append(
                    build.not_(
                        build.exists(
                            child, build.exists(parent, self.schema.belongs(reference, child, parent), is_late)
                        )
                    )
                )
        return build.and_(*demands)

    @property
    def is_float(self) -> bool:
        return any(each.sql == DuckKind.FLOAT for pair in self._columns for each in pair)

    @property
    def if_nothing_counts(self) -> str:
        return "the gold query returns nothing on a database of this size"

    @property
    def most_loops(self) -> int:
        return max(most_loops(self.gold), most_loops(self.candidate))

    def accounts_for(self, trial: PairTrial) -> bool:
        """A view that breaks ties is passed over, since the evaluator need not break them as the engine did."""
        noise = replace(self.noise_on(trial.ledger), through_floats=True)
        for view, output in ((self.gold, trial.expected), (self.candidate, trial.actual)):
            real = None if output is None else output.ranked if self.is_unlimited else output.rows
            is_free = any(node.op == Op.ARBITRARY for node in rewrite.find(Apply, view.relation))
            if real is not None and not is_free and not same_rows(rows_of(view, trial.ledger), real, noise=noise):
                return False
        return True


def _kind(one: Val, other: Val) -> Kind:
    values = [each for each in (one, other) if each.sql != DuckKind.NULL]
    forms = {each.form if each.sql == DuckKind.DATE_TEXT else "%Y-%m-%d" for each in values}
    kinds = {_FAMILIES.get(each.sql) for each in values}
    if None in kinds or len(kinds) > 1 or len(forms) > 1:
        raise Unmodelled(f"a column that is {one.sql} in one result and {other.sql} in the other")
    return kinds.pop() or Kind.BOOL if kinds else Kind.BOOL


def rows_of(view: View, ledger: Ledger) -> list[tuple[Any, ...]]:
    """By the evaluator, in exact arithmetic."""
    run = Evaluation(ledger)
    return [tuple(_spelled(each, run.value(each.expr)) for each in view.columns) for _ in run.each(view.rows())]


def _spelled(column: Val, value: Any) -> Any:
    return value.strftime(column.form) if column.sql == DuckKind.DATE_TEXT and isinstance(value, date) else value
