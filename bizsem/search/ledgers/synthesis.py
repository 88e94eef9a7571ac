"""Have Z3 build a small, believable, legal ledger on which a goal holds.

Left alone Z3 picks degenerate values, so each cell gets soft constraints, which give way only where they conflict.
They never decide whether there is a ledger: `UNSAT` means that no legal, storable one of these sizes meets the goal.
(Unless the space is exhaustive, dates with no stated range stay within `ColumnRoles.years` and `far_days`.)

A model is not taken on trust. The evaluator checks the rules, and in `find` the goal, and a model that fails gives
`UNKNOWN`. The same questions and seeds, in the same order, give the same ledgers.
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
from bizsem.search.ledgers.needs import TableNeeds
from bizsem.search.ledgers.roles import ColumnRoles
from bizsem.search.ledgers.sampling import Between, Sampler, made_up_text
from bizsem.smt.encoder import Encoder
from bizsem.smt.solver import EFFORT, Answer, Solver
from bizsem.smt.terms import Symbol, Term
from bizsem.smt.universe import SymbolicRow, Universe

# In a conflict, the soft constraint of least weight gives way.
_PIN_WEIGHT = -1  # below any row's absence: better another rate than another row
_LOOKUP_CELL_WEIGHT = 0
_LOOKUP_ABSENCE_WEIGHT = 1
_CELL_WEIGHT = 2
_FACTOR_WEIGHT = 3


class _SoftConstraint:
    """Conditions from the best to the last resort. Each time that it gives way, the next one is in force."""

    def __init__(self, conditions: Sequence[Term], weight: int) -> None:
        self.conditions = [condition for condition in conditions if isinstance(condition, Symbol)]
        self.weight = weight
        self.times_relaxed = 0

    @property
    def is_given_up(self) -> bool:
        return self.times_relaxed >= len(self.conditions)

    @property
    def in_force(self) -> Symbol:
        return self.conditions[self.times_relaxed]


def sizes_at(roles: ColumnRoles, scale: int) -> dict[str, int]:
    """Slots for each table. Look-up tables get spare rows, and so do tables whose rows need each other."""
    sizes = {}
    for name, table in roles.schema.tables.items():
        if name in roles.lookup_tables:
            sizes[name] = scale + 2
        elif any(reference.target == name for reference in table.references):
            sizes[name] = scale + 1
        else:
            sizes[name] = scale
    return sizes


class LedgerSpace:
    """All the legal ledgers within some table sizes."""

    def __init__(
        self, roles: ColumnRoles, sizes: Mapping[str, int], effort: int = EFFORT, exhaustive: bool = False
    ) -> None:
        self._roles = roles
        self.universe = Universe(roles.schema, sizes, roles.years, exhaustive, roles.far_days)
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
        terms, on_samples = self.universe.terms, self._on_samples()
        with self._given(terms.all(condition, on_samples, *self.universe.storable)):
            found = self._solve(seed)
        if found is Answer.UNSAT and on_samples is not True:  # other texts may do
            return Answer.UNSAT if self.check(condition) == Answer.UNSAT else Answer.UNKNOWN
        if isinstance(found, Answer) or is_legal(self._roles.schema, found):
            return found
        return Answer.UNKNOWN

    def _on_samples(self) -> Term:
        """That the policy's functions of text are called only where the solver knows them."""
        functions = self.universe.functions
        called = [function for function in self._roles.text_samples if function in functions.known]
        for function in called:
            functions.learn(function, self._roles.text_samples[function])
        return functions.on_known_points(called) if called else True

    def find(self, goal: Expr, seed: str, most_rows: int | None = None) -> Ledger | Answer:
        """A legal ledger on which the evaluator has found the goal true, or why there is none."""
        terms = self.universe.terms
        condition = self.encoder.holds(goal)
        if most_rows is not None:
            present = (slot.present for slots in self.universe.slots.values() for slot in slots)
            condition = terms.all(condition, terms.le(terms.count(present), most_rows))
        found = self.legal_ledger(condition, seed)
        if isinstance(found, Answer) or Evaluation(found).holds(goal):
            return found
        return Answer.UNKNOWN

    def _free_slots(self) -> Iterator[tuple[Table, int, SymbolicRow]]:
        for table in self._roles.schema.tables.values():
            if table.fixed_rows is None:
                yield from ((table, index, slot) for index, slot in enumerate(self.universe.slots[table.name]))

    def _solve(self, seed: str) -> Ledger | Answer:
        """First the fewest rows, then the values. Look-up rows are added as the values need them."""
        sampler = Sampler(self._roles, seed)
        absences = self._absences()
        pins = self._factor_pins(sampler)
        answer = self._check_softly([*absences.values(), *pins])
        if answer != Answer.SAT:
            return answer

        empty = {slot: absence for slot, absence in absences.items() if not absence.times_relaxed}
        self.solver.require(*(absence.in_force for absence in empty.values()))
        used = [(table, slot) for table, _, slot in self._free_slots() if slot not in empty]

        if self._check_softly(self._believable_rows(sampler, used)) == Answer.SAT:
            return self._ledger(used, seed)
        if self._check_softly(pins) == Answer.SAT:  # odd values are better than no ledger
            return self._ledger(used, seed)
        return Answer.UNKNOWN

    def _absences(self) -> dict[SymbolicRow, _SoftConstraint]:
        """That each slot is empty. A table's earlier slots give way first."""
        absences = {}
        for table, index, slot in self._free_slots():
            if table.name not in self._roles.lookup_tables:
                absences[slot] = _SoftConstraint([self.universe.terms.no(slot.present)], weight=index)
        return absences

    def _factor_pins(self, sampler: Sampler) -> list[_SoftConstraint]:
        """Products are hard while both sides are free, and linear once rates and quantities have values."""
        pins = []
        for table, _, slot in self._free_slots():
            for name in slot.cells:
                if (table.name, name) in self._roles.factors:
                    pins.append(_SoftConstraint(self._preferred_values(sampler, table, slot, name), _PIN_WEIGHT))
        return pins

    def _believable_rows(self, sampler: Sampler, used: Sequence[tuple[Table, SymbolicRow]]) -> list[_SoftConstraint]:
        terms = self.universe.terms
        constraints = []
        for table, slot in used:
            if table.name in self._roles.lookup_tables:
                constraints.append(_SoftConstraint([terms.no(slot.present)], _LOOKUP_ABSENCE_WEIGHT))
            for name, cell in slot.cells.items():
                column = table.columns[name]
                weight = self._weight(table, name)
                constraints.append(_SoftConstraint(self._preferred_values(sampler, table, slot, name), weight))
                if column.nullable:
                    nullness = cell.null if sampler.wants_null(column) else terms.no(cell.null)
                    constraints.append(_SoftConstraint([nullness], weight))
        return constraints

    def _weight(self, table: Table, name: str) -> int:
        if table.name in self._roles.lookup_tables:
            return _LOOKUP_CELL_WEIGHT
        if (table.name, name) in self._roles.factors:
            return _FACTOR_WEIGHT
        return _CELL_WEIGHT

    def _check_softly(self, constraints: list[_SoftConstraint]) -> Answer:
        """Relaxes one constraint of each unsat core, so it ends. `UNSAT` needs none of the constraints."""
        while True:
            active = {each.in_force: each for each in constraints if not each.is_given_up}
            answer = self.solver.check(list(active))
            if answer != Answer.UNSAT:
                return answer
            core = set(self.solver.conflict())
            if not core:
                return answer
            involved = [each for condition, each in reversed(active.items()) if condition in core]
            weakest = min(involved, key=lambda each: (each.weight, -each.times_relaxed))
            weakest.times_relaxed += 1

    def _preferred_values(self, sampler: Sampler, table: Table, slot: SymbolicRow, name: str) -> list[Term]:
        """Conditions on one cell, best first."""
        column = table.columns[name]
        preferences = list(sampler.preferences(table, column))
        if (table.name, name) in self._roles.matched:  # another row dictates its value
            if table.name not in self._roles.lookup_tables:
                return []
            preferences = [each for each in preferences if isinstance(each, Between)]
        variable = self.universe.variables[slot, name]
        return [self._condition(variable, column, each) for each in preferences]

    def _condition(self, variable: Symbol, column: Column, preference: Any) -> Term:
        terms, stored = self.universe.terms, self.universe.stored
        if isinstance(preference, Between):
            return terms.within(variable, stored(column, preference.low), stored(column, preference.high))
        return terms.eq(variable, stored(column, preference))

    def _ledger(self, used: Sequence[tuple[Table, SymbolicRow]], seed: str) -> Ledger:
        """From the solver's latest model."""
        unknowns = [slot.present for _, slot in used]
        for _, slot in used:
            for name, cell in slot.cells.items():
                unknowns += [self._count(slot, name), cell.null]
        model = self.solver.values([term for term in unknowns if isinstance(term, Symbol)])
        tables = self._roles.schema.tables
        ledger: dict[str, list[Row]] = {name: list(table.fixed_rows or ()) for name, table in tables.items()}
        for table, slot in used:
            if _is_set(slot.present, model):
                ledger[table.name].append(self._row(table, slot, model, seed))
        return ledger

    def _count(self, slot: SymbolicRow, name: str) -> Symbol:
        count = self.universe.counts[self.universe.variables[slot, name]]
        assert isinstance(count, Symbol)
        return count

    def _row(self, table: Table, slot: SymbolicRow, model: Mapping[Symbol, bool | int], seed: str) -> Row:
        """Cells that nothing read are not in the model, and get any believable value."""
        row = {name: self._cell(column, slot, model) for name, column in table.columns.items() if name in slot.cells}
        if len(row) == len(table.columns):
            return row
        # Rows that are equal but for their key stay so: their filler has the same seed.
        content = [value for name, value in row.items() if name not in table.key]
        sampler = Sampler(self._roles, repr([seed, table.name, *content]))
        for name, column in table.columns.items():
            if name not in row:
                row[name] = sampler.filler(table, column)
        return {name: row[name] for name in table.columns}

    def _cell(self, column: Column, slot: SymbolicRow, model: Mapping[Symbol, bool | int]) -> Any:
        if _is_set(slot.cells[column.name].null, model):
            return None
        value = self.universe.decode(column, model[self._count(slot, column.name)])
        if column.type.kind == Kind.TEXT and isinstance(value, int):
            # A code that stands for no known text. Each gets its own number, above those that the sampler draws.
            return made_up_text(column, 100_000 + 2 * abs(value) + (value < 0))
        return value


