"""Shrink a ledger while it stays legal and keeps some property, such as that a query differs on it.

It assumes that the first ledger is legal and has the property. These invariants hold throughout:

1. The best ledger is legal. A proposal is repaired until it obeys the rules, or else it is dropped.
2. The best ledger has the property: it is the first ledger, or `keeps` said so of it.
3. It is replaced only by a ledger with a strictly smaller `Simplicity.key`, the one definition of "simpler".

Why it ends: by 3, no ledger is best twice. A round that finds nothing simpler marks its edits as failed, and a cell
has only so many. Failed edits get one more chance, once. That may still be many rounds, so `_MOST_ROUNDS` caps them.
The result is therefore small, but not always the smallest.

Asking about a hundred ledgers costs little more than asking about one, so each round is one call of `keeps`. It holds:

- a *chain*: the edits that worked in the last round, applied one after another, with each step a proposal;
- every single edit of the chain's last ledger, in the hope that the whole chain works;
- that ledger without each of some runs of rows.

Nothing here is random: the same ledger and property give the same result.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, TypeAlias

from bizsem.ir.ledger import Ledger, Row, row_count
from bizsem.ir.types import Kind
from bizsem.search.ledgers import repair
from bizsem.search.ledgers.roles import ColumnId, ColumnRoles
from bizsem.search.shrink.simplicity import Simplicity
from bizsem.search.shrink.thinning import Thinner, loners

Keeps: TypeAlias = Callable[[Sequence[Ledger]], Sequence[bool]]

_MOST_ROUNDS = 100
_FEW_ROWS = 16  # up to here, cells are also edited to make up for a removed row
_MOST_ROWS_EDITED = 45  # a larger ledger is edited only by whole columns
_MOST_ROWS_REMOVED_SINGLY = 300  # a larger ledger is thinned first
_CHUNKS = 8
_FIRST_TRIES_A_CELL = 3  # while no edit has failed
_LATER_TRIES_A_CELL = 16


@dataclass(frozen=True)
class _Edit:
    """Put `new` for `old` in one cell or, with no index, wherever it stands in these columns."""

    columns: tuple[ColumnId, ...]
    index: int | None
    old: Any
    new: Any


def shrink(roles: ColumnRoles, ledger: Ledger, keeps: Keeps, read: Collection[str] | None = None) -> Ledger:
    """`keeps` says of each ledger whether it has the property. Where its list ends early, the rest count as no.

    If the property depends only on the `read` tables, the others' rows do not make a ledger too large to edit.
    """
    read = roles.schema.tables if read is None else read
    thinner = Thinner(roles, ledger, keeps)
    if row_count(ledger) > _MOST_ROWS_REMOVED_SINGLY:
        thinner.remove_rows()
    if row_count(thinner.best) <= _MOST_ROWS_REMOVED_SINGLY:
        thinner.best = _Shrinker(roles, thinner.best, keeps, read).run()
    if row_count(thinner.best, read) > _MOST_ROWS_EDITED:
        thinner.edit_columns()
    return thinner.best


class _Shrinker:
    def __init__(self, roles: ColumnRoles, ledger: Ledger, keeps: Keeps, read: Collection[str]) -> None:
        self._roles = roles
        self._read = read
        self._schema = roles.schema
        self._keeps = keeps
        self._simplicity = Simplicity(roles)
        self._best = ledger
        self._best_key = self._simplicity.key(ledger)
        self._free_tables = [name for name, table in self._schema.tables.items() if table.fixed_rows is None]
        self._failed: dict[_Edit, Ledger] = {}  # with the ledger on which each did
        self._has_retried = False

    def run(self) -> Ledger:
        promising = self._likely_edits()
        for _ in range(_MOST_ROUNDS):
            chain = self._chain(promising)
            start = chain[-1] if chain else self._best
            edits = self._edits_to_try(start)
            edited = [self._apply(start, edit) for edit in edits]
            kept = self._adopt([*edited, *chain, *self._removals(start)])
            if not kept and self._remove_single_rows(row_count(start)):
                continue

            promising = [edits[at] for at in kept if at < len(edits)]
            # An edit is to blame for a failure only if the ledger that it was applied to has the property.
            end_of_chain = len(edits) + len(chain) - 1
            if not chain or end_of_chain in kept:
                self._failed |= {edit: start for edit in edits if edit not in promising}

            is_stuck = not kept and not chain and not self._edits_to_try(start)
            if is_stuck and not self._retry_failed_edits():
                break
        return self._best

    def _retry_failed_edits(self) -> bool:
        """An edit that failed on an earlier ledger may work on the best one. False if that is no longer worth a try."""
        on_best = {edit: ledger for edit, ledger in self._failed.items() if ledger is self._best}
        if self._has_retried or len(on_best) == len(self._failed):
            return False
        self._failed = on_best
        self._has_retried = True
        return True

    def _adopt(self, proposals: Sequence[Ledger | None]) -> list[int]:
        """Take the simplest proposal that keeps the property. Gives the positions of all that do, simplest first.

        This is the only place where the best ledger changes. None stands for a proposal that could not be made legal.
        """
        legal = {at: ledger for at, ledger in enumerate(proposals) if ledger is not None}
        keys = {at: self._simplicity.key(ledger) for at, ledger in legal.items()}
        simpler = [at for at in legal if keys[at] < self._best_key]
        if not simpler:
            return []
        answers = self._keeps([legal[at] for at in simpler])
        kept = [at for at, has_property in zip(simpler, answers, strict=False) if has_property]
        kept.sort(key=lambda at: keys[at])
        if kept:
            self._best = legal[kept[0]]
            self._best_key = keys[kept[0]]
        return kept

    # Removing rows

    def _removals(self, ledger: Ledger) -> Iterator[Ledger | None]:
        """Without a whole table, a half, an eighth and, in a small ledger, each single row."""
        total = row_count(ledger)
        for name in self._free_tables:
            rows = ledger[name]
            if not rows:
                continue
            run_lengths = {math.ceil(len(rows) / parts) for parts in (1, 2, _CHUNKS)}
            if total <= _MOST_ROWS_EDITED:
                run_lengths.add(1)
            may_edit = total <= _FEW_ROWS and name not in self._roles.lookup_tables
            for length in sorted(run_lengths, reverse=True):
                for first in range(0, len(rows), length):
                    rest = {**ledger, name: [*rows[:first], *rows[first + length :]]}
                    repaired = repair.by_dropping(self._schema, rest, edits_too=False)
                    yield repaired
                    # The rows that had to go too may be those that show the fault.
                    if may_edit and repaired is not rest:
                        yield repair.by_dropping(self._schema, rest, edits_too=True)

    def _remove_single_rows(self, total: int) -> bool:
        """Where no run of rows can go, and `total` is too many for `_removals` to try each. True if any went."""
        if not _MOST_ROWS_EDITED < total <= _MOST_ROWS_REMOVED_SINGLY:
            return False
        start = self._best
        rows = list(loners(self._roles, start))
        removable = self._adopt([self._without(start, row) for row in rows])
        # Each can go alone. Now see how many can go together.
        chain = [start]
        for at in removable:
            if smaller := self._without(chain[-1], rows[at]):
                chain.append(smaller)
        self._adopt(chain)
        return self._best is not start

    def _without(self, ledger: Ledger, row: Row) -> Ledger | None:
        rest = {name: [each for each in rows if each is not row] for name, rows in ledger.items()}
        return repair.by_dropping(self._schema, rest, edits_too=False)

    # Editing cells

    def _likely_edits(self) -> list[_Edit]:
        """The best edit of each id and amount. Few faults depend on those, so they make a good first chain."""
        if row_count(self._best, self._read) > _FEW_ROWS:
            return []
        best: dict[object, _Edit] = {}
        for edit in self._edits(self._best):
            id_ = edit.columns[0]
            if self._roles.column(id_).type.kind == Kind.NUMBER and id_ not in self._roles.factors:
                best.setdefault((id_, edit.old), edit)
        # The riskiest come last, since a step that loses the property spoils all later ones.
        return sorted(best.values(), key=lambda edit: (edit.columns[0] in self._roles.amounts, edit.new == 0))

    def _chain(self, edits: Sequence[_Edit]) -> list[Ledger]:
        """The best ledger after each edit in turn, less the edits that no longer apply or simplify."""
        chain = []
        ledger, key = self._best, self._best_key
        for edit in edits:
            edited = self._apply(ledger, edit)
            if not edited:
                continue
            edited_key = self._simplicity.key(edited)
            if edited_key < key:
                chain.append(edited)
                ledger, key = edited, edited_key
        return chain

    def _edits_to_try(self, ledger: Ledger) -> list[_Edit]:
        if row_count(ledger, self._read) > _MOST_ROWS_EDITED:
            return []
        return list(dict.fromkeys(self._edits(ledger)))

    def _edits(self, ledger: Ledger) -> Iterator[_Edit]:
        """For each cell, the best few that have not failed: of it and its equals together, then of it alone."""
        cells = list(self._cells(ledger))
        for id_, index, value in cells:
            options = self._simplicity.simpler(id_, index, value, ledger)
            if not options:
                continue
            equals = [other for other, _, its in cells if its == value and self._go_together(id_, other, value)]
            is_shared = bool(value) and len(equals) > 1
            if is_shared:
                columns = tuple(dict.fromkeys(equals))
                yield from self._untried([_Edit(columns, None, value, new) for new in options if new is not None])
            # Alone, a change to a reference would part the row from its parent.
            if not (is_shared and id_ in self._roles.matched):
                yield from self._untried([_Edit((id_,), index, value, new) for new in options])

    def _cells(self, ledger: Ledger) -> Iterator[tuple[ColumnId, int, Any]]:
        is_small = row_count(ledger) <= _MOST_ROWS_EDITED
        for table in (name for name in self._free_tables if is_small or name in self._read):
            for index, row in enumerate(ledger[table]):
                for column, value in row.items():
                    if (table, column) not in self._roles.ignored:
                        yield (table, column), index, value

    def _untried(self, edits: Sequence[_Edit]) -> list[_Edit]:
        most = _LATER_TRIES_A_CELL if self._failed else _FIRST_TRIES_A_CELL
        return [edit for edit in edits if edit not in self._failed][:most]

    def _go_together(self, one: ColumnId, other: ColumnId, value: object) -> bool:
        """Whether equal values in two columns are likely equal for a reason."""
        return isinstance(value, date) or other in self._roles.families[one] or {one, other} <= self._roles.amounts

    def _apply(self, ledger: Ledger, edit: _Edit) -> Ledger | None:
        """The edited ledger, made legal. None if it cannot be, or if the old value is gone."""
        changes = {}
        for table, column in edit.columns:
            for at, row in enumerate(ledger[table]):
                if edit.index in (None, at) and row[column] == edit.old:
                    changes[table, at, column] = edit.new
        if not changes or not all(self._roles.column(id_).admits(edit.new) for id_ in edit.columns):
            return None
        edited = repair.with_cells(ledger, changes)
        lookup_tables = {table for table, _ in edit.columns} & self._roles.lookup_tables
        merged = self._without_repeated_keys(edited, lookup_tables)
        if merged is not edited:  # rows have moved, so no position can be pinned
            return repair.by_editing(self._schema, merged, pinned=set())
        return repair.by_editing(self._schema, edited, pinned=set(changes))

    def _without_repeated_keys(self, ledger: Ledger, tables: set[str]) -> Ledger:
        """When two days become one, so do their rates."""
        for name in sorted(tables):
            key = self._schema.tables[name].key
            rows = {tuple(row[column] for column in key): row for row in ledger[name]}
            if key and len(rows) < len(ledger[name]):
                ledger = {**ledger, name: list(rows.values())}
        return ledger
