"""What a table's columns demand, said as rules; and which rows break a rule."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from fractions import Fraction

from bizsem.base.values import format_value, plural
from bizsem.ir import build, types
from bizsem.ir.nodes import Aggregate, Expr, Fold, Op, Rows
from bizsem.ir.resolution import MICROSECONDS, MINUTES, THREE_HUNDREDTHS, Resolution
from bizsem.ir.schema import Column, Rule, Table

_A_MIDNIGHT = datetime(2020, 1, 1)
_ABOUT_A_SIXTIETH = Fraction(16_666_666_667, 10**12)  # near enough to find the nearest minute in any year


def offenders(condition: Expr) -> Rows | None:
    """The rows that break a condition of the form `every x in t: …`."""
    (inner,) = build.operands(condition, Op.NOT)
    if inner is not condition and isinstance(inner, Aggregate) and inner.fold == Fold.EXISTS:
        return inner.rows
    return None


def column_rules(table: Table) -> Iterator[Rule]:
    """The solver and the evaluator read these off the columns. This is for those that only take rules."""
    row = build.row_of(table.name, table.name[0])
    for column in table.columns.values():
        cell, name, demands = column.of(row), f"{table.name}.{column.name}", {}
        if not column.nullable:
            demands[f"{name} is not NULL"] = build.not_(build.is_null(cell))
        if column.type.values is not None:
            demands[f"{name} is one of its listed values"] = build.apply(Op.IN, cell, build.const(column.type.values))
        elif column.declared:
            ends = (
                build.apply(op, cell, build.const(end)) for op, end in zip((Op.GE, Op.LE), column.declared, strict=True)
            )
            demands[f"{name} lies in {'..'.join(map(format_value, column.declared))}"] = build.and_(*ends)
        yield from (Rule(title, build.every(row, build.TRUE, holds), column.span) for title, holds in demands.items())
    if table.fixed_rows is not None:
        tests = [
            build.and_(*(build.alike(c.of(row), build.const(fixed[c.name])) for c in table.columns.values()))
            for fixed in table.fixed_rows
        ]
        yield Rule(f"{table.name} has only its fixed rows", build.every(row, build.TRUE, build.or_(*tests)), table.span)
        counts = ((build.aggregate(Fold.COUNT, build.rows_of(row, test)), tests.count(test)) for test in tests)
        complete = build.and_(*(build.eq(count, build.const(times)) for count, times in counts))
        yield Rule(f"{table.name} has each of its fixed rows", complete, table.span)


def resolution_rules(table: Table) -> Iterator[Rule]:
    """What the timestamps' types demand, for data that is held in microseconds."""
    row = build.row_of(table.name, table.name[0])
    for column in table.columns.values():
        resolution = column.type.resolution
        if resolution and resolution != MICROSECONDS and column.type.values is None:
            holds = _is_on_tick(build.field(row, column.name, types.TIMESTAMP), resolution)
            name = f"{table.name}.{column.name} has {resolution.describe()}"
            yield Rule(name, build.every(row, build.TRUE, holds), column.span)


def size_rules(table: Table, column: Column) -> Iterator[Rule]:
    """What a number's type demands, for data that is held in a larger type."""
    if column.is_unsized or column.capacity is None or column.type.scale is None:
        return
    row, name = build.row_of(table.name, table.name[0]), f"{table.name}.{column.name}"
    cell, (low, high) = build.field(row, column.name, types.RATIONAL), column.capacity
    has_places = build.eq(_rounded(cell, column.type.scale), cell)
    is_inside = build.and_(build.apply(Op.GE, cell, build.const(low)), build.apply(Op.LE, cell, build.const(high)))
    demands = {
        f"{name} has at most {plural(column.type.scale, 'decimal place')}": has_places,
        f"{name} fits its type, which holds {format_value(low)}..{format_value(high)}": is_inside,
    }
    yield from (Rule(title, build.every(row, build.TRUE, holds), column.span) for title, holds in demands.items())


def _rounded(number: Expr, places: int, mode: str = "half_up") -> Expr:
    return build.apply(Op.ROUND, number, build.const(places), build.const(mode))


def _is_on_tick(moment: Expr, resolution: Resolution) -> Expr:
    """Without a division, which not every engine can round exactly."""
    seconds = build.apply(Op.DISTANCE, moment, build.const(_A_MIDNIGHT))
    if resolution == THREE_HUNDREDTHS:
        thousandths = build.apply(Op.SUB, seconds, _rounded(seconds, 2))
        return build.or_(*(build.eq(thousandths, build.const(Fraction(each, 1000))) for each in (0, 3, -3)))
    if resolution == MINUTES:
        minutes = _rounded(build.apply(Op.MUL, seconds, build.const(_ABOUT_A_SIXTIETH)), 0)
        return build.eq(build.apply(Op.MUL, minutes, build.const(60)), seconds)
    return build.eq(_rounded(seconds, resolution.places), seconds)
