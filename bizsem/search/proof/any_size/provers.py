"""The prover for any size, of a query against a definition: as the judge calls it, and alone.

As for a bound, the proof is about the lowered query. So nothing may be approximated, and the judge's provers also hold
the lowered query to what the engine did on the first ledgers. They assume that those are legal, and did not differ.
"""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import replace

from bizsem.base.diagnostics import QueryError
from bizsem.evidence.trials import Candidate, Trial, understood_in
from bizsem.evidence.verdict import AnySize
from bizsem.ir import rewrite
from bizsem.ir.definition import Definition, open_group
from bizsem.search.judge import Attempt, Depth
from bizsem.search.ledgers.roles import ColumnRoles, Roles
from bizsem.search.proof import attempts
from bizsem.search.proof.any_size.blind_spots import has_blind_spots
from bizsem.search.proof.any_size.entailment import EFFORT
from bizsem.search.proof.any_size.proving import Proof
from bizsem.search.proof.bounded import sizes_for
from bizsem.search.proof.definition_claim import Claim
from bizsem.sql.lowering import Unmodelled


def prove_query(candidate: Candidate) -> AnySize | None:
    """By this prover alone, with no ledger tried."""
    claim = _definition_claim(candidate, candidate.definition, ())
    return _in_any_form(claim, Roles(candidate.definition), EFFORT) if claim else None


def follows(candidate: Candidate, roles: Roles, fitting: Sequence[Trial], depth: Depth) -> bool:
    """Whether it is proved to follow another reading, that of `roles`, whose values it gave in these trials."""
    return _checked_proof(candidate, roles, fitting, depth) is not None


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
    is_blind = _reads_untried(claim, candidate, roles) or has_blind_spots(candidate, claim.view, roles.schema)
    return Attempt(
        sizes_for(roles, attempts.rows_to_try(depth, scale)[-1]),
        floats_as_exact=claim.is_float,
        any_size=proof,
        is_conclusive=not is_blind,
    )


def _reads_untried(claim: Claim, candidate: Candidate, roles: Roles) -> bool:
    """Whether it reads a float, or a column whose values the policy's own ledgers leave to chance."""
    names = candidate.query.facts.names
    named = {id_ for id_ in rewrite.columns_read(claim.actual) if id_[1].lower() in names}
    if claim.is_float or any(roles.column(id_).sql_type == "DOUBLE" for id_ in named):
        return True
    # A join carries all its columns. One with no range is taken for unread if its name is accounted for.
    policy_names = {name for _, name in roles.read}
    return any(roles.column(id_).declared or id_[1] not in policy_names for id_ in named.difference(roles.read))


def _checked_proof(
    candidate: Candidate, roles: Roles, agreeing: Sequence[Trial], depth: Depth
) -> tuple[Claim, AnySize] | None:
    claim = _definition_claim(candidate, roles.definition, agreeing)
    if claim is None:
        return None
    proof = _in_any_form(claim, roles, effort_for(depth))
    if proof is None or attempts.doubt_about(claim, agreeing):
        return None
    return claim, proof


def _in_any_form(claim: Claim, roles: Roles, effort: int) -> AnySize | None:
    is_as_stated = claim.definition == roles.definition  # no label was merged
    for form in (*(roles.definition.restatements if is_as_stated else ()), claim.definition):
        if proof := Proof(roles.schema, roles.years, effort).of_claim(replace(claim, definition=form)):
            return proof
    return None


def effort_for(depth: Depth) -> int:
    return EFFORT + int(attempts.EFFORT_A_SECOND * (depth.seconds or 0))


def _definition_claim(candidate: Candidate, definition: Definition, agreeing: Sequence[Trial]) -> Claim | None:
    with contextlib.suppress(QueryError, Unmodelled):
        view, approximation, *_ = attempts.lowered(candidate, definition.schema)
        shape = replace(candidate.on_duckdb().shape, definition=definition)
        claim = Claim.of(view, shape, understood_in(agreeing))
        if not (approximation or claim.totals):
            return claim
    return None
