"""Make an edited ledger legal again without the solver: solve each broken comparison for one of its cells."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import Any, TypeAlias

from bizsem.base.values import exact
from bizsem.ir.constraints import offenders
from bizsem.ir.evaluate import Evaluation
from bizsem.ir.evaluate.legality import broken_rules
from bizsem.ir.ledger import Ledger, Row
from bizsem.ir.nodes import COMPARISONS, Aggregate, Apply, Const, Expr, Field, Fold, Op
from bizsem.ir.schema import Schema
from bizsem.ir.types import Kind

Cell: TypeAlias = tuple[str, int, str]
_Fix: TypeAlias = tuple[str, Row, str, Any]

_MOST_FIXES = 8
_OPPOSITE = {Op.EQ: Op.NE, Op.NE: Op.EQ, Op.LT: Op.GE, Op.GE: Op.LT, Op.GT: Op.LE, Op.LE: Op.GT}
_STEPS_PAST = {Op.LT: -1, Op.GT: 1, Op.NE: 1}


def with_cells(ledger: Ledger, changes: dict[Cell, Any]) -> Ledger:
    changed = dict(ledger)
    for (table, index, column), value in changes.items():
        rows = changed[table] = list(changed[table])
        rows[index] = {**rows[index], column: value}
    return changed


def by_editing(schema: Schema, ledger: Ledger, pinned: set[Cell]) -> Ledger | None:
    """Its cells must fit their columns. Pinned cells stay, and are all that changed since it was legal."""
    pinned, was_legal = set(pinned), bool(pinned)
    for _ in range(_MOST_FIXES):
        run = Evaluation(ledger)
        rule = next(
            broken_rules(schema, run, {(table, column) for table, _, column in pinned} if was_legal else None), None
        )
        if rule is None:
            return ledger
        for table, row, column, value in _fixes(run, rule.condition, True):
            cell = (table, next(at for at, each in enumerate(ledger[table]) if each is row), column)
            declared = schema.tables[table]
            if cell not in pinned and declared.fixed_rows is None and declared.columns[column].admits(value):
                pinned.add(cell)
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


def _fixes(run: Evaluation, condition: Expr, wanted: bool) -> Iterator[_Fix]:
    """Edits that would each help the condition, now `not wanted`, to become `wanted`."""
    if isinstance(condition, Aggregate) and not wanted:
        for _ in run.each(condition.rows):
            yield from _fixes(run, condition.rows.where, False)
    if not isinstance(condition, Apply):
        return
    op, args = condition.op, condition.args
    if op == Op.NOT:
        yield from _fixes(run, args[0], not wanted)
    elif op in (Op.AND, Op.OR):
        # In `every`, the rule's own condition comes last, after the filter.
        for arg in args[-1:] if op == Op.AND and not wanted else args:
            yield from _fixes(run, arg, wanted) if run.value(arg) is not wanted else ()
    elif op == Op.IF:
        yield from _fixes(run, args[1] if run.value(args[0]) else args[2], wanted)
    elif op == Op.IS_NULL and wanted and isinstance(args[0], Field):
        yield from _solve(run, args[0], None)
    elif op == Op.IN and isinstance(args[1], Const) and isinstance(args[1].value, tuple):
        for value in args[0].type.values or args[1].value:
            yield from _solve(run, args[0], value) if (value in args[1].value) == wanted else ()
    elif op in COMPARISONS:
        yield from _balance(run, op if wanted else _OPPOSITE[op], *args)


def _balance(run: Evaluation, op: Op, left: Expr, right: Expr) -> Iterator[_Fix]:
    for side, other, direction in ((left, right, 1), (right, left, -1)):
        target, steps = run.value(other), direction * _STEPS_PAST.get(op, 0)
        if target is None:
            continue
        if side.kind == Kind.BOOL:
            yield from _fixes(run, side, target == (op == Op.EQ))
        elif side.kind == Kind.NUMBER:
            yield from _solve(run, side, target + Fraction(steps, 10 ** (side.type.scale or 0)))
        elif not steps:
            yield from _solve(run, side, target)
        elif side.type.is_ordered and 1 < target.year < 9999:
            earlier, later = side.type.beside(target)
            yield from _solve(run, side, later if steps > 0 else earlier)


def _solve(run: Evaluation, expr: Expr, target: Any) -> Iterator[_Fix]:
    """Edits of one cell that give the expression this value."""
    if isinstance(expr, Field):
        if (row := run.value(expr.row)) is not None and expr.row.type.table:
            yield expr.row.type.table, row, expr.column, exact(target) if isinstance(target, Fraction) else target
    elif expr.kind != Kind.NUMBER or (current := run.value(expr)) is None:
        return
    elif isinstance(expr, Aggregate) and expr.fold == Fold.SUM:
        for _ in run.each(expr.rows):
            yield from _solve(run, expr.body[0], (run.value(expr.body[0]) or 0) + target - current)
    elif isinstance(expr, Apply) and expr.op in (Op.ADD, Op.SUB, Op.NEG, Op.MUL):
        for index, arg in enumerate(expr.args):
            value = run.value(arg)
            if expr.op != Op.MUL:
                sign = -1 if expr.op == Op.NEG or (expr.op == Op.SUB and index) else 1
                yield from _solve(run, arg, value + sign * (target - current))
            elif current:
                yield from _solve(run, arg, Fraction(value) * target / current)
