"""What each column is for, as far as the IR shows.

These are guesses. They steer which values look believable, how many slots a table gets, and how a proof groups its
terms. A wrong guess can make a search slower or weaker, but makes no ledger illegal and no bound untrue.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import date, datetime
from functools import cached_property
from typing import TypeAlias

from bizsem.base.values import DAY, Value
from bizsem.ir import build, rewrite, texts
from bizsem.ir.definition import Contributor, Definition
from bizsem.ir.nodes import Aggregate, Apply, Carried, Const, Expr, Field, Fold, Function, Lookup, Op, Point
from bizsem.ir.policy import Request
from bizsem.ir.schema import Column, Rule, Schema
from bizsem.ir.types import Kind

ColumnId: TypeAlias = tuple[str, str]

_MEASURING = (
    Op.ADD,
    Op.SUB,
    Op.MUL,
    Op.DIV,
    Op.NEG,
    Op.ABS,
    Op.ROUND,
    Op.LT,
    Op.LE,
    Op.GT,
    Op.GE,
    Op.LEAST,
    Op.GREATEST,
)
_USUAL_DAYS = (date(2025, 7, 1), date(2026, 6, 30))
_YEARS_AROUND = 6
_OUTERMOST = (date(2, 1, 1), date(9998, 1, 1))


def cells_in(expr: Expr) -> Iterator[ColumnId]:
    """The columns whose values flow into the expression's value, not those that only select it."""
    parts: Sequence[Expr] = ()
    if isinstance(expr, Field) and expr.row.type.table:
        yield expr.row.type.table, expr.column
    elif isinstance(expr, Aggregate):
        parts = expr.body
    elif isinstance(expr, Carried):
        parts = expr.carry.nexts
    elif isinstance(expr, Apply):
        parts = expr.args[1:] if expr.op == Op.IF else expr.args
    for part in parts:
        yield from cells_in(part)


def as_date(moment: date) -> date:
    return moment.date() if isinstance(moment, datetime) else moment


def days_after(day: date, days: int) -> date:
    """Stops short of the calendar's ends."""
    return date.fromordinal(min(max(day.toordinal() + days, _OUTERMOST[0].toordinal()), _OUTERMOST[1].toordinal()))


