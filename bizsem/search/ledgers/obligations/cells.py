"""Each column near a counted row takes the values that are likeliest to show a fault."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from fractions import Fraction
from itertools import combinations

from bizsem.base.values import DAY, Value
from bizsem.ir import build
from bizsem.ir.nodes import Apply, Expr, Op
from bizsem.ir.schema import Column
from bizsem.ir.types import Kind
from bizsem.search.ledgers.extremes import LARGEST_TRIED
from bizsem.search.ledgers.obligations.boundaries import Situation
from bizsem.search.ledgers.obligations.focus import Focus, Obligation, Place
from bizsem.search.ledgers.roles import ColumnId, Roles, days_after
from bizsem.search.ledgers.sampling import long_text

_MOST_VALUES = 12
_MOST_PAIRED = 5
_SAFE_YEARS = range(1970, 2038)  # their seconds since 1970, and between any two of them, fit 32 bits
_BOUNDS = (Op.LT, Op.LE, Op.GT, Op.GE)


def columns_at(place: Place, wanted: Collection[ColumnId]) -> list[Column]:
    columns = place.table.columns.values()
    return [column for column in columns if (place.table.name, column.name) in wanted and column.type.kind != Kind.NULL]


def obligations(focus: Focus, places: list[Place], wanted: Collection[ColumnId], roles: Roles) -> Iterator[Obligation]:
    days: list[tuple[str, Expr]] = []
    for place in places:
        columns = columns_at(place, wanted)
        for column in columns:
            for name, situation in _values(focus, place, column, roles):
                yield focus.counts(f"{place.name}.{column.name} is {name}", place.quantify(situation))
            yield from _at_its_ends(focus, place, column, roles)
            if _is_own_date(place, column, roles) and place.row in focus.context:
                days.append((f"{place.name}.{column.name}", column.day(place.row, focus.schema.zone)))
        amounts = [column for column in columns if (place.table.name, column.name) in roles.amounts - roles.factors]
        if place.row is focus.var:
            for one, other in combinations(amounts[:_MOST_PAIRED], 2):
                for op in (Op.LT, Op.EQ, Op.GT):
                    related = build.apply(op, one.of(place.row), other.of(place.row))
                    yield focus.counts(
                        f"{one.name} {op} {other.name}", related, build.ne(one.of(place.row), build.ZERO)
                    )
    yield from _date_pairs(focus, days[:_MOST_PAIRED])


def at_the_ends(focus: Focus, roles: Roles) -> Iterator[Obligation]:
    """Those of `obligations` in which a row counts with a value at an end of its range that may overflow."""
    for place in focus.places():
        for column in filter(_may_overflow, columns_at(place, roles.read)):
            yield from _at_its_ends(focus, place, column, roles)


def _may_overflow(column: Column) -> bool:
    if column.type.kind not in (Kind.DATE, Kind.TIMESTAMP) or not column.declared:
        return True
    return not all(end.year in _SAFE_YEARS for end in column.declared)


def _at_its_ends(focus: Focus, place: Place, column: Column, roles: Roles) -> Iterator[Obligation]:
    if place.row is focus.var or place.table.name in roles.lookup_tables:
        for name, situation in _extremes(place, column, roles):
            yield focus.counts(f"{place.name}.{column.name} is {name}", place.quantify(situation), alone=True)


def _is_own_date(place: Place, column: Column, roles: Roles) -> bool:
    return column.type.kind in (Kind.DATE, Kind.TIMESTAMP) and (place.table.name, column.name) not in roles.matched


def _values(focus: Focus, place: Place, column: Column, roles: Roles) -> Iterator[Situation]:
    cell, id_ = column.of(place.row), (place.table.name, column.name)
    if column.nullable:
        yield "NULL", build.and_(build.is_null(cell), build.not_(build.is_null(place.row)))
        yield "not NULL", build.not_(build.is_null(cell))
    values: Collection[Value] = (True, False) if column.type.kind == Kind.BOOL else (column.type.values or ())
    yield from ((str(value), build.eq(cell, build.const(value))) for value in list(values)[:_MOST_VALUES])
    if values or place.table.fixed_rows is not None:
        return
    if id_ in roles.amounts:
        pivot = build.const(1 if id_ in roles.factors else 0)
        yield from ((f"{op} {pivot.value}", build.apply(op, cell, pivot)) for op in (Op.LT, Op.EQ, Op.GT))
        if short := _short_in_binary(column):
            yield "just short in binary", build.eq(cell, build.const(short))
    elif column.sql_type == "VARCHAR" and id_ not in roles.matched:
        yield "long", build.eq(cell, build.const(long_text(column)))  # a cast or a LEFT would cut it
    elif _is_own_date(place, column, roles):
        day = column.day(place.row, focus.schema.zone)
        request = focus.definition.request
        if request.period:
            yield "before the period", build.apply(Op.LT, day, build.const(request.period.start))
            yield "over a year before", build.apply(Op.LT, day, build.const(days_after(request.period.start, -366)))
            yield "after the period", build.apply(Op.GE, day, build.const(request.period.end))
        else:
            yield "years old", build.apply(Op.LT, day, build.const(days_after(roles.window[0], -3 * 366)))
        if request.cutoff:
            yield "on the cutoff", build.eq(day, build.const(request.cutoff))
            yield "after the cutoff", build.apply(Op.GT, day, build.const(request.cutoff))


def _short_in_binary(column: Column) -> Fraction | None:
    """A value such as 0.29, whose float times 100 is 28.999…"""
    unit = 10**column.written_places
    start = max(unit, int(column.range[0] * unit)) if column.range and column.range[1] > 2 else 1
    steps = (n for n in range(start, start + 2000) if n / unit * unit < n and column.admits(Fraction(n, unit)))
    found = next(steps, None) if unit > 1 else None
    return None if found is None else Fraction(found, unit)


def _extremes(place: Place, column: Column, roles: Roles) -> Iterator[Situation]:
    """Only ends that the policy states: a type's own limits would overflow right queries."""
    is_amount = (place.table.name, column.name) in roles.amounts
    is_measured = is_amount or _is_own_date(place, column, roles)
    if is_amount and column.is_unsized:
        # Beside a usual amount, the loss of the last place could pass for a float's noise.
        least = max(column.declared[0], 0) if column.declared else 0
        yield "tiny", build.eq(column.of(place.row), build.const(least + 4 * column.step_near(least)))
    if column.declared and is_measured:
        for name, end in zip(("least", "greatest"), column.declared, strict=True):
            if column.type.kind != Kind.NUMBER or 0 < abs(end) <= LARGEST_TRIED:
                yield f"its {name}", build.eq(column.of(place.row), build.const(end))


