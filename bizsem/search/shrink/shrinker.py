"""Shrink a ledger while it stays legal and keeps some property. Candidates are tried in batches."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, TypeAlias

from bizsem.ir.ledger import Ledger, Row, row_count
from bizsem.ir.types import Kind
from bizsem.search.ledgers import repair
from bizsem.search.ledgers.roles import ColumnId, ColumnRoles
from bizsem.search.shrink.simplicity import Simplicity

Keeps: TypeAlias = Callable[[Sequence[Ledger]], Sequence[bool]]

_MOST_ROUNDS = 100
_FEW_ROWS = 16
_MOST_ROWS_POLISHED = 45
_MOST_ROWS_SIFTED = 300
_CHUNKS = 8
_TRIES_A_CELL = (3, 16)  # at first, while most edits work, and once many have failed


@dataclass(frozen=True)
class _Edit:
    """Put `new` for `old` in one cell or, with no index, wherever it stands in these columns."""

    columns: tuple[ColumnId, ...]
    index: int | None
    old: Any
    new: Any


def shrink(roles: ColumnRoles, ledger: Ledger, keeps: Keeps) -> Ledger:
    return _Shrinker(roles, ledger, keeps).run()


class _Shrinker:
    def __init__(self, roles: ColumnRoles, ledger: Ledger, keeps: Keeps) -> None:
        self._roles, self._schema, self._keeps = roles, roles.schema, keeps
        self._simplicity = Simplicity(roles)
        self._best, self._key = ledger, self._simplicity.key(ledger)
        self._free_tables = [name for name, table in self._schema.tables.items() if table.fixed_rows is None]
        self._failed: dict[_Edit, Ledger] = {}  # with the ledger on which each did

    def run(self) -> Ledger:
        """Each round is one batch: edits piled on each other, then single steps from the top of that pile."""
        is_few = row_count(self._best) <= _FEW_ROWS
        promising, retried = self._harmless() if is_few else [], False
        for _ in range(_MOST_ROUNDS):
            pile = self._piled(promising)
            top = pile[-1] if pile else self._best
            edits = list(dict.fromkeys(self._edits(top))) if row_count(top) <= _MOST_ROWS_POLISHED else []
            kept = self._adopt([*(self._apply(top, edit) for edit in edits), *pile, *self._removals(top)])
            if not kept and _MOST_ROWS_POLISHED < row_count(top) <= _MOST_ROWS_SIFTED and self._sift():
                continue
            promising = [edits[at] for at in kept if at < len(edits)]
            if not pile or len(edits) + len(pile) - 1 in kept:
                self._failed |= {edit: top for edit in edits if edit not in promising}
            if not kept and not pile and not any(self._edits(top) if edits else ()):
                if retried or all(ledger is self._best for ledger in self._failed.values()):
                    break
                # An edit that failed may work after others.
                self._failed, retried = {e: on for e, on in self._failed.items() if on is self._best}, True
        return self._best

    def _sift(self) -> bool:
        """Where no run of rows can go, find the single rows that can, and take as many of them as possible at once."""
        start, rows = self._best, [row for name in self._free_tables for row in self._best[name]]
        pile = [start]
        for at in self._adopt([self._without(start, row) for row in rows]):
            pile += filter(None, [self._without(pile[-1], rows[at])])
        self._adopt(pile)
        return self._best is not start

    def _without(self, ledger: Ledger, row: Row) -> Ledger | None:
        rest = {name: [each for each in rows if each is not row] for name, rows in ledger.items()}
        return repair.by_dropping(self._schema, rest, edits_too=False)

    def _harmless(self) -> list[_Edit]:
        """The best edit of each id and amount. Few faults depend on those, so they are worth trying all at once."""
        best: dict[object, _Edit] = {}
        for edit in self._edits(self._best):
            id_ = edit.columns[0]
            if self._roles.column(id_).type.kind == Kind.NUMBER and id_ not in self._roles.factors:
                best.setdefault((id_, edit.old), edit)
        return sorted(best.values(), key=lambda edit: (edit.columns[0] in self._roles.amounts, edit.new == 0))

    def _piled(self, edits: Sequence[_Edit]) -> list[Ledger]:
        pile, key = [self._best], self._key
        for edit in edits:
            if (edited := self._apply(pile[-1], edit)) and (its_key := self._simplicity.key(edited)) < key:
                pile, key = [*pile, edited], its_key
        return pile[1:]

    def _adopt(self, candidates: Sequence[Ledger | None]) -> list[int]:
        """Take the simplest candidate that keeps the property. Returns all that do, simplest first."""
        keys = {at: self._simplicity.key(each) for at, each in enumerate(candidates) if each is not None}
        simpler = {at: each for at, each in enumerate(candidates) if each is not None and keys[at] < self._key}
        kept = self._keeps(list(simpler.values())) if simpler else []
        winners = sorted((at for at, ok in zip(simpler, kept, strict=False) if ok), key=lambda at: keys[at])
        if winners:
            self._best, self._key = simpler[winners[0]], keys[winners[0]]
        return winners

    def _removals(self, ledger: Ledger) -> Iterator[Ledger | None]:
        count = row_count(ledger)
        for name in self._free_tables:
            rows = ledger[name]
            sizes = {len(rows), (len(rows) + 1) // 2, -(-len(rows) // _CHUNKS), count <= _MOST_ROWS_POLISHED}
            for size in sorted(sizes - {0}, reverse=True):
                for start in range(0, len(rows), size):
                    rest = {**ledger, name: [*rows[:start], *rows[start + size :]]}
                    yield (dropped := repair.by_dropping(self._schema, rest, edits_too=False))
                    if count <= _FEW_ROWS and dropped is not rest and name not in self._roles.lookup_tables:
                        yield repair.by_dropping(self._schema, rest, edits_too=True)

    def _edits(self, ledger: Ledger) -> Iterator[_Edit]:
        cells = [((t, c), at, v) for t in self._free_tables for at, row in enumerate(ledger[t]) for c, v in row.items()]
        cells = [cell for cell in cells if cell[0] not in self._roles.ignored]
        for id_, index, value in cells:
            options = self._simplicity.simpler(id_, index, value, ledger)
            if not options:
                continue
            same = [other for other, _, its in cells if its == value and self._go_together(id_, other, value)]
            sharing, repeats = tuple(dict.fromkeys(same)), bool(value) and len(same) > 1
            together = [_Edit(sharing, None, value, new) for new in options if new is not None and repeats]
            singles = [
                _Edit((id_,), index, value, new) for new in options if not (repeats and id_ in self._roles.matched)
            ]
            for edits in (together, singles):
                yield from [edit for edit in edits if edit not in self._failed][: _TRIES_A_CELL[bool(self._failed)]]

    def _go_together(self, one: ColumnId, other: ColumnId, value: object) -> bool:
        """Whether equal values in two columns are likely equal for a reason."""
        return isinstance(value, date) or other in self._roles.families[one] or {one, other} <= self._roles.amounts

    def _apply(self, ledger: Ledger, edit: _Edit) -> Ledger | None:
        changes = {
            (table, at, column): edit.new
            for table, column in edit.columns
            for at, row in enumerate(ledger[table])
            if edit.index in (None, at) and row[column] == edit.old
        }
        if not changes or not all(self._roles.column(id_).admits(edit.new) for id_ in edit.columns):
            return None
        edited = repair.with_cells(ledger, changes)
        merged = self._without_repeated_keys(edited, {table for table, _ in edit.columns} & self._roles.lookup_tables)
        return repair.by_editing(self._schema, merged, set(changes) if merged is edited else set())

    def _without_repeated_keys(self, ledger: Ledger, tables: set[str]) -> Ledger:
        """When two days become one, so do their rates."""
        for name in sorted(tables):
            key = self._schema.tables[name].key
            rows = {tuple(row[column] for column in key): row for row in ledger[name]}
            if key and len(rows) < len(ledger[name]):
                ledger = {**ledger, name: list(rows.values())}
        return ledger
