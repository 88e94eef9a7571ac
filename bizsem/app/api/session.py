"""`Session`, and the functions `check`, `fix`, `compare` and `review`: each is one call in a new session."""

from __future__ import annotations

import contextlib
import functools
import inspect
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from bizsem.app.api.comparing import Comparison, compare_queries, one_query
from bizsem.app.api.options import Options
from bizsem.app.api.plans import Batch, Plan
from bizsem.app.api.policies import PathLike
from bizsem.app.api.queries import gather
from bizsem.app.api.results import Report
from bizsem.app.api.reviews import Review
from bizsem.app.api.running import PlanRunner
from bizsem.app.api.snapshots import snapshot
from bizsem.app.api.warm import WarmParts
from bizsem.base.cancellation import Cancellation, cancellable, stop_if_cancelled
from bizsem.base.diagnostics import PolicyError, UsageError, usage_error
from bizsem.base.encoding import parse_encodings, reading_as
from bizsem.base.workers import collecting_seldom
from bizsem.ir.policy import Policy

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


class Session:
    """Keeps engines, compiled policies and suites warm between calls. No result depends on the calls before it.

    Use it as a context manager. Calls from several threads take turns, and any thread may `cancel` them.
    """

    def __init__(self) -> None:
        self._warm = WarmParts()
        self._cancellation = Cancellation()  # of the calls that began since the last `cancel`
        self._turn = threading.RLock()
        self._is_calling = False
        self._is_closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()

    def cancel(self) -> None:
        """Make the running call, and those that wait for their turn, raise `Cancelled`. Later calls run as usual."""
        cancellation, self._cancellation = self._cancellation, Cancellation()
        cancellation.cancel()

    def close(self) -> None:
        """Cancel the calls under way, and end the session's processes."""
        self._is_closed = True
        self._cancellation.cancel()
        with self._turn:
            self._warm.close_engines()

    @contextlib.contextmanager
    def _calling(self) -> Iterator[None]:
        if self._is_closed:
            raise usage_error("the session is closed", "start a new bizsem.Session()")
        with cancellable(self._cancellation), self._turn, collecting_seldom():
            stop_if_cancelled()  # while it waited
            if self._is_calling:
                raise usage_error("a session cannot be called from its own progress function")
            self._is_calling = True
            try:
                self._warm.close_dead_engines()
                yield
            except (PolicyError, UsageError):
                raise  # bad input leaves the engines sound
            except BaseException:
                self._warm.close_engines()  # one may be half loaded
                raise
            finally:
                self._is_calling = False
                self._warm.close_connections()

    def check(
        self,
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
        date_column: str | None = None,
        params: Mapping[str, object] | None = None,
        today: date | str | None = None,
        session_zone: str | None = None,
        dialect: str | None = None,
        engine: str | None = None,
        ledgers: int | None = None,
        bound: int | None = None,
        require_proof: bool | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        timeout: float | None = None,
        memory: int | None = None,
        data: PathLike | None = None,
        date_order: str | None = None,
        decimal: str | None = None,
        check_rules: bool = True,
        discreet: bool = False,
        all_faults: bool | None = None,
        accept: Mapping[str, str] | None = None,
        verbose: bool = False,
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
            date_column=date_column,
            params=params,
            today=today,
            session_zone=session_zone,
            dialect=dialect,
            engine=engine,
            ledgers=ledgers,
            bound=bound,
            require_proof=require_proof,
            jobs=jobs,
            scheduler=scheduler,
            timeout=timeout,
            memory=memory,
            dbt=dbt,
            data=real and replace(real, discreet=discreet),
            all_faults=all_faults,
            accept=accept,
            verbose=verbose,
        )
        names = [os.fspath(path) for path in ([queries] if isinstance(queries, str | os.PathLike) else queries)]
        models = [select] if isinstance(select, str) else list(select)
        with reading_as(parse_encodings(encoding, has_data=data is not None)), self._calling():
            runner = PlanRunner(self._warm, progress or (lambda stage, done, total: None))
            if config is None or options.target.engine == "duckdb":
                self._warm.engine(options)  # it starts while the policy is read
            loaded = None if policy is None else self._warm.policy(policy)
            if config is None:
                return runner.run(_plan(loaded, names, sql, models, options))

            from bizsem.app.api.projects import plan_project
            from bizsem.warehouse.project import load_project

            if sql is not None:
                raise usage_error("a query given as text has no binding", "pass policy= and no config=")
            project = load_project(Path(config))
            with reading_as(project.encodings):
                return runner.run(plan_project(project, names, models, loaded, options, self._warm.policy))

    def fix(
        self,
        /,
        queries: PathLike | Iterable[PathLike] = (),
        policy: Policy | PathLike | None = None,
        *,
        write: bool = False,
        **options: Any,
    ) -> Report:
        """Check, and seek for each nonconforming query a few small edits after which it agrees.

        It takes the arguments of `check`. With `write`, the repairs are saved in the files.
        """
        from bizsem.app.api.repairing import Repairer

        report = self.check(queries, policy, **options)
        with reading_as(report._plan.encodings), self._calling():
            runner = PlanRunner(self._warm, options.get("progress") or (lambda stage, done, total: None))
            report = Report(report._plan, Repairer(runner, report._checked).run(), is_of_fix=True)
        if write:
            report.write_repairs()
        return report

    def compare(
        self,
        gold: PathLike | None = None,
        candidate: PathLike | None = None,
        schema: PathLike | None = None,
        *,
        gold_sql: str | None = None,
        candidate_sql: str | None = None,
        policy: Policy | PathLike | None = None,
        sets: bool = False,
        params: Mapping[str, object] | None = None,
        today: date | str | None = None,
        session_zone: str | None = None,
        dialect: str | None = None,
        engine: str | None = None,
        bound: int | None = None,
        require_proof: bool | None = None,
        timeout: float | None = None,
        memory: int | None = None,
        encoding: str | Iterable[str] | None = None,
    ) -> Comparison:
        """Look for a small database that obeys the schema, and on which the two queries give different results.

        `gold`, `candidate` and `schema` are files; `gold_sql` and `candidate_sql` give a query's text instead. The
        other arguments are the command line's flags.
        Raises `PolicyError` or `UsageError`. A bad query raises nothing: the verdict is `unresolved`.
        """
        options = Options(
            params=params,
            today=today,
            session_zone=session_zone,
            dialect=dialect,
            engine=engine,
            bound=bound,
            require_proof=require_proof,
            timeout=timeout,
            memory=memory,
        )
        with reading_as(parse_encodings(encoding)), self._calling():
            running = self._warm.engine(options)  # it starts while the rest is read
            if gold == candidate == "-":
                raise usage_error("only one of the queries can come from standard input")
            pair = one_query("gold", gold, gold_sql), one_query("candidate", candidate, candidate_sql)
            declared = None if schema is None else self._warm.schema(schema, options.target.dialect)
            return compare_queries(*pair, declared, policy, sets, options, running)

    def review(
        self,
        base: PathLike,
        new: PathLike,
        policy: Policy | PathLike | None = None,
        *,
        select: str | Iterable[str] = (),
        exclude: str | Iterable[str] = (),
        dialect: str | None = None,
        today: date | str | None = None,
        session_zone: str | None = None,
        bound: int | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        timeout: float | None = None,
        memory: int | None = None,
        data: PathLike | None = None,
        date_order: str | None = None,
        decimal: str | None = None,
        encoding: str | Iterable[str] | None = None,
        progress: Callable[[str, int, int], None] | None = None,
    ) -> Review:
        """Say what the change from one dbt target folder to another does on any data that passes the base's tests.

        The other arguments are the command line's flags. Raises `PolicyError` or `UsageError`.
        """
        from bizsem.app.api.reviewing import review_folders

        options = Options(
            dialect=dialect,
            today=today,
            session_zone=session_zone,
            bound=bound,
            jobs=jobs,
            scheduler=scheduler,
            timeout=timeout,
            memory=memory,
            data=snapshot(data, date_order, decimal, True),
        )
        with reading_as(parse_encodings(encoding, has_data=data is not None)), self._calling():
            loaded = None if policy is None else self._warm.policy(policy)
            return review_folders(base, new, loaded, select, exclude, options, progress or (lambda *_: None))


