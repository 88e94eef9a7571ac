"""From a query to the reading that it follows.

Its answers on the sample's ledgers suggest a reading. While a rival fits too, a ledger is built that tells the two
apart. The survivor gets the whole of `check`, and any ledger that refutes it there sends the search on.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

from bizsem.base.diagnostics import BizsemError, Diagnostic, QueryError, Source, query_error
from bizsem.base.pool import ProcessPool
from bizsem.engines import Engine, Limits, Target, open_engine
from bizsem.evidence.trials import Candidate, MetricQuestion, Trial
from bizsem.evidence.verdict import Finding, Verdict
from bizsem.evidence.wording import unclear_value
from bizsem.ir.ledger import Ledger, row_count
from bizsem.ir.nodes import Setting
from bizsem.ir.policy import Revision, Settings
from bizsem.language.compile.thresholds import operator_of
from bizsem.search.check import Checker, DefinitionStandard
from bizsem.search.judge import Depth, Given, Round, after_a_bug, judge, screened, unsteady
from bizsem.search.ledgers.roles import Roles
from bizsem.search.ledgers.suite import Progress
from bizsem.search.readings.completion import Readings
from bizsem.search.readings.fitting import ReadingSearch, at_its_boundaries
from bizsem.search.readings.identification import Identification, Match
from bizsem.search.readings.nearest import best_fit, counts
from bizsem.search.readings.sample import Distinguisher, sample_for
from bizsem.search.readings.variations import at_hinted_thresholds, one_amount_each, variations, well_filled
from bizsem.search.settings import changes, is_continuous
from bizsem.search.shrink.witnesses import MOST_ROWS_SIFTED

_MOST_CANDIDATES = 60
_MOST_RIVALS = 40  # for one choice
_MOST_CHECKERS = 16


class Identifier:
    """`question` is about `readings.usual`. Raises PolicyError if the rules contradict each other."""

    def __init__(
        self, readings: Readings, question: MetricQuestion, engine: Engine, depth: Depth, progress: Progress
    ) -> None:
        self.readings = readings
        self.question = question
        self.engine = engine
        self.depth = depth
        self._progress = progress
        self._checkers = dict[str, Checker]()
        self.distinguisher = Distinguisher(readings)
        sample = sample_for(readings, self.distinguisher, progress)
        self.probes = [*sample.parts, *one_amount_each(self.distinguisher.roles, sample.parts), sample.ledger]

    @cached_property
    def well_filled(self) -> list[Ledger]:
        return well_filled(self.readings, self.fresh_distinguisher())

    def fresh_distinguisher(self) -> Distinguisher:
        """A solver's answers depend on its earlier questions, and a query's result must not depend on other queries."""
        return Distinguisher(self.readings, self.distinguisher.scale)

    def asking(self, settings: Settings) -> MetricQuestion:
        return replace(self.question, definition=self.readings.definition(settings))

    def checker(self, settings: Settings) -> Checker:
        key = repr(settings)
        if key not in self._checkers:
            if len(self._checkers) >= _MOST_CHECKERS:
                del self._checkers[next(iter(self._checkers))]
            self._checkers[key] = Checker(self.asking(settings), (), self.engine, self.depth, self._progress)
        return self._checkers[key]

    def identify(self, source: Source) -> Identification:
        try:
            return _Inquiry(self, source).run()
        except QueryError as error:
            return self.unresolved(source, error.diagnostics[0])
        except BizsemError:
            raise
        except Exception as bug:
            return self.unresolved(source, after_a_bug(bug, self.engine))

    def unresolved(self, source: Source, problem: Diagnostic) -> Identification:
        return Identification(Match.UNRESOLVED, self.question.definition, Finding(source, Verdict.UNRESOLVED, problem))


def identify_all(
    identifier: Identifier, sources: Sequence[Source], pool: ProcessPool, tick: Callable[[], None]
) -> list[Identification]:
    """In the order of the sources. `tick` is called as each is done."""
    engine = identifier.engine
    elsewhere = partial(
        _helper, identifier.readings, identifier.question, identifier.depth, engine.target, engine.limits
    )
    done = {}
    for at, found in pool.share(identifier.identify, elsewhere, sources):
        done[at] = found
        tick()
    return [done[at] for at in range(len(sources))]


@contextlib.contextmanager
def _helper(
    readings: Readings, question: MetricQuestion, depth: Depth, target: Target, limits: Limits
) -> Iterator[Callable[[Source], Identification]]:
    """An identifier in another process, with its own engine."""
    with open_engine(target, limits) as engine:
        identifier = Identifier(readings, question, engine, depth, lambda *_: None)
        engine.use(readings.policy.schema)
        assert engine.version  # it is ready before it takes a query
        yield identifier.identify


def _nonzero_cells(trial: Trial) -> int:
    """The fewer cells that are not zero, the fewer choices an answer hangs on, and the less it costs to explain."""
    return sum(cell != 0 for rows in trial.ledger.values() for row in rows for cell in row.values())


class _Inquiry:
    def __init__(self, identifier: Identifier, source: Source) -> None:
        self._identifier = identifier
        self._source = source
        self._readings = identifier.readings
        self._candidate = Candidate(source, identifier.question, identifier.engine)
        self._search = ReadingSearch(self._candidate, self._readings.policy.revisions)
        self._trials: list[Trial] = []
        self._seen: dict[int, Ledger] = {}
        self._distinguisher = identifier.fresh_distinguisher()

    def run(self) -> Identification:
        self._probe()
        for _ in range(_MOST_CANDIDATES):
            found = self._search.nearest(self._readings.usual, self._trials)
            if found is None:
                return self._no_match()
            if result := self._examined(found):
                return result
        raise query_error(f"{_MOST_CANDIDATES} readings were ruled out in turn, and others still fit")

    def _probe(self) -> None:
        probes = Round(self._identifier.probes, is_probed=True)
        self._candidate, trials = screened(
            lambda candidate, round: candidate.screen(round.ledgers), self._candidate, probes
        )
        self._seen |= {id(ledger): ledger for ledger in probes.ledgers}
        self._take(trials)
        if not self._trials:
            raise QueryError(next(trial.failure.problem for trial in trials if trial.failure))

    def _try(self, ledgers: Sequence[Ledger]) -> None:
        fresh = {id(ledger): ledger for ledger in ledgers if id(ledger) not in self._seen}
        self._seen |= fresh
        self._take(self._candidate.screen(list(fresh.values())))

    def _take(self, trials: Sequence[Trial]) -> None:
        """An error on one ledger says nothing of the reading. It is `check` that reports it."""
        for failure in filter(None, (trial.failure for trial in trials)):
            if failure.is_costly or failure.is_misshapen:
                raise QueryError(failure.problem)
        self._trials += [trial for trial in trials if trial.is_answered]
        self._trials.sort(key=_nonzero_cells)

    def _fits(self, settings: Settings) -> bool:
        return next(self._search.misfits(settings, self._trials), None) is None

    def _examined(self, found: Settings) -> Identification | None:
        """None if a new trial rules the reading out. The cheap tests come first."""
        choices, identifier = self._readings.metric.choices, self._identifier
        if self._rivals(found, [name for name in choices if not is_continuous(choices[name])]) is None:
            return None
        if any(is_continuous(choice) for choice in choices.values()):
            self._take(at_its_boundaries(self._candidate, found, self._distinguisher.finder))
            if not self._fits(found):
                return None
        checker = identifier.checker(found)
        self._try(checker.stock.first_round.ledgers)
        if not self._fits(found):
            return None
        finding = checker.check(self._source)
        definition = checker.question.definition
        if finding.verdict == Verdict.UNRESOLVED:
            return Identification(Match.UNRESOLVED, definition, finding)
        self._take([trial for trial in finding.trials if id(trial.ledger) not in self._seen])
        if finding.verdict == Verdict.NONCONFORMING and self._fits(found):
            raise QueryError(unsteady("ledger"))
        undetermined = self._rivals(found, list(choices)) if finding.verdict == Verdict.AGREES else None
        if undetermined is None:
            return None
        if self._search.gave_up:
            finding = replace(finding, notes=(*finding.notes, "The search for other readings that fit gave up."))
        tried = len(self._trials)
        revision = self._revision_with(found, undetermined)
        return Identification(Match.FOLLOWS, definition, finding, undetermined, revision, tried, tried)

    def _rivals(self, found: Settings, names: Sequence[str]) -> dict[str, list[Setting]] | None:
        """For each choice, other values that no ledger was found to rule out. None if `found` is ruled out instead."""
        undetermined: dict[str, list[Setting]] = {}
        for name in names:
            choice, avoided = self._readings.metric.choices[name], [found[name]]
            for _ in range(_MOST_RIVALS):
                rival = self._search.nearest(found, self._trials, (name, avoided))
                if rival is None:
                    break
                if ledger := self._distinguisher.apart(found, rival):
                    self._try([ledger])
                    if not self._fits(found):
                        return None
                    if not self._fits(rival):
                        continue
                avoided.append(rival[name])
                if not self._is_respelling(found, rival):
                    undetermined.setdefault(name, []).append(rival[name])
                    if choice.is_set or is_continuous(choice):
                        break
            else:
                undetermined.setdefault(name, [])
        return undetermined

    def _is_respelling(self, found: Settings, rival: Settings) -> bool:
        """As "more than 29" is of "at least 30"."""
        moved = changes(found, rival).keys()
        choices = self._readings.metric.choices
        return any((operator := operator_of(choices, name)) and moved == {name, operator.name} for name in moved)

    def _revision_with(self, found: Settings, undetermined: dict[str, list[Setting]]) -> Revision | None:
        for revision in reversed(self._readings.policy.revisions):
            is_same = all(revision.settings.get(name) == found[name] for name in found if name not in undetermined)
            if revision.metric == self._readings.metric.name and is_same and self._fits({**found, **revision.settings}):
                return revision
        return None

    def _seek_what_it_counts(self) -> None:
        identifier = self._identifier
        self._try(identifier.well_filled)
        if not any(map(counts, self._trials)):
            self._try(identifier.checker(self._readings.usual).stock.suite.ledgers)
        counted = [each.ledger for each in self._trials if counts(each) and row_count(each.ledger) <= MOST_ROWS_SIFTED]
        self._try(variations(identifier.distinguisher.roles, counted))

    def _no_match(self) -> Identification:
        identifier, readings = self._identifier, self._readings
        self._candidate.shape.check_labels([trial.answer for trial in self._trials])
        if self._candidate.shape.rivals:  # only the last column was held against the readings
            raise QueryError(unclear_value(self._candidate.shape))
        if self._search.gave_up:
            raise query_error("no reading was found that fits, but the search gave up before it had ruled all out")
        self._seek_what_it_counts()
        nearest = best_fit(readings, self._search, self._trials)
        if between := list(at_hinted_thresholds(readings, self._distinguisher, nearest, self._search.hints)):
            self._try(between)
            nearest = best_fit(readings, self._search, self._trials, nearest)
        misfits = [trial.ledger for trial in self._search.misfits(nearest, self._trials)]
        candidate = Candidate(self._source, identifier.asking(nearest), identifier.engine)
        candidate = candidate if self._candidate.in_batches else candidate.singly()
        standard = DefinitionStandard(candidate, Roles(candidate.definition), lambda: identifier.probes)
        finding = judge(standard, [Given(Round(misfits))]).finding
        if finding.verdict != Verdict.NONCONFORMING:
            raise QueryError(finding.problem or unsteady(standard.noun))
        tried = len(self._trials)
        finding = replace(finding, ledgers_checked=tried)
        return Identification(Match.NONE, candidate.definition, finding, {}, None, tried, tried - len(misfits))
