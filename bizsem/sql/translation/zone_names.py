"""What a dialect means by the name of a time zone. Engines disagree on abbreviations and on the sign of an offset."""

from __future__ import annotations

import re

from bizsem.base import zones
from bizsem.sql.dialects.calendars import FIXED_ZONES, WINDOWS_ZONES, ZONE_ABBREVIATIONS, ZONE_OFFSETS
from bizsem.sql.dialects.traits import Trait
from bizsem.sql.translation.context import Context
from bizsem.sql.translation.terms import SqlTerm


def zone_named(context: Context, term: SqlTerm) -> str:
    """Its name in the tz database."""
    name = context.text(term, "a time zone")
    if context.has(Trait.WINDOWS_ZONES):
        if name.lower() not in WINDOWS_ZONES:
            raise context.refuse(f"the time zone '{name[:40]}'", "give its Windows name, as in Eastern Standard Time")
        return WINDOWS_ZONES[name.lower()]
    if re.fullmatch(r"UTC|GMT|Z|Etc/UTC|[-+]00(:00)?", name, re.I):
        return "UTC"
    if (hours := _hours_east(context, name.upper())) is not None:
        return zone_at(context, hours * 60)
    if re.search("/|^(EST5EDT|CST6CDT|MST7MDT|PST8PDT)$", name):
        found = zones.spelled(name)
        if found and (found == name or context.has(Trait.ZONES_IGNORE_CASE)):
            return found
    raise context.refuse(f"the time zone '{name[:40]}'", "name it in full, as in Europe/Berlin")


def _hours_east(context: Context, name: str) -> int | None:
    if context.dialect in ZONE_OFFSETS:
        pattern, sign = ZONE_OFFSETS[context.dialect]
        if offset := re.fullmatch(pattern, name):
            return sign * int(offset[1])
    return (FIXED_ZONES | (ZONE_ABBREVIATIONS if context.has(Trait.ABBREVIATIONS_ARE_OFFSETS) else {})).get(name)


def zone_at(context: Context, minutes_east: int) -> str:
    """The tz database counts its fixed zones westward."""
    if minutes_east % 60 or not -12 <= minutes_east // 60 <= 14:
        raise context.refuse(f"an offset of {minutes_east} minutes")
    return f"Etc/GMT{-minutes_east // 60:+}" if minutes_east else "UTC"


def zone_at_offset(context: Context, written: str) -> str:
    return zone_at(context, offset_minutes(context, written))


def offset_minutes(context: Context, written: str) -> int:
    """Of ISO 8601's -05:00."""
    offset = re.fullmatch(r"([-+])([0-9]{1,2})(?::?([0-5][0-9]))?", written)
    if not offset or int(offset[2]) > 14:
        raise context.refuse(f"the offset '{written[:40]}'")
    return int(f"{offset[1]}1") * (int(offset[2]) * 60 + int(offset[3] or 0))
