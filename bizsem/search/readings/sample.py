"""A small legal ledger on which a metric's options give different figures.

The searches are capped, so two options with one figure here may still differ on another ledger.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, pairwise

from bizsem.base import cache
from bizsem.ir.definition import differs
from bizsem.ir.evaluate import outcome
from bizsem.ir.ledger import Ledger, from_json, to_json
from bizsem.ir.nodes import Expr
from bizsem.ir.policy import Settings
from bizsem.search.ledgers.finding import Finder
from bizsem.search.ledgers.obligations.focus import focuses
from bizsem.search.ledgers.roles import Roles
from bizsem.search.ledgers.suite import Progress, merge_densely
from bizsem.search.readings.answers import values_of
from bizsem.search.readings.completion import Readings
from bizsem.smt.solver import Answer

_MOST_SEARCHES = 120
_MOST_FAILURES = 3  # for one pair of options, whatever the other choices are
_MOST_PAIRED = 6
_ROWS_A_TERM = 4  # so that a split by time has something to show


class Distinguisher:
    """Finds ledgers that tell two readings apart."""

    def __init__(self, readings: Readings, scale: int | None = None) -> None:
        self._readings = readings
        self.roles = Roles(readings.definition(readings.usual, ()))
        self.finder = Finder(self.roles, scale)

    @property
    def scale(self) -> int:
        """Raises PolicyError if the rules contradict each other."""
        return self.finder.scale

    def meeting(self, goal: Expr, seed: str, rows: int = 1) -> Ledger | None:
        found = self.finder.find(goal, seed, rows)
        return None if isinstance(found, Answer) else found

    def apart(self, one: Settings, other: Settings, by: tuple[str, ...] | None = None) -> Ledger | None:
        goal = differs(self._readings.definition(one, by), self._readings.definition(other, by))
        return self.meeting(goal, repr((one, other)), rows=2)


@dataclass(frozen=True)
class Sample:
    ledger: Ledger
    parts: list[Ledger]  # the small ledgers that it was merged from


def sample_for(readings: Readings, distinguisher: Distinguisher, progress: Progress) -> Sample:
    schema, request = readings.policy.schema, readings.request
    key = repr((schema, readings.metric, readings.usual, request.period, request.cutoff))
    stored = cache.load("sample", key)
    if stored is None:
        # A solver's answers depend on its earlier questions, so the caller's must be asked none that a cache spares.
        own = readings.afresh()
        built = _Builder(own, Distinguisher(own, distinguisher.scale)).run(progress)
        stored = json.dumps([to_json(schema, ledger) for ledger in (built.ledger, *built.parts)]).encode()
        cache.store("sample", key, stored)
    ledger, *parts = (from_json(schema, tables) for tables in json.loads(stored))
    return Sample(ledger, parts)


class _Builder:
    """Options must differ whatever was answered before, so each pair is tried beside each other single answer."""

    def __init__(self, readings: Readings, distinguisher: Distinguisher) -> None:
        self._readings = readings
        self._distinguisher = distinguisher
        self._schema = readings.policy.schema
        self._open = readings.definition({}, ())
        self._ledger: Ledger = {name: list(table.fixed_rows or ()) for name, table in self._schema.tables.items()}
        self._parts: list[Ledger] = []
        self._figures: dict[str, object] = {}
        self._failures: Counter[str] = Counter()
        self._searches = 0

    def run(self, progress: Progress) -> Sample:
        for focus in focuses(self._distinguisher.roles.definition):
            for number in range(_ROWS_A_TERM if focus.term.sign > 0 else 1):
                self._add(self._distinguisher.meeting(focus.counts("").goal, f"{focus.name} {number}"))
        contexts = self._readings.single_answers()
        for done, context in enumerate(contexts):
            progress("Building a sample ledger", done, len(contexts))
            for label, one, other in self._pairs(context):
                self._tell_apart(label, one, other)
        return Sample(self._ledger, self._parts)

    def _pairs(self, context: Settings) -> Iterator[tuple[str, Settings, Settings]]:
        for name, choice in self._readings.metric.choices.items():
            values = self._readings.offered(choice) if name not in context else []
            if choice.is_set and context:
                continue  # a row for each member in each context would swamp the ledger
            pairs = list(combinations(values, 2) if len(values) <= _MOST_PAIRED else pairwise(values))
            if choice.is_set:  # each member must add something
                everything = values_of(choice)
                pairs = [*((less, everything) for less in self._readings.offered(choice, everything) if less), *pairs]
            for pair in pairs:
                one, other = (self._readings.completed({**context, name: value}) for value in pair)
                if one and other:
                    yield repr((name, pair)), one, other

    def _tell_apart(self, label: str, one: Settings, other: Settings) -> None:
        if self._failures[label] >= _MOST_FAILURES or self._searches >= _MOST_SEARCHES:
            return
        if self._figure(one) == self._figure(other):
            self._searches += 1
            self._add(self._distinguisher.apart(one, other, ()))
            self._failures[label] += self._figure(one) == self._figure(other)

    def _figure(self, settings: Settings) -> object:
        key = repr(settings)
        if key not in self._figures:
            self._figures[key] = outcome(self._open, self._ledger, settings).value(())
        return self._figures[key]

    def _add(self, part: Ledger | None) -> None:
        """A part that the rules keep out of the merged ledger is still one of the parts."""
        if part is None:
            return
        if not self._parts:
            self._ledger = part
        else:
            merged, _ = merge_densely(self._schema, [self._ledger, part])
            if merged:
                self._ledger = merged[0]
        self._figures = {}
        self._parts.append(part)
