"""Have Z3 build a small, believable, legal ledger on which a goal holds.

Left alone Z3 picks degenerate values, so each cell gets soft constraints, which give way only where they conflict.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bizsem.ir.evaluate import Evaluation, is_legal
from bizsem.ir.ledger import Ledger, Row
from bizsem.ir.nodes import Expr
from bizsem.ir.schema import Column, Table
from bizsem.ir.types import Kind
from bizsem.search.ledgers.roles import ColumnRoles
from bizsem.search.ledgers.sampling import Between, Sampler, made_up_text
from bizsem.smt.encoder import Encoder
from bizsem.smt.solver import EFFORT, Answer, Solver
from bizsem.smt.terms import Symbol, Term
from bizsem.smt.universe import SymbolicRow, Universe


class _SoftConstraint:
    """Conditions from the best to the last resort. In a conflict, the preference of least weight gives way."""

    def __init__(self, conditions: Sequence[Term], weight: int) -> None:
        self.conditions = [condition for condition in conditions if isinstance(condition, Symbol)]
        self.weight, self.setbacks = weight, 0


def sizes_at(roles: ColumnRoles, scale: int) -> dict[str, int]:
    """Slots for each table. Look-up tables get spare rows, and so do tables whose rows need each other."""
    sizes = {}
    for name, table in roles.schema.tables.items():
        refers_to_itself = any(reference.target == name for reference in table.references)
        sizes[name] = scale + (2 if name in roles.lookup_tables else 1 if refers_to_itself else 0)
    return sizes


class LedgerSpace:
    """All the legal ledgers within some table sizes."""

    def __init__(
        self, roles: ColumnRoles, sizes: Mapping[str, int], effort: int = EFFORT, exhaustive: bool = False
    ) -> None:
        self._roles = roles
        self.universe = Universe(roles.schema, sizes, roles.years, exhaustive)
        self.encoder = Encoder(self.universe)
        self.encoder.assume_rules()
        self.solver = Solver(self.universe.terms, effort)
        self._assumed = 0

    @contextlib.contextmanager
    def _given(self, condition: Term) -> Iterator[None]:
        """The ranges of cells that have been read since the last time hold for good."""
        self.solver.require(*(holds for _, holds in self.universe.assumptions[self._assumed :]))
        self._assumed = len(self.universe.assumptions)
        with self.solver.scope():
            self.solver.require(condition)
            yield

    def check(self, condition: Term, effort: int | None = None) -> Answer:
        with self._given(condition):
            return self.solver.check((), effort)

    def legal_ledger(self, condition: Term, seed: str) -> Ledger | Answer:
        """A ledger that the evaluator has found legal, or why there is none."""
        if condition is False:
            return Answer.UNSAT
        with self._given(self.universe.terms.all(condition, *self.universe.storable)):
            ledger = self._solve(seed)
        return ledger if isinstance(ledger, Answer) or is_legal(self._roles.schema, ledger) else Answer.UNKNOWN

    def find(self, goal: Expr, seed: str, most_rows: int | None = None) -> Ledger | Answer:
        condition, terms = self.encoder.holds(goal), self.universe.terms
        if most_rows is not None:
            present = (slot.present for slots in self.universe.slots.values() for slot in slots)
            condition = terms.all(condition, terms.le(terms.count(present), most_rows))
        ledger = self.legal_ledger(condition, seed)
        return ledger if isinstance(ledger, Answer) or Evaluation(ledger).holds(goal) else Answer.UNKNOWN

    def _free_slots(self) -> Iterator[tuple[Table, int, SymbolicRow]]:
        for table in self._roles.schema.tables.values():
            if table.fixed_rows is None:
                yield from ((table, index, slot) for index, slot in enumerate(self.universe.slots[table.name]))

    def _solve(self, seed: str) -> Ledger | Answer:
        """First the fewest rows, then the values. Look-up rows are added as the values need them."""
        terms, spare, slots = self.universe.terms, self._roles.lookup_tables, list(self._free_slots())
        absences = {
            slot: _SoftConstraint([terms.no(slot.present)], at) for table, at, slot in slots if table.name not in spare
        }
        # Products are hard while both sides are free, and linear once rates and quantities have values.
        sampler, factors = Sampler(self._roles, seed), self._roles.factors
        cells = (
            (table, slot, name) for table, _, slot in slots for name in slot.cells if (table.name, name) in factors
        )
        pins = [_SoftConstraint(next(self._preferences(sampler, *cell)).conditions, -1) for cell in cells]
        if (answer := self._grant([*absences.values(), *pins])) != Answer.SAT:
            return answer
        self.solver.require(*(preference.conditions[0] for preference in absences.values() if not preference.setbacks))
        used = [(table, slot) for table, _, slot in slots if slot not in absences or absences[slot].setbacks]
        preferences = []
        for table, slot in used:
            preferences += [_SoftConstraint([terms.no(slot.present)], 1)] if table.name in spare else []
            preferences += [
                preference for name in slot.cells for preference in self._preferences(sampler, table, slot, name)
            ]
        if self._grant(preferences) != Answer.SAT and self._grant(pins) != Answer.SAT:
            return Answer.UNKNOWN
        return self._ledger(used, seed)

    def _grant(self, preferences: list[_SoftConstraint]) -> Answer:
        while True:
            active = {
                preference.conditions[preference.setbacks]: preference
                for preference in preferences
                if preference.setbacks < len(preference.conditions)
            }
            answer = self.solver.check(list(active))
            conflict = set(self.solver.conflict()) if answer == Answer.UNSAT else set()
            if not conflict:
                return answer
            involved = [preference for condition, preference in reversed(active.items()) if condition in conflict]
            min(involved, key=lambda preference: (preference.weight, -preference.setbacks)).setbacks += 1

    def _preferences(self, sampler: Sampler, table: Table, slot: SymbolicRow, name: str) -> Iterator[_SoftConstraint]:
        terms, column, id_ = self.universe.terms, table.columns[name], (table.name, name)
        variable, preferences = self.universe.variables[slot, name], list(sampler.preferences(table, column))
        if id_ in self._roles.matched:
            preferences = [
                preference
                for preference in preferences
                if isinstance(preference, Between) and table.name in self._roles.lookup_tables
            ]
        weight = 0 if table.name in self._roles.lookup_tables else 3 if id_ in self._roles.factors else 2
        yield _SoftConstraint([self._condition(variable, column, preference) for preference in preferences], weight)
        if column.nullable:
            null = slot.cell(name).null
            yield _SoftConstraint([null if sampler.wants_null(column) else terms.no(null)], weight)

    def _condition(self, variable: Symbol, column: Column, preference: Any) -> Term:
        terms, stored = self.universe.terms, self.universe.stored
        if isinstance(preference, Between):
            return terms.within(variable, stored(column, preference.low), stored(column, preference.high))
        return terms.eq(variable, stored(column, preference))

    def _ledger(self, used: Sequence[tuple[Table, SymbolicRow]], seed: str) -> Ledger:
        terms = [slot.present for _, slot in used]
        terms += [t for _, slot in used for n, cell in slot.cells.items() for t in (self._count(slot, n), cell.null)]
        model = self.solver.values([term for term in terms if isinstance(term, Symbol)])
        ledger: dict[str, list[Row]] = {name: list(t.fixed_rows or ()) for name, t in self._roles.schema.tables.items()}
        for table, slot in used:
            if _is_set(slot.present, model):
                ledger[table.name].append(self._row(table, slot, model, seed))
        return ledger

    def _count(self, slot: SymbolicRow, name: str) -> Symbol:
        count = self.universe.counts[self.universe.variables[slot, name]]
        assert isinstance(count, Symbol)
        return count

    def _row(self, table: Table, slot: SymbolicRow, model: Mapping[Symbol, bool | int], seed: str) -> Row:
        solved: dict[str, Any] = {}
        for name, column in table.columns.items():
            if name in slot.cells:
                null = slot.cells[name].null
                value = self.universe.decode(column, model[self._count(slot, name)])
                if column.type.kind == Kind.TEXT and isinstance(value, int):
                    value = made_up_text(column, 100_000 + 2 * abs(value) + (value < 0))
                solved[name] = None if _is_set(null, model) else value
        if len(solved) == len(table.columns):
            return solved
        # Rows that are equal but for their key stay so: their filler has the same seed.
        sampler = Sampler(self._roles, repr([seed, table.name, *(v for n, v in solved.items() if n not in table.key)]))
        return {name: solved[name] if name in solved else sampler.filler(table, c) for name, c in table.columns.items()}


def _is_set(flag: Term, model: Mapping[Symbol, bool | int]) -> bool:
    return bool(model[flag] if isinstance(flag, Symbol) else flag)


class Synthesizer:
    """Finds ledgers in the smallest space that can hold them."""

    def __init__(self, roles: ColumnRoles, scale: int) -> None:
        self._roles, self._scale = roles, scale
        self._spaces: dict[int, LedgerSpace] = {}

    def find(self, goal: Expr, seed: str, rows: int = 1) -> Ledger | Answer:
        """`rows` is how many rows of one table the goal asks for; each may need companions."""
        scale = max(self._scale, rows)
        found = self._space(scale).find(goal, seed)
        return self._space(scale + 1).find(goal, seed) if found is Answer.UNSAT and rows > 1 else found

    def _space(self, scale: int) -> LedgerSpace:
        if scale not in self._spaces:
            self._spaces[scale] = LedgerSpace(self._roles, sizes_at(self._roles, scale))
        return self._spaces[scale]
