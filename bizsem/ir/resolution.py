"""Which moments a timestamp type holds.

Resolutions are nested: each holds all that the coarser ones hold, and all hold midnight. Seconds are exact numbers.
"""

from __future__ import annotations

from datetime import datetime, time, timedelta
from fractions import Fraction
from typing import NamedTuple

from bizsem.base.values import Number, exact

MICROSECONDS_A_SECOND = 1_000_000


class Resolution(NamedTuple):
    """A clock that ticks every `tick` seconds, and is read to `places` digits of a second."""

    tick: Number
    places: int
    argument: str  # of `timestamp(…)` in a policy

    @property
    def least_gap(self) -> Number:
        """In seconds, between two moments that it holds."""
        unit = 10**self.places
        return exact(Fraction(self.tick * unit // 1, unit))

    def seconds_at(self, ticks: int) -> Number:
        """What the clock shows after this many ticks."""
        return exact(round(Fraction(ticks * self.tick), self.places))

    def ticks_in(self, seconds: Number) -> int:
        """The last tick at which the clock shows no more than this."""
        nearest = round(Fraction(seconds) / self.tick)
        return nearest if self.seconds_at(nearest) <= seconds else nearest - 1

    def floor(self, moment: datetime) -> datetime:
        """The latest moment that it holds, up to this one."""
        if self is MICROSECONDS:
            return moment
        midnight = datetime.combine(moment, time.min)
        return midnight + as_timedelta(self.seconds_at(self.ticks_in(as_seconds(moment - midnight))))

    def holds(self, moment: datetime) -> bool:
        return self.floor(moment) == moment

    def before(self, moment: datetime) -> datetime:
        """The nearest earlier moment that it holds."""
        return self.floor(moment - timedelta.resolution)

    def after(self, moment: datetime) -> datetime:
        """The nearest later moment that it holds."""
        midnight = datetime.combine(moment, time.min)
        return midnight + as_timedelta(self.seconds_at(self.ticks_in(as_seconds(moment - midnight)) + 1))

    def describe(self) -> str:
        if self.tick == 60:
            return "whole minutes"
        if self.tick != self.least_gap:
            return f"steps of {self.tick} second"
        if self.places == 0:
            return "whole seconds"
        return f"at most {self.places} decimal place{'s' if self.places > 1 else ''} of a second"


BY_PLACES = tuple(Resolution(exact(Fraction(1, 10**places)), places, str(places)) for places in range(7))
SECONDS, MICROSECONDS = BY_PLACES[0], BY_PLACES[-1]
# SQL Server's SMALLDATETIME and DATETIME.
MINUTES = Resolution(60, 0, '"minute"')
THREE_HUNDREDTHS = Resolution(Fraction(1, 300), 3, '"1/300"')
BY_ARGUMENT = {each.argument: each for each in (*BY_PLACES, MINUTES, THREE_HUNDREDTHS)}


def finest(*resolutions: Resolution) -> Resolution:
    """It holds all that the others do, since each resolution holds all that the coarser ones hold."""
    return min(resolutions)


def coarsest(*resolutions: Resolution) -> Resolution:
    return max(resolutions)


def needed_for(moment: datetime) -> Resolution:
    """The coarsest that holds the moment."""
    if not moment.microsecond:
        return SECONDS if moment.second else MINUTES
    return BY_PLACES[len(f"{moment.microsecond:06}".rstrip("0"))]


def as_seconds(span: timedelta) -> Number:
    return exact(Fraction(span // timedelta.resolution, MICROSECONDS_A_SECOND))


def as_timedelta(seconds: Number) -> timedelta:
    return timedelta(microseconds=int(seconds * MICROSECONDS_A_SECOND))
