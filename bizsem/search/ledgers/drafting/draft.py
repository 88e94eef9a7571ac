"""A ledger that is edited in place, and that knows which rules its changes may have broken."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import Any, TypeAlias

from bizsem.ir import rewrite
from bizsem.ir.evaluate import Evaluation
from bizsem.ir.ledger import Ledger, Row
from bizsem.ir.nodes import Expr, Scan
from bizsem.ir.schema import Reference, Schema, Table
from bizsem.search.ledgers.repair import Fix
from bizsem.search.ledgers.roles import ColumnId, Roles
from bizsem.search.ledgers.sampling import Sampler

Cells: TypeAlias = dict[str, Any]

_MOST_EDITS = 3  # of one cell; beyond that, two demands are undoing each other
_MOST_ADDED = 12  # rows of one table
_TRIES_FOR_A_KEY = 6


class RuleIndex:
    """The positions of the rules that a change can break, so that its cost does not grow with the policy."""

    def __init__(self, schema: Schema) -> None:
        self.of_column: dict[ColumnId, list[int]] = {}
        self.of_table: dict[str, list[int]] = {name: [] for name in schema.tables}
        for at, rule in enumerate(schema.rules):
            for id_ in rule.columns:
                self.of_column.setdefault(id_, []).append(at)
            for scan in rewrite.find(Scan, rule.condition):
                self.of_table[scan.table].append(at)


class Draft:
    """It starts as a copy of a legal ledger."""

    def __init__(self, roles: Roles, rules: RuleIndex, start: Ledger, seed: str, has_nulls: bool) -> None:
        self.schema = roles.schema
        self.rows: dict[str, list[Cells]] = {name: [dict(row) for row in rows] for name, rows in start.items()}
        self._roles, self._rules = roles, rules
        self._seed, self._has_nulls = seed, has_nulls
        self._doubted: set[int] = set()  # the rules that may have been broken since each was last found to hold
        self._edits = Counter[tuple[int, str]]()
        self._added = Counter[str]()

    @cached_property
    def sampler(self) -> Sampler:
        """Most drafts draw nothing."""
        return Sampler(self._roles, self._seed)

    def doubt_every_rule(self) -> None:
        self._doubted.update(range(len(self.schema.rules)))

    def broken_rule(self, run: Evaluation) -> Expr | None:
        for at in sorted(self._doubted):
            condition = self.schema.rules[at].condition
            if run.value(condition) is False:
                return condition
            self._doubted.remove(at)
        return None

    # Cells

    def times_edited(self, row: Row, column: str) -> int:
        return self._edits[id(row), column]

    def may_edit(self, table: str, row: Row, column: str) -> bool:
        return self.schema.tables[table].fixed_rows is None and self.times_edited(row, column) < _MOST_EDITS

    def edit(self, fix: Fix) -> None:
        table, row, column, value = fix
        assert isinstance(row, dict)
        row[column] = value
        self._edits[id(row), column] += 1
        self._doubted.update(self._rules.of_column.get((table, column), ()))

    def pin(self, table: str, column: str, value: Any) -> None:
        """An edit of the table's last row, which no later step undoes."""
        row = self.rows[table][-1]
        self.edit((table, row, column, value))
        self._edits[id(row), column] = _MOST_EDITS

    # Rows

    def add(self, name: str, given: Mapping[str, Any]) -> Cells:
        """A row with these cells, believable others, and a parent for each reference."""
        table = self.schema.tables[name]
        row = {cell: given[cell] if cell in given else self._drawn(table, cell) for cell in table.columns}
        self._keep_apart(table, row, given)
        self.rows[name].append(row)
        self._added[name] += 1
        self._edits.update({(id(row), cell): _MOST_EDITS - 1 for cell in given})  # they are the last to give way
        self._doubted.update(self._rules.of_table[name])
        parents: list[Row] = []
        for reference in table.references:
            if any(cell not in given for cell in reference.columns):
                self._attach(row, reference, given, parents)
        return row

    def _drawn(self, table: Table, name: str) -> Any:
        draw = self.sampler.filler if self._has_nulls else self.sampler.usual
        return draw(table, table.columns[name])

    def _keep_apart(self, table: Table, row: Cells, given: Mapping[str, Any]) -> None:
        for identity in table.identities:
            taken = {tuple(each[name] for name in identity) for each in self.rows[table.name]}
            free = [name for name in identity if name not in given]
            for _ in range(_TRIES_FOR_A_KEY if free else 0):
                if tuple(row[name] for name in identity) in taken:
                    row[free[-1]] = self._drawn(table, free[-1])

    def _attach(self, row: Cells, reference: Reference, given: Mapping[str, Any], parents: list[Row]) -> None:
        """To the latest row that will do, so that paths which meet in the schema meet in the ledger too."""
        table, target = self.schema.tables[reference.table], self.schema.tables[reference.target]
        pairs = list(zip(reference.columns, reference.target_columns, strict=True))
        needed = {theirs: given[own] for own, theirs in pairs if own in given}
        optional = [own for own in reference.columns if table.columns[own].nullable and own not in given]
        fitting = [each for each in self.rows[target.name] if needed.items() <= each.items()]
        others = [each for each in fitting if not any(each is taken for taken in (row, *parents))]
        if target.fixed_rows is not None:
            others = self.sampler.shuffled(others or fitting)
        elif not others and target is not table and self.may_add(target, needed):
            others = [self.add(target.name, needed)]
        if optional and not others:
            row.update(dict.fromkeys(optional))
        elif others or fitting:
            parent = (others or fitting)[-1]
            parents.append(parent)
            row.update({own: parent[theirs] for own, theirs in pairs if table.columns[own].admits(parent[theirs])})

    def may_add(self, table: Table, given: Mapping[str, Any]) -> bool:
        if table.fixed_rows is not None or self._added[table.name] >= _MOST_ADDED:
            return False
        return all(value is not None and table.columns[name].admits(value) for name, value in given.items())
