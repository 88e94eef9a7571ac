"""Make an edited ledger legal again without the solver: solve each broken comparison for one of its cells.

It assumes that each cell fits its column. The fixes are guesses, but a ledger is returned only once the evaluator finds
no rule broken; otherwise the result is None. No ledger is changed in place. Editing ends after `_MOST_FIXES` cells,
and dropping ends because each step removes a row.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from fractions import Fraction
from typing import Any, TypeAlias

from bizsem.base.values import Number, exact
from bizsem.ir import build
from bizsem.ir.constraints import offenders
from bizsem.ir.evaluate import Evaluation
from bizsem.ir.evaluate.legality import broken_rules
from bizsem.ir.evaluate.operators import STRICT
from bizsem.ir.ledger import Ledger, Row
from bizsem.ir.nodes import COMPARISONS, Aggregate, Apply, Const, Expr, Field, Fold, Op, Rows
from bizsem.ir.schema import Schema
from bizsem.ir.types import Kind

Cell: TypeAlias = tuple[str, int, str]
Fix: TypeAlias = tuple[str, Row, str, Any]

_MOST_FIXES = 8
_OPPOSITE = {Op.EQ: Op.NE, Op.NE: Op.EQ, Op.LT: Op.GE, Op.GE: Op.LT, Op.GT: Op.LE, Op.LE: Op.GT}
_FOLLOWING_THEIR_MOMENT = (Op.SHIFT, Op.TO_UTC, Op.LOCAL_DAY)  # but for a clock change
_SECONDS_A_DAY = 86_400
_STEPS_PAST = {Op.LT: -1, Op.GT: 1, Op.NE: 1}


def with_cells(ledger: Ledger, changes: dict[Cell, Any]) -> Ledger:
    changed = dict(ledger)
    for (table, index, column), value in changes.items():
        rows = changed[table] = list(changed[table])
        rows[index] = {**rows[index], column: value}
    return changed


def around(schema: Schema, ledger: Ledger, changes: dict[Cell, Any]) -> Ledger | None:
    """A legal ledger with these changes, and with other cells edited where the rules then need it."""
    return by_editing(schema, with_cells(ledger, changes), set(changes))


def by_editing(schema: Schema, ledger: Ledger, pinned: set[Cell]) -> Ledger | None:
    """Pinned cells stay. If there are any, they must be all that changed since the ledger was legal."""
    was_legal = bool(pinned)
    pinned = set(pinned)
    for _ in range(_MOST_FIXES):
        run = Evaluation(ledger)
        changed_columns = {(table, column) for table, _, column in pinned}
        rule = next(broken_rules(schema, run, changed_columns if was_legal else None), None)
        if rule is None:
            return ledger
        for table, row, column, value in fixes(run, rule.condition, True):
            index = next(at for at, each in enumerate(ledger[table]) if each is row)
            cell = (table, index, column)
            declared = schema.tables[table]
            if cell not in pinned and declared.fixed_rows is None and declared.columns[column].admits(value):
                pinned.add(cell)  # or the next fix might undo this one
                ledger = with_cells(ledger, {cell: value})
                break
        else:
            return None
    return None


def by_dropping(schema: Schema, ledger: Ledger, edits_too: bool) -> Ledger | None:
    """Remove the rows that break a rule until none does, or until editing mends the rest."""
    while True:
        if edits_too and (edited := by_editing(schema, ledger, set())):
            return edited
        run = Evaluation(ledger)
        rule = next(broken_rules(schema, run), None)
        if rule is None:
            return ledger
        rows = offenders(rule.condition)
        table = rows.var.type.table if rows else None
        if not rows or not table or schema.tables[table].fixed_rows is not None:
            return None
        dropped = {id(row) for row in run.each(rows)}
        ledger = {**ledger, table: [row for row in ledger[table] if id(row) not in dropped]}


def fixes(run: Evaluation, condition: Expr, wanted: bool) -> Iterator[Fix]:
    """Edits that would each help the condition, now `not wanted`, to become `wanted`."""
    for test, should_be in unmet_tests(run, condition, wanted):
        yield from fixes_of_test(run, test, should_be)


def unmet_tests(run: Evaluation, condition: Expr, wanted: bool, last_only: bool = True) -> Iterator[tuple[Expr, bool]]:
    """The parts that keep the condition from being `wanted`, with what each should be. `run` has their rows bound.

    In `every`, the rule's own condition comes last, after the filter. With `last_only`, a row is not filtered out.
    """
    match condition:
        case Aggregate() if not wanted:
            for _ in run.each(condition.rows):
                yield from unmet_tests(run, condition.rows.where, False, last_only)
        case Apply(op=Op.NOT, args=(inner,)):
            yield from unmet_tests(run, inner, not wanted, last_only)
        case Apply(op=Op.AND | Op.OR, args=parts):
            if condition.op == Op.AND and not wanted:
                parts = parts[-1:] if last_only else parts[::-1]
            for part in parts:
                if run.value(part) is not wanted:
                    yield from unmet_tests(run, part, wanted, last_only)
        case Apply(op=Op.IF, args=(test, then, otherwise)):
            yield from unmet_tests(run, then if run.value(test) else otherwise, wanted, last_only)
        case _:
            yield condition, wanted


def fixes_of_test(run: Evaluation, test: Expr, wanted: bool) -> Iterator[Fix]:
    match test:
        case Apply(op=Op.IS_NULL, args=(Field() as cell,)) if wanted:
            yield from _solve(run, cell, None)
        case Apply(op=Op.IN, args=(subject, Const(value=tuple() as members))):
            for value in subject.type.values or members:
                if (value in members) == wanted:
                    yield from _solve(run, subject, value)
        case Apply(op=op) if op in COMPARISONS:
            yield from _balance(run, op if wanted else _OPPOSITE[op], *test.args)


def cells_demanded(run: Evaluation, rows: Rows, by: Collection[Op] = (Op.EQ,)) -> dict[str, Any]:
    """The values that the filter compares a row's own cells with, by these operators."""
    cells = {}
    for part in build.operands(rows.where, Op.AND):
        sides = part.args if isinstance(part, Apply) and part.op in by else ()
        for cell, other in (sides, sides[::-1]) if sides else ():
            if isinstance(cell, Field) and cell.row is rows.var and rows.var not in other.free:
                cells[cell.column] = run.value(other)
    return cells


