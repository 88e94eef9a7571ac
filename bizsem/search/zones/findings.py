"""A finding in the light of time zones: what it assumes of the session, and whether the zone data can bear it.

This can add an assumption to a finding, or withdraw a verdict or a bound. It never makes one.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from bizsem.base.diagnostics import Diagnostic
from bizsem.evidence.trials import RunnableQuery
from bizsem.evidence.verdict import Finding, Verdict
from bizsem.ir.definition import Definition
from bizsem.ir.ledger import Ledger
from bizsem.ir.schema import Schema
from bizsem.search.judge import J
from bizsem.search.zones import data as zone_data
from bizsem.search.zones.session import depends_on_session, session_note


def with_session(
    finding: J, queries: Sequence[RunnableQuery], schema: Schema, more: Callable[[], Sequence[Ledger]] | None = None
) -> J:
    """States the session's zone if a query depends on it, on the finding's own ledgers or else on `more`."""
    # One of two scripts may set a zone of its own, which the other does not run in.
    clock = queries[0].clock if queries[1:] else queries[0].script.clock
    zone = clock.zone_in(queries[0].engine.target.dialect)
    finding = replace(finding, run_in_zone=zone)
    if finding.verdict == Verdict.UNRESOLVED:
        return finding
    samples = filter(None, [lambda: [trial.ledger for trial in finding.trials], more])
    depends = any(depends_on_session(each, schema, sample) for sample in samples for each in queries)
    return stating(finding, zone) if depends else finding


def stating(finding: J, zone: str) -> J:
    return replace(finding, session_zone=zone, notes=(*finding.notes, session_note(zone)))


def unless_disputed(finding: Finding, query: RunnableQuery, definition: Definition) -> Finding:
    """The definition's value comes from our zone data, and the query's from its engine's."""
    if finding.verdict == Verdict.UNRESOLVED:
        return finding
    in_use = _zones_in_use(finding.session_zone, [query]) | zone_data.zones_of(definition)
    witness = finding.witness
    stretches = zone_data.around_rows(witness.ledger) if witness else zone_data.around_request(definition)
    problem = zone_data.dispute(query.engine, in_use, stretches)
    if problem is None:
        return finding
    return Finding(finding.source, Verdict.UNRESOLVED, problem)


def disputed_proof(finding: J, queries: Sequence[RunnableQuery]) -> Diagnostic | None:
    """Two compared queries run on one engine, so only their proof rests on our zone data."""
    if not finding.bound:
        return None
    return dispute_at_any_time(queries, finding.session_zone)


def dispute_at_any_time(queries: Sequence[RunnableQuery], session_zone: str | None) -> Diagnostic | None:
    return zone_data.dispute(queries[0].engine, _zones_in_use(session_zone, queries), [zone_data.ANY_TIME])


def _zones_in_use(session_zone: str | None, queries: Sequence[RunnableQuery]) -> set[str]:
    named = {zone for each in queries for zone in zone_data.zones_in_sql(each.query.alone.text)}
    named |= {zone for each in queries if each.script.clock != each.clock and (zone := each.script.clock.zone)}
    return named | {session_zone or "UTC"}
