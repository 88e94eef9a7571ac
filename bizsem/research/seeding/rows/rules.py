"""Make a large ledger obey the rules that span several rows.

The search's repair mends one cell, and then evaluates everything again. Here a pass mends every offender at once, with
the same fixes, and adds the rows that a rule wants to exist. What some passes leave broken is removed. Each removal
leaves fewer rows, so that ends; only a rule about the whole ledger, or about fixed rows, can then be broken still.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Collection, Iterator, Sequence

from bizsem.ir import build, rewrite
from bizsem.ir.constraints import offenders
from bizsem.ir.evaluate import Evaluation
from bizsem.ir.ledger import Row
from bizsem.ir.nodes import Aggregate, Apply, Expr, Field, Fold, Lookup, Op, Rows, Scan
from bizsem.ir.schema import Rule, RuleKind, Schema
from bizsem.ir.types import Kind
from bizsem.research.seeding.rows.store import Store
from bizsem.search.ledgers.repair import Fix, cells_demanded, fixes, unmet_tests
from bizsem.search.ledgers.roles import ColumnId

_PASSES = 10


def tables_of(rule: Rule) -> set[str]:
    return {scan.table for scan in rewrite.find(Scan, rule.condition)}


def rules_of_one_row(schema: Schema) -> dict[Rule, Rows]:
    """Those that read only a row and its ancestors, with their offenders. The ancestors' tables come first."""
    order = {name: at for at, name in enumerate(schema.tables)}
    parents = {each.target for each in schema.references}
    found = {}
    for rule in (each for each in schema.rules if each.kind == RuleKind.OTHER):
        rows = offenders(rule.condition)
        if rows and rows.var.type.table and not rewrite.find(Aggregate, rows.where):
            looked_up = {scan.table for scan in rewrite.find(Scan, rows.where)}
            if all(name in parents and order[name] <= order[rows.var.type.table] for name in looked_up):
                found[rule] = rows
    return found


def formulas(schema: Schema) -> dict[ColumnId, list[ColumnId]]:
    """Each number that a rule computes from others of its row, with those others."""
    found = {}
    for rows in rules_of_one_row(schema).values():
        for part in build.operands(build.not_(rows.where), Op.AND):
            sides = build.operands(part, Op.EQ)
            for cell, value in (sides, sides[::-1]) if len(sides) == 2 and not rewrite.find(Scan, part) else ():
                if isinstance(cell, Field) and isinstance(value, Apply) and cell.kind == Kind.NUMBER:
                    found[rewrite.columns_read(cell)[0]] = rewrite.columns_read(value)
    return found


class RuleMender:
    """`add` puts a row with some given cells into a table, if it can. The `fixed` columns are never edited."""

    def __init__(
        self,
        store: Store,
        rules: Sequence[Rule],
        fixed: Collection[ColumnId],
        add: Callable[[str, Row], object],
        pick: random.Random,
    ) -> None:
        self._store = store
        self._rules = rules
        self._fixed = fixed
        self._add = add
        self._pick = pick

    def mend(self) -> None:
        for _ in range(_PASSES):
            changes = [self._mended(rule) for rule in self._rules if rule.kind == RuleKind.OTHER]
            if not any(changes):
                break
        self.remove_offenders()

    def remove_offenders(self) -> None:
        while any([self._removed(rule) for rule in self._rules]):  # noqa: C419 (each rule has its turn in a pass)
            pass

    def _removed(self, rule: Rule) -> bool:
        rows = offenders(rule.condition)
        table = rows and rows.var.type.table
        if not rows or not table or self._store.schema.tables[table].fixed_rows is not None:
            return False
        found = list(Evaluation(self._store.rows).each(rows))
        if found:
            self._store.remove(table, found)
        return bool(found)

    def _mended(self, rule: Rule) -> bool:
        """Whether anything was changed."""
        run = Evaluation(self._store.rows)
        edits: dict[str, dict[int, dict[str, object]]] = {}
        wanted: dict[object, tuple[str, Row]] = {}
        for offender, condition, should_be in _faults(run, rule):
            if missing := next(self._missing_rows(run, condition, should_be), None):
                wanted[missing[0], *missing[1].items()] = missing
            elif fix := self._chosen(list(fixes(run, condition, should_be)), offender):
                table, row, column, value = fix
                edits.setdefault(table, {}).setdefault(id(row), {})[column] = value
        for table, changes in edits.items():
            self._store.edit(table, changes)
        for table, cells in wanted.values():
            self._add(table, cells)
        return bool(edits or wanted)

    def _chosen(self, found: list[Fix], offender: Row | None) -> Fix | None:
        """Mostly the offender's own cell, but not always, or two rules could undo each other's fixes for ever."""
        usable = []
        for fix in found:
            name, _, column, value = fix
            table = self._store.schema.tables[name]
            if table.fixed_rows is None and (name, column) not in self._fixed and table.columns[column].admits(value):
                usable.append(fix)
        own = [fix for fix in usable if fix[1] is offender]
        if own and self._pick.random() < 0.8:
            return self._pick.choice(own)
        return self._pick.choice(usable) if usable else None

    def _missing_rows(self, run: Evaluation, condition: Expr, should_be: bool) -> Iterator[tuple[str, Row]]:
        """Each row whose existence would help: its table, and the cells that the condition names."""
        for unmet in unmet_tests(run, condition, should_be):
            match unmet:
                case Aggregate(fold=Fold.EXISTS) as sought, True:
                    yield from self._row_among(run, sought.rows)
                case Apply(op=Op.IS_NULL, args=(Lookup() as lookup,)), False:
                    yield from self._row_among(run, lookup.rows)
                case Apply(op=Op.GE | Op.GT | Op.EQ, args=(Aggregate(fold=Fold.COUNT) as count, least)), True:
                    if run.value(count) <= (run.value(least) or 0):
                        yield from self._row_among(run, count.rows)

    def _row_among(self, run: Evaluation, rows: Rows) -> Iterator[tuple[str, Row]]:
        if not isinstance(rows.source, Scan):
            return
        table = self._store.schema.tables[rows.source.table]
        cells = cells_demanded(run, rows, (Op.EQ, Op.LE, Op.GE))
        fits = all(value is not None and table.columns[name].admits(value) for name, value in cells.items())
        if fits and table.fixed_rows is None:
            yield table.name, cells


def _faults(run: Evaluation, rule: Rule) -> Iterator[tuple[Row | None, Expr, bool]]:
    """Each offender, bound in `run`, with a condition and what that should be."""
    rows = offenders(rule.condition)
    if rows:
        yield from ((row, rows.where, False) for row in run.each(rows))
    elif run.value(rule.condition) is False:
        yield None, rule.condition, True
