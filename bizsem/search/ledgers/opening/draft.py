"""Build a small legal ledger without the solver: draw believable rows, and mend what a goal or a rule objects to.

Each step edits one cell or adds one row. The steps are guesses, and there are only so many, so a goal that can be met
may be missed. But a ledger is given only once the evaluator finds the goal true and no rule broken, and each of its
cells is one that its column admits. The same seed and calls give the same ledger.
"""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from bizsem.ir import build, rewrite
from bizsem.ir.evaluate import Evaluation
from bizsem.ir.ledger import Ledger, Row, row_count
from bizsem.ir.nodes import COMPARISONS, Aggregate, Apply, Expr, Field, Fold, Lookup, Node, Op, Rows, Scan
from bizsem.ir.schema import Reference, Table
from bizsem.ir.types import Kind
from bizsem.search.ledgers.opening.values import TellingValues
from bizsem.search.ledgers.repair import Fix, cells_demanded, fixes_of_test, unmet_tests
from bizsem.search.ledgers.roles import ColumnId, Roles
from bizsem.search.ledgers.sampling import Between, Sampler

Cells: TypeAlias = dict[str, Any]

_STEPS, _STEPS_A_ROW = 12, 3
_MOST_EDITS = 4  # of one cell; beyond that, two demands are undoing each other
_MOST_ADDED = 12  # rows of one table
_TRIES_FOR_A_KEY = 6
_MOST_REMEMBERED = 10_000


class _NewRow(NamedTuple):
    table: str
    given: Cells


class Builder:
    """What all the drafts for one definition share."""

    def __init__(self, roles: Roles) -> None:
        self.roles = roles
        self.schema = roles.schema
        self.values = TellingValues(roles)
        # The positions of the rules that a change can break, so that a step's cost does not grow with the policy.
        self.rules_of_column: dict[ColumnId, list[int]] = {}
        self.rules_of_table: dict[str, list[int]] = {name: [] for name in self.schema.tables}
        for at, rule in enumerate(self.schema.rules):
            for id_ in rule.columns:
                self.rules_of_column.setdefault(id_, []).append(at)
            for scan in rewrite.find(Scan, rule.condition):
                self.rules_of_table[scan.table].append(at)

    def emptiest(self) -> Ledger | None:
        """With only the rows that the rules demand."""
        fixed = {name: table.fixed_rows or () for name, table in self.schema.tables.items()}
        draft = Draft(self, fixed, "")
        draft.doubted.update(range(len(self.schema.rules)))
        return draft.settled()


