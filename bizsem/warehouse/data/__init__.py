"""Real data: a policy's totals, its rules and users' queries on it. DuckDB is imported only once data is opened."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from bizsem.base.diagnostics import Source, usage_error
from bizsem.warehouse.data.options import DataOptions, ServerOptions

if TYPE_CHECKING:
    from bizsem.engines import Limits, Target
    from bizsem.evidence.trials import MetricQuestion
    from bizsem.ir.definition import Definition
    from bizsem.ir.schema import Schema
    from bizsem.warehouse.data.results import DataRun, Evaluated, TotalsChange
    from bizsem.warehouse.data.tables import Tables

__all__ = ["DataOptions", "ServerOptions", "compare_totals", "evaluate_data", "run_on_data"]


def _opened(schema: Schema, options: DataOptions | ServerOptions) -> AbstractContextManager[Tables]:
    if isinstance(options, ServerOptions):
        from bizsem.warehouse.data.server import open_server

        return open_server(schema, options)
    from bizsem.warehouse.data.snapshot import open_snapshot

    return open_snapshot(schema, options)


def evaluate_data(definition: Definition, options: DataOptions | ServerOptions) -> Evaluated:
    """The metric and the broken rules. Like the others here, it raises UsageError if the data cannot be read."""
    from bizsem.warehouse.data.results import Evaluated
    from bizsem.warehouse.data.rules import RuleChecker
    from bizsem.warehouse.data.totals import outcome_of, totals_on

    with _opened(definition.schema, options) as snapshot:
        snapshot.need(definition)
        checker = RuleChecker(snapshot)
        snapshot.load()
        outcome = outcome_of(definition, totals_on(snapshot, definition))
        return Evaluated(options.path, checker.report(), snapshot.notes, definition, outcome)


def compare_totals(old: Definition, new: Definition, options: DataOptions | ServerOptions) -> TotalsChange:
    """What a revision does to real totals. The rules checked are the new definition's."""
    from dataclasses import replace

    from bizsem.warehouse.data.results import TotalsChange
    from bizsem.warehouse.data.rules import RuleChecker
    from bizsem.warehouse.data.totals import outcome_of, totals_on

    if old.request.by != new.request.by:
        raise usage_error("the two totals are not split the same way", "pass --by")
    shares_tables = old.schema.tables == new.schema.tables
    with _opened(new.schema, options) as snapshot:
        for definition in (new, old) if shares_tables else (new,):
            snapshot.need(definition)
        checker = RuleChecker(snapshot)
        snapshot.load()
        if shares_tables:
            before = outcome_of(old, totals_on(snapshot, old))
        else:
            before = evaluate_data(old, replace(options, check_rules=False)).outcome
        after = outcome_of(new, totals_on(snapshot, new))
        return TotalsChange(options.path, checker.report(), snapshot.notes, old, new, before, after)


def run_on_data(
    question: MetricQuestion,
    sources: Sequence[Source],
    options: DataOptions,
    limits: Limits,
    target: Target | None = None,
) -> list[DataRun]:
    """One run for each query. A bad query raises nothing: its run has a `problem`."""
    from bizsem.warehouse.data.discretion import discreet_errors, discreet_run
    from bizsem.warehouse.data.queries import run_queries
    from bizsem.warehouse.data.snapshot import open_snapshot

    with discreet_errors(options), open_snapshot(question.definition.schema, options) as snapshot:
        return [discreet_run(run, options) for run in run_queries(snapshot, question, sources, limits, target)]
