"""A definition: one metric, under one reading of its choices, for one request.

A group exists when a row counts in it: the row passes a term's filter, and its amount is not NULL. The formula gives
the value of those groups alone, so a minimum charge bills no idle account. A request with no groups has one value,
which is the formula's even when no row counts.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

from bizsem.base.diagnostics import did_you_mean, usage_error
from bizsem.base.values import GRAINS, decimal_places
from bizsem.ir import build, rewrite
from bizsem.ir.nodes import Apply, Const, Expr, Fold, Op, Parameter, Rows, Select, Setting, Union
from bizsem.ir.policy import KNOWN_BY, Metric, Request, Revision, Settings, Term, Total, spell_revision
from bizsem.ir.schema import Schema
from bizsem.ir.types import Type, common_type


@dataclass(frozen=True)
class Definition:
    """Its terms' filters include the period and the cutoff, and their dimensions are those of `request.by`."""

    schema: Schema
    metric: Metric
    revision: Revision | None
    settings: Settings
    request: Request
    totals: tuple[Total, ...]
    formula: Expr

    @property
    def title(self) -> str:
        return self.metric.name + (f" revision {spell_revision(self.revision.id)}" if self.revision else "")

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        return tuple(term for total in self.totals for term in total.terms)

    @cached_property
    def expressions(self) -> tuple[Expr, ...]:
        return (self.formula, *(part for term in self.terms for part in term.expressions))

    @cached_property
    def is_ratio(self) -> bool:
        """Whether a total divides, so that the value can be undefined."""
        quotients = [node for node in rewrite.find(Apply, self.formula) if node.op == Op.DIV]
        return any(rewrite.find(Parameter, quotient.args[1]) for quotient in quotients)

    @cached_property
    def divides(self) -> bool:
        """Whether its value can be a decimal that never ends."""
        nodes = rewrite.find(Apply, self.formula, *(term.amount for term in self.terms))
        return any(node.op == Op.DIV and not _divides_evenly(node.args[1]) for node in nodes)

    @cached_property
    def group_types(self) -> tuple[Type, ...]:
        return tuple(
            common_type(*(term.group[index].type for term in self.terms)) for index in range(len(self.request.by))
        )

    def under(self, settings: Settings) -> Definition:
        """The same metric and request under another reading. Choices left out stay parameters."""
        return define(self.schema, self.metric, None, settings, self.request)

    def value_in(self, group: tuple[Expr, ...]) -> Expr:
        """The metric's value in one group, as a single expression."""
        totals: dict[Expr, Expr] = {total.parameter: _total_in(total, group) for total in self.totals}
        if not self.tells_absence_from_zero:
            return rewrite.replace(self.formula, totals)
        # A final rounding stays outermost, where a proof looks for it.
        unrounded, *rounding = build.operands(self.formula, Op.ROUND)
        value = build.if_(self.has_group(group), rewrite.replace(unrounded, totals), self.when_absent)
        return build.apply(Op.ROUND, value, *rounding) if rounding else value

    def has_group(self, group: tuple[Expr, ...]) -> Expr:
        """Whether some row counts in the group."""
        found = []
        for term in self.terms:
            has_amount = build.not_(build.is_null(term.amount))
            found.append(build.exists(term.var, term.where, has_amount, *map(build.alike, term.group, group)))
        return build.or_(*found)

    @cached_property
    def tells_absence_from_zero(self) -> bool:
        """Whether a group whose totals are zero may differ from one that does not exist, as under a minimum charge."""
        return bool(self.request.by) and not _vanishes(self.formula, {total.parameter for total in self.totals})

    @cached_property
    def when_absent(self) -> Expr:
        """What a result may show for a group that does not exist: zero, or NULL where the value is undefined."""
        on_zeros = rewrite.replace(self.formula, {total.parameter: build.ZERO for total in self.totals})
        if self.is_ratio:
            return build.if_(build.eq(on_zeros, build.ZERO), build.ZERO, build.NULL)
        return build.if_(build.is_null(on_zeros), build.NULL, build.ZERO)


def define(
    schema: Schema, metric: Metric, revision: Revision | None, settings: Settings, request: Request
) -> Definition:
    given: dict[str, Setting] = {**settings, KNOWN_BY.name: request.cutoff}
    given |= {name: day for name, day in request.parameters.items() if day}
    formula, totals = _settled(metric, given)
    for parameter in rewrite.find(Parameter, *_parts(formula, totals)):
        if parameter.name in request.parameters:
            flag = "--cutoff" if parameter.name == ":cutoff" else "--period"
            raise usage_error(f"{metric.name} reads {parameter.name}, which has no value", f"pass {flag}")
    totals = [replace(total, terms=tuple(_requested(term, request) for term in total.terms)) for total in totals]
    return Definition(schema, metric, revision, settings, request, tuple(totals), formula)


