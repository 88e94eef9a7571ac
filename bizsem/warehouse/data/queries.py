"""Users' queries on real data. They see a private copy, in the same kind of worker as on ledgers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from bizsem.base.diagnostics import Code, QueryError, Source, query_error
from bizsem.engines import Engine, Limits, Target
from bizsem.engines.data.client import DataEngine, open_data_engine
from bizsem.evidence.trials import Candidate, MetricQuestion
from bizsem.warehouse.data.copies import give_copy
from bizsem.warehouse.data.discretion import discreet_failure
from bizsem.warehouse.data.excuses import bearing_on, without_offenders
from bizsem.warehouse.data.measures import OnSnapshot
from bizsem.warehouse.data.options import DataOptions
from bizsem.warehouse.data.results import DataRun
from bizsem.warehouse.data.rules import RuleChecker
from bizsem.warehouse.data.snapshot import Snapshot
from bizsem.warehouse.data.totals import outcome_of, totals_on


def run_queries(
    snapshot: Snapshot, question: MetricQuestion, sources: Sequence[Source], limits: Limits, target: Target | None
) -> list[DataRun]:
    definition = question.definition
    with open_data_engine(target or Target(), limits) as engine:
        engine.use(definition.schema)
        snapshot.need(definition)
        checker = RuleChecker(snapshot)
        candidates = [_candidate(source, question, engine, snapshot) for source in sources]
        snapshot.load()
        expected, rules = outcome_of(definition, totals_on(snapshot, definition)), checker.report()
        give_copy(engine, snapshot, {t for s in candidates if isinstance(s, Candidate) for t in s.query.tables})
        data, runs = OnSnapshot(snapshot), []
        for source, candidate in zip(sources, candidates, strict=True):
            run = DataRun(snapshot.options.path, rules, snapshot.notes, definition, source, expected)
            runs.append(_run(run, candidate, data, snapshot.options))
        for at, candidate in enumerate(candidates):
            if isinstance(candidate, Candidate) and not runs[at].agrees:
                runs[at] = replace(runs[at], is_excused=_is_excused(runs[at], candidate, snapshot, engine, checker))
        return runs


def _is_excused(
    run: DataRun, candidate: Candidate, snapshot: Snapshot, engine: DataEngine, checker: RuleChecker
) -> bool:
    """Whether the query agrees once the rows that break a rule are set aside. The engine keeps that copy."""
    bearing = bearing_on(candidate, checker.checks_as_read())
    if {rule.name for rule in run.broken}.isdisjoint(check.name for check in bearing):
        return False
    with without_offenders(snapshot, bearing) as is_legal:
        if not is_legal:
            return False
        give_copy(engine, snapshot, candidate.query.tables)
        rest = OnSnapshot(snapshot)
        trial = candidate.on_data(rest, rest.outcome(run.definition))
        return not (trial.failure or trial.differs)


def _candidate(source: Source, question: MetricQuestion, engine: Engine, snapshot: Snapshot) -> Candidate | QueryError:
    try:
        candidate = Candidate(source, question, engine)
    except QueryError as error:
        problem = error.diagnostics[0]
        if problem.code == Code.UNTRANSLATED:
            return QueryError(replace(problem, hint="on files, a query is always translated"))
        return error
    for name in candidate.query.tables:
        if snapshot.offer(name, snapshot.schema.tables[name].columns) is None:
            return query_error(f"the query reads the table {name}, which {snapshot.options.path} lacks")
        if mix_up := snapshot.other_table(name, candidate.query.table_names.get(name, ())):
            return mix_up
    return candidate


def _run(run: DataRun, candidate: Candidate | QueryError, data: OnSnapshot, options: DataOptions) -> DataRun:
    if isinstance(candidate, QueryError):
        return replace(run, problem=candidate.diagnostics[0])
    trial = candidate.on_data(data, run.expected)
    if trial.failure:
        return replace(run, problem=discreet_failure(trial.failure, options))
    return replace(run, answer=trial.answer, differing=trial.comparison.differing, inexact=trial.inexact)
