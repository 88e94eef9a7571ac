"""A definition's value on a ledger, group by group, with the contributions behind it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from bizsem.base.values import Number, Value, exact
from bizsem.ir import build
from bizsem.ir.definition import Definition
from bizsem.ir.evaluate.interpreter import Evaluation
from bizsem.ir.ledger import Ledger, Row
from bizsem.ir.policy import Settings, Term, Total

Group: TypeAlias = tuple[Value, ...]


@dataclass(frozen=True)
class Contribution:
    total: Total
    term: Term
    row: Row
    group: Group
    amount: Any  # signed; in a distinct count, the value counted


@dataclass(frozen=True)
class Outcome:
    values: Mapping[Group, Number | None]  # None is undefined, as when a ratio's denominator is zero
    contributions: tuple[Contribution, ...]
    is_ratio: bool
    when_absent: Number | None = 0  # stands for the value of a group that does not exist

    def value(self, group: Group) -> Number | None:
        return self.values.get(group, self.when_absent)


def outcome(definition: Definition, ledger: Ledger, settings: Settings | None = None) -> Outcome:
    """`settings` gives values to any choices that the definition leaves open."""
    run = Evaluation(ledger, settings)
    contributions = tuple(_contributions(definition, run))
    groups: dict[Group, list[Contribution]] = {} if definition.request.by else {(): []}
    for contribution in contributions:
        groups.setdefault(contribution.group, []).append(contribution)
    values = {group: _value(definition, groups[group], run) for group in sorted(groups, key=group_order)}
    return Outcome(values, contributions, definition.is_ratio, run.value(definition.when_absent))


def _value(definition: Definition, contributions: list[Contribution], run: Evaluation) -> Number | None:
    totals = {total.parameter.name: total_of(total, contributions) for total in definition.totals}
    value = Evaluation(run.ledger, {**run.parameters, **totals}).value(definition.formula)
    return None if value is None else exact(value)


def total_of(total: Total, contributions: list[Contribution]) -> Number:
    amounts = [contribution.amount for contribution in contributions if contribution.total is total]
    return len(set(amounts)) if total.distinct else exact(sum(amounts))


def group_order(group: Group) -> list[tuple[bool, str, Any]]:
    return [(label is None, "" if hasattr(label, "denominator") else type(label).__name__, label) for label in group]


def _contributions(definition: Definition, run: Evaluation) -> Iterator[Contribution]:
    for total in definition.totals:
        for term in total.terms:
            group = term.group
            for row in run.each(build.rows_of(term.var, term.where)):
                if (amount := run.value(term.amount)) is not None:
                    signed = amount if term.sign > 0 else -amount
                    yield Contribution(total, term, row, tuple(map(run.value, group)), signed)
