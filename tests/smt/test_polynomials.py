"""Multiplying a term out, or splitting it into a fraction, keeps its value."""

import math
import random
from fractions import Fraction

import pytest

from bizsem.smt import polynomials
from bizsem.smt.polynomials import Expander, as_fraction
from bizsem.smt.terms import Symbol, Terms, TooManyTerms

ONE = 100  # a rate of 1, as a cell with two places stores it


class Expressions:
    def __init__(self, seed):
        self.pick, self.terms = random.Random(seed), Terms()
        self.numbers = [self.terms.declare("Int") for _ in range(3)]
        self.flags = [self.terms.declare("Bool") for _ in range(2)]

    def term(self, depth):
        t, pick = self.terms, self.pick
        if not depth:
            return pick.choice([*self.numbers, *self.numbers, 2, Fraction(-1, 4)])
        left, right = self.term(depth - 1), self.term(pick.randrange(depth))
        if pick.random() < 0.25:
            return t.ite(pick.choice(self.flags), left, right)
        return pick.choice([t.add, t.sub, t.mul, t.quotient])(left, right)

    def valuation(self):
        """Read off the script that the solver would get. A term that divides by zero has no value."""
        values = {symbol.name: Fraction(self.pick.choice([-3, 0, 1, 7, ONE])) for symbol in self.numbers}
        values |= {symbol.name: self.pick.random() < 0.5 for symbol in self.flags}
        for line in self.terms.script[len(values) :]:
            _, name, _, _, body = line[:-1].split(" ", 4)
            values[name] = evaluate(iter(body.replace("(", "( ").replace(")", " )").split()), values)
        return lambda term: values[term.name] if isinstance(term, Symbol) else term


def evaluate(tokens, values):
    token = next(tokens)
    if token != "(":
        return token if token == ")" else values[token] if token in values else Fraction(token)
    head, args = next(tokens), list(iter(lambda: evaluate(tokens, values), ")"))
    if head == "ite":
        return args[1] if args[0] else args[2]
    if None in args or (head == "/" and not args[1]):
        return None
    return {
        "+": lambda: sum(args),
        "-": lambda: -args[0],
        "*": lambda: math.prod(args),
        "/": lambda: args[0] / args[1],
        "=": lambda: args[0] == args[1],
        "not": lambda: not args[0],
        "and": lambda: all(args),
        "to_real": lambda: args[0],
    }[head]()


@pytest.mark.parametrize("most_opened", [0, 1, polynomials._MOST_OPENED])
def test_expansions_and_fractions_keep_the_value(most_opened, monkeypatch):
    monkeypatch.setattr(polynomials, "_MOST_OPENED", most_opened)
    compared = 0
    for seed in range(400):
        made = Expressions(seed)
        t, term = made.terms, made.term(3)
        expander = Expander(t, {made.numbers[0]: ONE})
        whole = t.add(*(expander.value(c, expander.product(m)) for m, c in expander.expand(term).items()))
        numerator, denominator = as_fraction(t, term)
        for value in (made.valuation() for _ in range(4)):
            if value(term) is not None:
                assert value(whole) == value(term) == Fraction(value(numerator)) / value(denominator), seed
                compared += 1
    assert compared > 1000


def test_a_rearranged_sum_cancels_without_the_solver():
    t = Terms()
    a, b, rate = (t.declare("Int") for _ in range(3))
    assert Expander(t, {}).expand(t.sub(t.mul(t.add(a, b), rate), t.add(t.mul(rate, b), t.mul(a, rate)))) == {}


def test_choices_within_choices_grow_with_their_depth_alone():
    t = Terms()
    term = amount = t.declare("Int")
    for _ in range(40):
        term = t.add(t.ite(t.declare("Bool"), term, 0), t.ite(t.declare("Bool"), term, amount))
    expander = Expander(t, {})
    (coefficient,) = expander.expand(term).values()
    expander.value(coefficient, amount)
    assert len(t.script) < 5000


def test_a_huge_product_is_given_up():
    t, product = Terms(), 1
    for _ in range(6):
        product = t.mul(product, t.add(*(t.declare("Int") for _ in range(30))))
    with pytest.raises(TooManyTerms):
        Expander(t, {}).expand(product)
