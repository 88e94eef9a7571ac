"""Check many queries in many processes. A verdict does not depend on the process that reached it."""

from __future__ import annotations

import contextlib
import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, NamedTuple

from bizsem.base.diagnostics import Source
from bizsem.base.executors import Executor
from bizsem.base.recent import RecentlyUsed
from bizsem.engines import Engine, open_engine
from bizsem.evidence.trials import Trial
from bizsem.evidence.verdict import Finding
from bizsem.ir.evaluate import Outcome, outcome
from bizsem.ir.ledger import Ledger
from bizsem.search.check import Checker

_MOST_KEPT = 2  # queries come group by group, so a helper seldom needs an earlier engine or checker again


class Group(NamedTuple):
    """Queries that are held to one definition."""

    checker: Checker  # helpers make one like it
    sources: Sequence[Source]
    check_here: Callable[[Source], Finding]


class _Task(NamedTuple):
    group: int
    terms: bytes  # all that a checker is made from
    source: Source


@dataclass(frozen=True)
class _Packed:
    """A finding on its way from a helper. The caller has the definition, so the expected values do not travel."""

    finding: Finding  # without its trials
    trials: list[tuple[Any, ...]]  # each ledger is pickled by itself, so that equal ones are known


def check_all(groups: Sequence[Group], executor: Executor, tick: Callable[[], None]) -> list[list[Finding]]:
    """In the order of the groups and of their sources. `tick` is called as each query is done."""
    terms = [_terms_of(group.checker) for group in groups]
    tasks = [_Task(at, terms[at], source) for at, group in enumerate(groups) for source in group.sources]

    def here(task: _Task) -> Finding | _Packed:
        return groups[task.group].check_here(task.source)

    @cache  # queries that agree were tried on much the same ledgers, and one copy of each serves them all
    def evaluated(group: int, pickled: bytes) -> tuple[Ledger, Outcome]:
        ledger = pickle.loads(pickled)
        return ledger, outcome(groups[group].checker.question.definition, ledger)

    def unpacked(group: int, packed: _Packed) -> Finding:
        trials = [Trial(*evaluated(group, ledger), *rest) for ledger, *rest in packed.trials]
        return replace(packed.finding, trials=trials)

    done: dict[int, Finding] = {}
    for at, found in executor.share(here, partial(_helper, terms[0]), tasks):
        done[at] = unpacked(tasks[at].group, found) if isinstance(found, _Packed) else found
        tick()
    findings: list[list[Finding]] = [[] for _ in groups]
    for at, task in enumerate(tasks):
        findings[task.group].append(done[at])
    return findings


def _terms_of(checker: Checker) -> bytes:
    engine = checker.engine
    return pickle.dumps((checker.question, checker.revisions, checker.depth, engine.target, engine.limits))


@contextlib.contextmanager
def _helper(first: bytes) -> Iterator[Callable[[_Task], Finding | _Packed]]:
    """Checkers in another process, with engines of their own."""
    engines, checkers = RecentlyUsed[Engine](_MOST_KEPT), RecentlyUsed[Checker](_MOST_KEPT)
    unpickled = cache(pickle.loads)

    def checker_on(terms: bytes) -> Checker:
        question, revisions, depth, target, limits = unpickled(terms)
        engine = engines.opened((target, limits), lambda: open_engine(target, limits))
        engine.use(question.definition.schema)
        assert engine.version  # if it cannot start here, that is no fault of a query
        return checkers.made((terms, engine), lambda: Checker(question, revisions, engine, depth, lambda *_: None))

    def check(task: _Task) -> _Packed:
        finding = checker_on(task.terms).check(task.source)
        trials = [(pickle.dumps(each.ledger), each.answer, each.comparison, each.failure) for each in finding.trials]
        return _Packed(replace(finding, trials=()), trials)

    with contextlib.closing(engines):
        checker_on(first)  # it is ready before it takes a query
        yield check
