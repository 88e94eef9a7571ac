"""The pieces of a definition that a query may lack or have wrong: its tests, values, factors and constants."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, date, datetime, time
from functools import cached_property

from bizsem.base import zones
from bizsem.base.values import Value
from bizsem.ir import build, rewrite
from bizsem.ir.definition import Definition
from bizsem.ir.nodes import Apply, Expr, Field, Lookup, Op
from bizsem.ir.policy import Term
from bizsem.ir.sum_of_terms import as_sum
from bizsem.ir.types import Kind
from bizsem.sql.editing.phrasing import footprint_of
from bizsem.sql.editing.scopes import Footprint

_FEW_TERMS = 6


class Parts:
    """Of many terms, only those over a table `at_stake` lend their tests and values.

    Each is offered to each clause, so that all of them would take time in the square of the terms.
    """

    def __init__(self, definition: Definition, at_stake: Collection[str]) -> None:
        self._definition = as_sum(definition)
        self.terms: Sequence[Term] = self._definition.terms
        self._roots = [part for term in self.terms for part in term.expressions]
        self._lenders = [term for term in self.terms if term.table in at_stake or len(self.terms) <= _FEW_TERMS]
        self._lent = [part for term in self._lenders for part in term.expressions]

    @cached_property
    def read(self) -> Footprint:
        return frozenset(rewrite.columns_read(*self._roots))

    @cached_property
    def tests(self) -> list[tuple[Expr, ...]]:
        """Each alone, and with those that read the same columns, as the two ends of a period do."""
        found: list[tuple[Expr, ...]] = []
        lookups = rewrite.find(Lookup, *self._lent)
        for condition in (*(term.where for term in self._lenders), *(each.rows.where for each in lookups)):
            alike: dict[Footprint, list[Expr]] = {}
            for test in build.operands(condition, Op.AND):
                alike.setdefault(footprint_of(test), []).append(test)
            for footprint, tests in alike.items():
                found += [tuple(tests), *((each,) for each in tests)] if footprint else []
        return list(dict.fromkeys(found))

    def tests_any_of(self, columns: Footprint) -> bool:
        return any(columns & footprint_of(tests[0]) for tests in self.tests)

    def tests_of(self, footprint: Footprint) -> int:
        """The most that one condition has of just these columns."""
        return self._most_tests[footprint]

    @cached_property
    def _most_tests(self) -> dict[Footprint, int]:
        return {footprint_of(tests[0]): len(tests) for tests in sorted(self.tests, key=len)}

    @staticmethod
    def table_of(tests: Sequence[Expr]) -> str | None:
        """Of the first cell that they read."""
        return next((table for table, _ in rewrite.columns_read(*tests)), None)

    @staticmethod
    def is_reached(tests: Sequence[Expr], at_hand: Footprint) -> bool:
        """Whether the rows that they are about are among those that these columns come from."""
        tables = {table for table, _ in at_hand}
        return any(table in tables for table, _ in rewrite.columns_read(*tests))

    @cached_property
    def counted(self) -> Footprint:
        """What distinct counts are of."""
        terms = (term for total in self._definition.totals if total.distinct for term in total.terms)
        return frozenset().union(*(footprint_of(term.amount) for term in terms))

    @cached_property
    def values(self) -> list[Expr]:
        """Days, amounts, labels and what look-ups go by, with their parts."""
        nodes = (_by_branch(node) for node in rewrite.walk(*self._lent) if isinstance(node, Apply | Field))
        return [node for node in nodes if node.kind != Kind.BOOL and footprint_of(node)]

    @cached_property
    def operands(self) -> list[tuple[Op, Expr]]:
        """Of the amounts' sums and products, each with the operator that brings it in."""
        nodes = rewrite.find(Apply, *(term.amount for term in self._lenders))
        return list(dict.fromkeys(each for node in nodes for each in _operands(node)))

    @cached_property
    def roundings(self) -> list[int]:
        """The places to which anything is rounded."""
        nodes = rewrite.find(Apply, self._definition.formula, *self._roots)
        places = (rewrite.constants(node.args[1])[0] for node in nodes if node.op == Op.ROUND)
        return list(dict.fromkeys(each for each in places if isinstance(each, int)))

    @cached_property
    def constants(self) -> list[Value]:
        """A day also stands for the moment at which it starts in the reporting zone."""
        given = self._definition.request.parameters.values()
        stated = [*rewrite.constants(self._definition.formula, *self._roots), *given]
        zone = zones.load(self._definition.schema.zone)
        days = (each for each in stated if type(each) is date and 1 < each.year < 9999)
        starts = [datetime.combine(day, time(), zone).astimezone(UTC).replace(tzinfo=None) for day in days]
        return [each for each in dict.fromkeys([*stated, *starts]) if each is not None and not isinstance(each, bool)]


def _by_branch(value: Expr) -> Expr:
    """The day of one of two moments, as one of their two days. A query is likelier to have those at hand."""
    moment, *zone = build.operands(value, Op.LOCAL_DAY)
    if not (zone and build.is_op(moment, Op.IF)):
        return value
    condition, *branches = build.operands(moment, Op.IF)
    return build.if_(condition, *(_by_branch(build.apply(Op.LOCAL_DAY, each, *zone)) for each in branches))


def _operands(node: Apply) -> Iterator[tuple[Op, Expr]]:
    if node.op in (Op.ADD, Op.SUB, Op.MUL, Op.DIV):
        yield node.op, node.args[1]
    if node.op in (Op.ADD, Op.MUL):
        yield node.op, node.args[0]
