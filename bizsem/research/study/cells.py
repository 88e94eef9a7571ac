"""Run a family's queries on its ledgers: all of them for a label, an order of them for an arm."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from bizsem.base.diagnostics import Diagnostic, QueryError, Source
from bizsem.base.pool import kept
from bizsem.engines import Engine, Limits, Target, open_engine
from bizsem.evidence.bundle import digest
from bizsem.evidence.json_forms import Json
from bizsem.evidence.trials import Candidate, MetricQuestion, Trial
from bizsem.evidence.verdict import Finding, Verdict, trial_to_json
from bizsem.ir.definition import Definition
from bizsem.ir.evaluate import Outcome, outcome
from bizsem.ir.ledger import Ledger, row_count
from bizsem.research.study.families import NEW, OLD, Family
from bizsem.research.study.pools import SNAPSHOT, Pools, from_line
from bizsem.search.judge import Given, Round, Standard, judge

# Each kind of cell: the revision that the query was written for, and the one that it is held to.
KINDS = {"old-v1": (OLD, OLD), "old-v2": (OLD, NEW), "new-v2": (NEW, NEW)}


@dataclass(frozen=True)
class Cell:
    producer: str
    kind: str
    sql: str | None
    problem: str | None = None  # why there is no query

    @property
    def revision(self) -> str:
        return KINDS[self.kind][1]

    @property
    def source(self) -> Source:
        return Source(f"{self.producer} {self.kind}", self.sql or "")

    def to_json(self) -> Json:
        return {"producer": self.producer, "cell": self.kind, "query": digest(self.sql)}


@dataclass(frozen=True)
class Work:
    """All that a task is given. It holds no label and no path, so an arm cannot read a label."""

    family: Family
    pools: Pools
    cells: tuple[Cell, ...]
    target: Target = field(default_factory=Target)
    limits: Limits = field(default_factory=Limits)
    orders: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict)
    reads_plainly: bool = False  # as in `MetricQuestion`
    session_zone: str = "UTC"

    def question(self, definition: Definition) -> MetricQuestion:
        return MetricQuestion(definition, reads_plainly=self.reads_plainly, session_zone=self.session_zone)


def reason(problem: Diagnostic) -> str:
    """Without its hint, which speaks of flags that a study does not have."""
    return replace(problem, hint=None).summary()


def unresolved(why: str, is_transient: bool = False) -> Json:
    """Transient means that time, memory or a crash decided, which another machine need not repeat."""
    return {"verdict": str(Verdict.UNRESOLVED), "reason": why, "transient": is_transient, "witness": None}


def decided(witness: Json | None) -> Json:
    verdict = Verdict.NONCONFORMING if witness else Verdict.AGREES
    return {"verdict": str(verdict), "reason": None, "transient": False, "witness": witness}


def witness_to_json(definition: Definition, trial: Trial, name: str | None) -> Json:
    """A ledger of the pools goes by its name, and any other in full."""
    document = trial_to_json(definition, trial)
    return {"ledger": name, **document, "tables": None if name else document["tables"]}


class Bench:
    """One family's ledgers, loaded into this process's engine."""

    def __init__(self, work: Work) -> None:
        self.work, self._definitions = work, work.family.definitions
        self.engine: Engine = kept((work.target, work.limits), lambda: open_engine(work.target, work.limits))
        self.engine.use(work.family.schema)
        self._candidates: dict[Cell, Candidate] = {}
        self._ledgers: dict[str, Ledger] = {}
        self._expected: dict[tuple[str, str], Outcome] = {}
        self._batches: dict[tuple[str, ...], tuple[str, list[Ledger]]] = {}

    def ledger(self, name: str) -> Ledger:
        if name not in self._ledgers:
            self._ledgers[name] = from_line(self.work.family.schema, self.work.pools.lines[name])
        return self._ledgers[name]

    def expected(self, revision: str, name: str) -> Outcome:
        if (revision, name) not in self._expected:
            self._expected[revision, name] = outcome(self._definitions[revision], self.ledger(name))
        return self._expected[revision, name]

    def candidate(self, cell: Cell) -> Candidate:
        """Raises QueryError."""
        if cell.sql is None:
            raise QueryError(Diagnostic(cell.problem or "there is no query"))
        if cell not in self._candidates:  # an audit asks for each witness, for the label and for the arms
            question = self.work.question(self._definitions[cell.revision])
            self._candidates[cell] = Candidate(cell.source, question, self.engine)
        return self._candidates[cell]

    def round(self, revision: str, names: Sequence[str]) -> Round:
        key = tuple(names)
        if key not in self._batches:
            self._batches[key] = f"pool{len(self._batches)}", list(map(self.ledger, names))
        batch_name, ledgers = self._batches[key]
        return Round(ledgers, [self.expected(revision, name) for name in names], batch_name)


class _PoolStandard(Standard[Candidate, Trial, Finding]):
    """The definition, on registered ledgers. A witness is one of them as it is, so that an audit can name it."""

    def __init__(self, candidate: Candidate, on_snapshot: Trial, smallest: bool) -> None:
        super().__init__(candidate, Finding(candidate.source, Verdict.UNRESOLVED))
        self._on_snapshot = on_snapshot
        self._smallest = smallest

    def screen(self, contest: Candidate, round: Round) -> Sequence[Trial]:
        """The snapshot, which comes first, has run alone already."""
        trials, failure = [self._on_snapshot], self._on_snapshot.failure
        if not (failure and (failure.is_costly or failure.is_misshapen)):
            trials += [each for each in super().screen(contest, round) if each.ledger is not self._on_snapshot.ledger]
        return trials

    def witness(self, contest: Candidate, differing: Sequence[Trial]) -> Trial | None:
        chosen = min(differing, key=lambda trial: row_count(trial.ledger)) if self._smallest else differing[0]
        alone = chosen if chosen is self._on_snapshot else contest.alone(chosen.ledger, chosen.expected)
        return alone if alone.differs else None

    def refutation(self, contest: Candidate, witness: Trial, trials: Sequence[Trial]) -> Finding:
        return replace(self.blank, verdict=Verdict.NONCONFORMING, trials=(witness,))

    def reservation(self, contest: Candidate, trials: Sequence[Trial]) -> Finding | None:
        failures = [trial.failure for trial in trials if trial.failure]
        if not failures:
            return None
        failure = next((each for each in failures if each.is_misshapen), failures[-1])
        return replace(self.blank, problem=failure.problem)

    def agreement(self, contest: Candidate, trials: Sequence[Trial]) -> Finding:
        return replace(self.blank, verdict=Verdict.AGREES)


class Examination:
    """One cell. The snapshot runs once, however many orders of ledgers start with it."""

    def __init__(self, bench: Bench, cell: Cell) -> None:
        self._bench, self._revision, self._candidate = bench, cell.revision, bench.candidate(cell)
        self.on_snapshot = self._candidate.alone(bench.ledger(SNAPSHOT), bench.expected(cell.revision, SNAPSHOT))

    def judged(self, names: Sequence[str], smallest: bool) -> tuple[Json, Sequence[Trial]]:
        """`names` starts with the snapshot. The witness is the first that differs, or the one with fewest rows."""
        standard = _PoolStandard(self._candidate, self.on_snapshot, smallest)
        ruling = judge(standard, [Given(self._bench.round(self._revision, names))])
        finding, trials = ruling.finding, ruling.trials
        try:
            if not any(trial.failure and trial.failure.is_misshapen for trial in trials):
                self._candidate.shape.check_labels([trial.answer for trial in trials])
        except QueryError as error:
            return _refusal(error.diagnostics[0]), trials
        if finding.problem:
            return _refusal(finding.problem), trials
        if finding.witness is None:
            return decided(None), trials
        name = next(name for name in names if self._bench.ledger(name) is finding.witness.ledger)
        return decided(witness_to_json(self._candidate.definition, finding.witness, name)), trials


def _refusal(problem: Diagnostic) -> Json:
    return unresolved(reason(problem), problem.is_transient)


def unlabelled(result: Json) -> Json:
    return {**result, "ledgers": 0, "differing": 0, "agrees_on_snapshot": False}


def label(bench: Bench, cell: Cell) -> Json:
    try:
        examination = Examination(bench, cell)
    except QueryError as error:
        return unlabelled(_refusal(error.diagnostics[0]))
    result, trials = examination.judged(list(bench.work.pools.lines), smallest=True)
    first = examination.on_snapshot
    counts = {"ledgers": len(trials), "differing": sum(trial.differs for trial in trials)}
    return {**result, **counts, "agrees_on_snapshot": not (first.differs or first.failure)}


def unarmed(result: Json) -> Json:
    return {**result, "order": [], "ledgers": 0, "rows": None, "found_at": None}


def ledger_arms(bench: Bench, cell: Cell) -> tuple[dict[str, Json], dict[str, float]]:
    """Each arm is charged for its whole order, also after a difference. Equal orders run once, and each is charged."""
    orders, start = bench.work.orders, time.perf_counter()
    try:
        examination = Examination(bench, cell)
    except QueryError as error:
        return {arm: unarmed(_refusal(error.diagnostics[0])) for arm in orders}, {}
    shared, results, seconds = time.perf_counter() - start, dict[str, Json](), dict[str, float]()
    for arm in orders:
        start, order = time.perf_counter(), list(orders[arm][cell.revision])
        if same := next((other for other in results if results[other]["order"] == order), None):
            results[arm], seconds[arm] = results[same], seconds[same]
            continue
        result, trials = examination.judged(order, smallest=False)
        found_at = order.index(result["witness"]["ledger"]) + 1 if result["witness"] else None
        rows = sum(row_count(trial.ledger) for trial in trials)
        results[arm] = {**result, "order": order, "ledgers": len(trials), "rows": rows, "found_at": found_at}
        seconds[arm] = shared + time.perf_counter() - start
    return results, seconds
