"""Multiply a term out into monomials, each with a coefficient that holds no product of variables.

The polynomial equals the term in every model in which no divisor is zero. So if each coefficient is always zero, the
term is, and the solver has multiplied nothing. The converse fails, since rules can tie monomials to each other.
What cannot be multiplied out, such as a rounding, stays whole as an *atom*. Too large a product raises `TooManyTerms`.
"""

from __future__ import annotations

import functools
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias

from bizsem.smt.terms import Symbol, Term, Terms, TooManyTerms

Monomial: TypeAlias = tuple[tuple[Symbol, int], ...]  # atoms and their powers
Guard: TypeAlias = "Term | Bracket"  # a condition counts as 1 where it holds, and else as 0
Coefficient: TypeAlias = dict[Guard, Fraction | int]  # the sum of each number times its guard
Polynomial: TypeAlias = dict[Monomial, Coefficient]

_MOST_ENTRIES = 20_000
_MOST_ENTRIES_IN_ALL = 500_000
_MOST_OPENED = 32  # entries of a coefficient under a choice


@dataclass(frozen=True, eq=False)
class Bracket:
    """A condition times a long coefficient. Opening each would double the entries with every level of choices."""

    condition: Term
    inside: Coefficient


class Expander:
    """`factors` are cells that may be exactly 1, as a base currency's rate is; they then drop out of monomials."""

    def __init__(self, terms: Terms, factors: dict[Symbol, Term]) -> None:
        self._terms, self._factors = terms, factors
        self._entries = 0
        self._done: dict[tuple[Symbol, int], Polynomial] = {}
        self._brackets: dict[tuple[Bracket, Term], Term] = {}

    def expand(self, term: Term, power: int = 1) -> Polynomial:
        """With a power of -1, its reciprocal; that is right wherever the term is not zero."""
        if not isinstance(term, Symbol):
            return {(): {True: Fraction(term) ** power}} if term else {}
        if (term, power) not in self._done:
            self._done[term, power] = self._expand(term, power)
        return self._done[term, power]

    def _expand(self, term: Symbol, power: int) -> Polynomial:
        t, args = self._terms, term.args
        if term.head == "+" and power == 1:
            return _sum([self.expand(arg) for arg in args])
        if term.head in ("*", "/"):
            right_power = power if term.head == "*" else -power
            return self._product(self.expand(args[0], power), self.expand(args[1], right_power))
        if term.head == "ite":
            return self._choice(args[0], self.expand(args[1], power), self.expand(args[2], power))
        atom: Polynomial = {((term, power),): {True: 1}}
        if term in self._factors:
            return self._choice(t.eq(term, self._factors[term]), self.expand(self._factors[term], power), atom)
        return atom

    def _choice(self, condition: Term, then: Polynomial, otherwise: Polynomial) -> Polynomial:
        sides = ((condition, then), (self._terms.no(condition), otherwise))
        return _sum([self._product({(): {guard: 1}}, _bracketed(side)) for guard, side in sides])

    def _product(self, left: Polynomial, right: Polynomial) -> Polynomial:
        entries = sum(map(len, left.values())) * sum(map(len, right.values()))
        self._entries += entries
        if entries > _MOST_ENTRIES or self._entries > _MOST_ENTRIES_IN_ALL:
            raise TooManyTerms
        parts: list[Polynomial] = []
        for one, mine in left.items():
            for other, theirs in right.items():
                monomial = _times(one, other)
                pairs = ((self._both(a, b), x * y) for a, x in mine.items() for b, y in theirs.items())
                parts += [{monomial: {guard: number}} for guard, number in pairs if guard is not False]
        return _sum(parts)

    def _both(self, one: Guard, other: Guard) -> Guard:
        if not isinstance(one, Bracket):
            return _under(one, other) if isinstance(other, Bracket) else self._terms.all(one, other)
        if not isinstance(other, Bracket):
            return _under(other, one)
        inside = self._product({(): one.inside}, {(): {other: 1}})
        return Bracket(one.condition, inside.get((), {}))

    def value(self, coefficient: Coefficient, times: Term = 1) -> Term:
        t = self._terms
        return t.add(*(self._guarded(guard, t.mul(number, times)) for guard, number in coefficient.items()))

    def _guarded(self, guard: Guard, amount: Term) -> Term:
        if not isinstance(guard, Bracket):
            return self._terms.ite(guard, amount, 0)
        if (guard, amount) not in self._brackets:
            self._brackets[guard, amount] = self._guarded(guard.condition, self.value(guard.inside, amount))
        return self._brackets[guard, amount]

    def product(self, monomial: Monomial) -> Term:
        result: Term = 1
        for atom, power in sorted(monomial, key=lambda pair: -pair[1]):
            for _ in range(abs(power)):
                result = self._terms.mul(result, atom) if power > 0 else self._terms.quotient(result, atom)
        return result


def as_fraction(terms: Terms, term: Term) -> tuple[Term, Term]:
    """A numerator and a denominator. Their quotient is the term wherever that divides by no zero."""

    @functools.cache
    def split(part: Term) -> tuple[Term, Term]:
        if not isinstance(part, Symbol) or part.head not in ("ite", "*", "/"):
            return part, 1
        left_above, left_below = split(part.args[-2])
        right_above, right_below = split(part.args[-1])
        if part.head == "ite":
            condition = part.args[0]
            return terms.ite(condition, left_above, right_above), terms.ite(condition, left_below, right_below)
        if part.head == "/":
            right_above, right_below = right_below, right_above
        return terms.mul(left_above, right_above), terms.mul(left_below, right_below)

    return split(term)


def _bracketed(polynomial: Polynomial) -> Polynomial:
    return {
        monomial: {Bracket(True, coefficient): 1} if len(coefficient) > _MOST_OPENED else coefficient
        for monomial, coefficient in polynomial.items()
    }


def _under(condition: Term, bracket: Bracket) -> Bracket:
    return bracket if condition is True else Bracket(condition, {bracket: 1})


def _times(one: Monomial, other: Monomial) -> Monomial:
    if not one or not other:
        return one or other
    powers = Counter(dict(one))
    powers.update(dict(other))
    return tuple(sorted(((atom, power) for atom, power in powers.items() if power), key=lambda pair: pair[0].name))


def _sum(parts: list[Polynomial]) -> Polynomial:
    """Without the numbers that cancel, or the monomials that are left with none."""
    total: Polynomial = {}
    for part in parts:
        for monomial, coefficient in part.items():
            merged = total.setdefault(monomial, {})
            for guard, number in coefficient.items():
                merged[guard] = merged.get(guard, 0) + number
    kept = ((monomial, {guard: n for guard, n in each.items() if n}) for monomial, each in total.items())
    return {monomial: coefficient for monomial, coefficient in kept if coefficient}
