"""One stored table in the policy's names and types. A value arrives unchanged, or an error says where it is."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from bizsem.base.diagnostics import UsageError, usage_error
from bizsem.base.values import plural
from bizsem.ir.ledger_sql import literal, quoted
from bizsem.ir.schema import Column, Table
from bizsem.ir.types import Kind
from bizsem.warehouse.data import matching, sizes, spellings
from bizsem.warehouse.data.casts import Cast, typed_cast
from bizsem.warehouse.data.options import DataOptions
from bizsem.warehouse.data.stored import StoredTable, Workspace
from bizsem.warehouse.data.styles import Ambiguous, Spelled

_EXAMPLES = {
    Kind.NUMBER: "1234.5",
    Kind.DATE: "2026-03-31",
    Kind.TIMESTAMP: "2026-03-31 18:30:00",
    Kind.BOOL: "true or false",
}


@dataclass(frozen=True)
class _Found:
    """The first of the cells that have some fault."""

    place: str
    column: str
    text: str
    count: int

    def error(self, fault: str, hint: str) -> UsageError:
        shown = self.text if len(self.text) <= 60 else self.text[:60] + "…"
        others = f" (and {self.count - 1:,} more)" if self.count > 1 else ""
        where = f"{others} in the column {self.column}"
        return usage_error(
            f"{self.place}: {shown!r}{where} {fault}",
            hint,
            without_values=f"{self.place}: a cell{where} cannot be read",
        )


class _Misfit(Exception):
    """A value that the type in which its column is read cannot hold."""

    def __init__(self, cell: _Found) -> None:
        self.cell = cell


class Conversion:
    def __init__(self, workspace: Workspace, stored: StoredTable, table: Table, options: DataOptions) -> None:
        self._workspace, self._stored, self._table, self._options = workspace, stored, table, options
        self._raw = stored.raw({name: column.nullable for name, column in table.columns.items()})
        self._types = workspace.types(self._raw)
        self.found = matching.find_columns(table, self._types)
        self.notes: list[str] = []
        self.resized: dict[str, Column] = {}  # those that are read in another type than the policy's
        self._joins: list[str] = []
        self._texts: Collection[str] = ()

    def require(self, name: str) -> None:
        if name not in self.found:
            raise matching.no_column(name, self._types, self._stored)

    def relation(self, names: Collection[str], texts: Collection[str]) -> str:
        """SQL that can follow FROM, with these columns of the policy. `texts` are those that the policy spells out."""
        self._texts = texts
        for name in names:
            if self._table.columns[name].is_unsized:
                self._resize(name)
        casts = self._verified_casts(names)
        cells = ", ".join(f"{cast.value} AS {quoted(name)}" for name, cast in casts.items())
        select = f'SELECT {cells or "true AS present"} FROM {self._raw} AS "row" {" ".join(self._joins)}'
        # Text is parsed once, and not by every query.
        return self._workspace.spool(select) if self._spelled.keys() & names else f"({select})"

    def _verified_casts(self, names: Collection[str]) -> dict[str, Cast]:
        """Numbers that outgrow their type are read in a larger one, so that a rule can report them."""
        while True:
            self.notes, self._joins = [], []
            try:
                casts = {name: self._cast(self._column(name)) for name in self._table.columns if name in names}
                self._verify({name: cast for name, cast in casts.items() if cast.misfit != "false"})
            except _Misfit as misfit:
                name = misfit.cell.column
                if name in self.resized or not self._resize(name):
                    raise self._unreadable(misfit.cell, self._table.columns[name]) from None
                continue
            self.notes += [sizes.float_note(self._table.name, c) for c in self.resized.values() if c.is_unsized]
            return casts

    def _column(self, name: str) -> Column:
        return self.resized.get(name) or self._table.columns[name]

    def _resize(self, name: str) -> bool:
        """Whether there is a type with room for the column's numbers, which then takes the place of its own."""
        column, cell, rows = self._table.columns[name], self._cell(name), f'{self._raw} AS "row"'
        if column.type.kind != Kind.NUMBER:
            return False
        stored = self._types[self.found[name][0]]
        is_short = f"SELECT 1 FROM {rows} WHERE {cell} IS NOT NULL AND NOT {sizes.is_short_float(cell)} LIMIT 1"
        if stored == "DOUBLE" and column.type.scale and not self._workspace.rows(is_short):
            size = sizes.SHORT  # much quicker than spelling every float
        else:
            size = sizes.Size(*self._workspace.rows(sizes.size_sql(cell, rows))[0])
        roomy = sizes.with_room(column, size, is_stored_as_float=stored in ("DOUBLE", "FLOAT"))
        if roomy is None and column.is_unsized:
            raise usage_error(
                f"{self._stored.origin}: the column {name} needs {sum(size)} digits, and a decimal has at most 38",
                "declare it `float`",
            )
        if roomy:
            self.resized[name] = roomy
            if spelled := self._spelled.get(name):
                self._spelled[name] = Spelled(self._workspace, rows, spelled.text, roomy)
        return roomy is not None

    def _cell(self, name: str) -> str:
        return quoted("row", matching.one_column(name, self.found[name], self._stored))

    @cached_property
    def _spelled(self) -> dict[str, Spelled]:
        """Even columns that nothing reads may show how the file writes numbers and dates."""
        spelled = {}
        for name, (stored, *twins) in self.found.items():
            column = self._table.columns[name]
            if not twins and typed_cast("cell", self._types[stored], column) is None:
                text = f"{self._cell(name)}::VARCHAR"
                spelled[name] = Spelled(self._workspace, f'{self._raw} AS "row"', text, column)
        return spelled

    def _cast(self, column: Column) -> Cast:
        cell = self._cell(column.name)
        if self._stored.is_untyped and column.type.kind in (Kind.TEXT, Kind.NULL):
            cell = _text_cell(_respelled(cell, {*self._texts, *(column.type.values or ())}), column)
        return typed_cast(cell, self._types[self.found[column.name][0]], column) or self._parsed(column)

    def _parsed(self, column: Column) -> Cast:
        spelled = self._spelled[column.name]
        plain = spellings.plain(spelled.text, column)
        if not spelled.unusual:
            return Cast(plain)
        name = self._workspace.new_name()
        try:
            self._workspace.rows(f"CREATE TABLE {name} AS {spelled.settled(self._spelled.values(), self._options)}")
        except Ambiguous as doubt:
            raise self._first(column, f"{spelled.text} IN ({doubt.texts})").error(doubt.why, doubt.hint) from None
        unread = f"SELECT text FROM {spelled.unusual} EXCEPT SELECT text FROM {name} WHERE value IS NOT NULL"
        if self._workspace.rows(f"{unread} LIMIT 1"):
            cell = self._first(column, f"{spelled.text} IN ({unread})")
            if self._workspace.rows(f"FROM {name} WHERE text = {literal(cell.text)}"):
                raise _Misfit(cell)
            raise cell.error(f"is not {column.type.kind}", _spelling_hint(cell.text, column))
        if self._workspace.rows(f"FROM {name} WHERE noisy LIMIT 1"):
            self._note_noise(column)
        self._joins.append(f"LEFT JOIN {name} ON {name}.text = {spelled.text}")
        return Cast(f"coalesce({name}.value, {plain})")

    def _verify(self, casts: dict[str, Cast]) -> None:
        if not casts:
            return
        tests = ", ".join(f"bool_or({cast.misfit}), bool_or({cast.noisy})" for cast in casts.values())
        (found,) = self._workspace.rows(f'SELECT {tests} FROM {self._raw} AS "row"')
        for (name, cast), misfit, noisy in zip(casts.items(), found[::2], found[1::2], strict=True):
            column = self._column(name)
            if misfit:
                raise _Misfit(self._first(column, cast.misfit))
            if noisy:
                self._note_noise(column)

    def _note_noise(self, column: Column) -> None:
        self.notes.append(
            f"{self._table.name}.{column.name} holds binary floats with noise in their last digits; "
            f"each was read to {plural(column.type.scale or 0, 'decimal place')}."
        )

    def _first(self, column: Column, condition: str) -> _Found:
        numbered = f'(SELECT *, row_number() OVER () AS "bizsem n" FROM {self._raw}) AS "row"'
        first = f'min("bizsem n"), arg_min({self._cell(column.name)}::VARCHAR, "bizsem n"), count(*)'
        ((row, text, count),) = self._workspace.rows(f"SELECT {first} FROM {numbered} WHERE {condition}")
        return _Found(self._stored.place(row), column.name, text, count)

    def _unreadable(self, cell: _Found, column: Column) -> UsageError:
        where = f" at {column.span}" if column.span else ""
        if column.type.kind == Kind.DATE:
            hint = f"declare the column a timestamp{where}, so that a time zone decides its day"
            return cell.error("has a time of day, but the policy says date", hint)
        wanted = f"float({column.type.scale})" if column.sql_type == "DOUBLE" else column.sql_type.lower()
        if column.is_unsized:
            wanted = wanted.partition("(")[0]
        stored = self._types[self.found[column.name][0]]
        held = f"; it is stored as {stored.lower()}" if stored != "VARCHAR" else ""
        lead = "nothing is rounded or cut: " * (column.type.kind == Kind.NUMBER)
        hint = f"{lead}correct the data, or change the column's type{where}"
        return cell.error(f"does not fit the policy's type {wanted}{held}", hint)


