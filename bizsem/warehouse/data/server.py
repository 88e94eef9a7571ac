"""Real tables that stay on their server. It does the sums, and only totals come back."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from bizsem.base.diagnostics import QueryError, suggest, usage_error
from bizsem.base.values import Value, listed, plural
from bizsem.base.workers import Worker, WorkerStopped
from bizsem.engines import Limits
from bizsem.engines.native.client import session_worker
from bizsem.engines.native.tables import name_on
from bizsem.ir.schema import Column, Schema, Table
from bizsem.ir.types import Kind
from bizsem.sql.dialects import DIALECTS
from bizsem.warehouse.data import matching, sizes
from bizsem.warehouse.data.options import ServerOptions
from bizsem.warehouse.data.server_casts import Reading, reading_of
from bizsem.warehouse.data.tables import Tables, as_value

_FLOATS = ("DOUBLE", "FLOAT")


@dataclass(frozen=True)
class _Found:
    name: str  # quoted
    types: dict[str, str]  # of all its columns
    readings: dict[str, Reading]  # of the policy's
    spellings: dict[str, str]  # the server's names for those
    resized: dict[str, Column] = field(default_factory=dict)


class ServerTables(Tables):
    options: ServerOptions

    def __init__(self, worker: Worker, schema: Schema, options: ServerOptions) -> None:
        self._worker, self.schema, self.options, self.columns = worker, schema, options, {}
        self._engine = options.target.engine
        self.dialect = DIALECTS[self._engine]
        self._version: str = self._call("open_for_data", options.target, Limits())
        self._tables: dict[str, _Found | str] = {}  # or why the server refuses it

    def _call(self, method: str, *arguments: object) -> Any:
        try:
            return self._worker.call(method, *arguments, seconds=math.inf)
        except WorkerStopped as stop:
            raise usage_error(f"the driver for {self.options.path} stopped ({stop})") from None

    def _found(self, name: str) -> _Found | str:
        if name not in self._tables:
            self._tables[name] = self._describe(self.schema.tables[name])
        return self._tables[name]

    def _describe(self, table: Table) -> _Found | str:
        """By the policy's spelling, else as a name without quotes would be folded."""
        refusals = []
        for name in dict.fromkeys(name_on(self._engine, *path) for path in (table.path, map(str.lower, table.path))):
            try:
                types = dict(self._call("read", f"SELECT * FROM {name} LIMIT 0")[0])
            except QueryError as error:
                refusals.append(error.diagnostics[0].message)
                continue
            readings, spellings = {}, {}
            for column, stored in matching.find_columns(table, types).items():
                if len(stored) > 1 and column not in stored:
                    raise usage_error(f"{name} has the column {column} twice: {listed(stored)}")
                own = spellings[column] = column if column in stored else stored[0]
                readings[column] = reading_of(
                    table, table.columns[column], own, types[own], self._engine, self._version
                )
            return _Found(name, types, readings, spellings)
        return refusals[0]

    def name_of(self, table: Table) -> str:
        found = self._found(table.name)
        if isinstance(found, str):
            return name_on(self._engine, f"{table.name} (missing)")
        # Generated SQL may test any required column for NULL, to learn whether a join found a row.
        values = {name: reading.value for name, reading in found.readings.items() if reading.value}
        cells = (f"{values.get(name, '1')} AS {name_on(self._engine, name)}" for name in table.columns)
        return f"(SELECT {', '.join(cells)} FROM {found.name})"

    def _loaded(self) -> Iterator[tuple[Table, _Found, str]]:
        for table, columns in self.columns.items():
            found = self._found(table)
            assert isinstance(found, _Found)
            yield from ((self.schema.tables[table], found, name) for name in sorted(columns))

    @property
    def notes(self) -> tuple[str, ...]:
        notes, rounded = [], []
        for table, found, name in self._loaded():
            if name in found.resized and found.resized[name].is_unsized:
                notes.append(sizes.float_note(table.name, found.resized[name]))
            elif name not in found.resized and found.readings[name].stored_type in _FLOATS:
                rounded.append(f"{table.name}.{name}")
        if rounded:
            notes.append(f"Floats were read as the nearest decimal in {listed(rounded)}.")
        return tuple(notes)

    def resized(self, table: str) -> Mapping[str, Column]:
        found = self._tables.get(table)
        return found.resized if isinstance(found, _Found) else {}

    def _require(self, table: str, columns: Iterable[str]) -> None:
        found, name = self._found(table), ".".join(self.schema.tables[table].path)
        if isinstance(found, str):
            hint = "if it lies in another schema, give the policy's table its full name"
            raise usage_error(f"cannot read the table {name} on {self.options.path}: {found}", hint)
        for column in columns:
            if column not in found.readings:
                message = f"the table {name} on {self.options.path} has no column {column}"
                raise usage_error(message, suggest(column, found.types, "columns"))
            if not found.readings[column].value:
                stored, declared = (
                    found.readings[column].stored_type,
                    self.schema.tables[table].columns[column].sql_type,
                )
                raise usage_error(
                    f"{name}.{column} is {stored} on the server, and {declared} in the policy",
                    "give the policy the server's type, or name a view that casts the column",
                )

    def offer(self, table: str, columns: Iterable[str]) -> list[str] | None:
        found, wanted = self._found(table), list(columns)
        if isinstance(found, str):
            return None
        usable = {name for name in wanted if name in found.readings and found.readings[name].value}
        self.columns.setdefault(table, set()).update(usable)
        return [name for name in wanted if name not in usable]

    def load(self) -> None:
        """A cast must not round or clip a value. Numbers that outgrow their type get a larger one, and break a rule."""
        for table, found, name in self._loaded():
            column = table.columns[name]
            count = self._count(found, found.readings[name].misfit)
            if (count or column.is_unsized) and self._resize(table, found, column):
                count = self._count(found, found.readings[name].misfit)
            if count:
                values = plural(count, "value")
                raise usage_error(
                    f"{table.name}.{name} on {self.options.path} has {values} that its type cannot hold",
                    f"it is {found.readings[name].stored_type} there; give the policy a type with room for every digit",
                )

    def _count(self, found: _Found, condition: str | None) -> int:
        if condition is None:
            return 0
        ((count,),) = self.rows(f"SELECT COUNT(*) FROM {found.name} WHERE {condition}", f"read {found.name}")
        assert isinstance(count, int)
        return count

    def _resize(self, table: Table, found: _Found, column: Column) -> bool:
        """Whether there is a type with room for the column's numbers, which then takes the place of its own."""
        if column.type.kind != Kind.NUMBER:
            return False
        stored = found.spellings[column.name]
        cell, stored_type = name_on(self._engine, stored), found.types[stored]
        roomy = sizes.with_room(column, self._size(found, cell, stored_type), stored_type in _FLOATS)
        if roomy is None and column.is_unsized:
            message = f"{table.name}.{column.name} on {self.options.path} needs more than the 38 digits of a decimal"
            raise usage_error(message, "declare it `float`")
        if roomy:
            found.resized[column.name] = roomy
            found.readings[column.name] = reading_of(table, roomy, stored, stored_type, self._engine, self._version)
        return roomy is not None

    def _size(self, found: _Found, cell: str, stored_type: str) -> sizes.Size:
        if stored_type in _FLOATS:
            is_long = f"{cell} IS NOT NULL AND NOT {sizes.is_short_float(cell)}"
            return sizes.LONG if stored_type == "FLOAT" or self._count(found, is_long) else sizes.SHORT
        is_finite = f"{cell} - {cell} = 0"
        sql = f"SELECT MAX(ABS({cell})), MAX({sizes.places_of(cell)}) FROM {found.name} WHERE {is_finite}"
        ((largest, most_places),) = self.rows(sql, f"read {found.name}")
        assert isinstance(largest, int | Fraction | None) and isinstance(most_places, int | None)
        return sizes.Size(len(str(int(largest or 0))), most_places or 0)

    def rows(self, sql: str, doing: str) -> list[tuple[Value, ...]]:
        try:
            return [tuple(map(as_value, row)) for row in self._call("read", sql)[1]]
        except QueryError as error:
            problem = error.diagnostics[0]
            raise usage_error(f"cannot {doing} on {self.options.path}: {problem.message}", problem.hint) from None


@contextlib.contextmanager
def open_server(schema: Schema, options: ServerOptions) -> Iterator[ServerTables]:
    worker = session_worker(options.target, 2**62)
    try:
        yield ServerTables(worker, schema, options)
    finally:
        worker.stop()
