"""The checker's side of an engine: it survives whatever a query does to the worker."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from bizsem.base.diagnostics import BizsemError, Code, Diagnostic, QueryError, Source
from bizsem.base.values import format_value
from bizsem.base.workers import ENGINE, OutOfMemory, OutOfTime, Worker, WorkerStopped
from bizsem.engines.declared import refuse_unknown_collations
from bizsem.engines.protocol import USUAL_MEGABYTES, Failure, Payload, Prepared, ResultSet, timed_out
from bizsem.engines.target import TITLES, Target
from bizsem.ir.shapes import as_loaded, nested_shape
from bizsem.ir.types import Kind
from bizsem.sql.front.catalog import Clock, Layout

if TYPE_CHECKING:  # a worker imports this too, and starts sooner without the IR
    from bizsem.ir.ledger import Ledger
    from bizsem.ir.schema import Schema
    from bizsem.sql.lowering.calculator import Calculator

OWN_WORK_SECONDS = 120  # for loading our own data, which no query can slow down
_WORKER_OVERHEAD = 300 * 2**20
_MOST_ROWS_PASSED = 40  # in one ledger; with more, a join order that is chosen blindly could be costly


@dataclass(frozen=True)
class Limits:
    seconds: float = 10
    megabytes: int = USUAL_MEGABYTES


def layouts(schema: Schema, is_translated: bool = True) -> list[Layout]:
    shared = Counter(table.path[-1].lower() for table in schema.tables.values())
    return [
        Layout(
            table.name,
            table.path,
            ".".join(table.path) if shared[table.path[-1].lower()] > 1 else table.path[-1],
            tuple((column.name, column.sql_type) for column in table.columns.values()),
            table.key,
            {
                column.name: tuple(map(str, column.type.values))
                for column in table.columns.values()
                if column.type.kind == Kind.TEXT and column.type.values
            },
            declared_types={column.name: found for column in table.columns.values() if (found := column.full_type)},
            collations={column.name: column.collation for column in table.columns.values() if column.collation},
            is_translated=is_translated,
            days=table.days,
        )
        for table in schema.tables.values()
    ]


class Engine:
    name, title = "duckdb", TITLES["duckdb"]
    _session = ENGINE

    def __init__(self, limits: Limits, target: Target | None = None) -> None:
        self.limits, self.target = limits, target or Target()
        most_bytes = limits.megabytes * 2**20 + _WORKER_OVERHEAD
        self._worker = Worker(self._session, most_bytes, passes=BizsemError)
        self._layouts: list[Layout] = []
        self._version: str | None = None  # set while the worker's database is open
        self._batches: dict[str, tuple[Sequence[Ledger], set[str]]] = {}
        self._time_outs = 0

    def __enter__(self) -> Self:
        self._worker.start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._worker.stop()

    def use(self, schema: Schema) -> None:
        """If the tables are those that it has already, its batches stay loaded."""
        wanted = layouts(schema, self.target.is_translated)
        if wanted != self._layouts:
            self._layouts, self._version = wanted, None

    @property
    def has_died(self) -> bool:
        return self._worker.has_died or self.translator._worker.has_died

    def reset(self) -> None:
        """The next call gets a new process and an empty database."""
        self._worker.stop()
        self._version = None

    @property
    def time_outs(self) -> int:
        """How often the clock has stopped a query so far. A batch does not count, since its ledgers then run alone."""
        return self._time_outs

    @property
    def version(self) -> str:
        if self._version is None:
            self._batches = {}
            self._version = self._open()
        return self._version or ""

    def _open(self) -> str:
        most_bytes = self.limits.megabytes * 2**20
        return str(self._worker.call("open", self._layouts, most_bytes, seconds=OWN_WORK_SECONDS))

    @property
    def translator(self) -> Engine:
        """The DuckDB engine for this dialect and schema. Proofs and the naming of dialect rules go through it."""
        return self

    def to_json(self) -> dict[str, Any]:
        """What reports and evidence say of where a query ran."""
        target = self.target
        return {
            "name": self.name,
            "version": self.version,
            "dialect": target.dialect,
            "translated": target.is_translated,
        }

    def _call(self, method: str, *arguments: object, seconds: float | None = None) -> Any:
        assert self.version
        try:
            return self._worker.call(method, *arguments, seconds=seconds or self.limits.seconds)
        except WorkerStopped:
            self._version = None
            raise

    def _recover(self) -> None:
        if self._version and not self._call("is_alive", seconds=OWN_WORK_SECONDS):
            self._version = None

    def _stopped(self, stop: WorkerStopped) -> Diagnostic:
        if isinstance(stop, OutOfTime):
            self._time_outs += 1
            return timed_out(self.limits.seconds)
        if isinstance(stop, OutOfMemory):
            message = f"the query ran out of memory: it needs more than {self.limits.megabytes:,} MB"
            return Diagnostic(message, hint="--memory raises the cap", code=Code.OUT_OF_MEMORY)
        return Diagnostic(f"the query crashed {self.title} ({stop})", code=Code.CRASHED)

    def prepare(self, source: Source, clock: Clock, without: str | None = None, dialect: str | None = None) -> Prepared:
        """`without` names a rule for a translation to leave out, and `dialect` is the source's, if not the target's."""
        try:
            prepared: Prepared = self._call("prepare", source, clock, dialect or self.target.dialect, without)
        except WorkerStopped as stop:
            raise QueryError(self._stopped(stop)) from None
        except QueryError:
            self._recover()
            raise
        if prepared.dialect is None:
            refuse_unknown_collations(self.name, prepared, self._layouts)
        return prepared

    def parse_tree(self, query: Prepared) -> Any:
        """Of the text that runs, with its dates filled in."""
        return json.loads(self._call("parse_tree", query.alone.text, seconds=OWN_WORK_SECONDS))

    @cached_property
    def calculator(self) -> Calculator:
        """There is one for each engine, so that two queries on it call the same functions."""
        from bizsem.sql.lowering.calculator import Calculator  # most refutations lower nothing

        return Calculator(self._calculate)

    def _calculate(self, sql: str, zone: str) -> ResultSet | None:
        """Of a statement of our own that reads no table. None if it fails."""
        try:
            result: ResultSet | None = self._call("calculate", sql, zone)
        except WorkerStopped as stop:
            self._stopped(stop)  # a clock must not decide what is proved
            return None
        if result is None:
            self._recover()
        return result

    def run_alone(self, query: Prepared, ledger: Ledger) -> ResultSet | Failure:
        """On plain tables that hold only this ledger."""
        return self._result_of("run_alone", query.alone, self.payload([ledger], self._read_by(query)), query.zone)

    def run_once(self, source: Source, clock: Clock, ledger: Ledger, without: str | None = None) -> ResultSet | Failure:
        """As `prepare` and then `run_alone`, but quicker. Raises QueryError."""
        payload = self.payload([ledger], self._layouts)
        return self._result_of("run_once", source, clock, self.target.dialect, without, payload)

    def _result_of(self, method: str, *arguments: object) -> ResultSet | Failure:
        try:
            result: ResultSet | Failure = self._call(method, *arguments)
        except WorkerStopped as stop:
            return Failure(self._stopped(stop), is_costly=True)
        if isinstance(result, Failure):
            self._recover()
        return result

    def run_batch(
        self, query: Prepared, ledgers: Sequence[Ledger], batch_name: str
    ) -> Sequence[ResultSet | Failure] | None:
        """All at once, or None if that fails on any. The same list under a name of its own is loaded only once."""
        try:
            results: list[ResultSet] | None = self._run_together(query, ledgers, batch_name)
        except WorkerStopped:
            return None
        if results is None:
            self._recover()
        return results

    def _run_together(self, query: Prepared, ledgers: Sequence[Ledger], batch_name: str) -> Any:
        if not self._is_worth_storing(query, ledgers, batch_name):
            return self._call("run_passed", query.batched, self.payload(ledgers, self._read_by(query)), len(ledgers))
        self._load_batch(ledgers, batch_name, query.tables)
        return self._call("run_stored", query.batched, query.tables, batch_name, len(ledgers), query.zone)

    def _is_worth_storing(self, query: Prepared, ledgers: Sequence[Ledger], batch_name: str) -> bool:
        """Else the rows are passed to the statement. What was run before has no say, so it sways no result."""
        if batch_name != "scratch":  # other queries will read them
            return True
        if query.zone != "UTC":  # rows are loaded in UTC
            return True
        if any(layout.days for layout in self._read_by(query)):  # reading a table, it would be planned anew anyway
            return True
        sizes = (sum(len(ledger[name]) for name in query.tables) for ledger in ledgers)
        return max(sizes, default=0) > _MOST_ROWS_PASSED

    def _load_batch(self, ledgers: Sequence[Ledger], batch_name: str, tables: Sequence[str]) -> None:
        assert self.version
        held, loaded = self._batches.get(batch_name, ((), set()))
        loaded = loaded if held is ledgers else set()
        if missing := [layout for layout in self._layouts if layout.name in tables and layout.name not in loaded]:
            self._call("store", batch_name, self.payload(ledgers, missing), seconds=OWN_WORK_SECONDS)
        self._batches[batch_name] = (ledgers, {*loaded, *tables})

    def _read_by(self, query: Prepared) -> list[Layout]:
        return [layout for layout in self._layouts if layout.name in query.tables]

    @staticmethod
    def payload(ledgers: Sequence[Ledger], wanted: Sequence[Layout]) -> Payload:
        payload = {}
        for layout in wanted:
            names = [name for name, _ in layout.columns]
            rows = [[n, *[row[c] for c in names]] for n, ledger in enumerate(ledgers) for row in ledger[layout.name]]
            for at, (_, sql_type) in enumerate(layout.columns, 1):
                for row in rows if nested_shape(sql_type) else ():
                    row[at] = row[at] and as_loaded(sql_type, row[at])
            payload[layout.name] = json.dumps(rows, default=format_value)
        return payload
