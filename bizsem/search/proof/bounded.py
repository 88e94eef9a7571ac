"""Within some table sizes, prove a claim for every legal ledger, or find one that breaks it.

The difference between the two values is multiplied out. A monomial whose coefficient is zero on every legal ledger
drops out, which needs no products. What is left is tried again as a linear sum under each rate, and only then whole.
Before that, two ratios are compared part by part, and two rounded totals by what they round.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from bizsem.base.diagnostics import Code, Diagnostic
from bizsem.ir import rewrite
from bizsem.ir.ledger import Ledger
from bizsem.ir.nodes import Expr, Lookup
from bizsem.ir.schema import UNSIZED_PLACES
from bizsem.search.ledgers.roles import ColumnRoles
from bizsem.search.ledgers.synthesis import LedgerSpace
from bizsem.smt.encoder import Encoder
from bizsem.smt.polynomials import Expander, Monomial, Polynomial, as_fraction
from bizsem.smt.solver import Answer
from bizsem.smt.terms import Symbol, Term, TooManyTerms

K = TypeVar("K", bound=Hashable)

_MOST_CANDIDATES = 4
_QUICK_STEPS = 80_000
_UNSPECIFIED = "the result may depend on how the engine breaks ties, or on clock changes in distant years"
_BEYOND_LEDGERS = f"it may differ on numbers too large or too fine for a ledger, which has {UNSIZED_PLACES} places"


class Provable(Protocol):
    """It holds if `actual` is `expected` whatever their parameters are, and `repeats` is false."""

    @property
    def actual(self) -> Expr: ...
    @property
    def expected(self) -> Expr: ...
    @property
    def repeats(self) -> Expr: ...
    @property
    def is_ratio(self) -> bool: ...
    @property
    def is_rounded(self) -> bool: ...
    @property
    def counts(self) -> Expr:
        """True of a ledger that tests something."""

    @property
    def if_nothing_counts(self) -> str:
        """Why there is no proof, if `counts` holds on no ledger of the size."""

    @property
    def quotients(self) -> Sequence[Expr]:
        """Numbers into which no division by zero may flow."""

    @property
    def preferred(self) -> Expr:
        """What a ledger must also meet to be of use as a witness. The proof does not assume it."""


class Unproved(Exception):
    def __init__(self, message: str, hint: str | None = None, code: Code | None = None) -> None:
        super().__init__(message)
        self.obstacle = Diagnostic(message, hint=hint, code=code)


class OutOfBudget(Unproved):
    def __init__(self) -> None:
        super().__init__("the search for one ran out of its budget", "--timeout gives it longer")


class Refuted(Exception):
    """The engine confirmed that the claim fails on this ledger."""

    def __init__(self, ledger: Ledger) -> None:
        super().__init__()
        self.ledger = ledger


@dataclass(frozen=True)
class Budget:
    effort: int  # in Z3's own units, for one size
    deadline: float  # on the monotonic clock; passing it raises CutShort
    more_steps: float = 0  # for writing the problem down, beyond the usual
    share: float = 1  # of the usual steps


def sizes_for(roles: ColumnRoles, rows: int) -> dict[str, int]:
    """A look-up table gets a row for each that the rules can demand, so that the other tables can be full."""
    demands = [
        node for node in rewrite.find(Lookup, *(r.condition for r in roles.schema.rules)) if node in roles.lookups
    ]
    sizes = {}
    for name, table in roles.schema.tables.items():
        askers = {(node.rows.where, *node.free) for node in demands if node.type.table == name}
        sizes[name] = rows * max(1, len(askers)) if name in roles.lookup_tables else rows
        sizes[name] = sizes[name] if table.fixed_rows is None else len(table.fixed_rows)
    return sizes


def prove(
    roles: ColumnRoles, claim: Provable, sizes: Mapping[str, int], budget: Budget, differs: Callable[[Ledger], bool]
) -> None:
    """Returns only if it is proved. `differs` is the engine's word on a candidate, and leads to `Refuted`."""
    try:
        _Proof(roles, claim, sizes, budget, differs).run()
    except (TooManyTerms, RecursionError):
        raise Unproved("the query is too large to reason about at this size") from None


