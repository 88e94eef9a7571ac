"""The values at which a definition is likeliest to change: those that it names, those beside them, and the rare ones.

Each fits its column, but no rule is consulted. Nothing here is random.
"""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date, datetime, time
from typing import Any

from bizsem.base.values import Value, exact
from bizsem.ir import rewrite
from bizsem.ir.nodes import COMPARISONS, Apply, Const, Op
from bizsem.ir.schema import Column
from bizsem.ir.types import Kind, type_of
from bizsem.search.ledgers.extremes import LARGEST_TRIED
from bizsem.search.ledgers.roles import ColumnId, Roles, cells_in, days_after

_MOST_LISTED = 12
_MOST_CONSTANTS = 6  # for one column; a definition that steps through a year names every day of it


class TellingValues:
    def __init__(self, roles: Roles) -> None:
        self._roles = roles
        self._known: dict[ColumnId, list[Value]] = {}
        self._constants: dict[ColumnId, dict[Value, None]] = {}
        for node in roles.operations:
            if node.op in (*COMPARISONS, Op.IN):
                self._note_constants(node)

    def _note_constants(self, test: Apply) -> None:
        for side, other in (test.args, test.args[::-1]):
            if isinstance(other, Const):
                for id_ in cells_in(side):
                    self._constants.setdefault(id_, {}).update(dict.fromkeys(rewrite.constants(other)))

    def of(self, id_: ColumnId) -> list[Value]:
        if id_ not in self._known:
            column = self._roles.column(id_)
            values = (*self._candidates(id_, column), None)
            self._known[id_] = [value for value in dict.fromkeys(values) if column.admits(value)]
        return self._known[id_]

    def _candidates(self, id_: ColumnId, column: Column) -> Iterator[Value]:
        kind = column.type.kind
        constants: list[Any] = [*self._constants.get(id_, ())][:_MOST_CONSTANTS]
        if column.type.values is not None:
            yield from (*constants, *column.type.values[:_MOST_LISTED])
        elif kind == Kind.BOOL:
            yield from (True, False)
        elif kind == Kind.TEXT:
            yield from (each for each in constants if isinstance(each, str))
        elif kind == Kind.NUMBER:
            yield from self._numbers(id_, column, [each for each in constants if type_of(each).kind == kind])
        elif kind != Kind.NULL:
            yield from self._moments(column, [each for each in constants if isinstance(each, date)])

    def _numbers(self, id_: ColumnId, column: Column, constants: list[Any]) -> Iterator[Value]:
        for constant in constants:
            step = column.step_near(constant)
            yield from map(exact, (constant, constant - step, constant + step))
        if id_ in self._roles.amounts:
            yield from (0, -7)
            yield from (end for end in column.declared or () if abs(end) <= LARGEST_TRIED)

    def _moments(self, column: Column, constants: list[date]) -> Iterator[Value]:
        roles = self._roles
        first, last = roles.window
        starts = [first, days_after(last, 1), *constants]  # each is the first day on one side of a boundary
        if roles.request.period:
            starts.append(roles.request.period.end)
        if roles.request.cutoff:
            starts.append(days_after(roles.request.cutoff, 1))
        for start in (each for each in starts if 1 < each.year < 9999):
            moment = _as_stored(column, start)
            yield from (moment, column.type.beside(moment)[0])
        yield _as_stored(column, days_after(roles.usual_day, -365))


def _as_stored(column: Column, moment: date) -> date:
    if column.type.kind == Kind.DATE:
        return moment.date() if isinstance(moment, datetime) else moment
    return moment if isinstance(moment, datetime) else datetime.combine(moment, time.min)
