"""The sizes of a benchmark database's columns, which set how much noise a float may have on it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from sqlglot import exp, parse_one

from bizsem.base.diagnostics import Source
from bizsem.evidence.tolerance import EXTENT_SQL, Extent, Noise, cancelled_by, extent_of_column, widest
from bizsem.research.scoring.opened import NoResult, Opened
from bizsem.sql.front.flow import Flow, Step, StoredColumn
from bizsem.sql.front.tracing import trace
from bizsem.sql.front.trees import parsed


def noise_between(queries: Sequence[Source], database: Opened) -> Noise:
    """Nothing is parsed or read unless two floats differ by more than the noise of their own size."""
    measures = _Measures(queries, database)
    return Noise(cancelled=cancelled_by(measures.flows, measures))


class _Measures:
    def __init__(self, queries: Sequence[Source], database: Opened) -> None:
        self._queries, self._database = queries, database

    @cached_property
    def _traced(self) -> list[Flow]:
        return [trace(parsed(query, self._database.dialect), ()) for query in self._queries]

    def flows(self, position: int) -> Iterator[dict[int, Step]]:
        return (flow.into(position, "") for flow in self._traced)

    @cached_property
    def rows(self) -> int:
        origins = (step.origin for flow in self._traced for step in flow.steps if step.origin)
        tables = dict.fromkeys(table for origin in origins for table in origin.tables if table)
        counts = (row for table in tables for row in self._run("SELECT count(*) FROM {table}", table))
        return max((int(count) for (count,) in counts), default=0)

    def of(self, origin: StoredColumn) -> Extent:
        tables = filter(None, origin.tables) if origin.column else ()  # a table function or a star has no name
        found = (row for table in tables for row in self._run(EXTENT_SQL, table, origin.column))
        return widest(extent_of_column(*row) for row in found)

    def _run(self, template: str, table: str, column: str = "") -> list[tuple[Any, ...]]:
        """No rows if the table has no such column, or that holds no numbers."""
        table, column = (exp.to_identifier(name).sql("duckdb") for name in (table, column))
        sql = parse_one(template.format(table=table, column=column), "duckdb").sql(self._database.dialect)
        rows = self._database.run(Source("measure", sql))
        return [] if isinstance(rows, NoResult) else rows
