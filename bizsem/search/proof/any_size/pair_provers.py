"""The prover for any size, of a query against a gold one. It assumes and guarantees what `provers` does."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import fields

from bizsem.base.diagnostics import QueryError
from bizsem.evidence.pairs import Pair, PairTrial
from bizsem.evidence.verdict import AnySize
from bizsem.ir import build
from bizsem.ir.nodes import Expr, Fold
from bizsem.search.judge import Attempt, Depth
from bizsem.search.ledgers.roles import ColumnRoles
from bizsem.search.proof import attempts
from bizsem.search.proof.any_size.blind_spots import has_blind_spots
from bizsem.search.proof.any_size.provers import effort_for
from bizsem.search.proof.any_size.proving import Proof
from bizsem.search.proof.bounded import sizes_for
from bizsem.search.proof.definition_claim import repeats_in
from bizsem.search.proof.pair_claim import SameRows
from bizsem.search.proof.pair_prover import OTHER_ORDERS, claim_of
from bizsem.search.zones.findings import dispute_at_any_time
from bizsem.sql.lowering import Unmodelled
from bizsem.sql.lowering.values import DuckKind, Val

_BOTH_EMPTY = "The gold query is empty on every legal database, and so is this one."
_TIES_ALIKE = "The proof takes both queries to settle alike any tie that the gold query leaves open."


class _SameSingleRow(SameRows):
    """It also claims that the gold query has no second row, and so no order to follow."""

    @property
    def repeats(self) -> Expr:  # type: ignore[override]
        return repeats_in(self.gold, ())


def prove_pair(pair: Pair) -> AnySize | None:
    """By this prover alone, with no database tried."""
    claim = _pair_claim(pair)
    return Proof(claim.schema, _roles_in(claim).years).of_claim(claim) if claim else None


def against_gold(pair: Pair, agreeing: Sequence[PairTrial], depth: Depth) -> Attempt[PairTrial]:
    claim = _pair_claim(pair)
    if claim is None:
        return Attempt()
    roles = _roles_in(claim)
    attempt = Proof(claim.schema, roles.years, effort_for(depth))
    proof = attempt.of_claim(claim)
    if proof is None or attempts.doubt_about(claim, agreeing):
        return Attempt()
    # A proof that is withdrawn afterwards must not have cut the search short.
    if dispute_at_any_time(pair.queries, pair.gold.clock.zone_in(pair.engine.target.dialect)):
        return Attempt()
    is_tested = any(trial.is_plain for trial in agreeing)
    had_rows = any(trial.expected and trial.expected.rows for trial in agreeing)
    is_empty = not had_rows and attempt.is_never_true(build.aggregate(Fold.EXISTS, claim.gold.rows()))
    lowered = zip(pair.queries, (claim.gold, claim.candidate), strict=True)
    is_blind = any(has_blind_spots(query, view, claim.schema) for query, view in lowered)
    return Attempt(
        sizes_for(roles, depth.bound),
        floats_as_exact=claim.is_float,
        any_size=attempt.conclusion() if is_empty else proof,
        is_conclusive=(is_tested or is_empty) and not is_blind,
        notes=(_BOTH_EMPTY,) if is_empty else _on_ties(pair),
    )


def _on_ties(pair: Pair) -> tuple[str, ...]:
    """The engine need not, so the rows may differ on a database that the proof covers."""
    gold, _ = pair.queries
    is_limited = gold.ordering is not None and gold.ordering.is_limited
    return (_TIES_ALIKE,) if is_limited or gold.has_choices else ()


def _pair_claim(pair: Pair) -> SameRows | None:
    """Where a float decides something, exact arithmetic proves nothing. Both may still do the same to theirs."""
    with contextlib.suppress(QueryError, Unmodelled):
        for floats_as_functions in (False, True):
            claim, doubt = claim_of(pair, pair.gold.spec.schema, floats_as_functions)
            if not doubt and _keys_sort_alike(pair, claim):
                return claim
            if doubt is OTHER_ORDERS:
                return _SameSingleRow(*(getattr(claim, each.name) for each in fields(claim)))
    return None


def _keys_sort_alike(pair: Pair, claim: SameRows) -> bool:
    """The claim is that the outer sort keys are equal. That gives one order only if each pair also compares alike."""
    gold, candidate = pair.queries
    if not (claim.is_unlimited and gold.ordering and gold.unlimited and candidate.unlimited):
        return True
    first_key = len(claim.compared[0]) - len(gold.ordering.keys)
    for mine, theirs in zip(claim.compared[0][first_key:], claim.compared[1][first_key:], strict=False):
        one = _order_of(claim.gold.columns[mine], gold.unlimited.query.columns[mine][1])
        other = _order_of(claim.candidate.columns[theirs], candidate.unlimited.query.columns[theirs][1])
        if one is None or one != other:
            return False
    return True


def _order_of(key: Val, sql_type: str) -> str | None:
    """What decides how its values sort, besides the values. None if that is a float's noise."""
    if key.sql == DuckKind.FLOAT and not key.is_exact:
        return None
    if key.sql == DuckKind.COLLATED:
        return key.form
    return sql_type if sql_type.upper().startswith("ENUM") else ""


def _roles_in(claim: SameRows) -> ColumnRoles:
    return ColumnRoles(claim.schema, (claim.actual, claim.expected))
