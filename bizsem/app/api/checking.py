"""Checking queries."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from bizsem.app.api.options import Options
from bizsem.app.api.plans import Batch, Plan
from bizsem.app.api.policies import PathLike, as_policy
from bizsem.app.api.queries import gather
from bizsem.app.api.results import Report
from bizsem.app.api.running import Runner
from bizsem.app.api.snapshots import snapshot
from bizsem.base.diagnostics import usage_error
from bizsem.base.encoding import parse_encodings, reading_as
from bizsem.ir.policy import Policy


def check(
    queries: PathLike | Iterable[PathLike] = (),
    policy: Policy | PathLike | None = None,
    *,
    sql: str | Mapping[str, str] | None = None,
    select: str | Iterable[str] = (),
    dbt: PathLike | None = None,
    config: PathLike | None = None,
    metric: str | None = None,
    revision: int | str | None = None,
    period: str | None = None,
    cutoff: date | str | None = None,
    by: Sequence[str] | str | None = None,
    value: str | None = None,
    today: date | str | None = None,
    session_zone: str | None = None,
    dialect: str | None = None,
    engine: str | None = None,
    ledgers: int | None = None,
    bound: int | None = None,
    require_proof: bool | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
    memory: int | None = None,
    data: PathLike | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
    check_rules: bool = True,
    discreet: bool = False,
    encoding: str | Iterable[str] | None = None,
    progress: Callable[[str, int, int], None] | None = None,
) -> Report:
    """Check SQL against a policy, or a project's queries under their bindings.

    `queries` are files or folders; `sql` is a query's text, or texts by name; `select` names dbt models. `config`
    is a project's file, which is never searched for. The other arguments are the command line's flags, and
    `progress` is called with a stage's name, the steps done and their total. With `discreet`, as in the CI
    formats, no cell of `data` is shown but the key and the columns that a broken rule reads.
    Raises `PolicyError` or `UsageError`. A bad query raises nothing: its verdict is `unresolved`.
    """
    real = snapshot(data, date_order, decimal, check_rules)
    options = Options(
        metric=metric,
        revision=revision,
        period=period,
        cutoff=cutoff,
        by=by,
        value=value,
        today=today,
        session_zone=session_zone,
        dialect=dialect,
        engine=engine,
        ledgers=ledgers,
        bound=bound,
        require_proof=require_proof,
        jobs=jobs,
        timeout=timeout,
        memory=memory,
        dbt=dbt,
        data=real and replace(real, discreet=discreet),
    )
    names = [os.fspath(path) for path in ([queries] if isinstance(queries, str | os.PathLike) else queries)]
    models = [select] if isinstance(select, str) else list(select)
    encodings = parse_encodings(encoding, has_data=data is not None)
    with reading_as(encodings), Runner(progress or (lambda stage, done, total: None)) as runner:
        if config is None or options.target.engine == "duckdb":
            runner.engine(options)  # it starts while the policy is read
        loaded = None if policy is None else as_policy(policy)
        if config is not None:
            from bizsem.app.api.projects import plan_project
            from bizsem.warehouse.project import load_project

            if sql is not None:
                raise usage_error("a query given as text has no binding", "pass policy= and no config=")
            project = load_project(Path(config))
            with reading_as(project.encodings):
                return runner.run(plan_project(project, names, models, loaded, options))
        if loaded is None:
            raise usage_error("there is no policy to check against", "pass policy= or config=")
        batch = Batch(loaded, options.question(loaded), options, gather(names, sql), models)
        if dbt is not None and not models:
            raise usage_error("there is no model to check", "name one with --select")
        if not batch.queries and not models:
            raise usage_error("there is no query to check", "name a .sql file, a folder, or - for standard input")
        return runner.run(Plan([batch]))
