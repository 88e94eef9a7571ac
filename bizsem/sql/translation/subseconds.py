"""Fractions of a second, where a type or a function keeps fewer digits of them."""

from __future__ import annotations

import contextlib
from datetime import datetime, timedelta
from typing import Literal

from bizsem.sql.translation.terms import TIMESTAMP, SqlKind, SqlTerm, ValueForm, call, cast, moment

MOST_PLACES = 6
_WHOLE_SECONDS = (ValueForm.ORACLE_DATE, ValueForm.MINUTES, ValueForm.MONTH_START)


def with_places(term: SqlTerm, places: int, mode: Literal["half_up", "down"]) -> SqlTerm:
    if places >= MOST_PLACES or term.kind == SqlKind.DATE or term.type.form in _WHOLE_SECONDS:
        return term
    step = 10 ** (MOST_PLACES - places)
    push = step // 2 if mode == "half_up" else 0
    if isinstance(term.constant, datetime):
        with contextlib.suppress(OverflowError):
            pushed = term.constant + timedelta(microseconds=push)
            return moment(pushed.replace(microsecond=pushed.microsecond // step * step)).typed(term.type)
    stored = cast(term, "TIMESTAMP", TIMESTAMP).sql
    later = f"({stored} + INTERVAL ({push}) MICROSECOND)" if push else stored
    if not places:
        return call("date_trunc", term.type, "'second'", later)
    return SqlTerm(f"({later} - to_microseconds(microsecond({later}) % {step}))", term.type)


def in_whole_seconds(term: SqlTerm) -> SqlTerm:
    return with_places(term, 0, "down")


def rounded_to_ticks(term: SqlTerm) -> SqlTerm:
    """To the nearest 300th of a second, as T-SQL shows one. `in_ticks` does this for a constant."""
    if term.constant is not None:
        return term
    ticks = f"(microsecond({term.sql}) % 1000000 * 300 + 500000) // 1000000"
    return SqlTerm(f"(date_trunc('second', {term.sql}) + to_milliseconds(({ticks} * 10 + 1) // 3))", term.type)
