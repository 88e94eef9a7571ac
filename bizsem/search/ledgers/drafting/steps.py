"""The next step from a draft towards a condition: an edit of one cell, or one more row. Each is only a guess."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

from bizsem.ir import build, rewrite
from bizsem.ir.evaluate import Evaluation
from bizsem.ir.ledger import Row
from bizsem.ir.nodes import Aggregate, Apply, Expr, Field, Fold, Lookup, Node, Op, Rows, Scan
from bizsem.ir.types import Kind
from bizsem.search.ledgers.drafting.draft import Cells, Draft
from bizsem.search.ledgers.drafting.values import TellingValues
from bizsem.search.ledgers.repair import Fix, cells_demanded, fixes_of_test, unmet_tests
from bizsem.search.ledgers.sampling import Between

N = TypeVar("N", bound=Node)

_MOST_TRIED = 150  # values, for one draft; each costs an evaluation
_MOST_FOR_A_GOAL = 4  # rows of its table
_ORDERINGS = (Op.LT, Op.LE, Op.GT, Op.GE)
_A_ROW = 1.5  # in edits: a cell is edited once more before a row is added, as double entry needs
_MOST_REMEMBERED = 10_000


class NewRow(NamedTuple):
    table: str
    given: Cells


Step: TypeAlias = Fix | NewRow


class Steps:
    def __init__(self, draft: Draft, values: TellingValues) -> None:
        self._draft, self._values = draft, values
        self._tables = draft.schema.tables
        self._tries_left = _MOST_TRIED
        self._is_for_a_rule = False

    def best(self, run: Evaluation, condition: Expr, is_a_rule: bool) -> Step | None:
        """The first that undoes no earlier one, or else the one that undoes fewest."""
        self._is_for_a_rule = is_a_rule
        best, least = None, math.inf
        for step in self._towards(run, condition, True):
            cost = self._cost(step, best is not None)
            if not cost:
                return step
            if cost < least:
                best, least = step, cost
        return best

    def _cost(self, step: Step, has_rival: bool) -> float:
        if isinstance(step, NewRow):
            return _A_ROW if has_rival else 0
        table, row, column, value = step
        is_allowed = self._draft.may_edit(table, row, column) and self._tables[table].columns[column].admits(value)
        return self._draft.times_edited(row, column) if is_allowed else math.inf

    def _towards(self, run: Evaluation, condition: Expr, wanted: bool) -> Iterator[Step]:
        for test, should_be in unmet_tests(run, condition, wanted, last_only=self._is_for_a_rule):
            match test:
                case Aggregate(fold=Fold.EXISTS):
                    yield from self._towards_a_row(run, test.rows)
                case Apply(op=Op.COALESCE, args=(inner, _)):
                    yield from self._towards(run, inner, should_be)
                case Apply(op=Op.EQ | Op.NE, args=sides) if sides[0].kind == Kind.BOOL:
                    for side in sides:
                        yield from self._towards(run, side, not run.value(side))
                case Apply(op=Op.SAME_ROW):
                    pass
                case _:
                    yield from self._towards_a_value(run, test, should_be)

    def _towards_a_row(self, run: Evaluation, rows: Rows) -> Iterator[Step]:
        """Of the failing rows that have the right equal cells, the one that fails the fewest tests is mended."""
        if not isinstance(rows.source, Scan):
            return
        cells, inner = cells_demanded(run, rows), run.afresh()
        tests = build.operands(rows.where, Op.AND)
        unmendable = [each for each in tests if build.is_op(build.operands(each, Op.NOT)[0], Op.SAME_ROW)]

        def passed(row: Row, these: Iterable[Expr]) -> list[bool]:
            inner.bound[rows.var] = row
            return [inner.holds(each) for each in these]

        rows_at_hand = self._draft.rows[rows.source.table]
        linked = (row for row in rows_at_hand if cells.items() <= row.items())
        mendable = [row for row in linked if all(passed(row, unmendable)) and not all(passed(row, tests))]
        if mendable:
            inner.bound[rows.var] = max(mendable, key=lambda row: sum(passed(row, tests)))
            yield from self._towards(inner, rows.where, True)
        # A second row of a goal would fail as the first does. One that is sought for another row need not.
        is_for_another_row = any(var is not rows.var for var in rows.where.free)
        is_worth_adding = is_for_another_row or (not mendable and len(rows_at_hand) < _MOST_FOR_A_GOAL)
        if is_worth_adding and self._draft.may_add(self._tables[rows.source.table], cells):
            yield NewRow(rows.source.table, cells)

    def _towards_a_value(self, run: Evaluation, test: Expr, wanted: bool) -> Iterator[Step]:
        for lookup in _within(test, Lookup) if not (wanted and build.is_op(test, Op.IS_NULL)) else ():
            if run.value(lookup) is None:
                yield from self._towards_a_row(run, lookup.rows)
        short = [each.rows for side in _short_sides(run, test) for each in _within(side, Aggregate)]
        for rows in short:
            if not run.holds(build.aggregate(Fold.EXISTS, rows)):
                yield from self._towards_a_row(run, rows)
        # Solving puts a cell on the test's very boundary, where two faults could cancel. So that comes second.
        cells = [(each.row.type.table, run.value(each.row), each.column) for each in _within(test, Field)]
        if not build.is_op(test, Op.EQ if wanted else Op.NE):
            yield from self._by_trying(run, test, wanted, cells, are_drawn=True)
        solved = list(fixes_of_test(run, test, wanted))
        yield from solved
        yield from self._by_trying(run, test, wanted, cells, are_drawn=False)
        yield from filter(None, map(self._as_far_as_allowed, solved))
        for rows in short:
            yield from self._towards_a_row(run, rows)

    def _as_far_as_allowed(self, fix: Fix) -> Fix | None:
        """A number that would leave its stated range goes to the end of that, and another cell does the rest."""
        table, row, name, value = fix
        column = self._tables[table].columns[name]
        if value is None or column.type.kind != Kind.NUMBER or not column.declared:
            return None
        low, high = column.declared
        nearest = min(max(value, low), high)
        return None if nearest in (value, row[name]) else (table, row, name, nearest)

    def _by_trying(
        self,
        run: Evaluation,
        test: Expr,
        wanted: bool,
        cells: Iterable[tuple[str | None, Cells | None, str]],
        are_drawn: bool,
    ) -> Iterator[Fix]:
        """For each cell, the first of some believable values, or of its telling ones, that meets the test."""
        for name, row, column in cells:
            if name is None or row is None or not self._draft.may_edit(name, row, column):
                continue
            table, was = self._tables[name], row[column]
            drawn = self._draft.sampler.preferences(table, table.columns[column])
            for value in drawn if are_drawn else self._values.of((name, column)):
                if isinstance(value, Between) or self._tries_left <= 0:
                    break
                self._tries_left -= 1
                row[column] = value
                does_help = run.afresh().value(test) is wanted
                row[column] = was
                if does_help:
                    yield name, row, column, value
                    break


def _within(expr: Expr, kind: type[N]) -> list[N]:
    return [part for part in _outer_parts(expr) if isinstance(part, kind)]


@functools.lru_cache(_MOST_REMEMBERED)
def _outer_parts(expr: Expr) -> list[Node]:
    """Those that can be evaluated with the rows that are bound for the whole."""
    return list(rewrite.walk(expr, into_binders=False))


def _short_sides(run: Evaluation, test: Expr) -> Sequence[Expr]:
    """Those parts of an unmet test that more rows might help: of two numbers that are ordered, only the lesser."""
    if not (isinstance(test, Apply) and test.op in _ORDERINGS and test.args[0].kind == Kind.NUMBER):
        return [test]
    values = [run.value(side) for side in test.args]
    least = None if None in values else min(values)
    return [side for side, value in zip(test.args, values, strict=True) if value == least]
