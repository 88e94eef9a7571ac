"""From a wall clock to an instant. An instant's type says in which zone it is shown: the session's, as a rule."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from bizsem.sql.dialects.traits import Trait
from bizsem.sql.translation.context import Context
from bizsem.sql.translation.terms import INSTANT, TIMESTAMP, SqlKind, SqlTerm, call, cast, text


def in_zone(instant: SqlTerm, zone: str) -> SqlTerm:
    return SqlTerm(instant.sql, replace(INSTANT, zone=zone))


def instant_at(context: Context, stored: SqlTerm, zone: str, is_midnight: bool) -> SqlTerm:
    """When the zone's clocks show this, which DuckDB holds as a TIMESTAMP."""
    if zone == "UTC":
        return in_zone(stored, context.zone)
    instant = call("timezone", INSTANT, text(zone), stored)  # of a repeated hour, DuckDB takes the second
    if not (context.has(Trait.REPEATED_HOUR_IS_THE_SECOND) or is_midnight):
        hour_before = call("timezone", INSTANT, text(zone), f"{stored.sql} - INTERVAL 1 HOUR")
        instant = call("least", INSTANT, instant, f"{hour_before.sql} + INTERVAL 1 HOUR")
    return in_zone(instant, context.zone)


def as_instant(context: Context, term: SqlTerm) -> SqlTerm:
    """A date or a timestamp is on the session's clock."""
    if term.kind not in (SqlKind.DATE, SqlKind.TIMESTAMP):
        return term
    if context.zone == "UTC":
        return term.typed(replace(term.type, kind=SqlKind.INSTANT))
    return instant_at(context, cast(term, "TIMESTAMP", TIMESTAMP), context.zone, term.kind == SqlKind.DATE)


def meeting(context: Context, terms: Sequence[SqlTerm]) -> list[SqlTerm]:
    """Beside an instant, dates and timestamps become instants. In UTC, DuckDB does that by itself."""
    if context.zone == "UTC" or all(term.kind != SqlKind.INSTANT for term in terms):
        return list(terms)
    return [as_instant(context, term) for term in terms]
