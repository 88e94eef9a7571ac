"""The few values that each column draws from. With so few, rows join, repeat and tie by chance.

They come from the constants that the queries, the rules and the checks compare a column with, and from some usual
values. Each fits its column. Nothing here is random, and a misread query can only make the search weaker.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from fractions import Fraction
from functools import cached_property
from typing import Any

from bizsem.base.diagnostics import Source
from bizsem.base.values import DAY, format_value
from bizsem.engines.client import layouts
from bizsem.evidence.constraints import Constraints
from bizsem.evidence.schema_spec import SchemaSpec
from bizsem.evidence.trials import RunnableQuery
from bizsem.ir import rewrite
from bizsem.ir.definition import Definition
from bizsem.ir.nodes import COMPARISONS, Apply, Const, Expr, Op
from bizsem.ir.schema import Column
from bizsem.ir.types import Kind
from bizsem.search.ledgers.drawn import texts
from bizsem.search.ledgers.drawn.values import apart, day_gaps, number_in, passes, resolution_of, span_in, suggestion
from bizsem.search.ledgers.roles import ColumnId, cells_in
from bizsem.search.ledgers.sampling import long_text, made_up_text
from bizsem.sql.dialects.semantics import SEMANTICS
from bizsem.sql.front.clues import Clue, Clues, clues_in
from bizsem.sql.front.trees import parsed

_MOST_VALUES = 400
_MOST_CLUES_SCORED = 12
_MOST_BARE_CONSTANTS = 40
_MOST_GAPS = 4
_WHOLE = (1, 2, 3, 5, 10, 20, 100)
_FRACTIONS = (Fraction(3, 2), Fraction(9, 4), Fraction(21, 8), Fraction(43, 4))
_WORDS = ("Ann", "Bob", "Cy", "Dee Lee", "E", "F", "G")
# The last two share a second with the first two, where a column has fractions.
_TIMES = (time.min, time(9, 30), time(18), time.min, time.max, time(0, 0, 0, 250_000), time(9, 30, 0, 750_000))
_WITHIN_A_SECOND = tuple(time(9, 30, 0, microsecond) for microsecond in (0, 1, 400_000))
_CUTS_FRACTIONS = frozenset({
    "second", "millisecond", "timestamp", "timestamp_s", "timestamp_ms", "datetime", "datetime2", "date_trunc",
    "strftime", "to_char", "date_format", "epoch", "unixepoch", "unix_timestamp",
})  # fmt: skip
_DAYS_BACK = (0, 1, 15, 45, 200, 365, 380, 800)
# Days in a week that belongs to the year before, or to the year after.
_YEAR_TURNS = tuple(map(datetime.fromisoformat, ("2023-01-01", "2024-12-30")))
_WEEKS = re.compile(r"week|iso|%[GUVW]|IYYY|[IW]W", re.I)
_AS_DATE = re.compile(r"date|time|year|month|day|extract|%[Ymd]")
_AS_NUMBER = re.compile(r"sum|avg|add|sub|mul|div|round|abs|as \w*(int|float|double|decimal)|tonumber")
_ROUNDS = frozenset(("round", "floor", "ceil", "ceiling", "trunc"))
_CASTS = frozenset(("cast", "::", "try_cast", "safe_cast", "convert", "truncate", "to_number", "format", "printf"))
_MINDS_CASE = frozenset(("lower", "upper", "ilike", "nocase", "initcap", "collate", "binary", "glob"))
_CUTS_TEXT = frozenset(("left", "substr", "substring", "char", "varchar", "nvarchar", "varchar2"))
_TRIMS = frozenset(("trim", "ltrim", "rtrim"))
_SPELLED = {op: str(op) for op in COMPARISONS} | {Op.IN: "="}


@dataclass(frozen=True)
class ColumnValues:
    passing: Sequence[Any]  # each passes some test that a query makes
    best: Sequence[Any]  # they pass the most
    near: Sequence[Any]  # on and beside the tests' boundaries
    usual: Sequence[Any]

    @cached_property
    def every(self) -> Sequence[Any]:
        return list(dict.fromkeys(each for each in (*self.usual, *self.near, *self.passing) if each is not None))


class ValuePool:
    """For the `queries` that will run, and the `definition` that they are held to, if that is the standard."""

    def __init__(
        self,
        spec: SchemaSpec,
        today: date,
        queries: Sequence[RunnableQuery],
        constraints: Constraints,
        definition: Definition | None = None,
    ) -> None:
        self.spec = spec
        self.schema = spec.schema
        self.today = today
        self.columns = {(t.name, c.name): c for t in self.schema.tables.values() for c in t.columns.values()}
        self._facts = [each.query.facts for each in queries]
        self._dialect = queries[0].engine.target.dialect
        self._words = frozenset(word for facts in self._facts for word in facts.names)
        self._is_held_to_definition = definition is not None
        self.row_limits = sorted({limit for facts in self._facts for limit in facts.row_limits})

        sides = [self._clues_of(each) for each in queries]
        if definition:
            sides.insert(0, _clues_of_expressions(definition.expressions))
        self._clues = Clues.joined(sides)
        self.read = frozenset(self._clues.uses)
        lone = set(sides[0].tests) ^ set(sides[-1].tests)
        self.disputed = list(dict.fromkeys(clue.column for clue in self._clues.tests if clue in lone))

        checks = (parsed(Source("", each.keepers), each.dialect) for each in spec.constraints)
        self._checks = clues_in(list(filter(None, checks)), layouts(self.schema)).tests
        self._rule_clues = _clues_of_expressions([rule.condition for rule in self.schema.rules])
        self.families = self._families()
        checked = ((each.table, name) for each in constraints.runnable for name in each.columns)
        self.varied = self.read.union(self._rule_clues.uses, checked)
        self.by_column = {id_: self._column_values(id_) for id_ in self.columns}

    def _clues_of(self, query: RunnableQuery) -> Clues:
        if tree := parsed(query.source, self._dialect):
            return clues_in([tree], layouts(self.schema))
        # sqlglot cannot read it, so any of its constants may meet any column that it names.
        facts = query.query.facts
        named = [id_ for id_ in self.columns if id_[1].lower() in facts.names or "*" in facts.names]
        spelled = [format_value(each.value) for each in facts.constants[:_MOST_BARE_CONSTANTS]]
        tests = [Clue(id_, "like" if "%" in text else "=", text, ()) for id_ in named for text in spelled]
        return Clues(tests, uses={id_: set() for id_ in named})

    def _families(self) -> dict[ColumnId, tuple[ColumnId, ...]]:
        """For each column, itself and those that a query, a reference or a rule compares it with."""
        families: dict[ColumnId, tuple[ColumnId, ...]] = {id_: (id_,) for id_ in self.columns}
        for linked in (*self._clues.links, *self._rule_clues.links):
            family = tuple(dict.fromkeys(member for id_ in linked for member in families[id_]))
            families |= dict.fromkeys(family, family)
        return families

    def _form(self, id_: ColumnId, clues: Sequence[Clue]) -> Kind:
        """What a column's values spell: text often holds dates or numbers, and queries fail on any other."""
        column, family = self.columns[id_], self.families[id_]
        if column.type.kind != Kind.TEXT or column.type.values or column.sql_type != "VARCHAR":
            return column.type.kind
        if known := self.spec.forms.get(id_):
            return known
        if other := next((k for each in family if (k := self.columns[each].type.kind) != Kind.TEXT), None):
            return other
        uses = [use for each in family for use in self._clues.uses.get(each, ())]
        compared = [clue for clue in clues if clue.test not in ("", "null", "!null")]
        days = [clue.text for clue in compared if re.match(r"\d{4}-\d\d", clue.text) and span_in(clue.text)]
        if days or any(_AS_DATE.search(use) for use in uses if not use.startswith("as ") or "date" in use):
            return Kind.TIMESTAMP if any(":" in text for text in days) else Kind.DATE
        is_plain = not {"length", "substring", "strposition"}.intersection(uses)
        is_ordered = any(clue.test[0] in "<>" and number_in(clue.text) is not None for clue in compared)
        return Kind.NUMBER if is_plain and (is_ordered or any(map(_AS_NUMBER.fullmatch, uses))) else Kind.TEXT

    def _column_values(self, id_: ColumnId) -> ColumnValues:
        column, family = self.columns[id_], self.families[id_]
        clues = [clue for clue in dict.fromkeys(self._clues.tests) if clue.column in family]
        others = [clue for clue in self._checks if clue.column == id_]
        others += [clue._replace(test="=") for clue in self._rule_clues.tests if clue.column == id_]
        form = self._form(id_, clues)
        found = [suggestion(clue, form, self.today, column) for clue in clues]  # by the queries
        demanded = [suggestion(clue, form, self.today, column) for clue in others]  # by the checks and rules
        passing = [value for each in found for value in each.passing]
        near = [value for each in (*found, *demanded) for value in each.near]
        usual = [*self._usual(id_, form), *(value for each in demanded for value in each.passing)]
        if form == Kind.TEXT:
            wanted = [each.passing[0] for each in found if each.passing and each.passing[0]]
            shapes = [each.passing[0] for each in demanded if each.passing and each.passing[0]]
            passing += [*texts.joined([*wanted, *shapes]), *texts.overlaid(wanted, shapes)]
        elif form == Kind.NUMBER:
            # A CHECK with a high floor, as for epoch milliseconds, shuts out all the usual numbers.
            floors = [number_in(clue.text) for clue in others if clue.test in (">", ">=", "=")]
            usual += [floor + step for floor in floors if floor and floor >= max(_WHOLE) for step in _WHOLE]
        elif form in (Kind.DATE, Kind.TIMESTAMP):
            passing += [*_in_other_years(passing), *apart(clues, self.today)]
            if resolution_of(column).places and self._words & _CUTS_FRACTIONS:
                near += [datetime.combine(self.today - DAY * 15, each) for each in _WITHIN_A_SECOND]
        passing = passing[:_MOST_VALUES]
        scores = [sum(passes(clue, value) for clue in clues[:_MOST_CLUES_SCORED]) for value in passing]
        best = [value for value, score in zip(passing, scores, strict=True) if score == max(scores)]
        passing, best, near, usual = (self._fitting(column, form, each) for each in (passing, best, near, usual))
        if fold := self._folding(column):
            spellings = {fold(str(each)): each for each in reversed((*passing, *near, *usual))}
            passing, best, near, usual = (
                [spellings[fold(str(v))] for v in each] for each in (passing, best, near, usual)
            )
        usual = usual or near or self._fitting(column, form, [made_up_text(column, 1), 0])
        return ColumnValues(passing, best or passing, near, usual)

    def _folding(self, column: Column) -> Callable[[str], str] | None:
        """How the engine folds the column's text, if each value is to have only one spelling."""
        collation = self.spec.collation_of(column)
        usual = SEMANTICS[self._dialect].collation
        if self._is_held_to_definition:  # two queries both follow a collation, but a definition compares text exactly
            collation = collation or usual
            return collation.fold if collation.folds else None
        return str.lower if usual.ignores_case and not collation else None  # no key would be tested under it

    def _usual(self, id_: ColumnId, form: Kind) -> Iterator[Any]:
        column = self.columns[id_]
        if column.type.values is not None or form == Kind.BOOL:
            yield from column.type.values or (False, True)
        elif form == Kind.NUMBER:
            yield from self._numbers(id_)
        elif form == Kind.TEXT:
            yield from _WORDS if column.sql_type == "VARCHAR" else (made_up_text(column, n) for n in range(1, 8))
            if column.sql_type == "VARCHAR" and self._words & _CUTS_TEXT:
                yield from (long_text(column, ending) for ending in "YZ")
            if self._words & _MINDS_CASE or column.collation:
                yield from ("ann", "BOB")
            if self._words & _TRIMS or column.collation:
                yield from (" Ann", "Bob ")
        else:
            back = [*_DAYS_BACK, *(days + by for f in self._facts for days in f.day_spans[:4] for by in (-1, 0, 1))]
            ends = [
                each if isinstance(each, datetime) else datetime.combine(each, time.min)
                for each in column.declared or ()
            ]
            yield from (datetime.combine(self.today - DAY * n, _TIMES[at % len(_TIMES)]) for at, n in enumerate(back))
            yield from (datetime.combine(self.today - DAY * 15, each) for each in (*_TIMES[:3], _TIMES[-1]))
            if any(_WEEKS.search(use) for use in self._clues.uses.get(id_, ())):
                yield from _YEAR_TURNS
            yield from (*ends, *(ends[0] + timedelta(days) for days in (1, 40) if ends and ends[0].year < 9000))

    def _numbers(self, id_: ColumnId) -> Iterator[Any]:
        column = self.columns[id_]
        if self.is_label(id_):
            yield from range(1, 8)
        else:
            yield from (*_WHOLE, 0, -4)
            if column.type.scale or column.type.kind == Kind.TEXT:
                yield from _FRACTIONS
            if self._words & _ROUNDS and not self._divides:
                yield from (Fraction(1, 100), Fraction(1234, 100))
            if column.type.scale and column.type.scale > 2 and self._may_round:
                # Every place in use; and the last alone, whose loss cannot pass for noise.
                step = column.step_near(1)
                yield from (Fraction(10, 7) // step * step, 4 * step)
        if column.declared:
            low, high = column.declared
            yield from (low, low + 1, low + 2)
            if high < 10_000:
                yield from (high - 1, high)

    @cached_property
    def _may_round(self) -> bool:
        return not self._words.isdisjoint(_ROUNDS | _CASTS)

    @cached_property
    def _divides(self) -> bool:
        return any(facts.uses_floats for facts in self._facts)

    def distances(self) -> Iterator[tuple[ColumnId, str, int]]:
        """Two dates of one row that are compared, with each number of days that a query may draw a line at."""
        spans = [days for facts in self._facts for days in facts.day_spans]
        for id_, family in self.families.items():
            kind = self.columns[id_].type.kind
            if id_ not in self.read or kind not in (Kind.DATE, Kind.TIMESTAMP):
                continue
            gaps = day_gaps([clue for clue in self._clues.tests if clue.column == id_])
            for other in family:
                if other != id_ and other[0] == id_[0] and self.columns[other].type.kind == kind:
                    yield from ((id_, other[1], days) for days in list(dict.fromkeys([*gaps, *spans]))[:_MOST_GAPS])

    def is_label(self, id_: ColumnId) -> bool:
        """Whether its values only identify rows."""
        table = self.schema.tables[id_[0]]
        return table.key == (id_[1],) or any(id_[1] in reference.columns for reference in table.references)

    def _fitting(self, column: Column, form: Kind, values: Iterable[Any]) -> list[Any]:
        stored = (_as_stored(column, form, value) for value in values)
        # Oracle takes '' for NULL, and elsewhere it is of interest only to a query that names it.
        allows_empty = not SEMANTICS[self._dialect].empty_text_is_null and any(
            clue.text == "" and clue.test in ("=", "!=") for clue in self._clues.tests
        )
        return [each for each in dict.fromkeys(stored) if (each != "" or allows_empty) and _admits(column, each)]


def _clues_of_expressions(expressions: Sequence[Expr]) -> Clues:
    """What rules or a definition do with each column."""
    clues = Clues(uses={id_: set() for id_ in rewrite.columns_read(*expressions)})
    for node in rewrite.find(Apply, *expressions):
        if node.op in COMPARISONS:
            clues.links.append([id_ for arg in node.args for id_ in cells_in(arg)])
        if node.op in _SPELLED and isinstance(constant := node.args[-1], Const):
            values = constant.value if isinstance(constant.value, tuple) else (constant.value,)
            for id_ in cells_in(node.args[0]):
                clues.tests += [Clue(id_, _SPELLED[node.op], format_value(value), ()) for value in values]
    return clues


def _as_stored(column: Column, form: Kind, value: Any) -> Any:
    if form == Kind.DATE and isinstance(value, datetime):
        value = value.date()
    elif isinstance(value, datetime):
        value = resolution_of(column).floor(value)
    return format_value(value) if column.type.kind == Kind.TEXT and value is not None else value


def _admits(column: Column, value: Any) -> bool:
    if isinstance(value, str) != (column.type.kind == Kind.TEXT) and value is not None:
        return False
    with contextlib.suppress(TypeError, AttributeError):
        return "\0" not in str(value) and column.admits(value)
    return False


def _in_other_years(moments: Sequence[datetime | None]) -> list[datetime]:
    """To pass a test of the month and a test of the year at once."""
    known = [each for each in moments if each and (each.month, each.day) != (2, 29)]
    years = list(dict.fromkeys(each.year for each in known))[:3]
    return [each.replace(year=year) for each in known[:24] for year in years]