def _date_pairs(focus: Focus, days: list[tuple[str, Expr]]) -> Iterator[Obligation]:
    """So that a query which reads one date for another shows itself."""
    for (name, one), (other_name, other) in combinations(days, 2):
        apart = build.apply(Op.ABS, build.apply(Op.DISTANCE, one, other))
        yield focus.counts(f"{name} and {other_name} are one day", build.eq(one, other))
        yield focus.counts(f"{name} and {other_name} are months apart", build.apply(Op.GT, apart, build.const(31)))
    period = focus.definition.request.period
    for index, condition in enumerate(focus.conditions, 1):
        if isinstance(condition, Apply) and condition.op in _BOUNDS and condition.args[0].kind == Kind.DATE:
            for name, day in days:
                stand_ins = {"meets it": build.apply(condition.op, day, condition.args[1])}
                if period and condition in focus.conditions[-2:]:
                    stand_ins = {
                        f"is {end}": build.eq(day, build.const(end)) for end in (period.start, period.end - DAY)
                    }
                    if condition.op == Op.LT:  # the two dates straddle the whole period
                        stand_ins["is before it"] = build.apply(Op.LT, day, build.const(period.start))
                for how, stand_in in stand_ins.items():
                    yield focus.some(f"filter {index} fails, but {name} {how}", focus.fails_only(condition), stand_in)
