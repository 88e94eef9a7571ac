"""Encode IR over a universe."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime
from typing import Any, TypeAlias

from bizsem.ir.nodes import (
    Aggregate,
    Apply,
    Const,
    Expr,
    Field,
    Fold,
    Lateral,
    Lookup,
    Op,
    Parameter,
    Relation,
    Rows,
    Scan,
    Select,
    Union,
    Unit,
    Var,
)
from bizsem.ir.types import Kind
from bizsem.smt import operators
from bizsem.smt.calendar import SECONDS_A_DAY, tabulated
from bizsem.smt.terms import Symbol, Term, TooManyTerms, sort_of
from bizsem.smt.universe import Origin, Symbolic, SymbolicRow, Universe

Bindings: TypeAlias = Mapping[Var, SymbolicRow]
_CALENDAR = (Op.LOCAL_DAY, Op.TO_UTC, Op.START_OF, Op.DATE_PART)
_NULL = Symbolic(True, False)


class Encoder:
    """With `endless_calendar`, a shift past the years 1 to 9999 gives a date, as in DuckDB, and not NULL."""

    def __init__(self, universe: Universe, endless_calendar: bool = False, most_steps: float = math.inf) -> None:
        self.universe, self.terms = universe, universe.terms
        self.roundings: dict[Term, tuple[Term, list[Any]]] = {}  # what each rounds, and its places and mode
        self._endless_calendar = endless_calendar
        self._steps_left = most_steps  # work on constant rows makes no terms, so the limit on those misses it
        self._infinity: Symbol | None = None
        self._is_infinite: dict[Symbol, Term] = {}
        self._ordinals: dict[SymbolicRow, int] = {}
        self._done: dict[tuple[object, ...], Any] = {}

    def assume_rules(self) -> None:
        for rule in self.universe.schema.rules:
            value = self.value(rule.condition, {})
            self.universe.assumptions.append((Origin(rule.name, rule.span), self.terms.any(value.null, value.value)))

    def holds(self, condition: Expr, bound: Bindings | None = None) -> Term:
        value = self.value(condition, bound or {})
        return self.terms.all(self.terms.no(value.null), value.value)

    def value(self, node: Expr, bound: Bindings) -> Symbolic:
        key = (node, *[bound[var] for var in node.free])
        if key not in self._done:
            self._spend(1)
            self._done[key] = self._value(node, bound)
        result: Symbolic = self._done[key]
        return result

    def is_infinite(self, term: Term) -> Term:
        """Whether a float's division by zero flows into a number. No arithmetic cancels it: 0 * inf is NaN."""
        if self._infinity is None or not isinstance(term, Symbol):
            return False
        if term not in self._is_infinite:
            if term.head == "ite":
                self._is_infinite[term] = self.terms.ite(term.args[0], *map(self.is_infinite, term.args[1:]))
            else:
                self._is_infinite[term] = self.terms.any(term is self._infinity, *map(self.is_infinite, term.args))
        return self._is_infinite[term]

    def _spend(self, steps: int) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise TooManyTerms

    def _value(self, node: Expr, bound: Bindings) -> Symbolic:
        match node:
            case Const(value=value) if not isinstance(value, tuple):
                return self.universe.constant(value)
            case Parameter():  # left open, it stands for any value
                has_fractions = node.kind in (Kind.NUMBER, Kind.TIMESTAMP) and node.type.scale != 0
                sort = "Bool" if node.kind == Kind.BOOL else "Real" if has_fractions else "Int"
                return Symbolic(self.terms.declare("Bool"), self.terms.declare(sort))
            case Apply(op=Op.ORDINAL | Op.ARBITRARY):
                return Symbolic(False, self._unspecified(node, bound))
            case Field():
                return self._row(node.row, bound)[1].cell(node.column)
            case Apply():
                return self._apply(node, bound)
        assert isinstance(node, Aggregate), node
        return self._aggregate(node, bound)

    def _unspecified(self, node: Apply, bound: Bindings) -> Term:
        if node.op == Op.ARBITRARY and len(node.args) == 1:
            self._infinity = self.terms.declare("Real") if self._infinity is None else self._infinity
            return self._infinity
        rows = [self._row(arg, bound)[1] for arg in node.args if isinstance(arg, Var | Lookup)]
        if node.op == Op.ORDINAL:
            return self._ordinals.setdefault(rows[0], len(self._ordinals))
        key = (node.op, node.args[0], *rows)
        if key not in self._done:
            self._done[key] = self.terms.declare("Int")
        number: Term = self._done[key]
        return number

    def _choose(self, condition: Term, then: Symbolic, otherwise: Symbolic) -> Symbolic:
        null = self.terms.ite(condition, then.null, otherwise.null)
        if then.null is True or otherwise.null is True:  # the value of a certain NULL may be of any sort
            return Symbolic(null, otherwise.value if then.null is True else then.value)
        return Symbolic(null, self.terms.ite(condition, then.value, otherwise.value))

    def _apply(self, node: Apply, bound: Bindings) -> Symbolic:
        t = self.terms
        if node.args[0].kind == Kind.ROW:
            found, rows = zip(*(self._row(arg, bound) for arg in node.args), strict=True)
            if node.op == Op.IS_NULL:
                return Symbolic(False, t.no(found[0]))
            return Symbolic(False, t.all(*found, t.eq(rows[0].position, rows[1].position)))
        if node.op not in (Op.AND, Op.OR, Op.IF, Op.COALESCE, Op.IS_NULL):
            return self._strict(node, bound)
        args = [self.value(arg, bound) for arg in node.args]
        match node.op:
            case Op.IF:
                return self._choose(self.holds(node.args[0], bound), args[1], args[2])
            case Op.COALESCE:
                return self._choose(args[0].null, args[1], Symbolic(args[0].null is True, args[0].value))
            case Op.IS_NULL:
                return Symbolic(False, args[0].null)
        unknown = t.any(*(arg.null for arg in args))
        if node.op == Op.AND:
            not_false = t.all(*(t.any(arg.null, arg.value) for arg in args))
            return Symbolic(t.all(not_false, unknown), not_false)
        true = t.any(*(t.all(t.no(arg.null), arg.value) for arg in args))
        return Symbolic(t.all(t.no(true), unknown), true)

    def _strict(self, node: Apply, bound: Bindings) -> Symbolic:
        t, last = self.terms, node.args[-1]
        split = operators.OPTIONS_FROM.get(node.op, len(node.args))
        if isinstance(last, Const) and isinstance(last.value, tuple):
            args = [self.value(node.args[0], bound), *map(self.universe.constant, last.value)]
        else:
            args = [self.value(arg, bound) for arg in node.args[:split]]
        null = t.any(*(arg.null for arg in args))
        if null is True:
            return _NULL
        options = [option.value for option in node.args[split:] if isinstance(option, Const)]
        value = operators.strict(t, node.op, [arg.value for arg in args], options, self.universe.years)
        if self.universe.exhaustive and node.op in _CALENDAR:
            value = self._as_function(node.op, str(options[0]), args[0].value, value)
        elif node.op == Op.ROUND and isinstance(value, Symbol):
            self.roundings[value] = args[0].value, options
        elif node.op == Op.MUL and self._infinity is not None and not isinstance(value, Symbol):
            value = t.ite(t.any(*(self.is_infinite(arg.value) for arg in args)), self._infinity, value)
        elif node.op == Op.DIV:
            null = t.any(null, t.eq(args[1].value, 0))
        elif node.op == Op.SHIFT and not self._endless_calendar:
            ends = (date.min, date.max) if node.kind == Kind.DATE else (datetime.min, datetime.max)
            null = t.any(null, t.no(t.within(value, *(self.universe.constant(end).value for end in ends))))
        return Symbolic(null, value)

    def _as_function(self, op: Op, option: str, argument: Term, formula: Term) -> Term:
        """For proofs: that equal dates give equal results then needs no arithmetic."""
        t, universe = self.terms, self.universe
        first, last = (day.toordinal() for day in universe.years)
        is_zoned = op in (Op.LOCAL_DAY, Op.TO_UTC) and option != "UTC"
        is_known = t.within(argument, (first + 1) * SECONDS_A_DAY, (last - 1) * SECONDS_A_DAY) if is_zoned else True
        if is_known is True and not isinstance(formula, Symbol):
            return formula
        whole = operators.whole_seconds(t, argument)  # days and offsets change on whole seconds
        result: Term = t.call(f"{op} {option}", whole)
        if op == Op.TO_UTC and sort_of(argument) == "Real":
            result = t.add(result, t.sub(argument, whole))
        holds = t.eq(result, formula)
        if is_zoned:  # beyond the known years, any offset of less than a day may hold
            reach = (t.add(argument, by * SECONDS_A_DAY) for by in (-2 if op == Op.LOCAL_DAY else -1, 1))
            is_near = t.within(t.mul(result, SECONDS_A_DAY) if op == Op.LOCAL_DAY else result, *reach)
            holds = t.implies(is_known, holds) if universe.dates_stay_in_years else t.ite(is_known, holds, is_near)
        elif option in ("month", "quarter", "year") and universe.dates_stay_in_years:
            table = tabulated(
                t, argument, first, last, lambda day: operators.strict(t, op, [day], [option], universe.years)
            )
            holds = t.implies(t.within(argument, first, last), t.eq(result, table))
        universe.assumptions.append((None, holds))
        return result

    def _matches(self, rows: Rows, bound: Bindings) -> Iterator[tuple[Term, SymbolicRow, Bindings]]:
        self._spend(len(source := self._relation(rows.source, bound)))
        for row in source:
            inner = {**bound, rows.var: row}
            matches = self.terms.all(row.present, self.holds(rows.where, inner))
            if matches is not False:
                yield matches, row, inner

    def _relation(self, node: Relation, bound: Bindings) -> Sequence[SymbolicRow]:
        if isinstance(node, Scan):
            return self.universe.slots[node.table]
        key = (node, *[bound[var] for var in node.free])
        if key not in self._done:
            self._done[key] = self._derive(node, bound)
        rows: Sequence[SymbolicRow] = self._done[key]
        return rows

    def _derive(self, node: Relation, bound: Bindings) -> Sequence[SymbolicRow]:
        def copy(row: SymbolicRow, guard: Term = True) -> SymbolicRow:
            self._spend(1)
            return SymbolicRow(self.terms.all(guard, row.present), row.position, row.cell)

        match node:
            case Unit():
                return [SymbolicRow(True, 0, lambda _: _NULL)]
            case Union():
                return [copy(row) for part in node.parts for row in self._relation(part, bound)]
            case Lateral():
                outer = self._matches(node.rows, bound)
                return [copy(row, guard) for guard, _, inner in outer for row in self._relation(node.inner, inner)]
        assert isinstance(node, Select), node
        columns = dict(zip(node.names, node.body, strict=True))

        def projected(matches: Term, row: SymbolicRow, inner: Bindings) -> SymbolicRow:
            return SymbolicRow(matches, row.position, lambda name: self.value(columns[name], inner))

        return [projected(*match) for match in self._matches(node.rows, bound)]

    def _aggregate(self, node: Aggregate, bound: Bindings) -> Symbolic:
        t, matches = self.terms, list(self._matches(node.rows, bound))
        if not node.body:
            guards = [guard for guard, _, _ in matches]
            return Symbolic(False, t.any(*guards) if node.fold == Fold.EXISTS else t.count(guards))
        values = ((guard, self.value(node.body[0], inner)) for guard, _, inner in matches)
        entries = [(t.all(guard, t.no(each.null)), each.value) for guard, each in values if each.null is not True]
        if node.fold == Fold.SUM:
            return Symbolic(False, t.add(*(t.ite(guard, value, 0) for guard, value in entries)))
        if node.fold == Fold.COUNT_DISTINCT:
            firsts = (
                t.all(guard, *(t.no(t.all(seen, t.eq(earlier, value))) for seen, earlier in entries[:index]))
                for index, (guard, value) in enumerate(entries)
            )
            return Symbolic(False, t.count(firsts))
        best = _NULL
        for guard, value in entries:
            wins = guard
            if best.null is not True:
                beats = t.lt(value, best.value) if node.fold == Fold.MIN else t.lt(best.value, value)
                wins = t.all(guard, t.any(best.null, beats))
            best = self._choose(wins, Symbolic(False, value), best)
        return best

    def _row(self, node: Expr, bound: Bindings) -> tuple[Term, SymbolicRow]:
        """Whether the row exists, and the row."""
        if isinstance(node, Var):
            return True, bound[node]
        assert isinstance(node, Lookup), node
        key = (node, *[bound[var] for var in node.free])
        if key not in self._done:
            self._done[key] = self._lookup(node, bound)
        row: SymbolicRow = self._done[key]
        return row.present, row

    def _lookup(self, node: Lookup, bound: Bindings) -> SymbolicRow:
        t, matches = self.terms, list(self._matches(node.rows, bound))
        found = t.any(*(guard for guard, _, _ in matches))
        keys = [[self.value(part, inner).value for part in node.body] for _, _, inner in matches]
        chosen = []
        for index, (guard, row, _) in enumerate(matches):
            rivals = [(matches[at][0], keys[at]) for at in range(index + 1, len(matches))] if node.body else []
            self._spend(len(rivals))
            beaten = (t.all(rival, self._beats(key, keys[index], node.latest)) for rival, key in rivals)
            chosen.append((t.all(guard, t.no(t.any(*beaten))), row))

        def merged(read: Any) -> Symbolic:
            """The first chosen row's: a row that no later one beats, and that follows none such, is the best."""
            result: Symbolic = read(chosen[-1][1]) if chosen else _NULL
            for guard, row in reversed(chosen[:-1]):
                result = self._choose(guard, read(row), result)
            return Symbolic(t.any(t.no(found), result.null), result.value)

        position = merged(lambda row: Symbolic(False, row.position)).value if chosen else -1
        return SymbolicRow(found, position, lambda column: merged(lambda row: row.cell(column)))

    def _beats(self, one: list[Term], other: list[Term], latest: bool) -> Term:
        t = self.terms
        beats: Term = False
        for mine, theirs in reversed(list(zip(one, other, strict=True))):
            beats = t.any(t.lt(theirs, mine) if latest else t.lt(mine, theirs), t.all(t.eq(mine, theirs), beats))
        return beats
