"""The checker's side of an engine other than DuckDB."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from types import TracebackType
from typing import Any

from bizsem.base.diagnostics import BizsemError, Code, QueryError, Source
from bizsem.base.workers import Worker, WorkerStopped
from bizsem.engines.client import OWN_WORK_SECONDS, Engine, Limits
from bizsem.engines.declared import refuse_unknown_collations
from bizsem.engines.native.tables import NativeQuery, Rows
from bizsem.engines.protocol import Failure, Prepared, ResultSet
from bizsem.engines.target import TITLES, Target
from bizsem.ir.ledger import Ledger
from bizsem.ir.schema import Schema
from bizsem.sql.front.catalog import Clock
from bizsem.sql.scripts import read_script

_WORKER_OVERHEAD = 500 * 2**20
_GRACE_SECONDS = 5


@dataclass(frozen=True)
class Make:
    session: str
    at_once: int  # ledgers in one call to the worker
    slack: float  # seconds that a call may take beyond the query's own, which the engine limits


MAKES = {
    "sqlite": Make("bizsem.engines.native.sqlite:SqliteSession", 200, 1),
    "postgres": Make("bizsem.engines.native.postgres:PostgresSession", 100, 20),
    "mysql": Make("bizsem.engines.native.mysql:MySqlSession", 100, 20),
    "spark": Make("bizsem.engines.native.spark:SparkSession", 25, 300),
}


def session_worker(target: Target, most_bytes: int, session: str | None = None) -> Worker:
    grace = 0 if target.engine == "sqlite" else _GRACE_SECONDS
    return Worker(session or MAKES[target.engine].session, most_bytes, passes=BizsemError, grace=grace)


class NativeEngine(Engine):
    """Its methods raise UsageError if the engine is not installed or cannot be reached."""

    _session = ""  # a subclass may name its own

    def __init__(self, limits: Limits, target: Target) -> None:
        super().__init__(limits, target)
        self._make = MAKES[target.engine]
        self.name, self.title = target.engine, TITLES[target.engine]
        self._worker = session_worker(target, limits.megabytes * 2**20 + _WORKER_OVERHEAD, self._session)
        self._translator = Engine(limits, Target(target.dialect))  # its process starts with its first call
        self._screened: tuple[Prepared | None, dict[str, ResultSet | Failure]] = None, {}

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._translator.__exit__(kind, error, trace)
        self._worker.stop()

    def use(self, schema: Schema) -> None:
        super().use(schema)
        self._translator.use(schema)

    @property
    def translator(self) -> Engine:
        return self._translator

    @property
    def time_outs(self) -> int:
        return self._time_outs + self._translator.time_outs

    def _open(self) -> str:
        return str(self._worker.call("open", self._layouts, self.target, self.limits, seconds=OWN_WORK_SECONDS * 2))

    def _run(self, method: str, *arguments: object) -> Any:
        return self._call(method, *arguments, seconds=self.limits.seconds + self._make.slack)

    def prepare(self, source: Source, clock: Clock, without: str | None = None, dialect: str | None = None) -> Prepared:
        assert without is None and dialect is None, "only a translation can leave a rule out, or read another dialect"
        script = read_script(source, self.target.dialect, self._layouts, clock)
        try:
            prepared: Prepared = self._run("prepare", script.query, script.clock)
        except WorkerStopped as stop:
            raise QueryError(self._stopped(stop)) from None
        refuse_unknown_collations(self.name, prepared, self._layouts)
        return prepared

    def run_alone(self, query: Prepared, ledger: Ledger) -> ResultSet | Failure:
        try:
            (result,) = self._results(query, [self._rows(query, ledger)])
        except WorkerStopped as stop:
            return Failure(self._stopped(stop), is_costly=True)
        if isinstance(result, Failure) and result.problem.code == Code.TIMED_OUT:
            self._time_outs += 1
        return result

    def run_once(self, source: Source, clock: Clock, ledger: Ledger, without: str | None = None) -> ResultSet | Failure:
        return self.run_alone(self.prepare(source, clock, without), ledger)

    def run_batch(
        self, query: Prepared, ledgers: Sequence[Ledger], batch_name: str
    ) -> list[ResultSet | Failure] | None:
        """Ledgers that are alike in the tables that the query reads run once. None if one of them is costly."""
        if self._screened[0] is not query:
            self._screened = query, {}
        known, wanted = self._screened[1], [self._rows(query, ledger) for ledger in ledgers]
        keys = list(map(repr, wanted))
        waiting = list({key: rows for key, rows in zip(keys, wanted, strict=True) if key not in known}.items())
        for start in range(0, len(waiting), self._make.at_once):
            chunk = dict(waiting[start : start + self._make.at_once])
            try:
                results = self._results(query, list(chunk.values()))
            except WorkerStopped:
                return None
            if _is_costly(results):
                return None
            known.update(zip(chunk, results, strict=True))
        return [known[key] for key in keys]

    def _results(self, query: Prepared, ledgers: Sequence[Rows]) -> list[ResultSet | Failure]:
        results: list[ResultSet | Failure] = self._run("run", query, ledgers)
        if self.name == "spark" and not self.target.address and _is_costly(results):
            self.reset()  # a task that ignores its cancellation would starve the queries after it
        return results

    def _rows(self, query: Prepared, ledger: Ledger) -> Rows:
        assert isinstance(query, NativeQuery)
        return query.rows_of(ledger)


def _is_costly(results: Sequence[ResultSet | Failure]) -> bool:
    return any(isinstance(result, Failure) and result.is_costly for result in results)
