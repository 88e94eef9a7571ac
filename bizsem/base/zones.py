"""Time zones, from the `tzdata` package alone.

`zoneinfo` prefers the system's files, which differ from one machine to the next and are often older than an engine's.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone
from importlib import resources
from importlib.resources.abc import Traversable
from zoneinfo import ZoneInfo

import tzdata

from bizsem.base.diagnostics import did_you_mean, usage_error

DATA_VERSION: str = tzdata.IANA_VERSION
_PROBE = timedelta(days=5)  # clocks do not change twice within this
_SECOND = timedelta(seconds=1)


@functools.cache
def names() -> frozenset[str]:
    return frozenset(resources.files(tzdata).joinpath("zones").read_text(encoding="ascii").split())


@functools.cache
def _by_lower_case() -> dict[str, str]:
    return {name.lower(): name for name in names()}


def spelled(name: str) -> str | None:
    """The zone's name as the database spells it, if there is such a zone in any case of letters."""
    return _by_lower_case().get(name.lower())


def naming_hint(name: str) -> str:
    """For a name that is no zone's."""
    places = sorted(each for each in names() if "/" in each or each == "UTC")  # MST is no likely slip for PST
    return did_you_mean(name, places) or 'zones are named like "America/New_York"'


def named(given: str) -> str:
    """The zone that a user means by a setting. Raises UsageError."""
    if (name := spelled(given.strip())) is None:
        raise usage_error(f"there is no time zone {given}", naming_hint(given))
    return name


def file_of(name: str) -> Traversable:
    return resources.files(tzdata).joinpath("zoneinfo", *name.split("/"))


@functools.cache
def load(name: str) -> ZoneInfo:
    """Raises KeyError unless the name is one of `names()`."""
    if name not in names():
        raise KeyError(name)
    with file_of(name).open("rb") as file:
        return ZoneInfo.from_file(file, key=name)


def offset_at(instant: datetime, name: str) -> timedelta:
    """How far the zone's clocks are ahead of UTC. The instant is in UTC, with no zone attached."""
    return instant.replace(tzinfo=UTC).astimezone(load(name)).utcoffset() or timedelta()


def shown_in(instant: datetime, name: str) -> datetime:
    """The instant on the zone's clocks, with a plain offset, which unlike the zone can pass between processes."""
    return instant.replace(tzinfo=UTC).astimezone(timezone(offset_at(instant, name)))


def clock_changes(name: str, first: datetime, last: datetime) -> Iterator[datetime]:
    """The first instant of each new offset, from `first` to a few days past `last`. All are whole seconds, in UTC."""
    offset = offset_at(first, name)
    for count in range(-((first - last) // _PROBE)):
        before, after = first + _PROBE * count, first + _PROBE * (count + 1)
        if offset_at(after, name) == offset:
            continue
        while after - before > _SECOND:
            middle = before + (after - before) // _SECOND // 2 * _SECOND
            before, after = (middle, after) if offset_at(middle, name) == offset else (before, middle)
        offset = offset_at(after, name)
        yield after
