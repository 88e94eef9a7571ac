"""The prover for any size, as the judge calls it, and alone.

As for a bound, the proof is about the lowered query. So nothing may be approximated, and the judge's provers also hold
the lowered query to what the engine did on the first ledgers. They assume that those are legal, and did not differ.
"""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import fields, replace

from bizsem.base.diagnostics import QueryError
from bizsem.evidence.pairs import Pair, PairTrial
from bizsem.evidence.trials import Candidate, Trial, understood_in
from bizsem.evidence.verdict import AnySize
from bizsem.ir import build, rewrite
from bizsem.ir.definition import Definition, open_group
from bizsem.ir.nodes import Expr, Fold
from bizsem.search.judge import Attempt, Depth
from bizsem.search.ledgers.roles import ColumnRoles, Roles
from bizsem.search.proof import attempts
from bizsem.search.proof.any_size.blind_spots import has_blind_spots
from bizsem.search.proof.any_size.entailment import EFFORT
from bizsem.search.proof.any_size.proving import Proof
from bizsem.search.proof.bounded import sizes_for
from bizsem.search.proof.definition_claim import Claim, repeats_in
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


def prove_query(candidate: Candidate) -> AnySize | None:
    """By this prover alone, with no ledger tried."""
    claim = _definition_claim(candidate, candidate.definition, ())
    return _in_any_form(claim, Roles(candidate.definition), EFFORT) if claim else None


def follows(candidate: Candidate, roles: Roles, fitting: Sequence[Trial], depth: Depth) -> bool:
    """Whether it is proved to follow another reading, that of `roles`, whose values it gave in these trials."""
    return _checked_proof(candidate, roles, fitting, depth) is not None


def prove_pair(pair: Pair) -> AnySize | None:
    """By this prover alone, with no database tried."""
    claim = _pair_claim(pair)
    return Proof(claim.schema, _roles_in(claim).years).of_claim(claim) if claim else None


def prove_definitions(one: Definition, other: Definition, roles: ColumnRoles) -> AnySize | None:
    """That two definitions for one request agree in every group, on the legal ledgers of `roles.schema`."""
    group = open_group(one)
    proof = Proof(roles.schema, roles.years, endless_calendar=False)
    return proof.conclusion() if proof.are_alike(one.value_in(group), other.value_in(group)) else None


def against_definition(
    roles: Roles, candidate: Candidate, agreeing: Sequence[Trial], depth: Depth, scale: int
) -> Attempt[Trial]:
    proved = _checked_proof(candidate, roles, agreeing, depth)
    if proved is None:
        return Attempt()
    claim, proof = proved
    # The first round takes only the columns that the policy reads to the ends of their ranges.
    named = (id_ for id_ in rewrite.columns_read(claim.actual) if id_[1].lower() in candidate.query.facts.names)
    reads_others = not set(roles.read).issuperset(named)
    return Attempt(
        sizes_for(roles, attempts.rows_to_try(depth, scale)[-1]),
        floats_as_exact=claim.is_float,
        any_size=proof,
        is_conclusive=not (reads_others or has_blind_spots(candidate, claim.view)),
    )


def against_gold(pair: Pair, agreeing: Sequence[PairTrial], depth: Depth) -> Attempt[PairTrial]:
    claim = _pair_claim(pair)
    if claim is None:
        return Attempt()
    roles = _roles_in(claim)
    attempt = Proof(claim.schema, roles.years, _effort(depth))
    proof = attempt.of_claim(claim)
    if proof is None or attempts.doubt_about(claim, agreeing):
        return Attempt()
    # A proof that is withdrawn afterwards must not have cut the search short.
    if dispute_at_any_time(pair.queries, pair.gold.clock.zone_in(pair.engine.target.dialect)):
        return Attempt()
    is_tested = any(trial.is_plain for trial in agreeing)
    had_rows = any(trial.expected and trial.expected.rows for trial in agreeing)
    is_empty = not had_rows and attempt.is_never_true(build.aggregate(Fold.EXISTS, claim.gold.rows()))
    is_blind = any(map(has_blind_spots, pair.queries, (claim.gold, claim.candidate)))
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


def _checked_proof(
    candidate: Candidate, roles: Roles, agreeing: Sequence[Trial], depth: Depth
) -> tuple[Claim, AnySize] | None:
    claim = _definition_claim(candidate, roles.definition, agreeing)
    if claim is None:
        return None
    proof = _in_any_form(claim, roles, _effort(depth))
    if proof is None or attempts.doubt_about(claim, agreeing):
        return None
    return claim, proof


def _in_any_form(claim: Claim, roles: Roles, effort: int) -> AnySize | None:
    is_as_stated = claim.definition == roles.definition  # no label was merged
    for form in (*(roles.definition.restatements if is_as_stated else ()), claim.definition):
        if proof := Proof(roles.schema, roles.years, effort).of_claim(replace(claim, definition=form)):
            return proof
    return None


def _effort(depth: Depth) -> int:
    return EFFORT + int(attempts.EFFORT_A_SECOND * (depth.seconds or 0))


def _definition_claim(candidate: Candidate, definition: Definition, agreeing: Sequence[Trial]) -> Claim | None:
    with contextlib.suppress(QueryError, Unmodelled):
        view, approximation, _ = attempts.lowered(candidate, definition.schema)
        shape = replace(candidate.on_duckdb().shape, definition=definition)
        claim = Claim.of(view, shape, understood_in(agreeing))
        if not (approximation or claim.totals):
            return claim
    return None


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
