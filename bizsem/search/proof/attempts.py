"""The last step of a check: lower the query, and prove or refute it on ledgers of growing size.

`bounded` proves a claim about the lowered query. That says something of the real query only if the lowering is
faithful, so a bound is given only if nothing was approximated, and the lowered query does what the engine did on a
sample of the earlier trials. A counterexample needs neither condition, since the engine confirms it.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple, Protocol, TypeVar

from bizsem.base.diagnostics import Diagnostic, QueryError
from bizsem.engines.client import layouts
from bizsem.engines.protocol import character_offset
from bizsem.evidence.spellings import respells
from bizsem.evidence.trials import Candidate, RunnableQuery, Trial, Tried, understood_in
from bizsem.evidence.verdict import T
from bizsem.ir.ledger import Ledger, row_count
from bizsem.ir.schema import Schema
from bizsem.search.judge import USUAL_BOUND, Attempt, Depth
from bizsem.search.ledgers.roles import ColumnRoles
from bizsem.search.proof.bounded import Budget, Provable, Refuted, RestsOnFunction, Unproved, prove, sizes_for
from bizsem.search.proof.definition_claim import Claim
from bizsem.smt import solver
from bizsem.sql.lowering import LoweringSettings, Unmodelled, View, lower

_QUICK_EFFORT = 20_000_000
EFFORT_A_SECOND = 2_000_000
_SPARE_EFFORT, _SPARE_STEPS = 0.05, 0.25  # of the budget, for each size that was not asked for
_SLOWEST_MACHINE = 10  # times as slow as the one on which a second's work was measured
_STEPS_A_SECOND = 10_000
_EXAMPLES, _MOST_ROWS_AN_EXAMPLE = 6, 30
_ROWS_CROSS_CHECKED = 150
_COMBINATIONS_CROSS_CHECKED = 20_000  # the evaluator joins by nested loops

T_contra = TypeVar("T_contra", bound=Tried, contravariant=True)


class Testable(Provable, Protocol[T_contra]):
    """A claim whose lowered queries can be held against the engine."""

    @property
    def is_float(self) -> bool:
        """Whether a compared value is a float, which the proof takes as exact."""

    @property
    def most_loops(self) -> int:
        """How deeply the evaluator must nest loops to run it."""

    def accounts_for(self, trial: T_contra) -> bool:
        """Whether what was lowered does on this ledger what the engine did."""


class LoweredQuery(NamedTuple):
    view: View
    approximation: Diagnostic | None  # the first place where the view only approximates the query
    approximates_floats: bool
    single_rows: frozenset[int]  # as the lowering gives them


def lowered(query: RunnableQuery, schema: Schema, floats_as_functions: bool = False) -> LoweredQuery:
    """Raises QueryError."""
    modelled = query.translated()
    stored_names = {each.stored_as: each.name for each in layouts(schema)}
    settings = LoweringSettings(modelled.query.zone, modelled.query.dialect is not None, floats_as_functions)
    try:
        view, approximated, is_noisy, single_rows = lower(
            modelled.parse_tree(), schema, stored_names, modelled.engine.calculator, settings
        )
    except Unmodelled as refusal:
        raise QueryError(_located(refusal, modelled)) from None
    return LoweredQuery(view, _located(approximated[0], modelled) if approximated else None, is_noisy, single_rows)


def obstacle_of(error: QueryError | Unmodelled) -> Diagnostic:
    if isinstance(error, Unmodelled):
        return Diagnostic(f"{error.what} is not modelled")
    return Diagnostic(error.diagnostics[0].message, error.diagnostics[0].span)


def budget_of(seconds: float | None, share: float = 1) -> Budget:
    """`share` is of the usual budget. `seconds` add work and not time, so that every machine gets as far."""
    seconds = seconds or 0
    effort = int(_QUICK_EFFORT * share + EFFORT_A_SECOND * seconds)
    deadline = time.monotonic() + solver.BACKSTOP_SECONDS + _SLOWEST_MACHINE * seconds
    return Budget(effort, deadline, _STEPS_A_SECOND * seconds, 1 if seconds else share)


def rows_to_try(depth: Depth, scale: int = 0) -> range:
    """Rows a table. Ledgers smaller than the `scale` that the suite needed may have no room for a row that counts."""
    least = min(depth.bound, USUAL_BOUND)
    if depth.bound > 1:
        least = max(least, scale)
    return range(least, max(least, depth.bound) + 1)


def against_definition(
    roles: ColumnRoles, candidate: Candidate, agreeing: Sequence[Trial], depth: Depth, scale: int
) -> Attempt[Trial]:
    try:
        view, approximation, *_ = lowered(candidate, roles.schema)
        claim = Claim.of(view, candidate.on_duckdb().shape, understood_in(agreeing))
    except (QueryError, Unmodelled) as error:
        return Attempt(obstacle=obstacle_of(error))
    if claim.totals:  # the other rows are still worth a search
        approximation = Diagnostic("a total row is not modelled")
    rows, budget = rows_to_try(depth, scale), budget_of(depth.seconds)
    respelled = partial(respells, definition=candidate.definition)
    return settle(roles, claim, approximation, candidate.alone, agreeing, rows, budget, depth.hoped_bound, respelled)


def settle(
    roles: ColumnRoles,
    claim: Testable[T],
    approximation: Diagnostic | None,
    run: Callable[[Ledger], T],
    agreeing: Sequence[T],
    rows: Sequence[int],
    budget: Budget,
    hoped: int = 0,
    is_respelled: Callable[[Ledger], bool] = lambda _: False,
) -> Attempt[T]:
    """Tries each number of rows a table in turn. An approximation is good for a search, but gives no bound.

    After `rows` come those up to `hoped`, on a small part of the budget. To fall short of these is no obstacle.
    A ledger that `is_respelled` spells a collated value in two ways, and is no witness.
    """
    tried: dict[int, T] = {}  # by the id of the solver's ledger

    def differs(ledger: Ledger) -> bool:
        trial = run(ledger)
        tried[id(ledger)] = trial
        return (trial.differs and not is_respelled(ledger)) or trial.failure is not None

    small = (trial.ledger for trial in agreeing if 0 < row_count(trial.ledger) <= _MOST_ROWS_AN_EXAMPLE)
    examples = list(islice(small, _EXAMPLES))
    bound = None  # the largest sizes that are proved
    obstacle = None
    spare = replace(budget, effort=int(budget.effort * _SPARE_EFFORT), share=budget.share * _SPARE_STEPS)
    for count in (*rows, *range(rows[-1] + 1, hoped + 1)):
        sizes = sizes_for(roles, count)
        is_asked_for = count in rows
        try:
            prove(roles, claim, sizes, budget if is_asked_for else spare, differs, examples)
        except Refuted as refuted:
            return Attempt(trial=tried[id(refuted.ledger)])
        except RestsOnFunction as why:  # a larger ledger may still be a witness
            obstacle = why.obstacle if is_asked_for else obstacle
            continue
        except Unproved as why:
            obstacle = obstacle or (why.obstacle if is_asked_for else None)
            break
        bound, obstacle = sizes, None
    if approximation:
        return Attempt(obstacle=approximation)
    if obstacle and any(trial.differs for trial in tried.values()):  # none was a witness, so all were respelled
        obstacle = Diagnostic("it differs if a collated column spells one value in two ways, which no test ledger does")
    if not bound:
        return Attempt(bound, obstacle)
    if doubt := doubt_about(claim, agreeing):
        return Attempt(obstacle=Diagnostic(doubt))
    return Attempt(bound, obstacle, floats_as_exact=claim.is_float)


def doubt_about(claim: Testable[T], agreeing: Sequence[T]) -> str | None:
    """A proof is about the lowered query, so that must agree wherever the real one did."""
    loops = claim.most_loops
    by_size = sorted(agreeing, key=lambda trial: row_count(trial.ledger))
    rows = 0
    for trial in by_size[::4]:
        rows += row_count(trial.ledger)
        longest = max(map(len, trial.ledger.values()), default=0)
        if rows > _ROWS_CROSS_CHECKED or longest**loops > _COMBINATIONS_CROSS_CHECKED:
            break
        try:
            if not claim.accounts_for(trial):
                return "bizsem's reading of the query does not give DuckDB's result on some rows"
        except RecursionError:
            return "the query is nested too deeply to reason about"
    return None


def is_right_without_floats(candidate: Candidate, ledger: Ledger) -> bool:
    """Whether a query that has floats gives the definition's values on this ledger, in exact arithmetic."""
    try:
        exact = lowered(candidate, candidate.definition.schema)
        if not exact.approximates_floats:
            return False
        return Claim.of(exact.view, candidate.on_duckdb().shape).holds_on(ledger)
    except (QueryError, Unmodelled, RecursionError):
        return False


def _located(refusal: Unmodelled, query: RunnableQuery) -> Diagnostic:
    sql = query.query.alone
    span = sql.span(*(character_offset(sql.text, at) for at in refusal.place)) if refusal.place else None
    return Diagnostic(f"{refusal.what} is not modelled", span)
