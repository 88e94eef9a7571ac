"""A definition's value on real data. The engine sums, and only divisions are left for fractions."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from fractions import Fraction
from typing import Any

from bizsem.base.values import Number, exact
from bizsem.ir.definition import Definition
from bizsem.ir.evaluate import Evaluation, Group, Outcome, group_order
from bizsem.ir.sum_of_terms import as_sum
from bizsem.ir.types import Kind
from bizsem.sql.generation import exact_sums
from bizsem.warehouse.data.tables import Tables

Totals = dict[Group, dict[str, Number]]


def totals_on(snapshot: Tables, definition: Definition) -> Totals:
    """Each total, by its parameter's name, in each group that some row contributes to."""
    quotients: dict[Group, dict[str, list[Number]]] = defaultdict(lambda: defaultdict(list))
    as_read = replace(as_sum(definition), schema=snapshot.as_read(definition.schema))
    for sums in exact_sums(as_read, snapshot.name_of, snapshot.dialect):
        rows: list[tuple[Any, ...]] = snapshot.rows(sums.sql, f"compute {definition.title}")
        for *group, divisor, numerator in rows:
            if divisor and numerator is not None and (numerator or not sums.total.distinct):
                quotient = numerator if divisor == 1 else Fraction(numerator, divisor)
                quotients[_group(definition, group)][sums.total.parameter.name].append(quotient)
    return {group: {name: _sum(parts) for name, parts in named.items()} for group, named in quotients.items()}


def _group(definition: Definition, cells: list[Any]) -> Group:
    """MySQL's truth values are numbers."""
    typed = zip(cells, definition.group_types, strict=True)
    return tuple(bool(cell) if type_.kind == Kind.BOOL and cell is not None else cell for cell, type_ in typed)


def _sum(parts: list[Number]) -> Number:
    """In halves, since denominators grow with every divisor."""
    half = len(parts) // 2
    return exact(_sum(parts[:half]) + _sum(parts[half:])) if half else exact(parts[0])


def outcome_of(definition: Definition, totals: Totals) -> Outcome:
    formula = as_sum(definition).formula
    zeros: dict[str, Number] = {total.parameter.name: 0 for total in as_sum(definition).totals}

    def value(known: dict[str, Number]) -> Number | None:
        found = Evaluation({}, zeros | known).value(formula)
        return None if found is None else exact(found)

    groups = sorted(totals, key=group_order) if definition.request.by else [()]
    values = {group: value(totals.get(group, {})) for group in groups}
    return Outcome(values, (), definition.is_ratio, Evaluation({}).value(definition.when_absent))