class _Proof:
    def __init__(
        self,
        roles: ColumnRoles,
        claim: Provable,
        sizes: Mapping[str, int],
        budget: Budget,
        differs: Callable[[Ledger], bool],
    ) -> None:
        self._roles, self._claim, self._budget, self._differs = roles, claim, budget, differs
        self._space = LedgerSpace(roles, sizes, exhaustive=True)
        self._terms, self._solver = self._space.universe.terms, self._space.solver
        self._solver.deadline = budget.deadline
        self._encoder = Encoder(
            self._space.universe, endless_calendar=True, most_steps=_QUICK_STEPS * budget.share + budget.more_steps
        )
        self._candidates = 0

    def run(self) -> None:
        t, claim, encoder = self._terms, self._claim, self._encoder
        counts = encoder.holds(claim.counts)
        if (answer := self._check(counts)) != Answer.SAT:
            raise OutOfBudget if answer == Answer.UNKNOWN else Unproved(claim.if_nothing_counts)
        actual, expected = encoder.value(claim.actual, {}), encoder.value(claim.expected, {})
        numbers = [encoder.value(each, {}) for each in claim.quotients]
        infinite = (t.all(t.no(number.null), encoder.is_infinite(number.value)) for number in numbers)
        self._rule_out(t.any(*infinite), "the query may divide by zero")
        self._rule_out(t.any(encoder.holds(claim.repeats), t.no(t.eq(actual.null, expected.null))))
        if actual.null is True or expected.null is True:
            return

        def unequal(one: Term, other: Term) -> Term:
            return self._is_not_zero(t.ite(expected.null, 0, t.sub(one, other)))

        parts = self._parts(actual.value, expected.value)
        if not parts or any(self._check(unequal(*pair)) != Answer.UNSAT for pair in parts):
            self._rule_out(unequal(actual.value, expected.value))

    def _parts(self, actual: Term, expected: Term) -> list[tuple[Term, Term]]:
        """Simpler pairs whose equality is enough, though not needed, for the two values to be equal."""
        if self._claim.is_rounded and (rounding := self._encoder.roundings.get(expected)):
            unrounded = self._unrounded(actual, rounding[1])
            if unrounded is not None:
                return [(unrounded, rounding[0])]
        if self._claim.is_ratio:
            return list(zip(as_fraction(self._terms, actual), as_fraction(self._terms, expected), strict=True))
        return []

    def _unrounded(self, term: Term, options: list[Any]) -> Term | None:
        """What the term is a rounding of, with these places and this mode."""

        @functools.cache
        def inner(part: Term) -> Term | None:
            if not isinstance(part, Symbol):
                return None if part else 0
            if (rounding := self._encoder.roundings.get(part)) and rounding[1] == options:
                return rounding[0]
            then, otherwise = map(inner, part.args[1:]) if part.head == "ite" else (None, None)
            return None if then is None or otherwise is None else self._terms.ite(part.args[0], then, otherwise)

        return inner(term)

    def _is_not_zero(self, gap: Term) -> Term:
        """The condition, less the monomials that have been shown to drop out."""
        t = self._terms
        expander = Expander(t, dict(self._factors()))
        rest = expander.expand(gap)
        rest = {m: rest[m] for m in self._not_always_zero({m: expander.value(c) for m, c in rest.items()})}
        if not self._not_always_zero(self._linear_sums(expander, rest)):
            return False
        # Whole monomials are the very products that rules speak of, as in "a header is the sum of its lines".
        return t.no(t.eq(t.add(*(expander.value(c, expander.product(m)) for m, c in rest.items())), 0))

    def _factors(self) -> Iterator[tuple[Symbol, Term]]:
        universe = self._space.universe
        for table, name in sorted(self._roles.factors):
            column = self._roles.column((table, name))
            for slot in universe.slots[table]:
                if (slot, name) in universe.variables:
                    yield universe.variables[slot, name], universe.stored(column, 1)

    def _linear_sums(self, expander: Expander, polynomial: Polynomial) -> dict[Monomial, Term]:
        """Rules tie amounts to each other, as a header to its lines, so that only their sum need be zero."""
        factors, parts = dict(self._factors()), dict[Monomial, list[Term]]()
        for monomial, coefficient in polynomial.items():
            linear = tuple(pair for pair in monomial if pair[1] == 1 and pair[0] not in factors)[:1]
            others = tuple(pair for pair in monomial if not linear or pair[0] is not linear[0][0])
            parts.setdefault(others, []).append(expander.value(coefficient, expander.product(linear)))
        return {monomial: self._terms.add(*terms) for monomial, terms in parts.items()}

    def _not_always_zero(self, values: Mapping[K, Term]) -> list[K]:
        t, left = self._terms, []
        for key, value in values.items():
            nonzero = t.no(t.eq(value, 0))
            answer = self._check(nonzero)
            if answer == Answer.SAT and self._candidates < _MOST_CANDIDATES:
                self._try(nonzero)
            left += [key] * (answer != Answer.UNSAT)
        return left

    def _rule_out(self, fault: Term, doubt: str | None = None) -> None:
        answer = self._check(fault)
        if answer == Answer.SAT:
            self._try(fault)
            storable = self._space.universe.storable
            if storable and self._check(self._terms.all(fault, *storable)) == Answer.UNSAT:
                raise Unproved(_BEYOND_LEDGERS)
            raise Unproved(doubt) if doubt else Unproved(_UNSPECIFIED, code=Code.UNCONFIRMED)
        if answer == Answer.UNKNOWN:
            raise OutOfBudget

    def _try(self, fault: Term) -> None:
        self._candidates += 1
        fault = self._terms.all(fault, self._encoder.holds(self._claim.preferred))
        ledger = self._space.legal_ledger(fault, f"candidate {self._candidates}")
        if not isinstance(ledger, Answer) and self._differs(ledger):
            raise Refuted(ledger)

    def _check(self, condition: Term) -> Answer:
        if condition is False:
            return Answer.UNSAT
        effort = self._budget.effort - self._solver.spent()
        if effort <= 0:
            raise OutOfBudget
        return self._space.check(condition, effort // 2 + 1)
