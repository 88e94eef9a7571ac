"""The search for a few small edits after which a query agrees.

Drafts wait in order of how many ledgers they are still wrong on. The first is given a shrunk witness, and each edit
that mends it makes another draft. One that is right on all ledgers goes to the full check. A witness from there joins
the ledgers, and the search goes on. So only the full check accepts a repair.
"""

from __future__ import annotations

import contextlib
import heapq
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import NamedTuple

from bizsem.base.diagnostics import QueryError, Source
from bizsem.base.edits import Edit
from bizsem.base.values import Period
from bizsem.evidence.trials import Candidate, MetricQuestion, Trial
from bizsem.evidence.value_expressions import VALUE_COLUMN
from bizsem.evidence.verdict import Finding
from bizsem.search.check import Checker
from bizsem.search.explain.periods import EarlierPeriod
from bizsem.search.explain.workbench import Draft, Editable, Inquiry, Workbench
from bizsem.sql.editing import UserSql
from bizsem.sql.front.slicing import slicer_of

MOST_RUNS = 2_500
_MOST_ROUNDS = 6
_MOST_CHECKS = 8
_AT_A_TIME = 20
_RUNS_A_TOKEN = 25  # of a draft that is right, in search of a smaller one
_RUNS_FOR_OTHER_PERIODS = 700
_WORTH_SEEKING = 0.5  # tokens fewer
_RUNS_FOR_A_WITNESS = 40  # about as long as it takes to shrink one and to rank its edits
# What a draft's turn is put off by, where being wrong on as many ledgers as the query is counts 1.
_FOR_A_ROUND, _FOR_A_TURN, _FOR_A_TOKEN = 0.2, 0.06, 0.004


@dataclass(order=True)
class _Waiting:
    delay: float
    arrival: int
    draft: Draft = field(compare=False)
    inquiry: Inquiry | None = field(default=None, compare=False)


def workbench_for(checker: Checker, finding: Finding, editables: Iterable[Editable] | None = None) -> Workbench | None:
    """With the first text that runs and shows the fault. By default they are made of the finding's own source."""
    candidate = Candidate(finding.source, checker.question, checker.engine)
    suite = checker.stock.widest_round
    trials = candidate.screen(suite.ledgers, suite.expected, suite.batch_name)
    for editable in _whole_or_sliced(candidate) if editables is None else editables:
        bench = Workbench.around(candidate, checker.roles, finding, trials, editable)
        with contextlib.suppress(QueryError):
            if bench.contest(bench.sql.source).alone(bench.first_witness.ledger).differs:
                return bench
    return None


def _whole_or_sliced(candidate: Candidate) -> list[Editable]:
    """Edits may need columns that the slice lacks, so it is the whole text that is edited."""
    engine = candidate.engine
    sql = UserSql(candidate.slices.uncut, engine.target.dialect)

    def sliced(source: Source, _: MetricQuestion) -> Source:
        return slicer_of(source, sql.dialect, engine._layouts).slice(candidate.shape.positions).source()

    takes_the_period = ":period_" in sql.source.text and VALUE_COLUMN not in candidate.shape.names
    return [Editable(sql, serves_any_period=takes_the_period), Editable(sql, sliced, takes_the_period)]


class Mended(NamedTuple):
    edits: list[Edit]
    differs_for: Period | None  # another period that the query serves, if no edits were found that do for both


def repair(bench: Workbench, accepts: Callable[[Sequence[Edit]], bool | Trial]) -> Mended | None:
    """`accepts` is the full check of the workbench's text with some edits. It may say no with a witness."""
    return _RepairSearch(bench, accepts).run()


