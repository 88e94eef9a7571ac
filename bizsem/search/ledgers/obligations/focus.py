"""An obligation, and the ways to talk about one term's rows when stating it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from bizsem.ir import build, rewrite
from bizsem.ir.definition import Definition
from bizsem.ir.nodes import Apply, Carried, Expr, Lookup, Op, Var
from bizsem.ir.policy import Term, Total
from bizsem.ir.schema import Reference, Table
from bizsem.ir.sum_of_terms import SumOfTerms, matters
from bizsem.ir.types import Kind

MOST_ALIKE_ROWS = 12
MOST_PARTNERS = 4  # the other terms that one term meets
_MOST_CONTEXT_ROWS = 8


@dataclass(frozen=True)
class Obligation:
    """Some ledger of the suite should make `goal` true."""

    name: str
    goal: Expr
    alone: bool = False  # it is about the whole ledger, or would drown the others in it
    rows: int = 1  # how many rows of one table it needs


@dataclass(frozen=True)
class Place:
    """A row that a query might look at on its way to a counted row."""

    name: str
    table: Table
    row: Expr
    quantify: Callable[[Expr], Expr]  # a condition on `row`, as a condition on the term's row


class Focus:
    def __init__(self, definition: SumOfTerms, total: Total, term: Term, name: str) -> None:
        self.definition = definition
        self.schema = definition.schema
        self.total = total
        self.term = term
        self.var = term.var
        self.table = definition.schema.tables[term.table]
        self.name = name
        self.has_amount = self.shows(term.amount)
        self.counted = build.and_(term.where, self.has_amount)
        self.conditions = build.operands(term.where, Op.AND) if term.where is not build.TRUE else ()

    def shows(self, amount: Expr) -> Expr:
        return matters(self.total, amount)

    def some(self, name: str, *conditions: Expr, alone: bool = False, rows: int = 1) -> Obligation:
        """Some row of the term's table meets the conditions."""
        return Obligation(f"{self.name}: {name}", build.exists(self.var, *conditions), alone, rows)

    def counts(self, name: str, *conditions: Expr, alone: bool = False, rows: int = 1) -> Obligation:
        return self.some(name, self.counted, *conditions, alone=alone, rows=rows)

    def fails_only(self, condition: Expr) -> Expr:
        others = (other for other in self.conditions if other is not condition)
        return build.and_(*others, build.is_not_true(condition), self.has_amount)

    def on(self, row: Expr, expr: Expr) -> Expr:
        """An expression about the term's row, said of another row of its table."""
        return rewrite.replace(expr, {self.var: row})

    @cached_property
    def context(self) -> list[Expr]:
        """The row itself, its ancestors, and whatever the term looks up for it."""
        rows: list[Expr] = [self.var]
        rows += [node for node in rewrite.find(Lookup, *self.term.expressions) if set(node.free) <= {self.var}]
        for row in [*rows]:
            parents = [self.schema.parent(reference, row) for reference in self.table_of(row).references]
            if row is self.var or row.type.table != self.table.name:
                rows += parents
        return list(dict.fromkeys(rows))[:_MOST_CONTEXT_ROWS]

    def table_of(self, row: Expr) -> Table:
        return self.schema.tables[row.type.table or ""]

    def parents_in(self, other: Focus) -> list[Expr]:
        """The context rows, besides the row itself, that the other term goes over."""
        return [row for row in self.context[1:] if row.type.table == other.table.name]

    def families(self) -> Iterator[tuple[Expr, Reference]]:
        """Each context row with each reference that leads to it, once for each reference."""
        seen = set()
        for row in self.context:
            for reference in self._nearest(self.schema.referring_to(self.table_of(row).name)):
                if reference not in seen and self.table_of(row).fixed_rows is None:
                    seen.add(reference)
                    yield row, reference

    def _nearest(self, references: list[Reference]) -> list[Reference]:
        """Of other terms' tables, only the next few, or obligations would grow with the square of the terms."""
        tables = self.definition.tables
        own = tables.index(self.table.name)
        far = [*tables[own:], *tables[:own]][1 + MOST_PARTNERS :]
        return [reference for reference in references if reference.table not in far]

    def places(self) -> Iterator[Place]:
        """Context rows, then their children in other tables."""
        for index, row in enumerate(self.context):
            yield Place(f"{self.table_of(row).name} {index}", self.table_of(row), row, lambda condition: condition)
        reached = {self.table_of(row).name for row in self.context} | set(self.definition.tables)
        for row, reference in self.families():
            if reference.table not in reached:
                child = fresh(reference.table, "child")
                yield beside(self.schema.tables[reference.table], child, self.schema.belongs(reference, child, row))


def inputs_of(amount: Expr) -> list[Expr]:
    """Equal inputs give equal amounts, and comparing them spares the solver products."""
    if isinstance(amount, Apply) and amount.op in (Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.NEG, Op.ROUND):
        return [leaf for arg in amount.args for leaf in inputs_of(arg) if leaf.kind == Kind.NUMBER]
    if isinstance(amount, Carried):  # it comes from many rows
        return []
    return [amount]


def equal_amounts(one: Expr, other: Expr) -> Expr:
    """Said of the inputs, where they pair up."""
    ours, theirs = inputs_of(one), inputs_of(other)
    return build.and_(*map(build.eq, ours, theirs)) if len(ours) == len(theirs) else build.eq(one, other)


def beside(table: Table, row: Var, link: Expr) -> Place:
    return Place(table.name, table, row, lambda condition: build.exists(row, link, condition))


def fresh(table: str, name: str) -> Var:
    """A variable that no policy can bind."""
    return build.row_of(table, name, -1)


def different_rows(one: Expr, other: Expr) -> Expr:
    return build.not_(build.apply(Op.SAME_ROW, one, other))


def focuses(definition: Definition) -> list[Focus]:
    """One for each term. Another kind of definition has none, and brings obligations of its own."""
    if not isinstance(definition, SumOfTerms):
        return []
    pairs = [(total, term) for total in definition.totals for term in total.terms]
    named = zip(pairs, definition.by_name, strict=True)
    return [Focus(definition, total, _at_a_usual_step(term), alike[0].name) for (total, term), alike in named]


def _at_a_usual_step(term: Term) -> Term:
    """The second has one before it, and mostly one after. `timing` asks for what is particular to the others."""
    return term.instances[min(1, len(term.instances) - 1)]
