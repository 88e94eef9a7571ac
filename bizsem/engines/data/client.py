"""The caller's side of an engine on real data."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bizsem.base.diagnostics import Diagnostic, usage_error
from bizsem.base.workers import OutOfMemory, OutOfTime, WorkerStopped
from bizsem.engines.client import OWN_WORK_SECONDS, Engine, Limits
from bizsem.engines.native.client import NativeEngine
from bizsem.engines.protocol import Failure, Prepared, ResultSet
from bizsem.engines.target import Target
from bizsem.ir.ledger import Ledger

if TYPE_CHECKING:
    import sqlite3

    from duckdb import DuckDBPyConnection


@dataclass(frozen=True)
class RealData:
    """A database file in the engine's own format; a subclass loads other forms. The worker calls its methods."""

    path: Path

    def on_duckdb(self, settings: dict[str, Any]) -> DuckDBPyConnection:
        import duckdb

        return duckdb.connect(self.path, read_only=True, config=settings)

    def on_sqlite(self) -> sqlite3.Connection:
        import sqlite3

        return sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True, cached_statements=0)


class DataEngine(Engine):
    """Its tables are those of the schema that it uses, and empty until it is pointed at data.

    Without a schema, they are all that the data has.
    """

    _session = "bizsem.engines.data.duckdb_session:DuckDbDataSession"
    _data: RealData | None = None
    stops = 0  # how often a limit or a crash has stopped a query

    def point_at(self, data: RealData) -> None:
        """It is opened by the next call, which raises UsageError if it cannot be read."""
        self._data, self._version = data, None

    def _open(self) -> str:
        if self._data is None:
            return super()._open()
        self._worker.call("point_at", self._data, seconds=OWN_WORK_SECONDS)  # a new worker knows nothing
        try:
            return super()._open()
        except WorkerStopped as stop:
            reasons = {OutOfTime: "it takes too long", OutOfMemory: "it needs more than --memory allows"}
            reason = reasons.get(type(stop), f"it crashed {self.title}")
            raise usage_error(f"cannot load {self._data.path}: {reason}") from None

    def _stopped(self, stop: WorkerStopped) -> Diagnostic:
        self.stops += 1
        return super()._stopped(stop)

    def run(self, query: Prepared) -> ResultSet | Failure:
        return super().run_alone(query, defaultdict(tuple))

    def run_alone(self, query: Prepared, ledger: Ledger) -> ResultSet | Failure:
        """The data takes the ledger's place."""
        return self.run(query)

    def ddl(self) -> str:
        """Of a DuckDB database."""
        return str(self._call("ddl", seconds=OWN_WORK_SECONDS))


class _SqliteDataEngine(DataEngine, NativeEngine):
    _session = "bizsem.engines.data.sqlite_session:SqliteDataSession"


def open_data_engine(target: Target, limits: Limits) -> DataEngine:
    """To be used as a context manager. Users' files are never sent to a server, so a server's dialect is translated."""
    if target.engine == "sqlite":
        return _SqliteDataEngine(limits, target)
    return DataEngine(limits, Target(target.dialect))