class _RepairSearch:
    def __init__(self, bench: Workbench, accepts: Callable[[Sequence[Edit]], bool | Trial]) -> None:
        self._bench, self._accepts = bench, accepts
        self._waiting: list[_Waiting] = []
        self._arrivals = count()
        self._seen: set[str] = set()
        self._checks = 0

    def run(self) -> Mended | None:
        self._queue(self._bench.start)
        while self._checks < _MOST_CHECKS and (right := self._right_drafts()):
            for draft in right:
                if edits := self._checked(draft):
                    earlier = self._earlier if self._is_for_one_period(draft.source) else None
                    return Mended(edits, earlier.period if earlier else None)
        return None

    def _right_drafts(self) -> list[Draft]:
        """Those that are right on all ledgers, best first. After the first, a better one is sought for a while."""
        bench, last_run = self._bench, MOST_RUNS
        right, for_one_period = list[Draft](), list[Draft]()
        while self._waiting and bench.runs < last_run and not bench.is_stopped:
            for draft in self._take_a_turn(min((each.size - _WORTH_SEEKING for each in right), default=math.inf)):
                if draft.failing:
                    self._queue(draft)
                elif self._is_for_one_period(draft.source):
                    for_one_period.append(draft)
                    last_run = min(last_run, bench.runs + _RUNS_FOR_OTHER_PERIODS)
                else:
                    right.append(draft)
                    last_run = min(last_run, bench.runs + int(_RUNS_A_TOKEN * draft.size))
        return [*sorted(right, key=_rough_size), *sorted(for_one_period, key=_rough_size)]

    def _take_a_turn(self, under: float) -> list[Draft]:
        """What a few more edits make of the first waiting draft, if they leave it under a size."""
        turn = heapq.heappop(self._waiting)
        inquiry = (turn.inquiry or self._inquiry(turn.draft)) if turn.draft.size < under else None
        if inquiry is None:
            return []
        drafts = [draft for _, draft in inquiry.mends(_AT_A_TIME, under)]
        if not inquiry.is_exhausted:
            heapq.heappush(self._waiting, replace(turn, delay=turn.delay + _FOR_A_TURN, inquiry=inquiry))
        return drafts

    @cached_property
    def _earlier(self) -> EarlierPeriod | None:
        return EarlierPeriod.of(self._bench)

    def _is_for_one_period(self, source: Source) -> bool:
        return bool(self._earlier and self._earlier.refutes(source))

    def _queue(self, draft: Draft) -> None:
        if draft.source.text not in self._seen and len(draft.rounds) < _MOST_ROUNDS:
            self._seen.add(draft.source.text)
            wrongness = len(draft.failing) / len(self._bench.start.failing)
            delay = wrongness + _FOR_A_ROUND * len(draft.rounds) + _FOR_A_TOKEN * draft.size
            heapq.heappush(self._waiting, _Waiting(delay, next(self._arrivals), draft))

    def _inquiry(self, draft: Draft) -> Inquiry | None:
        bench = self._bench
        bench.runs += _RUNS_FOR_A_WITNESS
        try:
            contest = bench.contest(draft.source)
        except QueryError:
            return None
        witness = contest.alone(bench.smallest(draft.failing) if draft.rounds else bench.ledgers[0])
        if witness.differs and draft.rounds:
            witness = bench.shrunk(contest, witness.ledger, lambda trials: [each.differs for each in trials])
        return Inquiry(bench, draft, contest, witness) if witness.differs else None

    def _checked(self, draft: Draft) -> list[Edit] | None:
        bench = self._bench
        if self._checks >= _MOST_CHECKS:
            return None
        # An earlier check may have added a ledger since it was tried.
        if self._checks and (failing := bench.failing(draft.source)):
            self._queue(replace(draft, failing=failing))
            return None
        self._checks += 1
        edits = self._needed(bench.edits_of(draft))
        answer = self._accepts(edits)
        if isinstance(answer, Trial):
            bench.add(answer)
            self._queue(replace(draft, failing=bench.failing(draft.source) or frozenset([len(bench.ledgers) - 1])))
        return edits if answer is True else None

    def _needed(self, edits: list[Edit]) -> list[Edit]:
        """A later round can make an earlier one needless."""
        bench, witness = self._bench, self._bench.first_witness
        for edit in reversed(edits) if len(edits) > 1 else ():  # what reads a column goes before the column
            fewer = [each for each in edits if each is not edit]
            draft = bench.edited(bench.start, fewer, witness)
            edits = fewer if draft and not draft.failing and not self._is_for_one_period(draft.source) else edits
        return edits


def _rough_size(draft: Draft) -> int:
    """Among drafts of about one size, the likelier edit was found first, and stays first."""
    return round(draft.size)