def _settled(metric: Metric, given: Mapping[str, Setting]) -> tuple[Expr, list[Total]]:
    """The formula and the totals under some settings, less the terms and totals that these switch off."""
    formula = rewrite.settle(metric.formula, given)
    totals = []
    for total in metric.totals:
        if total.parameter in rewrite.walk(formula):
            terms = (term.map(lambda part: rewrite.settle(part, given)) for term in total.terms)
            totals.append(replace(total, terms=tuple(t for t in terms if t.where not in (build.FALSE, build.NULL))))
    return formula, totals


def _parts(formula: Expr, totals: list[Total]) -> list[Expr]:
    return [formula, *(part for total in totals for term in total.terms for part in term.expressions)]


def unsettled(metric: Metric, settings: Settings) -> list[str]:
    """The choices that still matter under these settings."""
    still_read = {parameter.name for parameter in rewrite.find(Parameter, *_parts(*_settled(metric, settings)))}
    return [name for name in metric.choices if name in still_read]


def _requested(term: Term, request: Request) -> Term:
    where = term.where
    if request.period:
        day = _day_of(term, "a period")
        start, end = build.const(request.period.start), build.const(request.period.end)
        where = build.and_(where, build.apply(Op.GE, day, start), build.apply(Op.LT, day, end))
    return replace(term, where=where, dimensions=tuple(_dimensions(term, request.by)))


def _day_of(term: Term, need: str) -> Expr:
    if term.day is None:
        raise usage_error(
            f"{need} needs a date, but the term over {term.table} ({term.span}) has none",
            "give the term an `on` clause",
        )
    return term.day


def _dimensions(term: Term, by: tuple[str, ...]) -> Iterator[tuple[str, Expr]]:
    declared = dict(term.dimensions)
    for name in by:
        if name in GRAINS:
            day = _day_of(term, f"a split by {name}")
            yield name, day if name == "day" else build.apply(Op.START_OF, day, build.const(name))
        elif name in declared:
            yield name, declared[name]
        else:
            known = [*declared, *GRAINS]
            raise usage_error(
                f"cannot split by {name}: the term over {term.table} ({term.span}) has no such dimension",
                did_you_mean(name, known) or f"it can be split by {', '.join(known)}",
            )


def _total_in(total: Total, group: tuple[Expr, ...]) -> Expr:
    if not total.terms:
        return build.ZERO
    names = ("", *(name for name, _ in total.terms[0].dimensions))
    parts = []
    for term in total.terms:
        amount = term.amount if term.sign > 0 else build.apply(Op.NEG, term.amount)
        parts.append(Select(build.rows_of(term.var, term.where), (amount, *term.group), names))
    entry = build.row_of(None, "contribution", -1)
    amount, *labels = (
        build.field(entry, name, common_type(*(part.body[index].type for part in parts)))
        for index, name in enumerate(names)
    )
    rows = Rows(entry, Union(tuple(parts)), build.and_(*map(build.alike, labels, group)))
    return build.aggregate(Fold.COUNT_DISTINCT if total.distinct else Fold.SUM, rows, amount)


def _vanishes(formula: Expr, totals: Set[Expr]) -> bool:
    """True only if the formula is zero or NULL whenever all the totals are zero."""
    if isinstance(formula, Const):
        return not formula.value
    if not isinstance(formula, Apply):
        return formula in totals
    parts = [_vanishes(part, totals) for part in formula.args]
    match formula.op:
        case Op.MUL | Op.DIV:
            return any(parts)
        case Op.ROUND:
            return parts[0]
        case Op.IF:
            return all(parts[1:])
        case Op.ADD | Op.SUB | Op.NEG | Op.ABS | Op.LEAST | Op.GREATEST | Op.COALESCE:
            return all(parts)
    return False


def differs(one: Definition, other: Definition) -> Expr:
    """True on the ledgers where two definitions for one request disagree in some group."""
    if not one.request.by:
        return build.unlike(one.value_in(()), other.value_in(()))
    found = []
    for term in (*one.terms, *other.terms):
        var = build.row_of(term.table, "in group", -1)
        where, *group = (rewrite.replace(part, {term.var: var}) for part in (term.where, *term.group))
        found.append(build.exists(var, where, build.unlike(one.value_in(tuple(group)), other.value_in(tuple(group)))))
    return build.or_(*found)


def _divides_evenly(divisor: Expr) -> bool:
    value = divisor.value if isinstance(divisor, Const) else None
    return isinstance(value, int | Fraction) and value != 0 and decimal_places(1 / Fraction(value)) is not None
