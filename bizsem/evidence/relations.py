"""How a candidate's result on one ledger stands to the gold query's, given all that either might have returned."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from bizsem.engines import ResultSet
from bizsem.evidence.compared_queries import ComparedQuery, Output
from bizsem.evidence.tables import Cells, Possible, comparable, ranks_of
from bizsem.evidence.tolerance import Noise


class ResultRelation(Enum):
    SAME = auto()
    GOLD_TIE = auto()  # they differ only as the gold query's own ties allow
    LOOSE = auto()  # the candidate's ties could fall wrongly; in a batch, it is not known whether they did
    TIE_BREAK = auto()  # they did, and that decided which rows came out
    MISORDERED = auto()  # they did, and that decided only the order
    UNORDERED = auto()  # it asks for no order at all where that matters, and the engine used the freedom
    INCONCLUSIVE = auto()  # they differ, and a tie may or may not be the cause
    DIFFERENT = auto()  # however ties fall
    VOID = auto()  # there is nothing to compare


@dataclass(frozen=True)
class _Side:
    rows: list[Cells]
    possibilities: list[Possible]  # the query's own first, then its variations'
    is_inconclusive: bool

    @property
    def is_steady(self) -> bool:
        return all(each == self.possibilities[0] for each in self.possibilities)


class Comparer:
    def __init__(self, gold: ComparedQuery, candidate: ComparedQuery, as_sets: bool, noise: Noise) -> None:
        self._gold, self._candidate, self._as_sets, self._noise = gold, candidate, as_sets, noise
        self._is_ordered = gold.is_ordered and not as_sets

    def relation(self, expected: Output, actual: Output, is_alone: bool) -> ResultRelation:
        """A batch keeps no order."""
        found = self._relation(expected, actual, is_alone)
        is_free = self._gold.concatenates_freely or self._candidate.concatenates_freely
        if found in (ResultRelation.SAME, ResultRelation.GOLD_TIE) or not is_free:
            return found
        # Values can be strung together in too many orders to try, so their order is taken out instead.
        without_order = self._relation(expected, actual, is_alone, scrambles=True)
        if without_order not in (ResultRelation.SAME, ResultRelation.GOLD_TIE):
            return without_order
        return (
            ResultRelation.GOLD_TIE
            if self._gold.concatenates_freely
            else ResultRelation.UNORDERED
            if is_alone
            else ResultRelation.LOOSE
        )

    def _relation(self, expected: Output, actual: Output, is_alone: bool, scrambles: bool = False) -> ResultRelation:
        gold, candidate = self._sides(expected, actual, is_alone, scrambles)
        is_ordered = self._is_ordered and expected.ranked is not None
        is_equal = self._are_equal(gold.rows, candidate.rows, is_ordered and is_alone)
        if is_equal and (is_alone or not is_ordered):
            return ResultRelation.SAME
        pairs = [(one, other) for one in gold.possibilities for other in candidate.possibilities]
        is_apart = all(one.excludes(other, is_ordered, self._as_sets) for one, other in pairs)
        if gold.is_inconclusive or candidate.is_inconclusive:
            is_longer = is_apart and len(gold.rows) != len(candidate.rows)
            return (
                ResultRelation.DIFFERENT
                if is_longer
                else ResultRelation.SAME
                if is_equal
                else ResultRelation.INCONCLUSIVE
            )
        if is_apart and ((gold.is_steady and candidate.is_steady) or self._steadily_differ(gold, candidate)):
            return ResultRelation.DIFFERENT
        results = (
            [candidate.rows] if is_alone else [rows for each in candidate.possibilities for rows in each.extremes()]
        )
        if not gold.is_steady or all(gold.possibilities[0].allows(rows, self._as_sets) for rows in results):
            return ResultRelation.SAME if is_equal else ResultRelation.GOLD_TIE
        if not is_alone:
            return ResultRelation.LOOSE
        ordering = self._candidate.ordering
        if not candidate.is_steady:
            is_inner = gold.possibilities[0].excludes(candidate.possibilities[0], is_ordered, self._as_sets)
            return (
                ResultRelation.UNORDERED if is_inner and self._candidate.states_no_order else ResultRelation.TIE_BREAK
            )
        if not (ordering and ordering.is_ordered):
            return ResultRelation.UNORDERED
        return ResultRelation.TIE_BREAK if ordering.is_limited else ResultRelation.MISORDERED

    def _steadily_differ(self, gold: _Side, candidate: _Side) -> bool:
        """Not every way of breaking ties is tried, so a difference counts only in a part that none of them sways."""
        width = min((len(side.rows[0]) for side in (gold, candidate) if side.rows), default=0)
        for columns in ((), *((at,) for at in range(width))):
            one, other = ([each.projected(columns) for each in side.possibilities] for side in (gold, candidate))
            is_steady = all(each == possibilities[0] for possibilities in (one, other) for each in possibilities)
            if is_steady and one[0].excludes(other[0], False, self._as_sets):
                return True
        return False

    def _are_equal(self, one: Sequence[Cells], other: Sequence[Cells], in_order: bool) -> bool:
        if self._as_sets:
            return set(one) == set(other)
        return one == other if in_order else Counter(one) == Counter(other)

    def _sides(self, expected: Output, actual: Output, is_alone: bool, scrambles: bool) -> tuple[_Side, _Side]:
        """All rows are made comparable together, so that noise is judged alike everywhere."""
        given = (self._gold, expected), (self._candidate, actual)
        tables = [[output.rows, *_selected(query, output)] for query, output in given]
        plain = comparable([*tables[0], *tables[1]], self._noise)
        plain = [[tuple(map(_scrambled, row)) for row in rows] for rows in plain] if scrambles else plain
        split = len(tables[0])
        return self._side(*given[0], plain[:split], is_alone), self._side(*given[1], plain[split:], is_alone)

    def _side(self, query: ComparedQuery, output: Output, tables: list[list[Cells]], is_alone: bool) -> _Side:
        rows, *others = tables
        if output.ranked is None or not (query.ordering and query.unlimited):
            return _Side(rows, list(map(Possible.unordered, [rows, *others])), output.is_inconclusive)
        names, possibilities = [name for name, _ in query.unlimited.query.columns], []
        for at, (whole, selected) in enumerate(zip([output.ranked, *output.variations], others, strict=True)):
            ranks = ranks_of(query.ordering, whole, names, is_alone and not at, self._noise)
            if ranks is None:
                return _Side(rows, [Possible.unordered(rows)], is_inconclusive=True)
            possibilities.append(Possible.ranked(query.ordering, selected, ranks, len(rows)))
        # The second query was rewritten, so it is believed only as far as it accounts for the real result.
        accounts = not all(each.excludes(Possible.unordered(rows), False, False) for each in possibilities)
        return (
            _Side(rows, possibilities, False)
            if accounts
            else _Side(rows, [Possible.unordered(rows)], is_inconclusive=True)
        )


def _selected(query: ComparedQuery, output: Output) -> list[ResultSet]:
    """The results of its further queries, without the columns that were added for sorting."""
    added = query.ordering.added if query.ordering and query.unlimited else 0
    tables = [*([] if output.ranked is None else [output.ranked]), *output.variations]
    return [[row[:-added] for row in rows] if added else rows for rows in tables]


def _scrambled(cell: Any) -> Any:
    if isinstance(cell, str):
        return "".join(sorted(cell))
    return tuple(sorted(cell, key=repr)) if isinstance(cell, tuple) else cell
