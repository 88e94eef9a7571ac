"""Check many queries on several cores. A verdict does not depend on the process that reached it."""

from __future__ import annotations

import contextlib
import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from bizsem.base.diagnostics import Source
from bizsem.base.pool import ProcessPool
from bizsem.engines import Limits, Target, open_engine
from bizsem.evidence.trials import MetricQuestion, Trial
from bizsem.evidence.verdict import Finding
from bizsem.ir.definition import Definition
from bizsem.ir.evaluate import Outcome, outcome
from bizsem.ir.ledger import Ledger
from bizsem.ir.policy import Revision
from bizsem.search.check import Checker
from bizsem.search.judge import Depth

_QUERIES_A_JOB = 3  # a process takes about as long to start as these do to check


@dataclass(frozen=True)
class _Packed:
    """A finding on its way from a helper. The caller has the definition, so the expected values do not travel."""

    finding: Finding  # without its trials
    trials: list[tuple[Any, ...]]  # each ledger is pickled by itself, so that equal ones are known


def check_all(checker: Checker, sources: Sequence[Source], jobs: int, tick: Callable[[], None]) -> list[Finding]:
    """In the order of the sources. `tick` is called as each is done."""
    engine = checker.engine
    elsewhere = partial(_helper, checker.question, checker.revisions, checker.depth, engine.target, engine.limits)
    findings: dict[int, Finding] = {}
    # Queries that agree were tried on much the same ledgers. One copy of each serves them all.
    evaluated = cache(partial(_evaluated, checker.question.definition))
    with ProcessPool(max(1, min(jobs, len(sources) // _QUERIES_A_JOB))) as pool:
        for at, found in pool.share(checker.check, elsewhere, sources):
            findings[at] = _unpacked(found, evaluated) if isinstance(found, _Packed) else found
            tick()
    return [findings[at] for at in range(len(sources))]


@contextlib.contextmanager
def _helper(
    question: MetricQuestion, revisions: Sequence[Revision], depth: Depth, target: Target, limits: Limits
) -> Iterator[Callable[[Source], Finding | _Packed]]:
    """A checker in another process, with its own engine."""
    with open_engine(target, limits) as engine:
        engine.use(question.definition.schema)
        checker = Checker(question, revisions, engine, depth, lambda *_: None)
        assert engine.version  # it is ready before it takes a query

        def check(source: Source) -> _Packed:
            finding = checker.check(source)
            trials = [
                (pickle.dumps(trial.ledger), trial.answer, trial.comparison, trial.failure) for trial in finding.trials
            ]
            return _Packed(replace(finding, trials=()), trials)

        yield check


def _evaluated(definition: Definition, pickled: bytes) -> tuple[Ledger, Outcome]:
    ledger = pickle.loads(pickled)
    return ledger, outcome(definition, ledger)


def _unpacked(packed: _Packed, evaluated: Callable[[bytes], tuple[Ledger, Outcome]]) -> Finding:
    trials = [Trial(*evaluated(ledger), *rest) for ledger, *rest in packed.trials]
    return replace(packed.finding, trials=trials)
