"""A metric's choices as unknowns, so that Z3 finds a reading and nothing has to try them all.

The choices are the cells of one row in a table of their own, which gives them their ranges and values for free.
"""

from __future__ import annotations

import functools
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from bizsem.base.values import Value
from bizsem.ir import build, types
from bizsem.ir.definition import Definition
from bizsem.ir.ledger import Ledger, Row
from bizsem.ir.nodes import Aggregate, Apply, Expr, Field, Lookup, Op, Parameter, Rows, Setting
from bizsem.ir.policy import Choice, Requirement, Settings
from bizsem.ir.schema import Column, Schema, Table
from bizsem.ir.types import Kind
from bizsem.search import settings as readings
from bizsem.search.ledgers.roles import Roles
from bizsem.search.ledgers.sampling import made_up_text
from bizsem.smt.encoder import Encoder
from bizsem.smt.solver import EFFORT, Answer, Solver
from bizsem.smt.terms import Symbol, Term
from bizsem.smt.universe import Symbolic, SymbolicRow, Universe

TABLE = "`choices`"  # no policy can spell this name
ROW = build.row_of(TABLE, "reading", -2)
_EFFORT = 10 * EFFORT
_A_CHANGE = 64  # outweighs the members that a set gains or loses
_ROUNDEST = 9  # zeros


def cells_of(choice: Choice, copy: int = 0) -> list[Column]:
    """A set has a flag for each of its members. Another `copy` is the same choice, made independently."""
    if choice.is_set and choice.type.values:
        shapes = [Column("", types.BOOL, "BOOLEAN") for _ in choice.type.values]
    else:
        shapes = [choice.domain or Column("", choice.type, "VARCHAR")]
    return [replace(shape, name=json.dumps([choice.name, copy, at])) for at, shape in enumerate(shapes)]


def with_choices(schema: Schema, cells: Iterable[Column]) -> Schema:
    table = Table(TABLE, (TABLE,), {cell.name: cell for cell in cells})
    return replace(schema, tables={**schema.tables, TABLE: table})


def opened(expr: Expr, cells: Mapping[str, Sequence[Column]]) -> Expr:
    """A policy's expression, reading these parameters from `ROW`."""

    @functools.cache
    def inner(node: Expr) -> Expr:
        match node:
            case Parameter(name=name) if name in cells:
                return cells[name][0].of(ROW)
            case Apply(op=Op.IN, args=(subject, Parameter(name=name) as members)) if name in cells:
                # As a set is never empty, this is NULL for NULL.
                pairs = zip(members.type.values or (), cells[name], strict=True)
                tests = (build.and_(flag.of(ROW), build.eq(inner(subject), build.const(v))) for v, flag in pairs)
                return build.or_(*tests)
            case Apply():
                return build.apply(node.op, *map(inner, node.args))
            case Field():
                return build.field(inner(node.row), node.column, node.type)
            case Aggregate() | Lookup():
                rows = Rows(node.rows.var, node.rows.source, inner(node.rows.where))
                body = tuple(map(inner, node.body))
                if isinstance(node, Lookup):
                    return build.lookup(rows, body, node.latest)
                return build.aggregate(node.fold, rows, *body)
        return node

    return inner(expr)


def no_set_is_empty(choices: Iterable[Choice], copy: int = 0) -> Expr:
    sets = (choice for choice in choices if choice.is_set)
    return build.and_(*(build.or_(*(cell.of(ROW) for cell in cells_of(choice, copy))) for choice in sets))


