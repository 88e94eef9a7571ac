"""Check many queries on several cores. A verdict does not depend on the process that reached it."""

from __future__ import annotations

import contextlib
import math
import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from bizsem.base.diagnostics import BizsemError, Source
from bizsem.base.workers import Worker
from bizsem.engines import Limits, Target, open_engine
from bizsem.evidence.trials import MetricQuestion, Trial
from bizsem.evidence.verdict import Finding
from bizsem.ir.evaluate import outcome
from bizsem.ir.policy import Revision
from bizsem.search.check import Checker
from bizsem.search.judge import Depth

_QUERIES_A_JOB = 3  # a process takes about as long to start as these do to check


class Job:
    """A checker in a process of its own, with its own engine."""

    def open(
        self, question: MetricQuestion, revisions: Sequence[Revision], depth: Depth, target: Target, limits: Limits
    ) -> None:
        engine = open_engine(target, limits).__enter__()  # it ends with this process
        engine.use(question.definition.schema)
        self._checker = Checker(question, revisions, engine, depth, lambda *_: None)
        self._positions = {id(ledger): at for at, ledger in enumerate(self._checker.suite.ledgers)}
        assert engine.version

    def check(self, source: Source) -> tuple[Finding, list[tuple[Any, ...]]]:
        """The caller has the suite and the definition already, so trials travel without them."""
        finding = self._checker.check(source)
        packed = [
            (self._positions.get(id(t.ledger), t.ledger), t.answer, t.comparison, t.failure) for t in finding.trials
        ]
        return replace(finding, trials=()), packed


def _unpacked(checker: Checker, finding: Finding, packed: list[tuple[Any, ...]]) -> Finding:
    trials = [
        Trial(checker.suite.ledgers[ledger], checker.expected[ledger], *rest)
        if isinstance(ledger, int)
        else Trial(ledger, outcome(checker.question.definition, ledger), *rest)
        for ledger, *rest in packed
    ]
    return replace(finding, trials=trials)


def check_all(checker: Checker, sources: Sequence[Source], jobs: int, tick: Callable[[], None]) -> list[Finding]:
    """This process works too, and takes over whatever another one leaves."""
    waiting, remote = deque(enumerate(sources)), dict[int, tuple[Finding, list[tuple[Any, ...]]]]()
    helpers = [_Helper(checker, waiting, remote, tick) for _ in range(min(jobs, len(sources) // _QUERIES_A_JOB) - 1)]
    findings: dict[int, Finding] = {}
    try:
        while task := _next(waiting):
            findings[task[0]] = checker.check(task[1])
            tick()
        for helper in helpers:
            helper.finish()
    finally:
        waiting.clear()
        for helper in helpers:
            helper.worker.stop()
    findings |= {at: _unpacked(checker, *result) for at, result in remote.items()}
    return [findings.get(at) or checker.check(source) for at, source in enumerate(sources)]


def _next(waiting: deque[tuple[int, Source]]) -> tuple[int, Source] | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


class _Helper:
    def __init__(
        self,
        checker: Checker,
        waiting: deque[tuple[int, Source]],
        results: dict[int, Any],
        tick: Callable[[], None],
    ) -> None:
        self.worker = Worker("bizsem.search.jobs:Job", 2**62, passes=BizsemError)
        self._busy = threading.Lock()
        self.worker.start()

        def work() -> None:
            with contextlib.suppress(Exception):  # the main process repeats the query, and reports what goes wrong
                setting = (
                    checker.question,
                    checker.revisions,
                    checker.depth,
                    checker.engine.target,
                    checker.engine.limits,
                )
                self.worker.call("open", *setting, seconds=math.inf)
                with self._busy:
                    while task := _next(waiting):
                        results[task[0]] = self.worker.call("check", task[1], seconds=math.inf)
                        tick()

        threading.Thread(target=work, daemon=True).start()

    def finish(self) -> None:
        """Waits for a query under way, but not for a process that is still starting."""
        with self._busy:
            pass
