"""What the solver adds to a comparison: ledgers that chance does not find, and a bound."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from bizsem.base.diagnostics import Code, Diagnostic, QueryError
from bizsem.base.values import listed
from bizsem.evidence.compared_queries import ComparedQuery
from bizsem.evidence.constraints import in_load_order
from bizsem.evidence.pairs import Pair, PairTrial
from bizsem.evidence.trials import RunnableQuery
from bizsem.ir import build
from bizsem.ir.ledger import Ledger
from bizsem.ir.nodes import Expr, Op
from bizsem.ir.schema import Column, Schema
from bizsem.ir.types import Kind
from bizsem.search.judge import Attempt, Depth
from bizsem.search.ledgers.drawn.drawing import Drawer
from bizsem.search.ledgers.drawn.roles import PairRoles
from bizsem.search.ledgers.synthesis import LedgerSpace, sizes_at
from bizsem.search.proof.attempts import budget_of, lowered, obstacle_of, rows_to_try, settle
from bizsem.search.proof.pair_claim import SameRows
from bizsem.smt.solver import Answer
from bizsem.smt.terms import TooManyTerms
from bizsem.sql.lowering import Unmodelled, View

_SHARE = 0.2  # of a check's budget, since pairs come by the hundred
_MOST_VALUES = 12
_CYCLES = Diagnostic("the queries could differ where rows refer to each other in a cycle, which no witness does")
_TIES = Diagnostic("the queries could differ through a tie-break, or in sort keys that give the same order")
_OTHER_ORDERS = Diagnostic("the two queries do not sort and limit alike")


class PairSolver:
    def __init__(self, pair: Pair, drawer: Drawer) -> None:
        self._pair, self._drawer, self._value_pool = pair, drawer, drawer.value_pool
        self._was_legal = False  # the solver's latest ledger, if it found one that could be loaded

    def _claim(self, schema: Schema) -> tuple[SameRows, Diagnostic | None]:
        """With what keeps it from being a proof. Raises QueryError or Unmodelled.

        Two queries that sort and limit alike may give the same results if, before that, their rows and keys are equal.
        """
        (gold, candidate), as_sets = self._pair.queries, self._pair.gold.as_sets
        is_limited = any(each.ordering and each.ordering.is_limited for each in (gold, candidate))
        needs_keys = is_limited or (gold.is_ordered and not as_sets)
        has_keys = needs_keys and _sort_alike(gold, candidate)
        queries: list[RunnableQuery] = [each.unlimited or each if has_keys else each for each in (gold, candidate)]
        (one, doubt, _), (other, its_doubt, _) = (lowered(each, schema) for each in queries)
        keys = len(gold.ordering.keys) if has_keys and gold.ordering else None
        compared = _positions(gold, one, keys), _positions(candidate, other, keys)
        as_sets_here = as_sets and not (has_keys and is_limited)
        claim = SameRows(schema, one, other, as_sets_here, has_keys, compared, self._pair.noise_on)
        claim.refuse_other_columns()
        misses_order = gold.is_ordered and not as_sets and not has_keys
        return claim, doubt or its_doubt or (_OTHER_ORDERS if misses_order else None)

    def _listed(self) -> Schema:
        """LIKE, the order of text and the checks that the engine tests are all modelled once values are listed."""
        value_pool, tables = self._value_pool, dict(self._value_pool.schema.tables)
        for name, table in value_pool.schema.tables.items():
            columns = dict(table.columns)
            parents = {
                a: tables[r.target].columns[b]
                for r in table.references
                for a, b in zip(r.columns, r.target_columns, strict=True)
            }
            for column in (each for each in table.columns.values() if not each.type.values):
                values = parents[column.name].type.values if column.name in parents else self._values(name, column)
                columns[column.name] = replace(column, type=column.type._replace(values=values))
            tables[name] = replace(table, columns=columns)
        return replace(value_pool.schema, tables=tables)

    def _values(self, table: str, column: Column) -> tuple[Any, ...] | None:
        column_values, checked = (
            self._value_pool.by_column[table, column.name],
            self._drawer.passing.values(table, column.name),
        )
        if not checked and (column.type.kind != Kind.TEXT or (table, column.name) not in self._value_pool.read):
            return None
        values = (
            *column_values.best[:3],
            *column_values.usual[:3],
            *column_values.passing,
            *column_values.near,
            *checked,
        )
        allowed = set(checked or values) - {None}
        return tuple(each for each in dict.fromkeys(values) if each in allowed)[:_MOST_VALUES] or None

    def _roles(self, claim: SameRows) -> PairRoles:
        return PairRoles(self._value_pool, claim.schema, build.apply(Op.SUB, claim.actual, claim.expected))

    def attempt(self, agreeing: Sequence[PairTrial], depth: Depth) -> Attempt[PairTrial]:
        """Listed values prove nothing of others, so they serve only to search on where the proof has failed."""
        constraints = self._value_pool.spec.constraints
        rows, seconds = rows_to_try(depth), depth.seconds
        result, is_lowered = self._attempt(self._value_pool.schema, agreeing, rows, seconds)
        is_unconfirmed = result.obstacle is not None and result.obstacle.code == Code.UNCONFIRMED
        if not is_lowered or (constraints and not result.bound and not result.trial):
            search, _ = self._attempt(self._listed(), (), rows[:1], seconds)
            if search.trial:
                return search
            if is_unconfirmed and (search.bound or not self._was_legal):
                read = [
                    each for each in constraints if any((each.table, c) in self._value_pool.read for c in each.columns)
                ]
                checks = listed([each.as_written for each in read or constraints][:3], "or")
                return Attempt(obstacle=Diagnostic(f"it may rest on {checks}, which is not modelled"))
        return replace(result, obstacle=_TIES if self._was_legal else _CYCLES) if is_unconfirmed else result

    def _attempt(
        self, schema: Schema, agreeing: Sequence[PairTrial], rows: Sequence[int], seconds: float | None
    ) -> tuple[Attempt[PairTrial], bool]:
        try:
            claim, doubt = self._claim(schema)
        except (QueryError, Unmodelled) as error:
            return Attempt(obstacle=obstacle_of(error)), False
        return settle(self._roles(claim), claim, doubt, self._run, agreeing, rows, budget_of(seconds, _SHARE)), True

    def _run(self, ledger: Ledger) -> PairTrial:
        trial = self._pair.alone(self._tidied(ledger))
        self._was_legal = trial.expected is not None
        return trial

    def _tidied(self, ledger: Ledger) -> Ledger:
        """The solver knows nothing of the order of loading, or of the checks that only the engine can test."""
        drawer, tidy = self._drawer, dict(ledger)
        for name in (each.name for each in drawer.schema.tables.values() if each.fixed_rows is None):
            idle = {
                c: drawer.value((t, c))
                for t, c in self._value_pool.columns.keys() - self._value_pool.varied
                if t == name
            }
            tidy[name] = [drawer.passing.conformed(name, {**row, **idle}, drawer.pick) for row in ledger[name]]
        return in_load_order(drawer.schema, drawer.legal(tidy) or ledger)

    def seeds(self) -> Iterator[Ledger]:
        """Ledgers on which the gold query says something or, failing that, each table that it reads has a row."""
        filled = (build.exists(build.row_of(name, "row")) for name in self._drawer.read)
        roles, goal = PairRoles(self._value_pool, self._listed()), build.and_(*filled)
        with contextlib.suppress(QueryError, Unmodelled):
            claim, _ = self._claim(self._listed())
            roles, goal = self._roles(claim), build.and_(claim.counts, claim.preferred)
        with contextlib.suppress(TooManyTerms, RecursionError):
            yield from map(self._tidied, _found(roles, goal))


def _found(roles: PairRoles, goal: Expr) -> list[Ledger]:
    for scale in (2, 3):
        space = LedgerSpace(roles, sizes_at(roles, scale), exhaustive=True)
        if not isinstance(first := space.find(goal, "seed"), Answer):
            more = (space.find(goal, f"seed {number}") for number in range(2))
            return [first, *(each for each in more if not isinstance(each, Answer))]
    return []


def _sort_alike(gold: ComparedQuery, candidate: ComparedQuery) -> bool:
    one, other = gold.ordering, candidate.ordering
    if not (one and other and gold.unlimited and candidate.unlimited) or one.sorts_by_all or other.sorts_by_all:
        return False
    if any(each.is_distinct and each.added for each in (one, other)) or (one.is_limited and one.limit is None):
        return False
    if any(isinstance(key.column, str) for each in (one, other) for key in each.keys):
        return False
    directions = [[(key.descending, key.nulls_first) for key in each.keys] for each in (one, other)]
    # Further keys of the candidate's only settle ties that the gold query leaves open.
    is_finer = directions[1][: len(directions[0])] == directions[0]
    return is_finer and (one.is_limited, one.limit, one.offset) == (other.is_limited, other.limit, other.offset)


def _positions(query: ComparedQuery, view: View, keys: int | None) -> list[int]:
    """The columns that it selects, then so many of its sort keys."""
    if keys is None or query.ordering is None:
        return list(range(len(view.columns)))
    return [*range(len(view.columns) - query.ordering.added), *(int(key.column) for key in query.ordering.keys[:keys])]
