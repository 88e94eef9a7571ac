"""Compare whole results: as bags, in order, or as sets. Columns go by position, and ties may fall either way.

`comparable` settles once which cells count as the same, asking `tolerance` about noise. After that, cells are compared
with `==`, so only tables that were made comparable together may meet. `Possible.excludes` errs on one side: it may
miss that two queries have no result in common, but never claims so wrongly.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from itertools import accumulate, chain, groupby, pairwise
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
    numbers: dict[int, set[tuple[Any, type]]] = {}  # by column; with their types, or 1.0 would be lost beside 1
    for row in chain.from_iterable(plain):
        for at, cell in enumerate(row):
            if type(cell) in _NUMBERS:
                numbers.setdefault(at, set()).add((cell, type(cell)))
    merges = {at: _merged(in_column, noise, at) for at, in_column in numbers.items()}
    if not any(merges.values()):
        return plain

    def merged(row: Cells) -> Cells:
        return tuple(merges.get(at, {}).get(cell, cell) for at, cell in enumerate(row))

    return [list(map(merged, rows)) for rows in plain]


def _merged(numbers: set[tuple[Any, type]], noise: Noise, position: int) -> dict[Any, Any]:
    """For each number within noise of the next lower one, the lowest of that run.

    Rounding would part two numbers that straddle a step, so neighbours are joined instead.
    """
    kinds = {kind for _, kind in numbers}
    if not (float in kinds or (Decimal in kinds and noise.through_floats)):
        return {}
    rising = sorted(numbers, key=lambda pair: (float(pair[0]), pair[1] is float))
    merges: dict[Any, Any] = {}
    for (low, _), (high, _) in pairwise(rising):
        if low != high and noise.covers(low, high, position):
            merges[high] = merges.get(low, low)
    return merges


def cell_order(cell: Any) -> tuple[int, Any]:
    """Sorts cells of any kinds together, with NULL last."""
    if isinstance(cell, _NUMBERS):
        return 0, cell
    if isinstance(cell, str):
        return 1, cell
    if cell is not None:
        return 2, repr(cell)
    return 3, 0


def row_order(row: Sequence[Any]) -> list[tuple[int, Any]]:
    return [cell_order(_cell(cell)) for cell in row]


def same_rows(
    expected: Rows, actual: Rows, ordered: bool = False, as_sets: bool = False, noise: Noise = _EXACT
) -> bool:
    one, other = comparable([expected, actual], noise)
    return are_equal(one, other, ordered, as_sets)


def are_equal(one: list[Cells], other: list[Cells], ordered: bool, as_sets: bool) -> bool:
    """Of rows that are comparable already."""
    if as_sets:
        return set(one) == set(other)
    if ordered:
        return one == other
    return Counter(one) == Counter(other)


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
        # The result is the places from `first` up to `end`.
        first = ordering.offset
        if not ordering.is_limited:
            end = len(rows)
        elif ordering.limit is None:
            end = first + count
        else:
            end = first + ordering.limit

        groups = []
        group_start = 0
        by_rank = sorted(range(len(rows)), key=ranks.__getitem__)
        for _, tied in groupby(by_rank, key=ranks.__getitem__):
            bag = Counter(rows[at] for at in tied)
            group_end = group_start + bag.total()
            taken = min(end, group_end) - max(first, group_start)
            if taken > 0:
                groups.append((bag, taken))
            group_start = group_end
        return cls(tuple(groups))

    @cached_property
    def count(self) -> int:
        return sum(taken for _, taken in self.groups)

    @cached_property
    def eligible(self) -> Counter[Cells]:
        """The rows that are in some result."""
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
        """With only these columns. If that leaves no choice of rows, their order is dropped too."""
        groups = []
        for bag, taken in self.groups:
            cut = Counter(tuple(row[at] for at in columns) for row in bag.elements())
            groups.append((cut, taken))
        projection = Possible(tuple(groups))
        if projection.certain.total() == projection.count:
            return Possible.unordered(projection.certain.elements())
        return projection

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
        if self._needs_rows_beyond(other.eligible, as_sets) or other._needs_rows_beyond(self.eligible, as_sets):
            return True
        if as_sets:
            return False
        return self.count != other.count or (ordered and self._clashes(other))

    def _needs_rows_beyond(self, available: Counter[Cells], as_sets: bool) -> bool:
        """Whether a certain row is not available, or some group cannot be filled from those that are."""
        if as_sets:
            lacks_a_row = not self.certain.keys() <= available.keys()
            return lacks_a_row or any(not bag & available for bag, _ in self.groups)
        lacks_a_row = not self.certain <= available
        return lacks_a_row or any((bag & available).total() < taken for bag, taken in self.groups)

    @cached_property
    def _spans(self) -> list[tuple[int, int]]:
        return list(pairwise(accumulate((taken for _, taken in self.groups), initial=0)))

    def _group_at_each_place(self) -> list[int]:
        return [number for number, (_, taken) in enumerate(self.groups) for _ in range(taken)]

    def _clashes(self, other: Possible) -> bool:
        """Whether two groups that fill the same places have too few rows in common."""
        overlaps = Counter(zip(self._group_at_each_place(), other._group_at_each_place(), strict=True))
        for (mine, theirs), places in overlaps.items():
            common = self.groups[mine][0] & other.groups[theirs][0]
            if common.total() < places:
                return True
        return False


def ranks_of(
    ordering: ResultOrder, rows: Rows, names: Sequence[str], is_sorted: bool, noise: Noise = _EXACT
) -> list[int] | None:
    """A number for each row of `ordering.sql`, the same for those that tie. None if a key cannot be found.

    Rows that are not sorted yet are put in Python's order, which for text need not be the engine's.
    """
    if not rows:
        return []
    lowered = [name.lower() for name in names]
    keys = list(ordering.keys)
    if ordering.sorts_by_all:
        keys = [keys[0]._replace(column=at) for at in range(len(rows[0]))]
    try:
        places = [lowered.index(key.column) if isinstance(key.column, str) else key.column for key in keys]
        keyed = noise.of_columns([at % len(rows[0]) for at in places])
        (values,) = comparable([[[row[at] for at in places] for row in rows]], keyed)
    except (ValueError, IndexError):
        return None
    order = list(range(len(rows)))
    if not is_sorted:
        # Sorting is stable, so the last key goes first.
        for at, key in reversed(list(enumerate(keys))):
            order.sort(key=lambda row: cell_order(values[row][at]), reverse=key.descending)
            order.sort(key=lambda row: (values[row][at] is None) != key.nulls_first)
    ranks = [0] * len(rows)
    for before, row in pairwise(order):
        is_tied = values[row] == values[before]
        ranks[row] = ranks[before] if is_tied else ranks[before] + 1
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
