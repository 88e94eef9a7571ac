"""The readings of a metric that give a query's answers. `check`'s "behaves like" and `identify` both ask here.

Z3 proposes the nearest reading that explains the trials it has been told of, and the evaluator tries that on all the
others. The first that it fails is told to Z3, which rules out every reading that would fail the same way.

A reading is named only if it gives the query's answer in every trial. That is tested, and not proved.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property, partial
from itertools import islice
from typing import TYPE_CHECKING

from bizsem.base.diagnostics import UsageError
from bizsem.base.values import Value
from bizsem.evidence.answers import Amount
from bizsem.evidence.comparison import is_special, lookalike
from bizsem.evidence.trials import Candidate, Trial
from bizsem.ir import build
from bizsem.ir.definition import Definition
from bizsem.ir.evaluate import Group, Outcome, broken_requirements, outcome
from bizsem.ir.nodes import Expr, Op, Setting
from bizsem.ir.policy import Revision, Settings
from bizsem.search import settings as readings
from bizsem.search.ledgers.roles import Roles
from bizsem.smt.solver import Answer
from bizsem.smt.terms import Term, TooManyTerms

if TYPE_CHECKING:
    from bizsem.search.ledgers.finding import Finder
    from bizsem.search.readings.choices import ChoiceSpace

FEW_READINGS = 300  # the evaluator is through these before a solver has started
_MOST_LISTED = 5_000
_MOST_PROPOSALS = 80
_MOST_CONSTANTS = 30

Avoid = tuple[str, Sequence[Setting]]  # a choice, and values that it must not have


class ReadingSearch:
    def __init__(self, candidate: Candidate, revisions: Sequence[Revision]) -> None:
        self._candidate = candidate
        self._definition = candidate.definition
        self._metric = candidate.definition.metric
        known = [each.settings for each in reversed(revisions) if each.metric == self._metric.name]
        constants = [constant.value for constant in candidate.query.facts.constants[:_MOST_CONSTANTS]]
        constants.sort(key=lambda value: value in self._definition.request.parameters.values())
        signed = (value for settings in known for value in settings.values() if not isinstance(value, tuple))
        self.hints: list[Value] = [*constants, *candidate.query.facts.day_spans, *signed]
        self._explained: dict[int, tuple[Trial, Term]] = {}
        self.gave_up = False  # some search ended with readings that were neither tried nor ruled out

    @cached_property
    def _open(self) -> Definition | None:
        try:
            return self._definition.under({})
        except UsageError:
            return None  # some reading cannot answer this request, so each is bound by itself

    @cached_property
    def _space(self) -> ChoiceSpace:
        from bizsem.search.readings.choices import ChoiceSpace  # most checks never need it

        return ChoiceSpace(self._definition)

    @cached_property
    def _unknown(self) -> Definition:
        from bizsem.search.readings.choices import opened

        assert self._open is not None
        return self._open.mapped(partial(opened, cells=self._space.cells))

    def misfits(self, settings: Settings, trials: Iterable[Trial]) -> Iterator[Trial]:
        """The trials in which the query does not give this reading's result."""
        try:
            reading = self._open or self._definition.under(settings)
        except UsageError:
            return iter(trials)
        given = {name: settings.get(name) for name in self._metric.choices}
        return (each for each in trials if not self._candidate.matches(each, reading, given))

    def nearest(self, base: Settings, trials: Sequence[Trial], avoid: Avoid | None = None) -> Settings | None:
        """The valid reading that fits every trial and changes `base` least. Put small trials first."""
        if not all(trial.is_answered for trial in trials):
            return None
        if self._open and readings.count(self._metric) > FEW_READINGS:
            found = self._by_solver(base, trials, avoid)
            if found is not Answer.UNKNOWN:
                return None if isinstance(found, Answer) else readings.trimmed(self._metric, found, base)
        return self._by_listing(base, list(trials), avoid)

    def _by_listing(self, base: Settings, trials: list[Trial], avoid: Avoid | None) -> Settings | None:
        listed = readings.by_distance(self._metric, base, list(self._metric.choices), self.hints, toggles=8)
        for settings in islice(listed, _MOST_LISTED):
            if (avoid and settings.get(avoid[0]) in (None, *avoid[1])) or broken_requirements(self._metric, settings):
                continue
            if misfit := next(self.misfits(settings, trials), None):
                # What ruled one reading out often rules out the next.
                trials.sort(key=lambda trial: trial is not misfit)
            elif readings.is_valid(self._metric, settings):
                return settings
        self.gave_up |= readings.count(self._metric) > FEW_READINGS
        return None

    def _by_solver(self, base: Settings, trials: Sequence[Trial], avoid: Avoid | None) -> Settings | Answer:
        space = self._space
        try:
            told = [self._explained[id(trial)][1] for trial in trials if id(trial) in self._explained]
            if avoid:
                name, values = avoid
                told += [space.terms.no(space.has({name: value})) for value in values]
            for _ in range(_MOST_PROPOSALS):
                found = space.nearest(base, told, self.hints)
                if isinstance(found, Answer) or not (misfit := next(self.misfits(found, trials), None)):
                    return found
                # If Z3 already knew the trial, the reading is off by less than the leeway for floats.
                is_new = id(misfit) not in self._explained
                told.append(self._explain(misfit, found) if is_new else space.terms.no(space.has(found)))
        except TooManyTerms:
            pass
        return Answer.UNKNOWN

    def _explain(self, trial: Trial, misfit: Settings) -> Term:
        """Holds for every reading that fits the trial, and for few others."""
        assert self._open is not None
        expected = outcome(self._open, trial.ledger, misfit)
        labels = self._candidate.shape.labels
        # What a total or a stand-in for NULL says of a reading is left to the evaluator.
        special = {lookalike(labels, group) for group, _ in trial.answer if is_special(labels, group)}
        rows = [(group, amount) for group, amount in trial.answer if lookalike(labels, group) not in special]
        answered = dict(rows)
        values = [
            self._is_about(group, answered.get(group), trial, expected)
            for group in {**answered, **expected.values}
            if lookalike(labels, group) not in special
        ]
        term = len(answered) == len(rows) and self._space.holds(build.and_(*values), trial.ledger)
        self._explained[id(trial)] = trial, term
        return term

    def _is_about(self, group: Group, got: Amount, trial: Trial, expected: Outcome) -> Expr:
        value = self._unknown.value_in(tuple(map(build.const, group)))
        if got is None:
            return build.or_(build.is_null(value), build.FALSE if expected.is_ratio else build.eq(value, build.ZERO))
        if not math.isfinite(got):
            return build.FALSE
        target = Fraction(got)
        leeway = self._candidate.expectation(trial).leeway(group, got)
        if not leeway:
            return build.eq(value, build.const(target))
        ends = ((Op.GE, target - leeway), (Op.LE, target + leeway))
        return build.and_(*(build.apply(op, value, build.const(end)) for op, end in ends))


def at_its_boundaries(candidate: Candidate, settings: Settings, finder: Finder) -> list[Trial]:
    """Trials on and beside each of a reading's own tests, without which 30 cannot be told from 100."""
    from bizsem.search.ledgers.fulfilment import fulfil
    from bizsem.search.ledgers.obligations import boundaries
    from bizsem.search.ledgers.obligations.focus import focuses

    reading = candidate.definition.under(settings)
    roles = Roles(reading)
    obligations = [each for focus in focuses(reading) for each in boundaries.obligations(focus, roles)]
    return candidate.screen([ledger for _, ledger in fulfil(finder, obligations).built])
