"""A ledger's rows, without what does not matter."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from datetime import date, datetime
from fractions import Fraction
from functools import cache

from bizsem.app.report.patterns import Shown, as_pattern
from bizsem.base import zones
from bizsem.base.terminal import Line, aligned
from bizsem.base.values import Value, format_number, format_value, listed, plural
from bizsem.evidence.causes import Idle, RowId
from bizsem.ir import rewrite
from bizsem.ir.definition import Definition
from bizsem.ir.ledger import Ledger, Row
from bizsem.ir.schema import Column, Table
from bizsem.ir.types import Kind

_MOST_ROWS = 20  # of one table
_MOST_TABLES_NAMED = 6
_MOST_ROWS_IN_FULL = 12  # more are shown as a pattern


def ledger_lines(
    definitions: Sequence[Definition],
    ledger: Ledger,
    idle: Idle,
    names_read: Collection[str],
    verbose: bool,
) -> list[Line]:
    """`names_read` are the words of the query, if there is one."""
    view = _View(definitions, ledger, idle, names_read)
    shown = view.places if verbose else view.rows_that_matter()
    width = max((len(name) for name, _ in shown), default=0)
    lines, left_out = [], []
    for name, table in view.schema.tables.items():
        rows = _in_key_order(table, [ledger[name][at] for owner, at in shown if owner == name])
        columns = [c for c in table.columns.values() if verbose or view.matters(table, c, rows)]
        pattern = [Shown(row, 1, "") for row in rows]
        if len(rows) > _MOST_ROWS_IN_FULL and not verbose:
            pattern = as_pattern(rows, [column.name for column in columns])[:_MOST_ROWS]
        cells = [
            [_cell(table, column, row[column.name], verbose) + view.local_time(column, row) for column in columns]
            for row, _, _ in pattern
        ]
        for at, (text, each) in enumerate(zip(aligned(cells), pattern, strict=True)):
            lines.append(Line(f"{'' if at else name:<{width}}  {text}"))
            if each.remark:
                lines.append(Line(f"{'':<{width}}  {each.remark}"))
        hidden = len(ledger[name]) - sum(each.count_of_rows for each in pattern)
        if hidden and table.fixed_rows is None:
            left_out.append(f"{plural(hidden, 'row')} of {name}")
    if len(left_out) > _MOST_TABLES_NAMED:
        left_out = [f"the rows of {len(left_out)} more tables"]
    if left_out:
        lines.append(Line(f"({listed(left_out)} not shown; --verbose shows all)", "dim"))
    return lines or [Line("(every table is empty)")]


class _View:
    def __init__(
        self, definitions: Sequence[Definition], ledger: Ledger, idle: Idle, names_read: Collection[str]
    ) -> None:
        self.schema, self._ledger, self._names = definitions[0].schema, ledger, names_read
        self.places = [(name, at) for name, rows in ledger.items() for at in range(len(rows))]
        self._busy = [place for place in self.places if place not in idle.rows]
        self._idle = idle
        self._cutoff = definitions[0].request.cutoff
        self._read = set(rewrite.columns_read(*(part for each in definitions for part in each.expressions)))
        self._counted = {table for each in definitions for table in each.tables}
        self._positions = cache(self._find_positions)
        self._is_neutral = cache(self._only_multiplies_by_one)

    def rows_that_matter(self) -> list[RowId]:
        shown = [place for place in self._busy if not self._is_neutral(place[0])]
        known = set(shown)
        for place in shown:  # it grows as it goes
            parents = [each for each in self._parents(*place) if each not in known and self._is_worth_a_line(each[0])]
            shown += parents
            known.update(parents)
        return [place for place in self.places if place in known or not known]

    def _is_worth_a_line(self, parent: str) -> bool:
        return not (self._is_neutral(parent) or self._is_a_bystander(parent))

    def _is_a_bystander(self, name: str) -> bool:
        """A table that nothing reads, in a witness that a wide schema has filled with dozens of them."""
        is_read = any(table == name for table, _ in self._read)
        is_named = self.schema.tables[name].path[-1].lower() in self._names
        return not (is_read or is_named) and len(self.places) > _MOST_ROWS_IN_FULL

    def _parents(self, name: str, at: int) -> Iterator[RowId]:
        for reference in self.schema.tables[name].references:
            key = tuple(self._ledger[name][at][column] for column in reference.columns)
            if (index := self._positions(reference.target, reference.target_columns).get(key)) is not None:
                yield reference.target, index

    def _find_positions(self, table: str, columns: tuple[str, ...]) -> dict[tuple[Value, ...], int]:
        return {tuple(row[column] for column in columns): at for at, row in enumerate(self._ledger[table])}

    def _only_multiplies_by_one(self, name: str) -> bool:
        """A look-up table whose rows all just multiply by one. Spare rows may be the very point, as in a fan-out."""
        table, busy = self.schema.tables[name], Counter(owner for owner, _ in self._busy)
        if name in self._counted or table.references or busy[name] > sum(busy[each] for each in self._counted):
            return False
        read = [c for c in table.columns.values() if (name, c.name) in self._read and c.name not in table.key]
        return bool(read) and all(
            c.type.kind == Kind.NUMBER and row[c.name] == 1 for c in read for row in self._ledger[name]
        )

    def local_time(self, column: Column, row: Row) -> str:
        """A timestamp counts on the reporting zone's day, which the stored one does not show."""
        stored, zone = row[column.name], column.zone or "UTC"
        if not isinstance(stored, datetime) or zone == self.schema.zone or not 1 < stored.year < 9999:
            return ""
        local = stored.replace(tzinfo=zones.load(zone)).astimezone(zones.load(self.schema.zone))
        place = self.schema.zone.rpartition("/")[2].replace("_", " ")
        day = "" if local.date() == stored.date() else f"{local.date()} "
        return f" ({day}{local:%H:%M} in {place})"

    def _is_read(self, table: Table, column: str) -> bool:
        return (table.name, column) in self._read or column.lower() in self._names

    def matters(self, table: Table, column: Column, rows: Sequence[Row]) -> bool:
        targets = (reference.target for reference in table.references if column.name in reference.columns)
        if column.name in table.key or not all(map(self._is_a_bystander, targets)):
            return True
        if not self._is_read(table, column.name) or (table.name, column.name) in self._idle.columns:
            return False
        return column.name != table.known_on or not all(self._is_known_at_once(table, row) for row in rows)

    def _is_known_at_once(self, table: Table, row: Row) -> bool:
        known = row[table.known_on or ""]
        repeats = sum(cell == known for name, cell in row.items() if self._is_read(table, name)) > 1
        return repeats and type(known) is date and (self._cutoff is None or known < self._cutoff)


def _in_key_order(table: Table, rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: [row[column] for column in table.key])


def _cell(table: Table, column: Column, value: Value, verbose: bool) -> str:
    text = format_number(value, min(column.type.scale or 0, 2)) if isinstance(value, Fraction) else format_value(value)
    if table.key == (column.name,) and type(value) is int and not verbose:
        return f"#{text}"
    for reference in table.references:
        if reference.columns == (column.name,) and reference.name and type(value) is int and not verbose:
            return f"of {reference.name} #{text}"
    if isinstance(value, str):
        text = value if value.isidentifier() and value != "NULL" else f"'{value}'"
    return text if isinstance(value, str) and column.type.values and not verbose else f"{column.name} {text}"
