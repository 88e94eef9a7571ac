"""The few values that each column draws from. With so few, rows join, repeat and tie by chance.

They come from the constants that the queries, the rules and the checks compare a column with, and from some usual
values. Each fits its column. Nothing here is random, and a misread query can only make the search weaker.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from fractions import Fraction
from functools import cached_property
from typing import Any

from bizsem.base.diagnostics import Source
from bizsem.base.values import DAY, exact, format_value
from bizsem.engines.client import layouts
from bizsem.evidence.constraints import Constraints
from bizsem.evidence.schema_spec import SchemaSpec
from bizsem.evidence.trials import RunnableQuery
from bizsem.ir import rewrite
from bizsem.ir.definition import Definition
from bizsem.ir.nodes import COMPARISONS, Apply, Const, Expr, Op
from bizsem.ir.schema import Column
from bizsem.ir.types import Kind
from bizsem.search.ledgers.drawn import edges, texts
from bizsem.search.ledgers.drawn.documents import Outlines, may_read_documents
from bizsem.search.ledgers.drawn.notations import Notation
from bizsem.search.ledgers.drawn.usage import Usage
from bizsem.search.ledgers.drawn.values import (
    apart,
    day_gaps,
    number_in,
    passes,
    remainders,
    resolution_of,
    span_in,
    suggestion,
    tested_lengths,
)
from bizsem.search.ledgers.roles import ColumnId, cells_in
from bizsem.search.ledgers.sampling import long_text, made_up_text
from bizsem.sql.dialects.semantics import SEMANTICS
from bizsem.sql.front.clues import Clue, Clues, clues_in
from bizsem.sql.front.conversions import TimeSpan
from bizsem.sql.front.trees import parsed, shared_tree

_MOST_VALUES = 400
_MOST_CLUES_SCORED = 12
_MOST_BARE_CONSTANTS = 40
_MOST_GAPS = 4
_MOST_SPANS = 8
_USUAL_YEARS = (1900, 2200)
_MOMENTS = (Kind.DATE, Kind.TIMESTAMP)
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
_BUILDS_DATES = frozenset(("month", "make_date", "date_from_parts", "datefromparts", "quarter"))
_ROUNDS = frozenset(("round", "floor", "ceil", "ceiling", "trunc"))
_CASTS = frozenset(("cast", "::", "try_cast", "safe_cast", "convert", "truncate", "to_number", "format", "printf"))
_MINDS_CASE = frozenset(("lower", "upper", "ilike", "nocase", "initcap", "collate", "binary", "glob"))
_CUTS_TEXT = frozenset(("left", "substr", "substring", "char", "varchar", "nvarchar", "varchar2"))
_COUNTS_BYTES = frozenset(("strlen", "octet_length", "byte_length", "bit_length", "datalength", "lengthb"))
_CUTS_SPELLING = frozenset(("left", "right", "substring", "pad"))
_SPELLS_MOMENTS = frozenset(("timetostr", "tochar", "format", "strftime", "dpipe", "concat", "concatws"))
_MINDS_ACCENTS = frozenset(("strip_accents", "unaccent", "ascii", "unicode"))
_NAMES_CHARACTERS = frozenset(("chr", "char"))
_REMOVES_CHARACTERS = frozenset(("replace", "translate", "trim"))
_UNPRINTED = "\t\n\r\N{NO-BREAK SPACE}"
_TRIMS = frozenset(("trim", "ltrim", "rtrim"))
_SPELLED = {op: str(op) for op in COMPARISONS} | {Op.IN: "="}


@dataclass(frozen=True)
class ColumnValues:
    passing: Sequence[Any]  # each passes some test that a query makes
    best: Sequence[Any]  # they pass the most
    near: Sequence[Any]  # on and beside the tests' boundaries
    usual: Sequence[Any]
    rare: Sequence[Any] = ()  # too many to draw from, but each is worth one try
    named: Sequence[Any] = ()  # each member of an enumeration, a list or a short range

    @cached_property
    def every(self) -> Sequence[Any]:
        return list(dict.fromkeys(each for each in (*self.usual, *self.near, *self.passing) if each is not None))


class ValuePool:
    """For the `queries` that will run, and the `definition` that they are held to, if that is the standard.

    `clues` take the place of the queries' own, in the pool for the parts of documents.
    """

    def __init__(
        self,
        spec: SchemaSpec,
        today: date,
        queries: Sequence[RunnableQuery],
        constraints: Constraints,
        definition: Definition | None = None,
        clues: Sequence[Clues] | None = None,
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

        sides = list(clues or map(self._clues_of, queries))
        if definition:
            sides.insert(0, _clues_of_expressions(definition.expressions))
        self._clues = Clues.joined(sides)
        self.read = frozenset(self._clues.uses)
        lone = set(sides[0].tests) ^ set(sides[-1].tests)
        self.disputed = list(dict.fromkeys(clue.column for clue in self._clues.tests if clue in lone))

        checks = [tree for each in spec.constraints if (tree := parsed(Source("", each.keepers), each.dialect))]
        self._checks = clues_in(checks, layouts(self.schema)).tests
        self._rule_clues = _clues_of_expressions([rule.condition for rule in self.schema.rules])
        self._usage = Usage(spec, self.columns, self._clues, self._rule_clues, self._dialect)
        self.families = self._usage.families
        checked = ((each.table, name) for each in constraints.runnable for name in each.columns)
        self.varied = self.read.union(self._rule_clues.uses, checked, spec.tested)
        self.notations = {id_: self._usage.notation(id_) for id_ in self.columns}
        self.by_column = {id_: self._column_values(id_) for id_ in self.columns}
        self.documented: frozenset[ColumnId] = frozenset()  # the columns whose values are made for their parts
        if clues is None and may_read_documents(self.schema, self._words, is_checked=bool(checks)):
            trees = [tree for each in queries if (tree := parsed(each.script.query, self._dialect))]
            self._add_documents(Outlines(self.schema, [*trees, *checks]), queries, constraints, definition)

    def _add_documents(
        self,
        outlines: Outlines,
        queries: Sequence[RunnableQuery],
        constraints: Constraints,
        definition: Definition | None,
    ) -> None:
        if not outlines.roots:
            return
        clues = [clues_in(outlines.trees, layouts(outlines.schema))]
        parts = ValuePool(
            replace(self.spec, schema=outlines.schema), self.today, queries, constraints, definition, clues
        )
        for id_ in outlines.roots:
            made = outlines.documents(id_, parts.by_column, self._dialect)
            if not made.usual:
                continue
            own = self.by_column[id_] if made.are_pieces else ColumnValues((), (), (), ())
            self.by_column[id_] = ColumnValues(
                passing=[*made.passing, *own.passing],
                best=[*made.best, *own.best] or made.passing,
                near=[*made.near, *own.near],
                usual=[*made.usual, *own.usual],
                rare=own.rare,
                named=[*made.rare, *own.named],
            )
            self.notations[id_] = Notation(self.columns[id_], Kind.TEXT)
            self.documented |= {id_}
        for id_, family in self.families.items():
            # A column that is compared with a part shares that part's tests, and not those of the whole document.
            if id_ not in self.documented and parts.families[id_] != family:
                self.by_column[id_], self.notations[id_] = parts.by_column[id_], parts.notations[id_]
                self.families[id_] = tuple(each for each in family if each not in self.documented)
        self.read |= self.documented
        self.varied |= self.documented

    def _clues_of(self, query: RunnableQuery) -> Clues:
        if tree := shared_tree(query.script.query.text, self._dialect):
            return clues_in([tree], layouts(self.schema))
        # sqlglot cannot read it, so any of its constants may meet any column that it names.
        facts = query.query.facts
        named = [id_ for id_ in self.columns if id_[1].lower() in facts.names or "*" in facts.names]
        spelled = [format_value(each.value) for each in facts.constants[:_MOST_BARE_CONSTANTS]]
        tests = [Clue(id_, "like" if "%" in text else "=", text, ()) for id_ in named for text in spelled]
        return Clues(tests, uses={id_: set() for id_ in named})

    def tests_of_meaning(self, id_: ColumnId) -> list[Clue]:
        """The tests of the column's family, with each date that is written as the column's are in ISO's way."""
        return [self._in_iso(clue, self.notations[id_]) for clue in self._usage.tests_of(id_)]

    @staticmethod
    def _in_iso(clue: Clue, notation: Notation) -> Clue:
        is_stored_so = notation.format or (notation.ticks_a_day and len(clue.text) > 4 and not clue.through)
        moment = notation.moment_in(clue.text) if is_stored_so else None
        if moment is None:
            return clue
        return clue._replace(text=str(moment.date() if notation.form == Kind.DATE else moment))

    def _column_values(self, id_: ColumnId) -> ColumnValues:
        column, notation = self.columns[id_], self.notations[id_]
        form = notation.form
        clues = self.tests_of_meaning(id_)
        others = [clue for clue in self._checks if clue.column == id_]
        others += [clue._replace(test="=") for clue in self._rule_clues.tests if clue.column == id_]
        others = [self._in_iso(clue, notation) for clue in others]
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
        elif form in _MOMENTS:
            passing += [*_in_other_years(passing), *apart(clues, self.today)]
            if resolution_of(column).places and self._words & _CUTS_FRACTIONS:
                near += [datetime.combine(self.today - DAY * 15, each) for each in _WITHIN_A_SECOND]
        passing = passing[:_MOST_VALUES]
        scores = [sum(passes(clue, value) for clue in clues[:_MOST_CLUES_SCORED]) for value in passing]
        top = max(scores, default=0)
        best = [value for value, score in zip(passing, scores, strict=True) if score == top]
        rare = [*(value for each in found for value in each.rare), *self._rare(id_, clues, best)]

        lists = [self._fitting(notation, each) for each in (passing, best, near, usual, rare)]
        named = self._named(id_)
        if form != column.type.kind:  # such text is compared letter by letter, whatever it spells
            lists[0] += [each for each in named if each not in lists[0]]
            lists[2] += self._with_time_of_day(id_, lists[2])
        if fold := self._folding(column):
            spellings = {fold(str(each)): each for values in (named, *lists)[::-1] for each in values[::-1]}
            named, *lists = ([spellings[fold(str(each))] for each in values] for values in (named, *lists))
        passing, best, near, usual, rare = lists
        usual = usual or near or self._fitting(Notation(column, column.type.kind), [made_up_text(column, 1), 0])
        return ColumnValues(passing, best or passing, near, usual, rare, named)

    def _named(self, id_: ColumnId) -> list[Any]:
        column = self.columns[id_]
        members = [clue.text for clue in self._usage.tests_of(id_) if clue.test in ("=", "!=") and not clue.through]
        values: Sequence[Any] = column.type.values or ()
        if not values and column.type.kind == Kind.NUMBER:
            numbers = (number for number in map(number_in, members) if number is not None)
            values = [*numbers, *edges.every_whole_number(column)]
        elif not values and column.type.kind == Kind.TEXT:
            is_spelled = self.notations[id_].form == Kind.TEXT or not self._is_converted(id_)
            values = members if is_spelled else []
        return self._fitting(Notation(column, column.type.kind), values)

    @property
    def converts_text(self) -> bool:
        """Whether a query reads dates or numbers out of text, or parts out of documents."""
        spells_others = (each.column.type.kind == Kind.TEXT != each.form for each in self.notations.values())
        return bool(self.documented) or any(spells_others)

    def _is_converted(self, id_: ColumnId) -> bool:
        """Whether a query may fail on text of another form."""
        return any(each.column in self.families[id_] for each in self._clues.converted)

    def _with_time_of_day(self, id_: ColumnId, days: Sequence[Any]) -> list[str]:
        """Text that is compared with a date may hold a time too, and then sorts after that date."""
        notation = self.notations[id_]
        if notation.form != Kind.DATE or notation.format or notation.parts or id_ in self.spec.forms:
            return []
        moments = [f"{day} 09:30:00" for day in self._usage.literals(id_) if day in days]
        return self._fitting(Notation(notation.column, Kind.TEXT), moments)

    def _rare(self, id_: ColumnId, clues: Sequence[Clue], best: Sequence[Any]) -> Iterator[Any]:
        column, form = self.columns[id_], self.notations[id_].form
        if id_ not in self.read or column.type.values is not None:
            return
        if form == Kind.NUMBER:
            yield from edges.numbers_of_each_length(column, self._safe_digits(id_))
            yield from range(1, 13) if self._words & _BUILDS_DATES else ()
            yield from remainders(clues)
        elif form == Kind.TEXT:
            if self._words & _TRIMS:
                yield from (each for clue in clues[:_MOST_CLUES_SCORED] for each in texts.spaced(clue.text))
            if self._words & _COUNTS_BYTES or (self._dialect == "mysql" and "length" in self._words):
                yield from ("é" * max(length - by, 1) for length in (*tested_lengths(clues), 1) for by in (0, 1))
            if tested_lengths(clues):
                yield ""
            yield from self._odd_texts(id_, clues)
        elif form in _MOMENTS:
            named = [span[0] for clue in clues if "-" in clue.text and (span := span_in(clue.text))]
            anchors = list(dict.fromkeys([datetime.combine(self.today, time.min), *named[:2]]))
            yield from edges.spans_from(anchors, self.spans_of(id_), has_time=form == Kind.TIMESTAMP)
            days = [each.date() for each in best if each and _USUAL_YEARS[0] < each.year < _USUAL_YEARS[1]]
            for day in dict.fromkeys([min(max(days, default=self.today), self.today), self.today]):
                yield from edges.calendar_edges(day)

    def _safe_digits(self, id_: ColumnId) -> int:
        """With no stated range, a long number could overflow a right query."""
        uses = {use for each in self.families[id_] for use in self._clues.uses.get(each, ())}
        if uses & {"mul", "pow", "exp"}:
            return 4
        return 6 if uses & {"sum", "add", "sub", "avg", "as decimal"} else 9

    def spans_of(self, id_: ColumnId) -> list[TimeSpan]:
        """The lengths of time at which a query may draw a line for this date."""
        numbers = day_gaps(self._usage.tests_of(id_))
        counted = [TimeSpan(number, unit) for number in numbers for unit in edges.units_in(self._words)]
        return list(dict.fromkeys(each for each in (*self._clues.spans, *counted) if each.amount))[:_MOST_SPANS]

    def twins(self, id_: ColumnId) -> list[tuple[Any, Any]]:
        """Pairs of values that a query may take for one, or whose sum it may take for nothing."""
        column, notation = self.columns[id_], self.notations[id_]
        pairs: list[tuple[Any, Any]] = []
        if notation.form == Kind.NUMBER and not self.is_label(id_):
            step = Fraction(1, 10 ** min(column.written_places, 2))
            pairs = [(100, exact(rest - 100)) for rest in (0, step, -step, 40 * step)] + [(100, exact(100 + step))]
        elif notation.form == Kind.TEXT and column.type.values is None and id_ not in self.documented:
            for text in dict.fromkeys([*filter(None, self.by_column[id_].best[:1]), "Ann Lee"[: column.length]]):
                pairs += [(text, other) for other in self._variants(id_, text)]
        if notation.form == Kind.NUMBER and self.uses(id_) & _CUTS_SPELLING:
            pairs += edges.numbers_alike_in_part(column, self._safe_digits(id_))
        elif notation.form in _MOMENTS and self.uses(id_) & _SPELLS_MOMENTS:
            pairs += edges.moments_alike_as_text(self._usual_moment(id_))
        fold = self._folding(column) or str
        stored = (self._fitting(notation, pair) for pair in pairs)
        return [(both[0], both[1]) for both in stored if len(both) == 2 and fold(str(both[0])) != fold(str(both[1]))]

    def _usual_moment(self, id_: ColumnId) -> datetime:
        """One that passes the column's tests, if any does."""
        passing = (self.notations[id_].meaning(each) for each in self.by_column[id_].best if each is not None)
        day = next((each for each in passing if isinstance(each, date)), self.today)
        return datetime(day.year, day.month, day.day)

    def _odd_texts(self, id_: ColumnId, clues: Sequence[Clue]) -> Iterator[str]:
        """Characters and lengths that no usual word has, for a function or a pattern that may mind them."""
        uses = self.uses(id_)
        if self._words & _MINDS_ACCENTS or any(clue.test.endswith("regex") for clue in clues):
            yield "Zoë"
        if self._words & _NAMES_CHARACTERS and uses & _REMOVES_CHARACTERS:
            numbers = {each.value for facts in self._facts for each in facts.constants}
            marks = (mark for mark in _UNPRINTED if ord(mark) in numbers)
            yield from (text for mark in marks for text in (f"a{mark}b", f"a{mark}"))
        if uses & _CUTS_SPELLING:
            yield from ("a" * int(use) + "z" for use in sorted(uses) if use.isdecimal() and len(use) < 4)

    def _variants(self, id_: ColumnId, text: str) -> Iterator[str]:
        if self._words & _MINDS_CASE:
            yield from (text.lower(), text.upper())
        if self._words & _TRIMS:
            yield from (*texts.spaced(text), text.replace(" ", "  "))
        if self._words & _CUTS_TEXT:
            yield from (f"{text}x", f"x{text}")
        marks = [clue.text for clue in self._usage.tests_of(id_) if not clue.test and 0 < len(clue.text) < 4]
        yield from (f"{text}{mark}x" for mark in marks[:3])
        yield from (f"{text[:1]}{mark}{text[1:]}" for mark in marks[:3])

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
                if isinstance(each, date)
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
            yield from edges.every_whole_number(column)[:12]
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

    def uses(self, id_: ColumnId) -> set[str]:
        """The functions and operators that its values go through."""
        return self._clues.uses.get(id_, set())

    def ruled_with(self, id_: ColumnId) -> list[ColumnId]:
        """The other columns that a rule compares it with."""
        linked = (each for link in self._rule_clues.links if id_ in link for each in link)
        return [each for each in dict.fromkeys(linked) if each != id_]

    def is_label(self, id_: ColumnId) -> bool:
        """Whether its values only identify rows."""
        table = self.schema.tables[id_[0]]
        return table.key == (id_[1],) or any(id_[1] in reference.columns for reference in table.references)

    def _fitting(self, notation: Notation, values: Iterable[Any]) -> list[Any]:
        column = notation.column
        stored = (cell for value in values for cell in notation.stored(value))
        return [each for each in dict.fromkeys(stored) if (each != "" or self._allows_empty) and _admits(column, each)]

    @cached_property
    def _allows_empty(self) -> bool:
        """Empty text is of interest only to a query that names it, or its length."""
        tests = self._clues.tests
        is_named = any(clue.text == "" and clue.test in ("=", "!=") for clue in tests)
        is_measured = min(tested_lengths(tests), default=2) < 2
        return is_named or is_measured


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
