"""Carrying out a plan."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bizsem.app.api.options import Options, limits
from bizsem.app.api.plans import Batch, Plan, pointing_at
from bizsem.app.api.queries import Query
from bizsem.app.api.results import Checked, Report
from bizsem.app.api.snapshots import in_the_light_of
from bizsem.app.api.warm import WarmParts
from bizsem.base.diagnostics import CutShort, QueryError, Source, UsageError, usage_error
from bizsem.engines import Engine, Target
from bizsem.evidence.slices import load_slicer_for
from bizsem.evidence.trials import MetricQuestion
from bizsem.evidence.verdict import Finding, Verdict
from bizsem.search.check import Checker
from bizsem.search.ledgers.suite import Progress
from bizsem.warehouse.data import run_on_data

if TYPE_CHECKING:
    from bizsem.search.explain.workbench import Editable
    from bizsem.warehouse.data.results import DataRun
    from bizsem.warehouse.dbt import Model
    from bizsem.warehouse.dbt.manifest import DbtProject

MOST_USUAL_JOBS = 4  # each has an engine with its own memory cap
_QUERIES_A_JOB = 3  # a process takes about as long to start as these do to check


@dataclass(frozen=True, eq=False)
class _Loaded:
    """Queries that are ready for one checker."""

    batch: Batch
    options: Options
    queries: Sequence[Query]
    checker: Checker | CutShort
    ready: Callable[[], Checker]  # the checker again, once other queries may have had its engine
    engine: dict[str, Any]
    runs: dict[int, DataRun]

    @property
    def sources(self) -> list[Source]:
        """Of the queries that could be read."""
        return [query.source for query in self.queries if not query.problem]

    def check(self, source: Source) -> Finding:
        if isinstance(self.checker, CutShort):
            return Finding(source, Verdict.UNRESOLVED, self.checker.diagnostics[0])
        with pointing_at(self.batch.place):
            return self.ready().check(source)


class PlanRunner:
    """Bindings with the same dialect, engine and limits share an engine."""

    def __init__(self, warm: WarmParts, progress: Progress) -> None:
        self._warm = warm
        self.progress = progress
        self._done = self._total = 0

    def run(self, plan: Plan) -> Report:
        self._total = sum((len(each.queries) + len(each.models)) * (2 if each.previous else 1) for each in plan.batches)
        versions = [version for batch in plan.batches for version in (batch, batch.previous) if version]
        loaded = {version: self._load_batch(version) for version in versions}
        # All bindings are checked together, since each may have too few queries to keep the processes busy.
        findings = self._findings([each for own in loaded.values() for each in own])

        def results(batch: Batch) -> list[Checked]:
            checked = [one for each in loaded[batch] for one in _checked(each, findings[each])]
            return [self._with_guesses(each) for each in checked]

        checked = []
        for batch in plan.batches:
            with pointing_at(batch.place):
                now = results(batch)
                if batch.previous:
                    pairs = zip(now, results(batch.previous), strict=True)
                    now = [replace(each, previous=before) for each, before in pairs]
            checked += now
        return Report(plan, checked)

    def _load_batch(self, batch: Batch) -> list[_Loaded]:
        options = batch.options
        with pointing_at(batch.place):
            loaded = [self._load(batch, options, lambda _: batch.queries)] if batch.queries else []
            if batch.models:
                if options.engine is not None and options.target.engine != "duckdb":
                    raise usage_error("dbt models are translated, and run on no other engine", "pass --engine duckdb")
                loaded += self._load_models(batch)
        return loaded

    def again(self, checked: Checked, query: Callable[[Engine], Query], explains: bool) -> Checked:
        """Checks another version of a query, and seeks no cause."""
        quiet = PlanRunner(self._warm, lambda *_: None)
        terse = partial(Checker.tersely, explains=explains)
        loaded = quiet._load(checked.batch, _options_of(checked), lambda engine: [query(engine)], terse)
        return _checked(loaded, quiet._check_here(loaded))[0]

    def checker_of(self, checked: Checked) -> Checker:
        """Its engine is made ready for it."""
        engine = self._engine(checked.batch, _options_of(checked))
        checker = self._warm.checker(checked.batch, engine, self.progress)
        return checker.in_session(checked.query.model.running_zone) if checked.query.model else checker

    def editables(self, checked: Checked) -> Iterable[Editable] | None:
        """None for a query that is edited as it stands."""
        if checked.query.model is None:
            return None
        from bizsem.warehouse.dbt.versions import editables

        return editables(checked.query.model, self.checker_of(checked).engine)

    def _engine(self, batch: Batch, options: Options) -> Engine:
        engine = self._warm.engine(options)
        engine.use(batch.policy.schema)
        if engine.target.address:
            assert engine.version  # a server out of reach is reported before the suite is built
        return engine

    def _load(
        self,
        batch: Batch,
        options: Options,
        load: Callable[[Engine], Sequence[Query]],
        adjusted: Callable[[Checker], Checker] = lambda checker: checker,
    ) -> _Loaded:
        engine = self._engine(batch, options)
        checker: Checker | CutShort
        try:
            checker = self._warm.checker(batch, engine, self.progress)
        except CutShort as stop:
            checker = stop
        load_slicer_for((query.source for query in batch.queries), engine.target.dialect)
        try:
            used = engine.to_json()
        except QueryError as error:
            raise UsageError(*error.diagnostics) from None
        queries = list(load(engine))
        # A batch's models are all of one dialect, and so all run in one zone.
        running = (query.model.running_zone for query in queries if query.model and not query.problem)
        question = replace(batch.question, session_zone=next(running, batch.question.session_zone))

        def made_on(engine: Engine) -> Checker:
            kept = self._warm.checker(batch, engine, self.progress)
            is_moved = question.session_zone != batch.question.session_zone
            return adjusted(kept.in_session(question.session_zone) if is_moved else kept)

        made = cache(made_on)  # the session may have closed the engine since, to make room for others

        def ready() -> Checker:
            return made(self._engine(batch, options))

        if isinstance(checker, Checker):
            checker = made(engine)
        runs = self._on_data(question, options, queries)
        self._advance(sum(bool(query.problem) for query in queries))
        return _Loaded(batch, options, queries, checker, ready, used, runs)

    def _with_guesses(self, checked: Checked) -> Checked:
        """Rules that would make a witness illegal, and that the data obeys."""
        batch, finding = checked.batch, checked.finding
        if not (finding.faults and batch.options.data):
            return checked
        from bizsem.warehouse.guesses import likely_rules, obeyed

        differing = [] if finding.further else self.checker_of(checked).differing(finding.source)
        likely = [likely_rules(batch.policy, fault, differing) for fault in finding.faults]
        guesses = iter(obeyed(batch.policy.schema, batch.options.data, likely) if any(likely) else [()] * len(likely))
        return replace(checked, finding=finding.with_faults(lambda fault: replace(fault, guesses=next(guesses))))

    def _findings(self, loaded: Sequence[_Loaded]) -> dict[_Loaded, list[Finding]]:
        """Of the queries that could be read."""
        by_place: dict[tuple[int, str | None], list[_Loaded]] = {}
        for each in loaded:
            by_place.setdefault(_where(each), []).append(each)
        findings: dict[_Loaded, list[Finding]] = {}
        for (most_jobs, scheduler), together in by_place.items():
            jobs = min(most_jobs, sum(len(each.sources) for each in together) // _QUERIES_A_JOB)
            if scheduler is None and jobs <= 1:
                found = [self._check_here(each) for each in together]
            else:
                found = self._share(together, jobs, scheduler)
            findings.update(zip(together, found, strict=True))
        return findings

    def _check_here(self, loaded: _Loaded) -> list[Finding]:
        findings = []
        for source in loaded.sources:
            findings.append(loaded.check(source))
            self._advance(1)
        return findings

    def _share(self, loaded: Sequence[_Loaded], jobs: int, scheduler: str | None) -> list[list[Finding]]:
        from bizsem.base.executors import MOST_JOBS, open_executor
        from bizsem.search.jobs import Group, check_all

        groups = []
        for each in loaded:
            assert isinstance(each.checker, Checker)
            groups.append(Group(each.checker, each.sources, each.check))
        with open_executor(min(jobs, MOST_JOBS) or None, scheduler) as executor:
            return check_all(groups, executor, lambda: self._advance(1))

    def _advance(self, queries: int) -> None:
        self._done += queries
        self.progress("Checking queries", self._done, self._total)

    def _on_data(self, question: MetricQuestion, options: Options, queries: list[Query]) -> dict[int, DataRun]:
        """By the queries' positions. One that could not be read is not run."""
        if options.data is None:
            return {}
        self.progress("Running on the data", self._done, self._total)
        sources = {at: query.source for at, query in enumerate(queries) if not query.problem}
        capped = limits(options.timeout, options.memory)
        runs = run_on_data(question, list(sources.values()), options.data, capped, options.target)
        return dict(zip(sources, runs, strict=True))

    def _load_models(self, batch: Batch) -> list[_Loaded]:
        """Each model has the project's other tests for further rules. Most have the same ones, and share a suite."""
        from bizsem.warehouse.assumed import question_under_tests
        from bizsem.warehouse.dbt.manifest import load_project
        from bizsem.warehouse.dbt.selectors import selected

        assert batch.options.dbt is not None
        project = load_project(Path(batch.options.dbt))
        nodes = {node.id: node for selector in batch.models for node in selected(project, selector)}
        self._total += len(nodes) - len(batch.models)

        def question_of(id_: str) -> MetricQuestion:
            return question_under_tests(batch.policy, batch.question, project, nodes[id_], batch.options.dialect)

        loaded = []
        for question, ids in groupby(nodes, question_of):
            own = replace(batch, question=question, models=list(ids))
            loaded.append(self._load(own, _for_models(batch.options), partial(self._models, own, project)))
        return loaded

    def _models(self, batch: Batch, project: DbtProject, engine: Engine) -> list[Query]:
        from bizsem.warehouse.dbt import load_models

        models = load_models(project, batch.models, batch.question, engine, self.progress, batch.options.dialect)
        return [Query(model.source, model.problem, _file_of(model), model) for model in models]


