"""Draw small ledgers from a value pool. Each has its own share of rows, NULLs, repeats and passing values."""

from __future__ import annotations

import random
from collections.abc import Sequence
from typing import Any, TypeAlias

from bizsem.evidence.constraints import Constraints
from bizsem.ir.ledger import Ledger, Row
from bizsem.ir.schema import Reference, Table
from bizsem.search.ledgers import repair
from bizsem.search.ledgers.drawn.rows import Passing, clashes, unused
from bizsem.search.ledgers.drawn.value_pool import ValuePool
from bizsem.search.ledgers.roles import ColumnId

Draft: TypeAlias = dict[str, list[Row]]
_TRIES = 10


class Drawer:
    def __init__(self, value_pool: ValuePool, constraints: Constraints, read: Sequence[str]) -> None:
        """`read` are the tables that the queries read; the others only hold their parents."""
        self.value_pool, self.schema, self.read, self.pick = value_pool, value_pool.schema, read, random.Random(0)
        self.vary_distribution()
        self.passing = Passing(value_pool, constraints, self._any_row)

    def vary_distribution(self, pass_rate: float | None = None) -> None:
        """`pass_rate` is how often a cell passes a query's test."""
        self._pass_rate = self.pick.choice((0.3, 0.6, 0.8, 0.95)) if pass_rate is None else pass_rate
        self._null_share = self.pick.choice((0, 0, 0.1, 0.25, 0.5)) if pass_rate is None else 0
        self._favourites: dict[tuple[ColumnId, bool], Sequence[Any]] = {}

    def _any_row(self, table: Table) -> Row:
        self.vary_distribution()
        return {name: self.value((table.name, name)) for name in table.columns}

    def _few(self, id_: ColumnId, are_passing: bool) -> Sequence[Any]:
        """In many ledgers a column keeps to a value or two."""
        if (id_, are_passing) not in self._favourites:
            column_values, pick = self.value_pool.by_column[id_], self.pick
            values = (
                pick.choice((column_values.best, column_values.best, column_values.passing))
                if are_passing
                else pick.choice((column_values.usual, column_values.near or column_values.usual, column_values.every))
            )
            size = min(pick.choice((1, 2, 2, 3, 4, 20)), len(values))
            self._favourites[id_, are_passing] = pick.sample(values, size) or [None]
        return self._favourites[id_, are_passing]

    def value(self, id_: ColumnId, ledger: Ledger | None = None) -> Any:
        value_pool, pick = self.value_pool, self.pick
        column, column_values = value_pool.columns[id_], value_pool.by_column[id_]
        if id_ not in value_pool.varied:
            return None if column.nullable or not column_values.usual else column_values.usual[0]
        if column.nullable and pick.random() < self._null_share:
            return None
        if ledger and len(value_pool.families[id_]) > 1 and pick.random() < 0.6:
            others = (
                each
                for each in value_pool.families[id_]
                if each != id_ and value_pool.columns[each].type.kind == column.type.kind
            )
            met = [row[name] for table, name in others for row in ledger.get(table, ())]
            if met and (value := pick.choice(met)) is not None and column.admits(value):
                return value
        return pick.choice(self._few(id_, bool(column_values.passing) and pick.random() < self._pass_rate))

    def ledger(self, most_rows: int, least_rows: int = 0) -> Ledger | None:
        pick, draft = self.pick, Draft()
        for name, table in self.schema.tables.items():
            draft[name] = list(table.fixed_rows or ())
            is_sparse = pick.random() < (0.15 if not self.schema.referring_to(name) else 0.03)
            size = pick.randint(
                least_rows if is_sparse else max(least_rows, 1), most_rows if name in self.read else min(most_rows, 3)
            )
            for _ in range(size if table.fixed_rows is None else 0):
                self.add(draft, table, self.row(draft, table))
        for table in self.schema.tables.values():  # tables that refer to each other
            later = list(draft)[list(draft).index(table.name) + 1 :]
            for reference in (each for each in table.references if each.target in later):
                draft[table.name] = [{**row, **self.parent(draft, reference, {})} for row in draft[table.name]]
        return self.legal(draft)

    def legal(self, draft: Ledger) -> Ledger | None:
        columns = self.value_pool.columns
        fitting = {
            table: [row for row in rows if all(v is not None or columns[table, c].nullable for c, v in row.items())]
            for table, rows in draft.items()
        }
        return repair.by_dropping(self.schema, fitting, edits_too=True)

    def row(self, draft: Draft, table: Table, given: Row | None = None) -> Row:
        row = dict(given or {})
        for reference in table.references:
            row = {**self.parent(draft, reference, row), **row}
        cells = {name: row[name] if name in row else self.value((table.name, name), draft) for name in table.columns}
        return self.passing.conformed(table.name, cells, self.pick)

    def parent(self, draft: Draft, reference: Reference, given: Row, before: int | None = None) -> Row:
        """Cells that refer to a row, which agrees with those `given`. `before` limits the rows of its own table."""
        columns, pick = self.schema.tables[reference.table].columns, self.pick
        rows = draft.get(reference.target, [])[: before if reference.target == reference.table else None]
        keys = [{a: row[b] for a, b in zip(reference.columns, reference.target_columns, strict=True)} for row in rows]
        keys = [key for key in keys if all(given.get(c, v) == v and columns[c].admits(v) for c, v in key.items())]
        optional = [name for name in reference.columns if columns[name].nullable]
        is_idle = all((reference.table, name) not in self.value_pool.read for name in optional)
        if optional and (not keys or is_idle or pick.random() < self._null_share):
            return dict.fromkeys(optional)
        passing = self.value_pool.by_column[reference.table, reference.columns[0]].passing
        liked = [key for key in keys if key[reference.columns[0]] in passing] if pick.random() < self._pass_rate else []
        return pick.choice(liked or keys) if keys else {}

    def add(self, draft: Draft, table: Table, row: Row) -> Row | None:
        """Changes the row until its keys are its own. Gives up if they cannot be."""
        rows = draft[table.name]
        for attempt in range(_TRIES):
            if (identity := next(clashes(table, row, rows), None)) is None:
                rows.append(row := self._rooted(table, row, rows))
                return row
            name = self.pick.choice(identity)
            if reference := next((each for each in table.references if name in each.columns), None):
                row = {**row, **self.parent(draft, reference, {})}
                continue
            taken, options = {each[name] for each in rows}, self.value_pool.by_column[table.name, name].every
            free = [each for each in options if each not in taken] if attempt < _TRIES - 2 else []
            free = [each for each in self.passing.values(table.name, name) if each not in taken] or free
            value = self.pick.choice(free) if free else unused(table.columns[name], row[name], taken)
            if value is not None:
                row = self.passing.conformed(table.name, {**row, name: value}, self.pick, name)
        return None

    @staticmethod
    def _rooted(table: Table, row: Row, rows: Sequence[Row]) -> Row:
        """Where every row needs a parent in its own table, the first is its own."""
        for reference in (each for each in table.references if each.target == table.name and not rows):
            if not any(table.columns[name].nullable for name in reference.columns):
                row = {**row, **{a: row[b] for a, b in zip(reference.columns, reference.target_columns, strict=True)}}
        return row