def _balance(run: Evaluation, op: Op, left: Expr, right: Expr) -> Iterator[Fix]:
    """Edits that make the comparison true, by moving one side onto the other, or one step past it."""
    for side, other, direction in ((left, right, 1), (right, left, -1)):
        target = run.value(other)
        steps = direction * _STEPS_PAST.get(op, 0)
        if target is None:
            continue
        if side.kind == Kind.BOOL:
            yield from fixes(run, side, target == (op == Op.EQ))
        elif side.kind == Kind.NUMBER:
            yield from _solve(run, side, target + Fraction(steps, 10 ** (side.type.scale or 0)))
        elif not steps:
            yield from _solve(run, side, target)
        elif side.type.is_ordered and 1 < target.year < 9999:
            earlier, later = side.type.beside(target)
            yield from _solve(run, side, later if steps > 0 else earlier)


def _solve(run: Evaluation, expr: Expr, target: Any) -> Iterator[Fix]:
    """Edits of one cell that give the expression this value."""
    if isinstance(expr, Field):
        row = run.value(expr.row)
        if isinstance(target, Fraction):
            target = exact(target)
        if row is not None and expr.row.type.table:
            yield expr.row.type.table, row, expr.column, target
        return
    current = run.value(expr)
    if current is None or target is None:
        return
    if isinstance(expr, Apply) and expr.op == Op.IF:
        yield from _solve(run, expr.args[1 if run.value(expr.args[0]) else 2], target)
    elif isinstance(expr, Apply) and expr.op == Op.ABS:
        yield from _solve(run, expr.args[0], target)
        yield from _solve(run, expr.args[0], -target)
    elif isinstance(expr, Apply) and expr.op == Op.DISTANCE:
        yield from _moved(run, expr.args[0], target - current)
        yield from _moved(run, expr.args[1], current - target)
    elif isinstance(expr, Apply) and expr.op in _FOLLOWING_THEIR_MOMENT:
        steps = STRICT[Op.DISTANCE](target, current)
        yield from _moved(run, expr.args[0], steps * _SECONDS_A_DAY if expr.op == Op.LOCAL_DAY else steps)
    elif isinstance(expr, Aggregate) and expr.fold == Fold.SUM:
        summand = expr.body[0]
        for _ in run.each(expr.rows):
            yield from _solve(run, summand, (run.value(summand) or 0) + target - current)
    elif isinstance(expr, Apply) and expr.op in (Op.ADD, Op.SUB, Op.NEG):
        for index, arg in enumerate(expr.args):
            is_subtracted = expr.op == Op.NEG or (expr.op == Op.SUB and index > 0)
            sign = -1 if is_subtracted else 1
            yield from _solve(run, arg, run.value(arg) + sign * (target - current))
    elif isinstance(expr, Apply) and expr.op == Op.MUL and current:
        for arg in expr.args:
            yield from _solve(run, arg, Fraction(run.value(arg)) * target / current)


def _moved(run: Evaluation, moment: Expr, steps: Number) -> Iterator[Fix]:
    """Edits that move a date by so many days, or a timestamp by so many seconds."""
    if later := STRICT[Op.SHIFT](run.value(moment), steps):
        yield from _solve(run, moment, later)
