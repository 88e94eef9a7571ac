"""One of two compared queries, with the further queries that show what else its engine might have returned.

The further queries are rewritten from its text: without its outer limit, with ties broken in other ways, and with
roundings nudged. They only ever explain a difference. If one about ties does not run, the output is marked
inconclusive, and is never taken to have no ties.
"""

from __future__ import annotations

import contextlib
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from bizsem.base.diagnostics import QueryError, Source
from bizsem.base.source_maps import Generated, Reprinted
from bizsem.engines import Clock, Engine, Failure, Prepared, ResultSet
from bizsem.engines.client import layouts
from bizsem.engines.protocol import EditedSql
from bizsem.evidence.tolerance import COMPARISON_NUDGE, ROUNDING_NUDGE
from bizsem.evidence.trials import RunnableQuery, run_all
from bizsem.ir.ledger import Ledger
from bizsem.ir.schema import Schema
from bizsem.sql.front import tie_breaks
from bizsem.sql.front.nudging import Play, computes, nudged
from bizsem.sql.front.ordering import ordering_of
from bizsem.sql.front.trees import Tables, shared_tree


@dataclass(frozen=True)
class Output:
    """A query on one ledger. `ranked` and `variations` are before its outer limit, and have its sort keys."""

    rows: ResultSet
    ranked: ResultSet | None = None
    variations: Sequence[ResultSet] = ()
    is_inconclusive: bool = False  # the engine had choices whose effect could not be found out


def tables_of(schema: Schema) -> Tables:
    pairs = ((each, name) for each in layouts(schema) for name in (each.path[-1], each.stored_as))
    return {name.lower(): [column for column, _ in layout.columns] for layout, name in pairs}


