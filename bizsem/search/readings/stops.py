"""Round values to offer for a parameter that has too many to list."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable
from datetime import date, timedelta
from fractions import Fraction
from typing import Any

from bizsem.base.values import Number, Value, add_months, exact
from bizsem.ir import rewrite
from bizsem.ir.nodes import COMPARISONS, Apply, Expr, Field, Parameter
from bizsem.ir.policy import Choice
from bizsem.ir.types import Kind
from bizsem.search.ledgers.roles import Roles, as_date, cells_in, days_after
from bizsem.search.settings import fitting

_MOST_STOPS = 100
_PREVIEWED = 5
_WIDEST_EVEN_RANGE = 100_000
_LADDER = (1, Fraction(3, 2), 2, Fraction(5, 2), 3, 4, 5, Fraction(15, 2))
_MOST_ZEROS = 5
_FARTHEST_ZEROS = 12
_FARTHEST_MONTHS = 120


def stops(choice: Choice, roles: Roles) -> list[Value]:
    """In order, for a slider. Dates lie where the request is about. Text has none."""
    assert choice.domain is not None
    if choice.type.kind == Kind.NUMBER:
        return fitting(choice, _numbers(*_range(choice, roles), choice.type.scale or 0))
    if choice.type.kind == Kind.TEXT:
        return []
    first, last = roles.window[0], days_after(roles.window[1], 1)
    if choice.domain.declared:
        low, high = map(as_date, choice.domain.declared)
        first, last = (max(first, low), min(last, high)) if low < last and first < high else (low, high)
    length = (last - first).days
    days = [first + timedelta(offset) for offset in range(0, length, math.ceil(length / _MOST_STOPS) or 1)]
    return fitting(choice, [*days, last]) or fitting(choice, choice.domain.declared or ())


def previewed(values: list[Value]) -> list[Value]:
    """A few, evenly spread, with both ends."""
    places = (round(at * (len(values) - 1) / (_PREVIEWED - 1)) for at in range(_PREVIEWED))
    return [values[at] for at in dict.fromkeys(places)] if values else []


def widened(choice: Choice, roles: Roles, values: list[Any], figure: Callable[[Value], object]) -> list[Value]:
    """A threshold's stops, carried on at both ends for as long as the figure still moves."""
    if not values or not _compared_with(choice, roles):
        return values
    far: list[Any] = fitting(choice, _far_numbers() if choice.type.kind == Kind.NUMBER else _far_days(roles.window[0]))
    below = _while_it_moves([values[0], *(each for each in reversed(far) if each < values[0])], figure)
    above = _while_it_moves([values[-1], *(each for each in far if each > values[-1])], figure)
    return [*reversed(below), *values, *above]


def _far_numbers() -> list[Number]:
    rungs = [exact(step * 10**zeros) for zeros in range(_FARTHEST_ZEROS) for step in _LADDER]
    return sorted([*rungs, *(-rung for rung in rungs)])


def _far_days(middle: date) -> list[date]:
    offsets = range(-_FARTHEST_MONTHS, _FARTHEST_MONTHS + 1)
    possible = (each for each in offsets if date.min.year < middle.year + each // 12 < date.max.year - 1)
    return [add_months(middle.replace(day=1), each) for each in possible]


def _while_it_moves(outwards: list[Value], figure: Callable[[Value], object]) -> list[Value]:
    """Those after the first, up to one that gives the figure of the last."""
    last = figure(outwards[-1])
    if figure(outwards[0]) == last:
        return []
    return outwards[1 : 1 + bisect_left(outwards, True, key=lambda value: figure(value) == last)]


def _compared_with(choice: Choice, roles: Roles) -> list[Expr]:
    parameter = Parameter(choice.type, choice.name)
    tests = [node for node in rewrite.find(Apply, *roles.definition.expressions) if node.op in COMPARISONS]
    return [side for test in tests if parameter in test.args for side in test.args if side is not parameter]


def _range(choice: Choice, roles: Roles) -> tuple[Number, Number]:
    """Its own, less what lies beyond the stated ranges of the columns that it is compared with."""
    assert choice.domain is not None and choice.domain.range is not None
    (low, high), sides = choice.domain.range, _compared_with(choice, roles)
    ranges = [roles.column(next(cells_in(side))).declared if isinstance(side, Field) else None for side in sides]
    if not ranges or None in ranges:
        return low, high
    ends = [end for each in ranges for end in each or ()]
    return (max(low, min(ends)), min(high, max(ends))) if min(ends) < high and low < max(ends) else (low, high)


def _numbers(low: Number, high: Number, scale: int) -> list[Number]:
    if high - low > _WIDEST_EVEN_RANGE:
        # Such a range says what the type can hold, and nothing of where a threshold belongs.
        start, sign = (high, -1) if high <= 0 else (max(low, 0), 1)
        rungs = [step * 10**zeros for zeros in range(_MOST_ZEROS) for step in _LADDER] + [10**_MOST_ZEROS]
        near = [rung * sign for rung in rungs if rung > abs(start)] or [start + rung * sign for rung in rungs]
        return sorted(map(exact, [start, *near]))
    steps = (size * Fraction(10) ** zeros for zeros in range(-scale, _MOST_ZEROS) for size in (1, 2, 5))
    step = next(each for each in steps if high - low <= each * _MOST_STOPS)
    return [low, *(exact(at * step) for at in range(math.ceil(low / step), math.floor(high / step) + 1)), high]