def _is_set(flag: Term, model: Mapping[Symbol, bool | int]) -> bool:
    return bool(model[flag] if isinstance(flag, Symbol) else flag)


class Synthesizer:
    """Finds ledgers in the smallest space that can hold them. It has only the tables that the goal needs."""

    def __init__(self, roles: ColumnRoles, scale: int) -> None:
        self._roles = roles
        self._scale = scale
        self._needs = TableNeeds(roles.schema)
        self._spaces: dict[tuple[int, frozenset[str]], LedgerSpace] = {}

    def find(self, goal: Expr, seed: str, rows: int = 1) -> Ledger | Answer:
        """`rows` is how many rows of one table the goal asks for; each may need companions."""
        scale, tables = max(self._scale, rows), self._needs.of(goal)
        found = self._space(scale, tables).find(goal, seed)
        if found is Answer.UNSAT and rows > 1:
            return self._space(scale + 1, tables).find(goal, seed)
        return found

    def _space(self, scale: int, tables: frozenset[str]) -> LedgerSpace:
        if (scale, tables) not in self._spaces:
            sizes = {name: size for name, size in sizes_at(self._roles, scale).items() if name in tables}
            self._spaces[scale, tables] = LedgerSpace(self._roles, sizes)
        return self._spaces[scale, tables]