class Draft:
    """A copy of a legal ledger, which is edited in place. What `settled` gives is its own rows."""

    def __init__(self, builder: Builder, start: Ledger, seed: str) -> None:
        self._builder = builder
        self._schema = builder.schema
        self._seed = seed
        self._sampler: Sampler | None = None
        self.rows: dict[str, list[Cells]] = {name: [dict(row) for row in rows] for name, rows in start.items()}
        self.doubted: set[int] = set()  # the rules that may have been broken since each was last found to hold
        self._edits = Counter[tuple[int, str]]()
        self._added = Counter[str]()

    @property
    def sampler(self) -> Sampler:
        self._sampler = self._sampler or Sampler(self._builder.roles, self._seed)  # most drafts draw nothing
        return self._sampler

    # Changes

    def pin(self, table: str, row: Cells, column: str, value: Any) -> None:
        """An edit that no later step undoes."""
        self._edit((table, row, column, value))
        self._edits[id(row), column] = _MOST_EDITS

    def _edit(self, fix: Fix) -> None:
        table, row, column, value = fix
        assert isinstance(row, dict)
        row[column] = value
        self._edits[id(row), column] += 1
        self.doubted.update(self._builder.rules_of_column.get((table, column), ()))

    def add(self, name: str, given: Mapping[str, Any]) -> Cells:
        """A row with these cells, believable others, and a parent for each reference. It has no NULL of its own."""
        table = self._schema.tables[name]
        row = {cell: given[cell] if cell in given else self._drawn(table, cell) for cell in table.columns}
        self._keep_apart(table, row, given)
        self.rows[name].append(row)
        self._added[name] += 1
        self.doubted.update(self._builder.rules_of_table[name])
        parents: list[Row] = []
        for reference in table.references:
            if any(cell not in given for cell in reference.columns):
                self._attach(row, reference, given, parents)
        return row

    def _drawn(self, table: Table, name: str) -> Any:
        return self.sampler.usual(table, table.columns[name])

    def _keep_apart(self, table: Table, row: Cells, given: Mapping[str, Any]) -> None:
        for identity in table.identities:
            taken = {tuple(each[name] for name in identity) for each in self.rows[table.name]}
            free = [name for name in identity if name not in given]
            for _ in range(_TRIES_FOR_A_KEY if free else 0):
                if tuple(row[name] for name in identity) in taken:
                    row[free[-1]] = self._drawn(table, free[-1])

    def _attach(self, row: Cells, reference: Reference, given: Mapping[str, Any], parents: list[Row]) -> None:
        """To the latest row that will do, so that paths which meet in the schema meet in the ledger too."""
        table, target = self._schema.tables[reference.table], self._schema.tables[reference.target]
        pairs = list(zip(reference.columns, reference.target_columns, strict=True))
        needed = {theirs: given[own] for own, theirs in pairs if own in given}
        optional = [own for own in reference.columns if table.columns[own].nullable and own not in given]
        fitting = [each for each in self.rows[target.name] if needed.items() <= each.items()]
        others = [each for each in fitting if not any(each is taken for taken in (row, *parents))]
        if target.fixed_rows is not None:
            others = self.sampler.shuffled(others or fitting)
        elif not others and target is not table and self._may_add(target, needed):
            others = [self.add(target.name, needed)]
        if optional and not others:
            row.update(dict.fromkeys(optional))
        elif others or fitting:
            parent = (others or fitting)[-1]
            parents.append(parent)
            row.update({own: parent[theirs] for own, theirs in pairs if table.columns[own].admits(parent[theirs])})

    def _may_add(self, table: Table, given: Mapping[str, Any]) -> bool:
        if table.fixed_rows is not None or self._added[table.name] >= _MOST_ADDED:
            return False
        return all(value is not None and table.columns[name].admits(value) for name, value in given.items())

    # Mending

    def settled(self, goal: Expr = build.TRUE) -> Ledger | None:
        steps = 0
        while steps <= _STEPS + _STEPS_A_ROW * row_count(self.rows):
            steps += 1
            run = Evaluation(self.rows)
            unmet = self._broken_rule(run) if run.holds(goal) else goal
            if unmet is None:
                return self.rows
            step = self._best_step(run, unmet)
            if step is None:
                break
            if isinstance(step, _NewRow):
                self.add(*step)
            else:
                self._edit(step)
        return None

    def _broken_rule(self, run: Evaluation) -> Expr | None:
        for at in sorted(self.doubted):
            condition = self._schema.rules[at].condition
            if run.value(condition) is False:
                return condition
            self.doubted.remove(at)
        return None

    def _best_step(self, run: Evaluation, condition: Expr) -> Fix | _NewRow | None:
        """The first that undoes no earlier one, or else an edit of the cell that was edited least."""
        again = []
        for step in self._steps(run, condition, True):
            if isinstance(step, _NewRow):
                return step
            table, row, column, value = step
            declared = self._schema.tables[table]
            edits = self._edits[id(row), column]
            if declared.fixed_rows is None and edits < _MOST_EDITS and declared.columns[column].admits(value):
                if not edits:
                    return step
                again.append((edits, step))
        return min(again, key=lambda pair: pair[0])[1] if again else None

    def _steps(self, run: Evaluation, condition: Expr, wanted: bool) -> Iterator[Fix | _NewRow]:
        for test, should_be in unmet_tests(run, condition, wanted):
            match test:
                case Aggregate(fold=Fold.EXISTS):
                    yield from self._towards_a_row(run, test.rows)
                case Apply(op=Op.COALESCE, args=(inner, _)):
                    yield from self._steps(run, inner, should_be)
                case _:
                    yield from self._towards_a_value(run, test, should_be)

    def _towards_a_row(self, run: Evaluation, rows: Rows) -> Iterator[Fix | _NewRow]:
        """The latest row that has the right equal cells is brought to pass the other tests."""
        if not isinstance(rows.source, Scan):
            return
        cells = cells_demanded(run, rows)
        for row in reversed(self.rows[rows.source.table]):
            if cells.items() <= row.items():
                inner = run.afresh()
                inner.bound[rows.var] = row
                yield from self._steps(inner, rows.where, True)
                break
        yield from self._one_more(run, rows)

    def _one_more(self, run: Evaluation, rows: Rows) -> Iterator[_NewRow]:
        if isinstance(rows.source, Scan):
            cells = cells_demanded(run, rows)
            if self._may_add(self._schema.tables[rows.source.table], cells):
                yield _NewRow(rows.source.table, cells)

    def _towards_a_value(self, run: Evaluation, test: Expr, wanted: bool) -> Iterator[Fix | _NewRow]:
        parts = _parts_of(test)
        if not (wanted and build.is_op(test, Op.IS_NULL)):
            for lookup in (part for part in parts if isinstance(part, Lookup) and run.value(part) is None):
                yield from self._towards_a_row(run, lookup.rows)
        short = [
            part.rows for side in _short_sides(run, test) for part in _parts_of(side) if isinstance(part, Aggregate)
        ]
        for rows in (each for each in short if not run.holds(build.aggregate(Fold.EXISTS, each))):
            yield from self._towards_a_row(run, rows)
        yield from fixes_of_test(run, test, wanted)
        for cell in (part for part in parts if isinstance(part, Field)):
            yield from self._by_trying(run, test, wanted, cell)
        for rows in short:
            yield from self._one_more(run, rows)

    def _by_trying(self, run: Evaluation, test: Expr, wanted: bool, cell: Field) -> Iterator[Fix]:
        """For a test that cannot be solved for the cell, as of the day on which a timestamp falls."""
        row, name = run.value(cell.row), cell.row.type.table
        if row is None or name is None:
            return
        table = self._schema.tables[name]
        drawn = self.sampler.preferences(table, table.columns[cell.column])
        usual = [each for each in drawn if not isinstance(each, Between)]
        was = row[cell.column]
        for value in (*usual, *self._builder.values.of((name, cell.column))):
            row[cell.column] = value
            does_help = run.afresh().value(test) is wanted
            row[cell.column] = was
            if does_help:
                yield name, row, cell.column, value
                return


@functools.lru_cache(_MOST_REMEMBERED)
def _parts_of(expr: Expr) -> list[Node]:
    return list(rewrite.walk(expr, into_binders=False))


def _short_sides(run: Evaluation, test: Expr) -> Sequence[Expr]:
    """Those parts of an unmet test that more rows might help: of two compared numbers, only the lesser."""
    if not (isinstance(test, Apply) and test.op in COMPARISONS and test.args[0].kind == Kind.NUMBER):
        return [test]
    values = [run.value(side) for side in test.args]
    least = None if None in values else min(values)
    return [side for side, value in zip(test.args, values, strict=True) if value == least]