def _respelled(cell: str, values: Collection[object]) -> str:
    """macOS may save an accent apart from its letter. A cell that differs only so from a policy's text is that text."""
    texts = sorted(value for value in values if isinstance(value, str))
    forms = {unicodedata.normalize(form, text): text for text in texts for form in ("NFC", "NFD")}
    cases = [f"WHEN {literal(other)} THEN {literal(text)}" for other, text in forms.items() if other not in values]
    return f"CASE {cell} {' '.join(cases)} ELSE {cell} END" if cases else cell


def _text_cell(cell: str, column: Column) -> str:
    """A CSV file cannot tell NULL from empty text, so the policy decides."""
    listed = column.type.values
    if not column.nullable:
        return f"coalesce({cell}, '')" if column.sql_type == "VARCHAR" and (listed is None or "" in listed) else cell
    words = ["", *(word for word in spellings.NULL_WORDS if word not in (listed or ()))]
    return f"CASE WHEN {cell} NOT IN ({', '.join(map(literal, words))}) THEN {cell} END"


def _spelling_hint(text: str, column: Column) -> str:
    kind = column.type.kind
    if kind == Kind.NUMBER and re.fullmatch(r"-?[\d.,]+[eE]\+?\d+", text):
        return "a spreadsheet drops digits when it writes a number this way; export it with all its digits"
    if kind in (Kind.DATE, Kind.TIMESTAMP) and re.fullmatch(r"\d+([.,]\d+)?", text):
        return f"a count of days or seconds has no fixed start; export it as in {_EXAMPLES[kind]}"
    return f"write it as {'in ' * (kind != Kind.BOOL)}{_EXAMPLES[kind]}"
