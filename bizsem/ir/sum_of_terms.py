"""The kind of definition that policies state: a formula over totals, each of them a sum or a distinct count of terms.

It assumes a metric that compiled. `define` guarantees that the terms' filters include the period and the cutoff, that
their dimensions are those of `request.by`, and that no term or total is left which the settings switch off.

Only what must know the arithmetic reaches past `Definition`, through `as_sum`: its SQL, its obligations, its float
noise and its wording.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, partial
from typing import Self

from bizsem.base.diagnostics import did_you_mean, usage_error
from bizsem.base.values import GRAINS, Number, decimal_places, exact
from bizsem.ir import build, rewrite
from bizsem.ir.definition import Contribution, Contributor, Definition, Evaluate, GroupExpr
from bizsem.ir.nodes import Apply, Const, Expr, Fold, Op, Parameter, Rows, Select, Setting, Union
from bizsem.ir.policy import KNOWN_BY, Metric, Request, Revision, Settings, Term, Total
from bizsem.ir.schema import Schema
from bizsem.ir.types import common_type


@dataclass(frozen=True)
class SumOfTerms(Definition):
    totals: tuple[Total, ...]
    formula: Expr  # over the totals' parameters, group by group

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        return tuple(term for total in self.totals for term in total.terms)

    @cached_property
    def contributors(self) -> Sequence[Contributor]:
        """One for each term, in order."""
        pairs = [(total, term) for total in self.totals for term in total.terms]
        return tuple(_contributor(total, term, number) for number, (total, term) in enumerate(pairs, 1))

    @cached_property
    def expressions(self) -> Sequence[Expr]:
        return tuple(_parts(self.formula, self.totals))

    def value_in(self, group: GroupExpr) -> Expr:
        totals: dict[Expr, Expr] = {total.parameter: _total_in(total, group) for total in self.totals}
        if not self.tells_absence_from_zero:
            return rewrite.replace(self.formula, totals)
        # A final rounding stays outermost, where a proof looks for it.
        unrounded, *rounding = build.operands(self.formula, Op.ROUND)
        value = build.if_(self.has_group(group), rewrite.replace(unrounded, totals), self.when_absent)
        if rounding:
            return build.apply(Op.ROUND, value, *rounding)
        return value

    def combine(self, contributions: Sequence[Contribution], evaluate: Evaluate) -> Number | None:
        totals = {total.parameter.name: total_of(total, contributions) for total in self.totals}
        value = evaluate(self.formula, totals)
        return None if value is None else exact(value)

    @cached_property
    def when_absent(self) -> Expr:
        on_zeros = rewrite.replace(self.formula, {total.parameter: build.ZERO for total in self.totals})
        if self.is_ratio:
            return build.if_(build.eq(on_zeros, build.ZERO), build.ZERO, build.NULL)
        return build.if_(build.is_null(on_zeros), build.NULL, build.ZERO)

    @cached_property
    def tells_absence_from_zero(self) -> bool:
        """As under a minimum charge."""
        return bool(self.request.by) and not _vanishes(self.formula, {total.parameter for total in self.totals})

    @cached_property
    def is_ratio(self) -> bool:
        quotients = [node for node in rewrite.find(Apply, self.formula) if node.op == Op.DIV]
        return any(rewrite.find(Parameter, quotient.args[1]) for quotient in quotients)

    @cached_property
    def divides(self) -> bool:
        nodes = rewrite.find(Apply, self.formula, *self.amounts)
        return any(node.op == Op.DIV and not _divides_evenly(node.args[1]) for node in nodes)

    @property
    def is_rounded(self) -> bool:
        return build.is_op(self.formula, Op.ROUND)

    @property
    def is_additive(self) -> bool:
        return not any(total.distinct for total in self.totals) and _is_linear(self.formula)

    def under(self, settings: Settings) -> SumOfTerms:
        return define(self.schema, self.metric, None, settings, self.request)

    def mapped(self, change: Callable[[Expr], Expr]) -> Self:
        totals = tuple(total.map(lambda term: term.map(change)) for total in self.totals)
        return replace(self, totals=totals, formula=change(self.formula))

    def regrouped(self, by: tuple[str, ...], relabel: Callable[[GroupExpr], GroupExpr]) -> Self:
        def regroup(term: Term) -> Term:
            return replace(term, dimensions=tuple(zip(by, relabel(term.group), strict=True)))

        totals = tuple(total.map(regroup) for total in self.totals)
        return replace(self, request=replace(self.request, by=by), totals=totals)

    def with_amounts(self, change: Callable[[Expr], Expr]) -> Self:
        """Every term adds its changed amount. A distinct count stays as it is."""

        def added(term: Term) -> Term:
            return replace(term, sign=1, amount=change(term.amount))

        return replace(self, totals=tuple(total if total.distinct else total.map(added) for total in self.totals))


def as_sum(definition: Definition) -> SumOfTerms:
    """For code that knows only this kind. Another kind must fail there, and not be taken for a sum."""
    if not isinstance(definition, SumOfTerms):
        raise NotImplementedError(f"this step knows only sums of terms, and not {type(definition).__name__}")
    return definition


def total_of(total: Total, contributions: Sequence[Contribution]) -> Number:
    amounts = [each.amount for each in contributions if each.contributor.aggregate == total.name]
    if total.distinct:
        return len(set(amounts))
    return exact(sum(amounts))


def matters(total: Total, amount: Expr) -> Expr:
    """Whether an amount can move the total."""
    if total.distinct:
        return build.not_(build.is_null(amount))
    return _is_nonzero(amount)


def _is_nonzero(amount: Expr) -> Expr:
    """Said of the factors, which keeps it linear. Rounding is ignored: believable amounts survive it."""
    if isinstance(amount, Apply) and amount.op == Op.ROUND:
        return _is_nonzero(amount.args[0])
    if isinstance(amount, Apply) and amount.op in (Op.MUL, Op.DIV, Op.NEG, Op.ABS):
        return build.and_(*map(_is_nonzero, amount.args))
    return build.ne(amount, build.ZERO)


def _contributor(total: Total, term: Term, number: int) -> Contributor:
    return Contributor(
        name=f"term {number} ({term.table})",
        table=term.table,
        rows=build.rows_of(term.var, term.where),
        amount=term.amount,
        group=term.group,
        matters=matters(total, term.amount),
        sign=term.sign,
        day=term.day,
        aggregate=total.name,
    )


def define(
    schema: Schema, metric: Metric, revision: Revision | None, settings: Settings, request: Request
) -> SumOfTerms:
    given: dict[str, Setting] = {**settings, KNOWN_BY.name: request.cutoff}
    given |= {name: day for name, day in request.parameters.items() if day}
    formula, totals = _settled(metric, given)
    for parameter in rewrite.find(Parameter, *_parts(formula, totals)):
        if parameter.name in request.parameters:
            flag = "--cutoff" if parameter.name == ":cutoff" else "--period"
            raise usage_error(f"{metric.name} reads {parameter.name}, which has no value", f"pass {flag}")
    totals = [total.map(partial(_requested, request=request)) for total in totals]
    return SumOfTerms(schema, metric, revision, settings, request, tuple(totals), formula)


def _settled(metric: Metric, given: Mapping[str, Setting]) -> tuple[Expr, list[Total]]:
    """The formula and the totals under some settings, less the terms and totals that these switch off."""
    formula = rewrite.settle(metric.formula, given)
    totals = []
    for total in metric.totals:
        if total.parameter in rewrite.walk(formula):
            settled = [term.map(lambda part: rewrite.settle(part, given)) for term in total.terms]
            switched_on = tuple(term for term in settled if term.where not in (build.FALSE, build.NULL))
            totals.append(replace(total, terms=switched_on))
    return formula, totals


def _parts(formula: Expr, totals: Sequence[Total]) -> list[Expr]:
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


def _total_in(total: Total, group: GroupExpr) -> Expr:
    """One aggregate over all the terms' rows, since a distinct count cannot be taken term by term."""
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


def _divides_evenly(divisor: Expr) -> bool:
    value = divisor.value if isinstance(divisor, Const) else None
    return isinstance(value, int | Fraction) and value != 0 and decimal_places(1 / Fraction(value)) is not None


def _is_linear(formula: Expr) -> bool:
    if not isinstance(formula, Apply):
        return isinstance(formula, Parameter)
    if formula.op in (Op.ADD, Op.SUB, Op.NEG):
        return all(map(_is_linear, formula.args))
    scaled = [arg for arg in formula.args if rewrite.find(Parameter, arg)]
    is_scaling = formula.op == Op.MUL or (formula.op == Op.DIV and isinstance(formula.args[1], Const))
    return is_scaling and len(scaled) == 1 and _is_linear(scaled[0])