class ComparedQuery(RunnableQuery):
    def __init__(self, source: Source, schema: Schema, clock: Clock, engine: Engine, without: str | None) -> None:
        super().__init__(source, clock, engine, without)
        self._tables = tables_of(schema)
        self._dialect = engine.target.dialect
        self.ordering = ordering_of(self.script.query, self._dialect, self._tables)
        self.unlimited: RunnableQuery | None = None
        if self.ordering and self.ordering.is_its_own_second:
            self.unlimited = self
        elif self.ordering and self.ordering.sql:
            with contextlib.suppress(QueryError):
                self.unlimited = RunnableQuery(
                    Reprinted(source.name, self.ordering.sql, self.script.query), self.script.clock, engine, without
                )
        self._variations: dict[int, Prepared | None] = {}
        self.fails_somewhere = False  # on some ledger so far

    @property
    def is_ordered(self) -> bool:
        return bool(self.ordering and self.ordering.is_ordered)

    def outputs(self, ledgers: Sequence[Ledger], batch_name: str | None) -> list[Output | Failure]:
        results = self.run(ledgers, batch_name)
        self.fails_somewhere |= any(isinstance(each, Failure) for each in results)
        if not self.unlimited or any(isinstance(each, Failure) and each.is_costly for each in results):
            return [each if isinstance(each, Failure) else Output(each) for each in results]
        whole = results if self.unlimited is self else run_all(self.engine, self.unlimited.query, ledgers, batch_name)
        ranked = _padded(whole, len(ledgers))
        return [
            rows if isinstance(rows, Failure) else Output(rows, ranks, is_inconclusive=ranks is None)
            for rows, ranks in zip(results, ranked, strict=True)
        ]

    def varied(
        self, ledgers: Sequence[Ledger], outputs: Sequence[Output], batch_name: str | None, numbers: Sequence[int]
    ) -> Sequence[Output]:
        """The outputs, with the results of these variations."""
        if not (ledgers and numbers and self.has_choices):
            return outputs
        by_variation = [self._run_variation(number, ledgers, batch_name) for number in numbers]
        by_ledger = zip(*by_variation, strict=True)
        varied = []
        for output, results in zip(outputs, by_ledger, strict=True):
            variations = [rows for rows in results if rows is not None]
            is_inconclusive = output.is_inconclusive or len(variations) < len(results)
            varied.append(replace(output, variations=variations, is_inconclusive=is_inconclusive))
        return varied

    def _run_variation(self, number: int, ledgers: Sequence[Ledger], batch_name: str | None) -> list[ResultSet | None]:
        query = self._variation(number)
        if not query:
            return [None] * len(ledgers)
        if self._minds_row_order:
            ledgers = _reordered(ledgers, number)
        return _padded(run_all(self.engine, query, ledgers, batch_name), len(ledgers))

    def nudged(self, ledgers: Sequence[Ledger], batch_name: str | None) -> list[ResultSet | None]:
        """Its results with each rounding and comparison tipped as exact arithmetic would, if it has any."""
        for query in self._nudged:
            results = _padded(run_all(self.engine, query, ledgers, batch_name), len(ledgers))
            if any(rows is not None for rows in results):
                return results
        return [None] * len(ledgers)

    @cached_property
    def _nudged(self) -> list[Prepared]:
        """An engine may refuse the rewritten comparisons, and then the roundings alone are nudged."""
        trees = self._trees if self.unlimited in (None, self) else self._trees_of(self)
        play = Play(ROUNDING_NUDGE, COMPARISON_NUDGE)
        queries = []
        for comparisons_too in (True, False):
            texts = [(tree and nudged(tree, self._running_dialect, play, comparisons_too)) or "" for tree in trees]
            if all(texts) and (query := self._prepared(texts)):
                queries.append(query)
        return queries

    @property
    def _running_dialect(self) -> str:
        return "duckdb" if self.engine.name == "duckdb" else self._dialect

    def _trees_of(self, query: RunnableQuery) -> list[Any]:
        """On DuckDB, of the texts that run alone and in a batch. A translation spells out such choices as ROWNUM's."""
        texts = (
            (query.query.alone.text, query.query.batched)
            if self.engine.name == "duckdb"
            else (query.script.query.text,)
        )
        return [shared_tree(text, self._running_dialect) for text in dict.fromkeys(texts)]

    @cached_property
    def _trees(self) -> list[Any]:
        return self._trees_of(self.unlimited or self)

    @cached_property
    def has_choices(self) -> bool:
        """Whether the engine may have any, besides the outer order's ties."""
        if not all(self._trees):
            return tie_breaks.may_choose((self.unlimited or self).script.query.text)
        return tie_breaks.leaves_choices(self._trees[0], self.engine.name)

    @cached_property
    def computes(self) -> bool:
        return not all(self._trees) or computes(self._trees[0])

    @cached_property
    def states_no_order(self) -> bool:
        return all(self._trees) and tie_breaks.states_no_order(self._trees[0], self.engine.name)

    @cached_property
    def concatenates_freely(self) -> bool:
        return all(self._trees) and tie_breaks.concatenates_freely(self._trees[0])

    @cached_property
    def _minds_row_order(self) -> bool:
        """On DuckDB nearly every tie-break can be written out, and loading rows again is slow."""
        return self.engine.name != "duckdb" or (all(self._trees) and tie_breaks.follows_row_order(self._trees[0]))

    def _variation(self, number: int) -> Prepared | None:
        if number not in self._variations:
            dialect = self._running_dialect
            texts = [(tree and tie_breaks.varied(tree, dialect, self._tables, number)) or "" for tree in self._trees]
            self._variations[number] = self._prepared(texts) if all(texts) else None
        return self._variations[number]

    def _prepared(self, texts: Sequence[str]) -> Prepared | None:
        source = Generated(self.source.name, texts[0])
        if self.engine.name == "duckdb":  # the guard has passed it, but for more sort keys or a factor
            return replace((self.unlimited or self).query, alone=EditedSql(source, source.text, ()), batched=texts[-1])
        with contextlib.suppress(QueryError):
            return self.engine.prepare(source, self.script.clock)
        return None


def _reordered(ledgers: Sequence[Ledger], variation: int) -> list[Ledger]:
    pick = random.Random(variation)
    return [
        {name: rows[::-1] if variation == 1 else pick.sample(rows, len(rows)) for name, rows in ledger.items()}
        for ledger in ledgers
    ]


def _padded(results: Sequence[ResultSet | Failure], count: int) -> list[ResultSet | None]:
    """With None for each run that failed, or that a time-out kept from starting."""
    rows = [None if isinstance(each, Failure) else each for each in results]
    return rows + [None] * (count - len(rows))