class ColumnRoles:
    """As the rules and some expressions show them. Synthesis, proofs and shrinking need no more than this."""

    # Where the standard is a metric:
    request = Request()
    contributors: Sequence[Contributor] = ()  # of the reading in force
    _measures: Sequence[Expr] = ()  # of every reading
    _contributing_tables: Sequence[str] = ()  # of every reading

    def __init__(self, schema: Schema, expressions: Sequence[Expr]) -> None:
        self.schema = schema
        self._roots = (*expressions, *(rule.condition for rule in schema.rules))
        self.operations = rewrite.find(Apply, *self._roots)

    def column(self, id_: ColumnId) -> Column:
        return self.schema.tables[id_[0]].columns[id_[1]]

    @cached_property
    def read(self) -> list[ColumnId]:
        """By any reading of the metric, or by a rule that ties it to another column."""
        lone = {rule.condition for rule in self.schema.rules if len(rule.columns) == 1 and not self._is_key(rule)}
        return rewrite.columns_read(*(root for root in self._roots if root not in lone))

    @cached_property
    def ignored(self) -> set[ColumnId]:
        """Columns whose values are already as simple as they need be."""
        return set()

    def spellings(self, id_: ColumnId) -> Sequence[str]:
        """The plainest values of a text column that queries read as a date or a number, and fail on otherwise."""
        return ()

    def _is_key(self, rule: Rule) -> bool:
        return any((column,) in self.schema.tables[table].identities for table, column in rule.columns)

    @cached_property
    def sums(self) -> set[ColumnId]:
        """The amounts that are not factors."""
        return self.amounts - self.factors

    @cached_property
    def amounts(self) -> set[ColumnId]:
        """Numbers that measure something; the other numbers are labels, such as ids."""
        measured = [arg for node in self.operations if node.op in _MEASURING for arg in node.args]
        measured += [node for node in rewrite.find(Aggregate, *self._roots) if node.fold == Fold.SUM]
        measured += self._measures
        found = {id_ for expr in measured for id_ in cells_in(expr)}
        found |= {(t.name, c.name) for t in self.schema.tables.values() for c in t.columns.values() if c.type.scale}
        return {id_ for id_ in found if self.column(id_).type.kind == Kind.NUMBER}

    @cached_property
    def factors(self) -> set[ColumnId]:
        """Rates and quantities: divisors, and the finer or smaller side of a product of columns."""

        def smallness(side: list[ColumnId]) -> tuple[bool, float, int]:
            columns = [self.column(id_) for id_ in side]
            scale = max(column.written_places for column in columns)
            return scale <= 2, max(float(column.range[1]) if column.range else 0 for column in columns), scale

        found: set[ColumnId] = set()
        for node in self.operations:
            if node.op in (Op.MUL, Op.DIV):
                left, right = ([c for c in cells_in(arg) if c in self.amounts] for arg in node.args)
                if node.op == Op.DIV:
                    found.update(right)
                elif left and right:
                    found.update(min(right, left, key=smallness))
        return found

    @cached_property
    def text_samples(self) -> dict[Function, dict[Point, Value]]:
        return texts.samples(self._roots)

    @cached_property
    def lookups(self) -> list[Lookup]:
        """Look-ups other than a row's reference to its parent."""
        parents = {(reference.target, reference.target_columns) for reference in self.schema.references}
        return [n for n in rewrite.find(Lookup, *self._roots) if (n.type.table, _probed(n)) not in parents or n.body]

    @cached_property
    def lookup_tables(self) -> set[str]:
        return {node.type.table or "" for node in self.lookups}.difference(self._contributing_tables)

    @cached_property
    def matched(self) -> set[ColumnId]:
        """Columns whose values are dictated by another row's."""
        found = {(reference.table, name) for reference in self.schema.references for name in reference.columns}
        for lookup in self.lookups:
            if lookup.type.table in self.lookup_tables:
                found.update((lookup.type.table, name) for name in _probed(lookup))
        return found

    @cached_property
    def families(self) -> dict[ColumnId, list[ColumnId]]:
        """For each column, those that it is matched with by equality, directly or not, and itself."""
        families = {(t.name, c): [(t.name, c)] for t in self.schema.tables.values() for c in t.columns}
        for node in self.operations:
            linked = [id_ for arg in node.args for id_ in cells_in(arg)] if node.op == Op.EQ else []
            if len({self.column(id_).type.kind for id_ in linked}) == 1 and not self.amounts.intersection(linked):
                family = list(dict.fromkeys(member for id_ in linked for member in families[id_]))
                families |= dict.fromkeys(family, family)
        return families

    @cached_property
    def window(self) -> tuple[date, date]:
        """The first and last of the days on which rows usually fall."""
        request = self.request
        first, last = _USUAL_DAYS
        if request.period:
            first, last = request.period.start, request.period.end - DAY
        elif request.cutoff:
            first, last = days_after(request.cutoff, -365), request.cutoff
        if request.cutoff and request.cutoff >= first:
            last = min(last, request.cutoff)
        for id_ in (id_ for each in self.contributors if each.day for id_ in cells_in(each.day)):
            if (declared := self.column(id_).declared) and isinstance(declared[0], date):
                low, high = map(as_date, declared)
                first, last = (max(first, low), min(last, high)) if low <= last and first <= high else (low, high)
        return first, last

    @property
    def usual_day(self) -> date:
        """One well inside the window."""
        first, last = self.window
        return min(days_after(first, 9), last)

    @cached_property
    def _named_days(self) -> list[date]:
        constants = (node.value for node in rewrite.find(Const, *self._roots))
        return list(dict.fromkeys(as_date(each) for each in constants if isinstance(each, date)))

    @cached_property
    def far_days(self) -> list[date]:
        """Those that the policy names to mean "no end" or "no start", such as 9999-12-31."""
        return [day for day in self._named_days if not 1900 < day.year < 2200]

    @cached_property
    def years(self) -> tuple[date, date]:
        """Reaches well past every date that the policy and the request mention, but for `far_days`."""
        days = [*self.window, *(day for day in self._named_days if day not in self.far_days)]
        columns = [self.column(id_) for id_ in rewrite.columns_read(*self._roots)]
        ranges = [c.declared for c in columns if c.type.kind in (Kind.DATE, Kind.TIMESTAMP)]
        ends = [as_date(end) for each in ranges if each for end in each]
        ends = [day for day in ends if 1950 < day.year < 2110]  # a range out to 9999 only says "no end"
        margin = 45 if all(ranges) and len(ends) == 2 * len(ranges) else 366 * _YEARS_AROUND
        return days_after(min(*days, *ends), -margin), days_after(max(*days, *ends), margin)


class Roles(ColumnRoles):
    """Under a definition, and `also` under one that it is compared with."""

    def __init__(self, definition: Definition, also: Definition | None = None) -> None:
        others = also.expressions if also else ()
        super().__init__(definition.schema, (*definition.expressions, *definition.metric.expressions, *others))
        self.definition = definition
        self.request = definition.request
        self.contributors = definition.contributors
        self._measures = definition.metric.measures
        self._contributing_tables = definition.metric.tables


def _probed(lookup: Lookup) -> tuple[str, ...]:
    """The columns of the looked-up table that it tests for equality."""
    sides = (build.operands(part, Op.EQ) for part in build.operands(lookup.rows.where, Op.AND))
    cells = (cell for pair in sides if len(pair) == 2 for cell in pair)
    return tuple(cell.column for cell in cells if isinstance(cell, Field) and cell.row is lookup.rows.var)
