"""Compare whole results: as bags, in order, or as sets. Columns go by position, and ties may fall either way."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from itertools import accumulate, groupby, pairwise
from typing import TYPE_CHECKING, Any, TypeAlias

from bizsem.evidence.tolerance import Noise, without_noise

if TYPE_CHECKING:
    from bizsem.sql.front.ordering import ResultOrder

Cells: TypeAlias = tuple[Any, ...]
Rows: TypeAlias = Sequence[Sequence[Any]]

_NUMBERS = (int, float, Decimal, Fraction)
_PLAIN = frozenset((int, bool, Decimal, Fraction, type(None)))
_NAN = ("not a number",)


_EXACT = Noise()


def _cell(value: Any) -> Any:
    """Python holds 1, 1.0 and True equal already. A day is its ISO text, since some engines give nothing else."""
    if type(value) in _PLAIN:
        return value
    match value:
        case float():
            return _NAN if math.isnan(value) else value
        case str():
            return value[:10] if len(value) == 19 and value.endswith(" 00:00:00") else value
        case datetime():
            moment = value.replace(tzinfo=None) - value.utcoffset() if value.tzinfo else value  # type: ignore[operator]
            return moment.date().isoformat() if moment.time() == time.min else moment.isoformat(" ")
        case date():
            return value.isoformat()
        case dict():
            return _cell(list(value.values()))
        case list() | tuple():
            return tuple(without_noise(each) if type(each) is float else each for each in map(_cell, value))
    return value if isinstance(value, bytes) else str(value)


def comparable(tables: Sequence[Rows], noise: Noise = _EXACT) -> list[list[Cells]]:
    """The tables with cells that can be hashed, and that are equal wherever the values count as the same."""
    plain = [[tuple(map(_cell, row)) for row in rows] for rows in tables]
    columns: dict[int, set[tuple[Any, type]]] = {}
    for row in (row for rows in plain for row in rows):
        for at, cell in enumerate(row):
            if type(cell) in _NUMBERS:
                columns.setdefault(at, set()).add((cell, type(cell)))
    merges = {at: found for at, numbers in columns.items() if (found := _merged(numbers, noise, at))}
    if not merges:
        return plain
    return [[tuple(merges.get(at, {}).get(c, c) for at, c in enumerate(row)) for row in rows] for rows in plain]


def _merged(numbers: set[tuple[Any, type]], noise: Noise, position: int) -> dict[Any, Any]:
    """Rounding would part two numbers that straddle a step, so neighbours are joined instead."""
    merges: dict[Any, Any] = {}
    if any(kind is float or (kind is Decimal and noise.through_floats) for _, kind in numbers):
        for (low, _), (high, _) in pairwise(sorted(numbers, key=lambda pair: (float(pair[0]), pair[1] is float))):
            if low != high and noise.covers(low, high, position):
                merges[high] = merges.get(low, low)
    return merges


def cell_order(cell: Any) -> tuple[int, Any]:
    """Sorts cells of any kinds together, with NULL last."""
    if cell is None:
        return 3, 0
    return (0, cell) if isinstance(cell, _NUMBERS) else (1, cell) if isinstance(cell, str) else (2, repr(cell))


def row_order(row: Sequence[Any]) -> list[tuple[int, Any]]:
    return [cell_order(_cell(cell)) for cell in row]


def same_rows(
    expected: Rows, actual: Rows, ordered: bool = False, as_sets: bool = False, noise: Noise = _EXACT
) -> bool:
    one, other = comparable([expected, actual], noise)
    return set(one) == set(other) if as_sets else one == other if ordered else Counter(one) == Counter(other)


def shared_rows(expected: Rows, actual: Rows, as_sets: bool = False, noise: Noise = _EXACT) -> int:
    one, other = comparable([expected, actual], noise)
    return len(set(one) & set(other)) if as_sets else (Counter(one) & Counter(other)).total()


@dataclass(frozen=True)
class Possible:
    """The results that a query may give: from each group of tied rows in turn, so many, in any order."""

    groups: tuple[tuple[Counter[Cells], int], ...]

    @classmethod
    def unordered(cls, rows: Iterable[Cells]) -> Possible:
        bag = Counter(rows)
        return cls(((bag, bag.total()),) if bag else ())

    @classmethod
    def ranked(cls, ordering: ResultOrder, rows: Sequence[Cells], ranks: Sequence[int], count: int) -> Possible:
        """`rows` are all before the limit, and `count` is how many came out, for where the limit does not say."""
        if ordering.is_distinct and len(set(rows)) < len(rows):  # it is left open which of a row's keys sorts it
            rows, ranks = list(set(rows)), [0] * len(set(rows))
        first, groups, start = ordering.offset, [], 0
        end = first + (count if ordering.limit is None else ordering.limit) if ordering.is_limited else len(rows)
        for _, tied in groupby(sorted(range(len(rows)), key=ranks.__getitem__), ranks.__getitem__):
            bag = Counter(rows[at] for at in tied)
            taken, start = min(end, start + bag.total()) - max(first, start), start + bag.total()
            groups += [(bag, taken)] if taken > 0 else []
        return cls(tuple(groups))

    @cached_property
    def count(self) -> int:
        return sum(taken for _, taken in self.groups)

    @cached_property
    def pool(self) -> Counter[Cells]:
        return Counter(row for bag, _ in self.groups for row in bag.elements())

    @cached_property
    def certain(self) -> Counter[Cells]:
        """The rows that are in every result."""
        found: Counter[Cells] = Counter()
        for bag, taken in self.groups:
            left_out = bag.total() - taken
            found.update({row: times - left_out for row, times in bag.items() if times > left_out})
        return found

    def projected(self, columns: Sequence[int]) -> Possible:
        cut = ((Counter(tuple(row[at] for at in columns) for row in bag.elements()), n) for bag, n in self.groups)
        whole = Possible(tuple(cut))
        return Possible.unordered(whole.certain.elements()) if whole.certain.total() == whole.count else whole

    def extremes(self) -> Iterator[list[Cells]]:
        """The results with every tie broken upwards, and downwards."""
        for reverse in (False, True):
            runs = (sorted(bag.elements(), key=row_order, reverse=reverse)[:taken] for bag, taken in self.groups)
            yield [row for run in runs for row in run]

    def allows(self, rows: Sequence[Cells], as_sets: bool) -> bool:
        if as_sets:
            return not self.excludes(Possible.unordered(rows), False, True)
        runs = zip(self.groups, self._spans, strict=True)
        return len(rows) == self.count and all(Counter(rows[start:end]) <= bag for (bag, _), (start, end) in runs)

    def excludes(self, other: Possible, ordered: bool, as_sets: bool) -> bool:
        """True only if no result of one is a result of the other."""
        for one, two in ((self, other), (other, self)):
            if as_sets:
                is_lost = not one.certain.keys() <= two.pool.keys() or any(not bag & two.pool for bag, _ in one.groups)
            else:
                is_lost = not one.certain <= two.pool or any((bag & two.pool).total() < n for bag, n in one.groups)
            if is_lost:
                return True
        return not as_sets and (self.count != other.count or (ordered and self._clashes(other)))

    @cached_property
    def _spans(self) -> list[tuple[int, int]]:
        return list(pairwise(accumulate((taken for _, taken in self.groups), initial=0)))

    def _clashes(self, other: Possible) -> bool:
        """Whether two groups that fill the same places have too few rows in common."""
        mine, theirs = ([at for at, (_, n) in enumerate(each.groups) for _ in range(n)] for each in (self, other))
        overlaps = Counter(zip(mine, theirs, strict=True))
        return any((self.groups[a][0] & other.groups[b][0]).total() < places for (a, b), places in overlaps.items())


def ranks_of(
    ordering: ResultOrder, rows: Rows, names: Sequence[str], is_sorted: bool, noise: Noise = _EXACT
) -> list[int] | None:
    """A number for each row of `ordering.sql`, the same for those that tie. None if a key cannot be found.

    Rows that are not sorted yet are put in Python's order, which for text need not be the engine's.
    """
    if not rows:
        return []
    keys, lowered = list(ordering.keys), [name.lower() for name in names]
    keys = [keys[0]._replace(column=at) for at in range(len(rows[0]))] if ordering.sorts_by_all else keys
    try:
        places = [lowered.index(key.column) if isinstance(key.column, str) else key.column for key in keys]
        keyed = noise.of_columns([at % len(rows[0]) for at in places])
        (values,) = comparable([[[row[at] for at in places] for row in rows]], keyed)
    except (ValueError, IndexError):
        return None
    order = list(range(len(rows)))
    for at, key in () if is_sorted else reversed(list(enumerate(keys))):
        order.sort(key=lambda row: cell_order(values[row][at]), reverse=key.descending)
        order.sort(key=lambda row: (values[row][at] is None) != key.nulls_first)
    ranks = [0] * len(rows)
    for before, row in pairwise(order):
        ranks[row] = ranks[before] + (values[row] != values[before])
    return ranks


def is_allowed(
    expected: Rows, actual: Rows, ordering: ResultOrder, ranked: Rows, as_sets: bool = False, noise: Noise = _EXACT
) -> bool:
    """Whether `actual` is `expected` but for its ties. `ranked` is the result of `ordering.sql`, in its own order."""
    if same_rows(expected, actual, ordering.is_ordered, as_sets, noise):
        return True
    ranks = ranks_of(ordering, ranked, (), is_sorted=True, noise=noise)
    if ranks is None:
        return False
    rows, given = comparable([[row[: len(row) - ordering.added] for row in ranked], actual], noise)
    return Possible.ranked(ordering, rows, ranks, len(expected)).allows(given, as_sets)