class ChoiceSpace:
    """All the readings that a metric's requirements allow."""

    def __init__(self, definition: Definition) -> None:
        self._choices = definition.metric.choices
        self.cells = {name: cells_of(choice) for name, choice in self._choices.items()}
        schema = with_choices(definition.schema, (cell for cells in self.cells.values() for cell in cells))
        self._universe = Universe(schema, {TABLE: 1}, Roles(definition).years, exhaustive=True)
        self.terms, self._slot = self._universe.terms, self._universe.slots[TABLE][0]
        self._solver = Solver(self.terms, _EFFORT)
        self._assumed = 0
        for name in schema.tables[TABLE].columns:
            self._slot.cell(name)
        self._solver.require(self.holds(no_set_is_empty(self._choices.values())))
        self._requirements = [
            (each, self.holds(build.coalesce(opened(each.condition, self.cells), build.TRUE)))
            for each in definition.metric.requirements
        ]

    def holds(self, condition: Expr, ledger: Ledger | None = None) -> Term:
        """The readings under which an `opened` condition is true of some concrete rows. Raises TooManyTerms."""
        for name, rows in (ledger or {}).items():
            self._universe.slots[name] = [
                SymbolicRow(True, at, functools.partial(self._constant, row)) for at, row in enumerate(rows)
            ]
        return Encoder(self._universe).holds(condition, {ROW: self._slot})

    def _constant(self, row: Row, column: str) -> Symbolic:
        return self._universe.constant(row[column])

    def _agreements(self, name: str, value: Setting) -> list[Term]:
        members = self._choices[name].type.values or ()
        wanted: list[Value] = [member in value for member in members] if isinstance(value, tuple) else [value]
        return [
            self.terms.eq(self._universe.variables[self._slot, cell.name], self._universe.stored(cell, each))
            for cell, each in zip(self.cells[name], wanted, strict=True)
        ]

    def has(self, settings: Settings) -> Term:
        return self.terms.all(*(term for each in settings.items() for term in self._agreements(*each)))

    def _check(self, *conditions: Term) -> Answer:
        self._solver.require(*(holds for _, holds in self._universe.assumptions[self._assumed :]))
        self._assumed = len(self._universe.assumptions)
        if any(condition is False for condition in conditions):
            return Answer.UNSAT
        return self._solver.check([condition for condition in conditions if isinstance(condition, Symbol)])

    def find(self, *conditions: Term) -> Settings | Answer:
        answer = self._check(*(holds for _, holds in self._requirements), *conditions)
        return self._reading() if answer == Answer.SAT else answer

    def obstacles(self, *conditions: Term) -> list[Requirement]:
        """Requirements that together rule the conditions out, none of them spare. Empty if there is a reading."""
        needed = list(self._requirements)
        if self._check(*(holds for _, holds in needed), *conditions) != Answer.UNSAT:
            return []
        for pair in reversed(self._requirements):
            rest = [other for other in needed if other is not pair]
            if self._check(*(holds for _, holds in rest), *conditions) == Answer.UNSAT:
                needed = rest
        return [requirement for requirement, _ in needed]

    def nearest(self, base: Settings, conditions: Sequence[Term], hints: Sequence[Value] = ()) -> Settings | Answer:
        """The fewest changes to `base`. A parameter that must move takes a hint, or else a round number."""
        best = self.find(*conditions)
        if isinstance(best, Answer):
            return best
        cost = self.terms.add(0, *self._costs(base, hints))
        while isinstance(cost, Symbol):
            least = self._solver.values([cost])[cost]
            if not least or isinstance(better := self.find(*conditions, self.terms.lt(cost, least)), Answer):
                conditions = [*conditions, self.terms.le(cost, least)]
                break
            best = better
        for name, choice in self._choices.items():
            if readings.is_continuous(choice) and best[name] != base.get(name):
                for preference in self._preferences(choice, hints):
                    if not isinstance(granted := self.find(*conditions, preference), Answer):
                        best, conditions = granted, [*conditions, preference]
                        break
        return best

    def _costs(self, base: Settings, hints: Sequence[Value]) -> Iterator[Term]:
        t = self.terms
        for name, choice in self._choices.items():
            agreements = self._agreements(name, base[name]) if name in base else [False]
            yield t.ite(t.all(*agreements), 0, _A_CHANGE)
            if choice.is_set:
                yield t.count(map(t.no, agreements))
            elif readings.is_continuous(choice):
                hinted = (self.has({name: hint}) for hint in readings.fitting(choice, hints))
                yield t.ite(t.any(*agreements, *hinted), 0, 2 * _A_CHANGE)

    def _preferences(self, choice: Choice, hints: Sequence[Value]) -> Iterator[Term]:
        yield from (self.has({choice.name: hint}) for hint in readings.fitting(choice, hints))
        variable = self._universe.variables[self._slot, self.cells[choice.name][0].name]
        if choice.type.kind == Kind.NUMBER:
            for zeros in range(_ROUNDEST, 0, -1):
                yield self.terms.eq(self.terms.mod(variable, 10**zeros), 0)

    def _reading(self) -> Settings:
        variables = {column: symbol for (_, column), symbol in self._universe.variables.items()}
        model = self._solver.values(list(variables.values()))
        found: dict[str, Setting] = {}
        for name, choice in self._choices.items():
            cells = self.cells[name]
            values = [self._universe.decode(cell, model[variables[cell.name]]) for cell in cells]
            if choice.is_set:
                found[name] = tuple(each for each, is_in in zip(choice.type.values or (), values, strict=True) if is_in)
            elif choice.type.kind == Kind.TEXT and isinstance(values[0], int):
                found[name] = made_up_text(cells[0], abs(values[0]))
            else:
                found[name] = values[0]
        return found
