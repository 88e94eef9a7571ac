"""Believable values that are all different, so that two errors in one query cannot cancel.

They are only preferences: each fits its column, but no rule is consulted. The same seed and calls give the same values.
"""

from __future__ import annotations

import random
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from fractions import Fraction
from string import ascii_uppercase
from typing import Any, TypeVar

from bizsem.base.values import Number, Value, exact
from bizsem.ir.resolution import MICROSECONDS_A_SECOND
from bizsem.ir.schema import Column, Table
from bizsem.ir.shapes import as_document
from bizsem.ir.types import Kind
from bizsem.search.ledgers.roles import ColumnRoles, days_after

T = TypeVar("T")

_NULL_SHARE = 0.25
_LONG_TEXT, _LONGEST_TEXT = 52, 255  # where no length is declared, and where one is
_UNSIZED_FACTOR_PLACES = 3  # with many more, the solver cannot bring a product to an exact tie


@dataclass(frozen=True)
class Between:
    low: Any
    high: Any


def made_up_text(column: Column, number: int) -> str:
    """Different numbers give different texts, as far as the column has room."""
    if column.length is not None and len(f"A{number}") > column.length:
        digits = [number // 26**place % 26 for place in reversed(range(column.length))]
        return "".join(ascii_uppercase[digit] for digit in digits)
    if column.sql_type == "UUID":
        return str(uuid.UUID(int=number % 2**128))
    if column.shape:
        return as_document(column.shape.example(number))
    if column.sql_type == "JSON":
        return f'{{"n": {number}}}'
    return f"A{number}"


def long_text(column: Column, ending: str = "Z") -> str:
    """As long as the column allows, within reason. Texts with different endings differ only there."""
    length = min(column.length or _LONG_TEXT, _LONGEST_TEXT)
    return (ascii_uppercase * length)[: length - 1] + ending


class Sampler:
    """Values for one small ledger, in which children tend to be later and smaller than their parents."""

    def __init__(self, roles: ColumnRoles, seed: str) -> None:
        self._roles = roles
        self._random = random.Random(seed)
        first, last = roles.window
        length = (last - first).days
        self._stride = min(self._random.choice((1, 1, 2, 6)), max(1, length // 12))
        self._base = days_after(first, self._random.randint(0, max(0, length - 9 * self._stride)))

    def shuffled(self, items: Sequence[T]) -> list[T]:
        return self._random.sample(items, len(items))

    def wants_null(self, column: Column) -> bool:
        return column.nullable and self._random.random() < _NULL_SHARE

    def filler(self, table: Table, column: Column) -> Value:
        """For a cell that the solver never saw."""
        is_null = column.type.kind == Kind.NULL or self.wants_null(column)
        return None if is_null else self.usual(table, column)

    def usual(self, table: Table, column: Column) -> Value:
        """NULL only in a column that holds nothing else."""
        if column.type.kind == Kind.NULL:
            return None
        preferences = (
            preference for preference in self.preferences(table, column) if not isinstance(preference, Between)
        )
        return next(preferences, column.range[0] if column.range else None)

    def preferences(self, table: Table, column: Column) -> Iterator[Value | Between]:
        """What the cell should be, best first."""
        pick = self._random
        if column.type.values is not None:
            yield from pick.sample(column.type.values, min(3, len(column.type.values)))
        elif column.type.kind == Kind.BOOL:
            yield pick.random() < 0.5
        elif column.type.kind == Kind.TEXT:
            yield made_up_text(column, pick.randint(100, 99_999))
        elif column.type.kind == Kind.NUMBER:
            yield from self._admitted(column, self._numbers(table, column))
        else:
            yield from self._admitted(column, self._moments(table, column))

    def _admitted(self, column: Column, preferences: Iterable[Value | Between]) -> Iterator[Value | Between]:
        """Those that fit the column. Some single value always comes before the first range."""
        has_value = False
        for preference in preferences:
            if isinstance(preference, Between) and not has_value:
                yield self.any_in_range(column)
            if isinstance(preference, Between) or column.admits(preference):
                has_value = True
                yield preference

    def any_in_range(self, column: Column) -> Value:
        assert column.range is not None
        low, high = column.range
        if column.type.kind != Kind.NUMBER:
            day: date = low + timedelta(self._random.randint(0, (high - low).days))
            return day
        # A number of no declared size is not a few of its smallest steps above its lower end.
        step = Fraction(1, 10**column.written_places)
        offset = step * self._random.randint(0, min(int((high - low) / step), 99_999))
        if high < 0:
            return exact(high - offset)
        if high > 99_999 * step:  # there is room above zero
            return exact(max(low, 0) + offset)
        return exact(low + offset)

    def _numbers(self, table: Table, column: Column) -> Iterator[Value | Between]:
        pick = self._random
        id_ = (table.name, column.name)
        scale = column.type.scale or 0
        if column.is_unsized and id_ in self._roles.factors:
            scale = _UNSIZED_FACTOR_PLACES

        def rounded(number: float) -> Number:
            """With its last digit in use."""
            steps = max(1, int(number * 10**scale))
            if steps % 10 == 0:
                steps += 1
            return exact(Fraction(steps, 10**scale))

        if id_ not in self._roles.amounts:
            yield from (pick.randint(2, 9_999), Between(1, 9_999))
            return
        if id_ in self._roles.factors or column.written_places > 4:
            factor = rounded(pick.uniform(0.55, 1.95)) if scale else pick.randint(2, 7)
            yield from (factor, rounded(pick.uniform(0.05, 0.45)), 1, Between(Fraction(1, 100), 1000))
            return
        is_first = next(name for name in table.columns if (table.name, name) in self._roles.sums) == column.name
        size = pick.uniform(20_000, 60_000) / 10 ** min(scale, 2)
        size /= 4 ** min(self._roles.schema.depths[table.name], 2) * (1 if is_first else 9)
        yield from (rounded(size * times) for times in (1, 0.19, 3.1))
        yield -rounded(size * 0.19)
        most = rounded(size * 300)
        yield Between(rounded(size / 300), most)
        yield Between(-most, most)

    def _moments(self, table: Table, column: Column) -> list[Value | Between]:
        pick = self._random
        first, last = self._roles.window
        peers = [name for name, peer in table.columns.items() if peer.type.kind in (Kind.DATE, Kind.TIMESTAMP)]
        rank = 3 * min(self._roles.schema.depths[table.name], 2) + 2 * min(peers.index(column.name), 2)
        usual = days_after(self._base, self._stride * rank + pick.randint(0, 2 * self._stride - 1))
        earlier = days_after(first, -pick.randint(2, 70))
        later = days_after(last, pick.randint(2, 12))
        days = [usual, earlier, later, days_after(first, -pick.randint(370, 400))]
        if table.validity and column.name == table.validity.start:
            days = [days_after(self._base, -pick.randint(1, 9)), earlier, usual]
        elif table.validity and column.name == table.validity.end:
            days = [later, usual]
        near = Between(days_after(first, -420), days_after(last, 420))
        if column.type.kind == Kind.DATE:
            return [*days, near]
        moments = (self._moment_on(day, column) for day in days)
        return [*moments, Between(datetime.combine(near.low, time.min), datetime.combine(near.high, time.min))]

    def _moment_on(self, day: date, column: Column) -> datetime:
        pick, resolution = self._random, column.type.resolution
        assert resolution is not None
        moment = datetime.combine(day, time(pick.randrange(24), pick.randrange(60), pick.randrange(60)))
        if resolution.places:
            moment = moment.replace(microsecond=pick.randrange(MICROSECONDS_A_SECOND))
        return resolution.floor(moment)
