"""IR expressions as SQL. A look-up becomes a LEFT JOIN where it can, and a subquery where it cannot."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from fractions import Fraction
from typing import Self

from bizsem.base.values import decimal_places
from bizsem.ir import build, rewrite
from bizsem.ir.nodes import (
    COMPARISONS,
    Aggregate,
    Apply,
    Binder,
    Call,
    Const,
    Expr,
    Field,
    Fold,
    Lookup,
    Op,
    Parameter,
    Rows,
    Var,
)
from bizsem.ir.resolution import MICROSECONDS_A_SECOND
from bizsem.ir.schema import Schema, Table
from bizsem.ir.types import Kind
from bizsem.sql.dialects import Dialect
from bizsem.sql.generation import numbers, texts
from bizsem.sql.generation.fragments import Fragment, Precedence, Spelling, predicate
from bizsem.sql.generation.preamble import Preamble

_LONG_JOIN = 70
_DAY_SECONDS = 86_400
_STRFTIME = {"year": "%Y", "month": "%m", "day": "%d"}
_FOLDS = {Fold.MIN: "MIN({0})", Fold.MAX: "MAX({0})", Fold.SUM: "COALESCE(SUM({0}), 0)"}


@dataclass
class FromClause:
    """One FROM clause, which gains joins as expressions need them."""

    table: str
    outer: FromClause | None
    aliases: dict[Expr, str]
    joins: list[str] = field(default_factory=list)

    def owner(self, row: Expr) -> FromClause | None:
        return self if row in self.aliases else self.outer.owner(row) if self.outer else None


def clauses(source: FromClause, conditions: Sequence[str]) -> list[str]:
    where = [f"{'  AND' if index else 'WHERE'} {condition}" for index, condition in enumerate(conditions)]
    return [f"FROM {source.table}", *source.joins, *where]


class Writer:
    def __init__(self, schema: Schema, spelling: Spelling, name_of: Callable[[Table], str] | None = None) -> None:
        self.schema, self.spelling, self.numbers = schema, spelling, numbers.Numbers(spelling)
        self.name_of = name_of or (lambda table: spelling.name(*table.path))
        self.parameters: Mapping[str, Fragment] = {}
        self.preamble = Preamble(schema, spelling)
        self._used: set[str] = set()

    @classmethod
    def for_data(cls, schema: Schema, dialect: Dialect, name_of: Callable[[Table], str]) -> Self:
        return cls(schema, Spelling(dialect, quote_all=True), name_of)

    def source(self, var: Var, outer: FromClause | None = None) -> FromClause:
        if outer is None:
            self._used = set()
        table = self.schema.tables[var.type.table or ""]
        alias = self._alias(var.name or table.name)
        return FromClause(self._aliased(self.name_of(table), alias), outer, {var: alias})

    def cross_join(self, source: FromClause, var: Var, relation: str) -> None:
        source.aliases[var] = self._alias(var.name)
        source.joins.append(f"CROSS JOIN {self._aliased(relation, source.aliases[var])}")

    def _aliased(self, relation: str, alias: str) -> str:
        return relation if relation == alias else relation + self.spelling.template("alias") + alias

    def _alias(self, wanted: str) -> str:
        base = re.sub("[^a-z0-9_]", "", wanted.lower()).lstrip("0123456789_") or "t"
        base = base if self.spelling.name(base) == base else "t" if base == "row" else f"{base}_row"
        alias = next(name for n in range(1, 10**6) if (name := f"{base}{n if n > 1 else ''}") not in self._used)
        self._used.add(alias)
        return alias

    def conditions(self, where: Expr, at: FromClause) -> list[str]:
        parts = build.operands(where, Op.AND) if where is not build.TRUE else ()
        return [self.condition(part, at).within(Precedence.AND if len(parts) > 1 else Precedence.OR) for part in parts]

    def condition(self, expr: Expr, at: FromClause) -> Fragment:
        return self.spelling.as_condition(self.expression(expr, at))

    def value(self, expr: Expr, at: FromClause) -> Fragment:
        """With any division carried out."""
        return self.numbers.plain(self.operand(expr, at))

    def operand(self, expr: Expr, at: FromClause) -> Fragment:
        return self.spelling.as_value(self.expression(expr, at))

    def expression(self, expr: Expr, at: FromClause) -> Fragment:
        match expr:
            case Const(value=bool() | str() | None as value):
                return self.spelling.constant(value)
            case Const(value=int() | Fraction() as number):
                return numbers.constant(number)
            case Const(value=date() as day):
                return self.spelling.constant(day)
            case Parameter():
                return Fragment(expr.name) if expr.name.startswith(":") else self.parameters[expr.name]
            case Field():
                return self._field(expr, at)
            case Aggregate():
                return self._aggregate(expr, at)
            case Call():
                return texts.call(self.spelling, expr.function.sql, [self.value(arg, at) for arg in expr.args])
        assert isinstance(expr, Apply), expr
        if expr.kind == Kind.BOOL and expr.op not in (Op.IF, Op.COALESCE):
            return self._test(expr, at)
        if expr.op in (Op.IF, Op.COALESCE, Op.LEAST, Op.GREATEST):
            return self._choice(expr, at)
        return self._arithmetic(expr, at) if expr.args[0].kind == Kind.NUMBER else self._calendar(expr, at)

    # Operators

    def _test(self, expr: Apply, at: FromClause) -> Fragment:
        op, first, last = expr.op, expr.args[0], expr.args[-1]
        if op in (Op.AND, Op.OR):
            parts = (self.condition(arg, at).within(Precedence.NOT) for arg in expr.args)
            return predicate(f" {op.name} ".join(parts), Precedence[op.name])
        if op == Op.NOT:
            if isinstance(first, Apply) and first.op == Op.IS_NULL:
                return self._is_null(first.args[0], at, negated=True)
            return predicate(f"NOT {self.condition(first, at).within(Precedence.SUM)}", Precedence.NOT)
        if op == Op.IS_NULL:
            return self._is_null(first, at, negated=False)
        if op in COMPARISONS:
            left, right = self._compared(first, last, at), self._compared(last, first, at)
            if op in (Op.EQ, Op.NE):
                left, right = texts.kept_apart(self.spelling, [left, right])
            return self.numbers.compare(left, op.replace("!=", "<>"), right)
        assert op == Op.IN and isinstance(last, Const) and isinstance(last.value, tuple), expr
        subject, members = self._compared(first, last, at), [build.const(member) for member in last.value]
        if subject.over or not members:
            return self.condition(build.or_(build.ne(first, first), *(build.eq(first, m) for m in members)), at)
        subject, *listed = texts.kept_apart(self.spelling, [subject, *(self.value(each, at) for each in members)])
        return predicate(f"{subject.within(Precedence.SUM)} IN ({', '.join(each.text for each in listed)})")

    def _compared(self, expr: Expr, other: Expr, at: FromClause) -> Fragment:
        value = self.operand(expr, at)
        if isinstance(expr, Field) and expr.kind == Kind.TEXT and isinstance(other, Const):
            column = self.schema.tables[expr.row.type.table or ""].columns[expr.column]
            return texts.beside_a_constant(self.spelling, column, value)
        if isinstance(expr, Call) and expr.kind == Kind.TEXT:
            return texts.exactly(self.spelling, value)
        return value

    def _is_null(self, expr: Expr, at: FromClause, negated: bool) -> Fragment:
        if isinstance(expr, Lookup):
            table = self.schema.tables[expr.type.table or ""]
            required = [name for name in (*table.key, *table.columns) if not table.columns[name].nullable]
            if not required or self._joined(expr, at) is None:
                found = build.aggregate(Fold.EXISTS, expr.rows)
                return self.condition(found if negated else build.not_(found), at)
            expr = table.columns[required[0]].of(expr)
        value = self.operand(expr, at)
        text = f"SIGN({value.text}) + SIGN({value.over.text})" if value.over else value.within(Precedence.SUM)
        return predicate(f"{text} IS {'NOT ' * negated}NULL")

    def _choice(self, expr: Apply, at: FromClause) -> Fragment:
        one, other = (self.operand(arg, at) for arg in expr.args[-2:])
        if expr.op == Op.COALESCE and not (one.over or other.over):
            return self.numbers.one_of("COALESCE({0}, {1})", [one, other])
        if expr.op in (Op.IF, Op.COALESCE):
            test = expr.args[0] if expr.op == Op.IF else build.not_(build.is_null(expr.args[0]))
            return self.numbers.one_of(f"CASE WHEN {self._braced(test, at)} THEN {{0}} ELSE {{1}} END", [one, other])
        # Dialects disagree on whether LEAST skips NULL.
        first, second = (self._braced(build.apply(op, *expr.args), at) for op in (Op.LE, Op.GT))
        template = f"CASE WHEN {first} THEN {{0}} WHEN {second} THEN {{1}} END"
        return self.numbers.one_of(template, [one, other] if expr.op == Op.LEAST else [other, one])

    def _braced(self, condition: Expr, at: FromClause) -> str:
        return self.condition(condition, at).text.replace("{", "{{").replace("}", "}}")

    def _arithmetic(self, expr: Apply, at: FromClause) -> Fragment:
        first, last = self.operand(expr.args[0], at), expr.args[-1]
        match expr.op, expr.args:
            case Op.NEG, _:
                return self.numbers.negate(first)
            case Op.ABS, _:
                return self.numbers.absolute(first)
            case Op.ROUND, (_, Const(value=int() as places), Const(value=str() as mode)):
                return self.numbers.round(first, places, mode)
            case Op.REMAINDER, _:
                divisor = self.value(last, at)
                text = divisor.text if isinstance(last, Const) and last.value else f"NULLIF({divisor.text}, 0)"
                remainder = self.spelling.template("whole remainder", first, text)
                return Fragment(remainder, largest=divisor.largest, digits=min(first.digits, divisor.digits))
            case Op.MUL, _:
                return self.numbers.multiply(first, self.operand(last, at))
            case Op.DIV, (_, Const(value=int() | Fraction() as divisor)) if divisor and _terminates(
                1 / Fraction(divisor)
            ):
                return self.numbers.multiply(first, numbers.constant(1 / Fraction(divisor)))
            case Op.DIV, _:
                return self.numbers.divide(first, self.operand(last, at), not (isinstance(last, Const) and last.value))
        return self.numbers.add(first, expr.op, self.operand(last, at))

    def _calendar(self, expr: Apply, at: FromClause) -> Fragment:
        spell, first, last = self.spelling, self.value(expr.args[0], at), expr.args[-1]
        unit = "days" if expr.args[0].kind == Kind.DATE else "seconds"
        option = str(last.value) if isinstance(last, Const) else ""
        match expr.op:
            case Op.SHIFT if last.type.scale:
                # In two steps, since some engines count microseconds in 32 bits.
                whole = build.apply(Op.ROUND, last, build.ZERO, build.const("floor"))
                rest = build.apply(Op.MUL, build.apply(Op.SUB, last, whole), build.const(MICROSECONDS_A_SECOND))
                shifted = Fragment(spell.template("add seconds", first, self.value(whole, at)))
                return Fragment(spell.template("add microseconds", shifted, self.value(rest, at)))
            case Op.SHIFT:
                return Fragment(spell.template(f"add {unit}", first, self.value(last, at)))
            case Op.DISTANCE if expr.type.scale:
                text = spell.template("microseconds between", first, self.value(last, at))
                microseconds = replace(numbers.count(text), largest=10**18 - 1)
                return self.numbers.multiply(microseconds, numbers.constant(Fraction(1, MICROSECONDS_A_SECOND)))
            case Op.DISTANCE:
                text = spell.template(f"{unit} between", first, self.value(last, at))
                return numbers.whole(text, 10**7) if unit == "days" else replace(numbers.count(text), largest=10**12)
            case Op.WEEKDAY:
                return numbers.whole(spell.template("weekday", first), 7)
            case Op.DATE_PART:
                return numbers.whole(spell.template("part", first, part=option, code=_STRFTIME[option]), 9999)
            case Op.ADD_MONTHS:
                return Fragment(spell.template("add months", first, self.value(last, at)))
            case Op.MONTH_END:
                return Fragment(spell.template("month end", first))
            case Op.START_OF:
                return first if option == "day" else Fragment(spell.template(option, first))
            case Op.TO_UTC:
                return self._converted(first, option, "UTC")
        assert expr.op in (Op.LOCAL_DAY, Op.TIME_OF_DAY), expr
        stored, *zone = build.operands(expr.args[0], Op.TO_UTC)
        source = str(zone[0].value) if zone and isinstance(zone[0], Const) else "UTC"
        shown = self._converted(self.value(stored, at), source, option)
        if expr.op == Op.TIME_OF_DAY:
            return numbers.whole(spell.template("time of day", shown), _DAY_SECONDS)
        return Fragment(spell.template("day", shown))

    def _converted(self, moment: Fragment, source: str, target: str) -> Fragment:
        if source == target:
            return moment
        if source != "UTC" and self.spelling.dialect.reads_clock_changes_early:
            return self._converted(self._latest_instant(moment, source), "UTC", target)
        return self._shown_in(moment, source, target)

    def _shown_in(self, moment: Fragment, source: str, target: str) -> Fragment:
        spell = self.spelling
        return Fragment(spell.template("convert", moment, source=spell.text(source), target=spell.text(target)))

    def _latest_instant(self, wall: Fragment, zone: str) -> Fragment:
        """By the next day's offset if that shows this wall time, else by the previous day's."""

        def by_offset(seconds: int) -> Fragment:
            instant = self._shown_in(Fragment(self.spelling.template("add seconds", wall, seconds)), zone, "UTC")
            return Fragment(self.spelling.template("add seconds", instant, -seconds))

        late, early = by_offset(_DAY_SECONDS), by_offset(-_DAY_SECONDS)
        shows = f"{self._shown_in(late, 'UTC', zone).text} = {wall.within(Precedence.SUM)}"
        return Fragment(f"CASE WHEN {shows} THEN {late.text} ELSE {early.text} END")

    # Rows

    def _field(self, expr: Field, at: FromClause) -> Fragment:
        if expr.row.type.table is None:  # a step of time
            home = at.owner(expr.row)
            assert home is not None
            return Fragment(f"{home.aliases[expr.row]}.{expr.column}")
        column, row = self.schema.tables[expr.row.type.table].columns[expr.column], expr.row
        owner = self._joined(row, at) if isinstance(row, Lookup) else at.owner(row)
        if owner:
            text = f"{owner.aliases[row]}.{self.spelling.name(column.name)}"
        else:
            assert isinstance(row, Lookup)
            text = self._looked_up(row, column.name, at)
        if column.sql_type == "TIMESTAMPTZ":
            return Fragment(self.spelling.template("instant", text))
        if column.type.kind == Kind.TEXT:
            return texts.cell(self.spelling, column, Fragment(text))
        return self.numbers.column(text, column) if column.type.kind == Kind.NUMBER else Fragment(text)

    def _looked_up(self, row: Lookup, column: str, at: FromClause) -> str:
        spell, inner = self.spelling, self.source(row.rows.var, at)
        cell, order = (
            f"{inner.aliases[row.rows.var]}.{spell.name(column)}",
            [self.value(p, inner).text for p in row.body],
        )
        if not order:
            return self._subquery(cell, row.rows, inner)
        if extreme := spell.template("extreme row", cell, ", ".join(order), end="MAX" if row.latest else "MIN"):
            return self._subquery(extreme, row.rows, inner)
        keys = ", ".join(key + " DESC" * row.latest for key in order)
        return self._subquery(cell, row.rows, inner, f" ORDER BY {keys} {spell.template('first row')}")

    def _subquery(self, selected: str, rows: Rows, inner: FromClause, tail: str = "") -> str:
        where = " AND ".join(self.conditions(rows.where, inner))
        clauses = [
            f"SELECT {selected} FROM",
            inner.table,
            *map(str.strip, inner.joins),
            *([f"WHERE {where}"] if where else []),
        ]
        return f"({' '.join(clauses)}{tail})"

    def _aggregate(self, expr: Aggregate, at: FromClause) -> Fragment:
        rows, inner = expr.rows, self.source(expr.rows.var, at)
        conditions = build.operands(rows.where, Op.AND)
        others = [c for c in conditions if not build.is_op(build.not_(c), Op.SAME_ROW)]
        if len(others) < len(conditions):  # only keys ask for another row, and there a row matches itself
            return predicate(f"{self._subquery('COUNT(*)', build.rows_of(rows.var, build.and_(*others)), inner)} > 1")
        if expr.fold == Fold.EXISTS:
            return predicate(f"EXISTS {self._subquery('1', rows, inner)}", Precedence.ATOM)
        if expr.fold == Fold.COUNT:
            return numbers.count(self._subquery("COUNT(*)", rows, inner))
        value = self.value(expr.body[0], inner)
        if expr.body[0].free and rows.var not in expr.body[0].free:
            # SQL would take an aggregate of outer columns alone for the outer query's.
            own = next(iter(self.schema.tables[rows.var.type.table or ""].columns))
            cell = f"{inner.aliases[rows.var]}.{self.spelling.name(own)}"
            value = replace(value, text=f"CASE WHEN {cell} IS NULL OR {cell} IS NOT NULL THEN {value.text} END")
        if expr.fold == Fold.COUNT_DISTINCT:
            return numbers.count(self._subquery(f"COUNT(DISTINCT {value.text})", rows, inner))
        text = self._subquery(_FOLDS[expr.fold].format(value.text), rows, inner)
        return (
            self.numbers.total(text, value)
            if expr.fold == Fold.SUM
            else replace(value, text=text, binding=Precedence.ATOM)
        )

    def _joined(self, lookup: Lookup, at: FromClause) -> FromClause | None:
        """The FROM clause that has the look-up as a join, if it can be one."""
        owners = [at.owner(var) for var in lookup.free]
        home = owners[0] if owners and all(owner is owners[0] for owner in owners) else None
        if home is None or lookup in home.aliases:
            return home
        var, started = lookup.rows.var, _as_of(lookup)
        inner = [node for node in rewrite.walk(lookup.rows.where, into_binders=False) if isinstance(node, Binder)]
        if (lookup.body and not started) or not all(
            isinstance(n, Lookup) and var not in n.free and self._joined(n, home) for n in inner
        ):
            return None
        table = self.schema.tables[var.type.table or ""]
        read = rewrite.columns_read(*build.operands(lookup.rows.where, Op.AND)[:1])[:2]
        roles = (r.name for r in self.schema.referring_to(table.name) if r.name and (r.table, r.columns[0]) in read)
        alias = home.aliases[lookup] = self._alias(var.name or next(roles, table.name))
        scope = FromClause("", home, {var: alias})
        kind, relation, conditions = "LEFT JOIN", self.name_of(table), self.conditions(lookup.rows.where, scope)
        if started:
            kind, relation, conditions = self._in_force(lookup, started, scope)
        lines = [" AND ".join(conditions)] if sum(map(len, conditions)) < _LONG_JOIN else conditions
        home.joins += [f"{kind} {self._aliased(relation, alias)} ON {lines[0]}", *(f"  AND {c}" for c in lines[1:])]
        return home

    def _in_force(self, lookup: Lookup, started: Apply, scope: FromClause) -> tuple[str, str, list[str]]:
        """The latest row that has started, without a subquery for each row that asks."""
        var, spell = lookup.rows.var, self.spelling
        alias, conditions = scope.aliases[var], build.operands(lookup.rows.where, Op.AND)
        own = [condition for condition in conditions if condition.free == (var,)]
        linked = [condition for condition in conditions if condition not in own]
        table = self.name_of(self.schema.tables[var.type.table or ""])
        rows = (
            table
            + spell.template("alias")
            + alias
            + (f" WHERE {' AND '.join(self.conditions(build.and_(*own), scope))}" if own else "")
        )
        on = self.conditions(build.and_(*linked), scope)
        if spell.dialect.has_asof_join:
            return "ASOF LEFT JOIN", f"(SELECT * FROM {rows})" if own else table, on
        start, moment = (self.value(side, scope).within(Precedence.SUM) for side in started.args)
        keys = ", ".join(self.value(build.operands(c, Op.EQ)[0], scope).text for c in linked if c is not started)
        window = f"LEAD({start}) OVER ({f'PARTITION BY {keys} ' if keys else ''}ORDER BY {start}) AS superseded_on"
        ends = f"({alias}.superseded_on IS NULL OR {moment} < {alias}.superseded_on)"
        return "LEFT JOIN", f"(SELECT {alias}.*, {window} FROM {rows})", [*on, ends]


def _terminates(number: Fraction) -> bool:
    places = decimal_places(number)
    return places is not None and places <= 6


def _as_of(lookup: Lookup) -> Apply | None:
    """`start <= moment`, if the look-up is the latest start among rows that are otherwise matched by equality."""
    var, started = lookup.rows.var, []
    for condition in build.operands(lookup.rows.where, Op.AND):
        if condition.free == (var,):
            continue
        if not isinstance(condition, Apply) or condition.op not in (Op.EQ, Op.LE):
            return None
        if condition.args[0].free != (var,) or var in condition.args[1].free:
            return None
        started += [condition] if condition.op == Op.LE else []
    return started[0] if lookup.latest and len(started) == 1 and lookup.body == started[0].args[:1] else None
