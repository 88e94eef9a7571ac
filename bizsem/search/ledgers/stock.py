"""The ledgers that serve every query under one definition, with the definition's values on them.

The opening ledgers are built at once, and the suite only when something first asks for it. What a check does depends
on neither having been built before, so its result does not depend on the cache or on the queries before it.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from bizsem.base import cache
from bizsem.base.diagnostics import CutShort
from bizsem.base.values import format_number, plural
from bizsem.evidence.trials import Tried
from bizsem.ir.evaluate import Outcome, outcome
from bizsem.ir.ledger import Ledger, from_json, to_json
from bizsem.search.judge import Round
from bizsem.search.ledgers.extremes import at_range_ends
from bizsem.search.ledgers.grown.measures import thresholds_of
from bizsem.search.ledgers.opening import opening_ledgers, scale_of
from bizsem.search.ledgers.roles import Roles
from bizsem.search.ledgers.suite import Progress, Suite, suite_for, suite_key

_DRAFTS_FOR_AN_END = 3


class Stock:
    """With `most`, it is only so many ledgers of the suite. Raises PolicyError if the rules contradict each other."""

    def __init__(self, roles: Roles, progress: Progress, most: int | None = None) -> None:
        self.roles = roles
        self.progress = progress
        self._most = most
        self._definition = roles.definition
        self._suite: Suite | CutShort | None = None
        drawn = opening_ledgers(roles) if most is None else []
        self.opening = Round(drawn, self._outcomes(drawn), "opening", is_probed=True) if drawn else None
        if self.opening is None:
            self._suite = suite_for(roles, progress)

    @property
    def suite(self) -> Suite:
        """Raises CutShort if a clock stops the solver, and then does not try again."""
        if self._suite is None:
            try:
                self._suite = suite_for(self.roles, self.progress)
            except CutShort as stop:
                self._suite = stop
        if isinstance(self._suite, CutShort):
            raise self._suite
        return self._suite

    @cached_property
    def expected(self) -> list[Outcome]:
        """On the whole suite."""
        return self._outcomes(self.suite.ledgers)

    @cached_property
    def suite_round(self) -> Round:
        """In a full check, its ledgers are followed by some on which the amounts are as large as they may be."""
        ledgers, expected = self.suite.ledgers[: self._most], self.expected[: self._most]
        largest = self._largest(ledgers, expected) if self._most is None else []
        return Round([*ledgers, *largest], [*expected, *self._outcomes(largest)], "suite", True, self._scope_notes())

    @cached_property
    def ends_round(self) -> Round:
        """The part of the suite that a proof cannot stand in for: rows that count, at the ends of their ranges."""
        assert self.opening
        schema, key = self.roles.schema, suite_key(self._definition)
        stored = cache.load("ends", key)
        if stored is None:
            stored = json.dumps([to_json(schema, ledger) for ledger in self._at_the_ends(self.opening)]).encode()
            cache.store("ends", key, stored)
        ledgers = [from_json(schema, tables) for tables in json.loads(stored)]
        return Round(ledgers, self._outcomes(ledgers))

    def _at_the_ends(self, opening: Round) -> list[Ledger]:
        from bizsem.search.ledgers.finding import Finder  # a refuted query needs none of these
        from bizsem.search.ledgers.fulfilment import fulfil
        from bizsem.search.ledgers.obligations import at_the_ends

        roles = self.roles
        done = fulfil(Finder(roles, scale_of(roles, opening.ledgers), _DRAFTS_FOR_AN_END), at_the_ends(roles))
        return [*(ledger for _, ledger in done.built), *self._largest(opening.ledgers, opening.expected)]

    @property
    def first_round(self) -> Round:
        return self.opening or self.suite_round

    @property
    def widest_round(self) -> Round:
        """For work that no verdict rests on, such as seeking a repair. It can do without a suite that was cut short."""
        try:
            return self.suite_round
        except CutShort:
            return self.first_round

    def _outcomes(self, ledgers: Sequence[Ledger]) -> list[Outcome]:
        return [outcome(self._definition, ledger) for ledger in ledgers]

    def _largest(self, ledgers: Sequence[Ledger], expected: Sequence[Outcome]) -> list[Ledger]:
        counting = [ledger for ledger, each in zip(ledgers, expected, strict=True) if each.contributions]
        return list(at_range_ends(self.roles.schema, self.roles.amounts, counting))

    def _scope_notes(self) -> tuple[str, ...]:
        undecided = self.suite.coverage.undecided
        notes = [f"The search gave up on {plural(undecided, 'case')} that the policy suggests."] if undecided else []
        if self._most is not None:
            sizes = dict.fromkeys(each.size for each in thresholds_of(self._definition) if each.must_be_reached)
            notes += [f"--ledgers grows no ledger to the policy's threshold of {format_number(n)}." for n in sizes]
        return tuple(notes)


@dataclass(frozen=True)
class RestOfTheStock:
    """The suite, unless it was the first round."""

    stock: Stock

    def rounds(self, trials: Sequence[Tried]) -> Iterator[Round]:
        if self.stock.opening:
            yield self.stock.suite_round


@dataclass(frozen=True)
class AtTheEnds:
    """Unless the suite was the first round, which has such ledgers."""

    stock: Stock

    def rounds(self, trials: Sequence[Tried]) -> Iterator[Round]:
        if self.stock.opening:
            yield self.stock.ends_round
