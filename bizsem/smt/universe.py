"""A symbolic ledger: a few slots for each table, each of which may hold a row.

A cell becomes a variable only when something reads it, so columns that nothing reads cost the solver nothing.
The variable counts the column's smallest step: cents, say, or microseconds. In a proof, a number of no declared size
is any real number of steps.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from bizsem.base.diagnostics import Span
from bizsem.base.values import Value, exact
from bizsem.ir.declared import TypeName
from bizsem.ir.resolution import MICROSECONDS_A_SECOND, Resolution, as_timedelta
from bizsem.ir.schema import FLOAT_DIGITS, Column, Schema, Table
from bizsem.ir.types import Kind
from bizsem.smt import calendar
from bizsem.smt.terms import Symbol, Term, Terms

_MOST_TERMS = 250_000
_PLACES_A_BAND = 3


class Symbolic(NamedTuple):
    """Where `null` holds, `value` means nothing."""

    null: Term
    value: Term


class SymbolicRow:
    def __init__(self, present: Term, position: Term, make_cell: Callable[[str], Symbolic]) -> None:
        self.present, self.position = present, position
        self.cells: dict[str, Symbolic] = {}
        self._make_cell = make_cell

    def cell(self, column: str) -> Symbolic:
        if column not in self.cells:
            self.cells[column] = self._make_cell(column)
        return self.cells[column]


@dataclass(frozen=True)
class Origin:
    """The part of the policy that an assumption comes from."""

    name: str
    span: Span | None


class Universe:
    """Clock changes are modelled within `years`. Dates with no stated range stay there too, unless `exhaustive`."""

    def __init__(
        self, schema: Schema, sizes: Mapping[str, int], years: tuple[date, date], exhaustive: bool = False
    ) -> None:
        self.schema, self.years, self.exhaustive = schema, years, exhaustive
        self.terms = Terms(_MOST_TERMS if exhaustive else math.inf)
        self.assumptions: list[tuple[Origin | None, Term]] = []
        self.variables: dict[tuple[SymbolicRow, str], Symbol] = {}
        self.counts: dict[Symbol, Term] = {}  # each variable as an integer or a truth value, which `decode` takes
        self.storable: list[Term] = []  # what a model must meet, beyond the assumptions, to become a ledger
        self._codes: dict[str, int] = {}
        self.slots = {name: self._slots(table, sizes.get(name, 0)) for name, table in schema.tables.items()}

    @cached_property
    def dates_stay_in_years(self) -> bool:
        columns = (column for table in self.schema.tables.values() for column in table.columns.values())
        ranges = [column.declared for column in columns if column.type.kind in (Kind.DATE, Kind.TIMESTAMP)]
        return all(
            ends and self.years[0].year <= ends[0].year and ends[1].year <= self.years[1].year for ends in ranges
        )

    def _slots(self, table: Table, size: int) -> list[SymbolicRow]:
        if table.fixed_rows is not None:
            return [self._fixed(index, row) for index, row in enumerate(table.fixed_rows)]
        slots = [self._free(index, table) for index in range(size)]
        for earlier, later in pairwise(slots):
            self.assumptions.append((None, self.terms.implies(later.present, earlier.present)))
        return slots

    def _fixed(self, index: int, row: Mapping[str, Value]) -> SymbolicRow:
        return SymbolicRow(True, index, lambda column: self.constant(row[column]))

    def _free(self, index: int, table: Table) -> SymbolicRow:
        slot: SymbolicRow = SymbolicRow(
            self.terms.declare("Bool"), index, lambda column: self._variable(slot, table, table.columns[column])
        )
        return slot

    def _variable(self, slot: SymbolicRow, table: Table, column: Column) -> Symbolic:
        t = self.terms
        is_real = column.is_unsized and self.exhaustive and column.type.values is None
        sort = "Bool" if column.type.kind == Kind.BOOL else "Real" if is_real else "Int"
        variable = self.variables[slot, column.name] = t.declare(sort)
        count = self.counts[variable] = t.floor(variable) if is_real else variable
        # Engines hold an unsigned 64-bit number in a signed one, so ledgers have half of its range.
        declared = column.declared_type
        is_wider = self.exhaustive and declared is not None and declared.name == TypeName.UNSIGNED_BIGINT
        if column.is_unsized or is_wider:
            self.storable.append(t.all(t.eq(variable, count), self._is_storable(column, count)))
        domain: Term = True
        if column.type.values is not None:
            domain = t.any(*(t.eq(variable, self.stored(column, value)) for value in column.type.values))
        elif is_wider and declared and declared.capacity and not column.declared:
            domain = t.within(variable, *declared.capacity)
        elif bounds := column.declared if is_real else column.range or self._horizon(column):
            domain = t.within(variable, *(self.stored(column, end) for end in bounds))
        is_stated = column.declared or column.type.values is not None
        origin = Origin(f"the values of {table.name}.{column.name}", column.span) if is_stated else None
        self.assumptions.append((origin, domain))
        return Symbolic(t.declare("Bool") if column.nullable else False, self._value(column, variable))

    def _value(self, column: Column, variable: Symbol) -> Term:
        if column.type.resolution:
            return self._seconds(column.type.resolution, variable)
        return self.terms.quotient(variable, 10**column.type.scale) if column.type.scale else variable

    def _seconds(self, resolution: Resolution, ticks: Symbol) -> Term:
        """`Resolution.seconds_at`, as a term."""
        t, unit = self.terms, 10**resolution.places
        units = Fraction(resolution.tick * unit)
        if units.denominator == 1:
            return t.mul(resolution.tick, ticks)
        rounded = t.div(t.add(t.mul(units.numerator, ticks), units.denominator // 2), units.denominator)
        return t.quotient(rounded, unit)

    def _is_storable(self, column: Column, steps: Term) -> Term:
        """A float keeps only so many digits, so the larger a number is, the fewer places it has."""
        assert column.range is not None and column.type.scale is not None
        t, (low, high) = self.terms, (self.stored(column, end) for end in column.range)
        if column.sql_type != "DOUBLE":
            return t.within(steps, low, high)
        largest = max(map(abs, column.range)) * 10**column.type.scale
        bands = []
        most_dropped = column.type.scale + FLOAT_DIGITS - column.float_digits
        for dropped in range(0, most_dropped + 1, _PLACES_A_BAND):
            limit = 10 ** (column.float_digits + dropped)
            is_round = t.eq(t.mod(steps, 10**dropped), 0) if dropped else True
            bands.append(t.all(t.within(steps, -limit, limit), is_round))
            if limit >= largest:
                break
        return t.all(t.within(steps, low, high), t.any(*bands))

    def _horizon(self, column: Column) -> tuple[date, date] | None:
        first, last = (date.min, date.max) if self.exhaustive else self.years
        if column.type.kind == Kind.TIMESTAMP:
            return datetime.combine(first, time.min), datetime.combine(last, time.max)
        return (first, last) if column.type.kind == Kind.DATE else None

    def constant(self, value: Value) -> Symbolic:
        match value:
            case None:
                return Symbolic(True, False)
            case str():
                return Symbolic(False, self._codes.setdefault(value, len(self._codes)))
            case datetime():
                fraction = Fraction(value.microsecond, MICROSECONDS_A_SECOND)
                return Symbolic(False, exact(calendar.to_seconds(value) + fraction))
            case date():
                return Symbolic(False, value.toordinal())
        return Symbolic(False, value)

    def stored(self, column: Column, value: Value) -> Term:
        """What a cell's variable is when the cell holds the value, or the last moment before it that it can."""
        term = self.constant(value).value
        if column.type.resolution:
            assert not isinstance(term, Symbol)
            return column.type.resolution.ticks_in(term)
        return self.terms.mul(term, 10**column.type.scale) if column.type.scale else term

    def decode(self, column: Column, stored: Any) -> Any:
        """The inverse of `stored`. Text that nothing spelled out comes back as its integer code."""
        match column.type.kind:
            case Kind.NUMBER:
                return exact(Fraction(stored, 10 ** (column.type.scale or 0)))
            case Kind.DATE:
                return date.fromordinal(stored)
            case Kind.TIMESTAMP:
                assert column.type.resolution is not None
                whole, fraction = divmod(column.type.resolution.seconds_at(stored), 1)
                return calendar.from_seconds(whole) + as_timedelta(fraction)
            case Kind.TEXT if 0 <= stored < len(self._codes):
                return list(self._codes)[stored]
        return stored