def _plan(
    policy: Policy | None, names: list[str], sql: str | Mapping[str, str] | None, models: list[str], options: Options
) -> Plan:
    """Outside a project, all queries are of one batch."""
    if policy is None:
        raise usage_error("there is no policy to check against", "pass policy= or config=")
    batch = Batch(policy, options.question(policy), options, gather(names, sql), models)
    if options.dbt is not None and not models:
        raise usage_error("there is no model to check", "name one with --select")
    if not batch.queries and not models:
        raise usage_error("there is no query to check", "name a .sql file, a folder, or - for standard input")
    return Plan([batch])


def _in_a_new_session(method: Callable[Concatenate[Session, Arguments], Returned]) -> Callable[Arguments, Returned]:
    @functools.wraps(method)
    def function(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
        with Session() as session:
            return method(session, *arguments, **keywords)

    # For `help` and `pickle`, it is a function of this module, without `self`.
    function.__qualname__ = method.__name__
    signature = inspect.signature(method)
    _, *parameters = signature.parameters.values()
    vars(function)["__signature__"] = signature.replace(parameters=parameters)
    return function


check = _in_a_new_session(Session.check)
fix = _in_a_new_session(Session.fix)
compare = _in_a_new_session(Session.compare)
review = _in_a_new_session(Session.review)
