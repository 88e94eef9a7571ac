"""Calendar and zone arithmetic as terms. A date is its ordinal; a timestamp counts seconds from ordinal zero."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta

from bizsem.base import zones
from bizsem.smt.terms import Term, Terms

SECONDS_A_DAY = 86_400
_MARCH_OF_YEAR_ZERO = -305  # its ordinal; years that start in March end on their leap day
_FIRSTS = (0, 31, 61, 92, 122, 153, 184, 214, 245, 275, 306, 337)  # of the months, counted from March
# No clock changed before the first; after the last, a probe would leave Python's calendar.
_FIRST_PROBE, _LAST_PROBE = date(1840, 1, 1), date(9999, 12, 20)


def to_seconds(moment: datetime) -> int:
    return moment.toordinal() * SECONDS_A_DAY + moment.hour * 3600 + moment.minute * 60 + moment.second


def from_seconds(seconds: int) -> datetime:
    return datetime.min + timedelta(seconds=seconds - SECONDS_A_DAY)


def weekday(terms: Terms, day: Term) -> Term:
    return terms.add(terms.mod(terms.add(day, -1), 7), 1)


def start_of(terms: Terms, day: Term, grain: str) -> Term:
    if grain in ("day", "week"):
        return day if grain == "day" else terms.sub(day, terms.add(weekday(terms, day), -1))
    t = terms
    days = t.add(day, -_MARCH_OF_YEAR_ZERO)
    in_century = t.div(t.mod(t.add(t.mul(4, days), 3), 146_097), 4)
    in_year = t.div(t.mod(t.add(t.mul(4, in_century), 3), 1461), 4)
    march = t.sub(day, in_year)
    if grain == "month":
        return t.add(march, _step(t, in_year, _FIRSTS[1:], _FIRSTS))
    # January is 306 days after one March, and 59 or 60 before the next.
    year_in_century = t.div(t.add(t.mul(4, in_century), 3), 1461)
    century = t.div(t.add(t.mul(4, days), 3), 146_097)
    is_leap = t.eq(t.mod(t.ite(t.eq(year_in_century, 0), century, year_in_century), 4), 0)
    last_january = t.ite(is_leap, -60, -59)
    later = [31, 122, 214, 306] if grain == "quarter" else [306]
    return t.add(march, _step(t, in_year, later, [last_january, *later]))


def part_of(t: Terms, day: Term, part: str) -> Term:
    if part == "day":
        return t.add(t.sub(day, start_of(t, day, "month")), 1)
    days = t.add(t.mul(4, t.add(day, -_MARCH_OF_YEAR_ZERO)), 3)
    quarter_days = t.add(t.mul(4, t.div(t.mod(days, 146_097), 4)), 3)
    in_year = t.div(t.mod(quarter_days, 1461), 4)
    if part == "month":
        return _step(t, in_year, _FIRSTS[1:], [*range(3, 13), 1, 2])
    return t.add(t.mul(100, t.div(days, 146_097)), t.div(quarter_days, 1461), t.ite(t.lt(in_year, 306), 0, 1))


def tabulated(terms: Terms, day: Term, first: int, last: int, formula: Callable[[int], Term]) -> Term:
    """A function of the month, between two days, as a table. Unlike the formulas, it needs no integer division."""
    starts = [first, *(each for each in range(first + 1, last + 1) if date.fromordinal(each).day == 1)]
    levels = [formula(start) for start in starts]
    changes = [at for at in range(1, len(starts)) if levels[at] != levels[at - 1]]
    return _step(terms, day, [starts[at] for at in changes], [levels[at] for at in (0, *changes)])


def _step(terms: Terms, term: Term, thresholds: Sequence[int], levels: Sequence[Term]) -> Term:
    """The level after the last threshold that the term has reached, as a balanced tree."""
    if not thresholds:
        return levels[0]
    middle = len(thresholds) // 2
    below = _step(terms, term, thresholds[:middle], levels[: middle + 1])
    above = _step(terms, term, thresholds[middle + 1 :], levels[middle + 1 :])
    return terms.ite(terms.lt(term, thresholds[middle]), below, above)


@functools.cache
def clock_changes(zone: str, first: date, last: date) -> tuple[list[int], list[int]]:
    """The instants in these years at which the zone's offset changes, and the offsets before, between and after."""
    start, end = (datetime.combine(min(max(day, _FIRST_PROBE), _LAST_PROBE), time.min) for day in (first, last))
    changes = list(zones.clock_changes(zone, start, end))
    offsets = [int(zones.offset_at(instant, zone).total_seconds()) for instant in (start, *changes)]
    return list(map(to_seconds, changes)), offsets


def local_day(terms: Terms, moment: Term, zone: str, years: tuple[date, date]) -> Term:
    """Exact within `years`."""
    return terms.div(terms.add(moment, _step(terms, moment, *clock_changes(zone, *years))), SECONDS_A_DAY)


def to_utc(terms: Terms, wall_clock: Term, zone: str, years: tuple[date, date]) -> Term:
    instants, offsets = clock_changes(zone, *years)
    switches = [instant + after for instant, after in zip(instants, offsets[1:], strict=True)]
    return terms.sub(wall_clock, _step(terms, wall_clock, switches, offsets))