def usual_jobs(target: Target, asked: int | None) -> int:
    is_spark = target.engine == "spark"  # which uses every core by itself
    return asked or (1 if is_spark else min(os.cpu_count() or 1, MOST_USUAL_JOBS))


def _where(loaded: _Loaded) -> tuple[int, str | None]:
    """The most local processes that may check the queries, and the scheduler that does so in their place."""
    options = loaded.options
    if isinstance(loaded.checker, CutShort):
        return 1, None
    jobs = usual_jobs(options.target, options.jobs)
    # A server's URL may hold a password, and a worker's SQLite or Spark may be of another version.
    return jobs, options.scheduler if options.target.engine == "duckdb" else None


def _checked(loaded: _Loaded, findings: Iterable[Finding]) -> list[Checked]:
    checked, remaining = [], iter(findings)
    for at, query in enumerate(loaded.queries):
        unread = query.problem and Finding(query.source, Verdict.UNRESOLVED, query.problem)
        finding = unread or next(remaining)
        run = loaded.runs.get(at)
        if query.model:
            finding = query.model.explain(_under_tests(query.model, finding, loaded.ready))
            run = run and replace(run, problem=query.model.locate(run.problem))
        overall = in_the_light_of(run, finding) if run else finding
        checked.append(Checked(loaded.batch, query, overall, finding.verdict, loaded.engine, run))
    return checked


def _under_tests(model: Model, finding: Finding, ready: Callable[[], Checker]) -> Finding:
    """Tests that no rule states are run only once a witness is in question."""
    if finding.verdict != Verdict.NONCONFORMING:
        return finding
    from bizsem.warehouse.assumed import OtherTests

    checker = ready()
    tests = OtherTests(model, checker.engine)
    witnesses = [fault.witness.ledger for fault in (finding, *finding.further) if fault.witness]
    return checker.check(model.source, tests.objections) if any(tests.objections(witnesses)) else finding


def _for_models(options: Options) -> Options:
    """Models come translated, so they run in DuckDB as they are, whatever the dialect."""
    return replace(options, dialect=None, engine=None)


def _options_of(checked: Checked) -> Options:
    return _for_models(checked.batch.options) if checked.query.model else checked.batch.options


def _file_of(model: Model) -> str | None:
    """dbt names it from its project's folder, which usually holds the target folder."""
    path = model.graph.project.target.resolve().parent / model.graph.selected.file
    return os.path.relpath(path) if os.path.isfile(path) else None  # noqa: PTH113  (never raises)
