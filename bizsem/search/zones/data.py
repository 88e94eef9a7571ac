"""Whether an engine's zone data is the same as ours, at the times that a verdict rests on.

The evaluator and the solver read the tzdata package, but every engine brings a copy of its own, and governments
change their clocks. Nobody here can tell which copy is right, so a verdict that could turn on that is withheld.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from weakref import WeakKeyDictionary

from bizsem.base import zones
from bizsem.base.diagnostics import Diagnostic, QueryError, Source
from bizsem.engines import Clock, Engine, Failure
from bizsem.ir import rewrite
from bizsem.ir.definition import Definition
from bizsem.ir.ledger import Ledger
from bizsem.ir.nodes import Apply, Const, Op
from bizsem.sql.dialects import DIALECTS

Stretch = tuple[datetime, datetime]

# The tz database vouches only for the years from 1970, and MySQL's tables end with 2037.
ANY_TIME: Stretch = datetime(1970, 1, 3), datetime(2037, 12, 29)
_MARGIN = timedelta(days=2)  # no two copies put an instant further apart
_USABLE = datetime(1, 1, 9), datetime(9999, 12, 20)
_SHORT = timedelta(days=800)
_SECOND = timedelta(seconds=1)
_AT_ONCE = 300  # columns in one query
_ZONE_NAME = re.compile(r"[A-Za-z_]+(?:/[\w+-]+)+|[A-Z]{3}[5-8][A-Z]{3}|\b[CEMW]ET\b")
_disputes: WeakKeyDictionary[Engine, dict[tuple[str, tuple[Stretch, ...]], datetime | None]] = WeakKeyDictionary()


def zones_in_sql(sql: str) -> set[str]:
    return {zone for word in _ZONE_NAME.findall(sql) if (zone := zones.spelled(word))}


def zones_of(definition: Definition) -> set[str]:
    conversions = (
        each for each in rewrite.find(Apply, *definition.expressions) if each.op in (Op.LOCAL_DAY, Op.TO_UTC)
    )
    return {str(each.args[1].value) for each in conversions if isinstance(each.args[1], Const)}


def around_request(definition: Definition) -> list[Stretch]:
    """The times at which a row's day decides whether, and in which group, it counts."""
    period, cutoff = definition.request.period, definition.request.cutoff
    stretches = [_around(period.start, period.end)] if period else [ANY_TIME]
    return [*stretches, _around(cutoff, cutoff)] if cutoff else stretches


def around_rows(ledger: Ledger) -> list[Stretch]:
    cells = (cell for rows in ledger.values() for row in rows for cell in row.values())
    return [_around(day, day) for day in sorted({cell.date() for cell in cells if isinstance(cell, datetime)})]


def _around(first: date, last: date) -> Stretch:
    start, end = (min(max(datetime.combine(day, time.min), _USABLE[0]), _USABLE[1]) for day in (first, last))
    return start - _MARGIN, end + _MARGIN


def dispute(engine: Engine, names: Iterable[str], stretches: Sequence[Stretch]) -> Diagnostic | None:
    """Of the first zone on whose clocks the engine and we disagree, within these stretches."""
    known = _disputes.setdefault(engine, {})
    for zone in sorted(name for name in names if name != "UTC" and not name.startswith("Etc/")):
        key = zone, tuple(stretches)
        if key not in known:
            known[key] = _first_disputed(engine, zone, stretches)
        if instant := known[key]:
            return Diagnostic(
                f"{engine.title}'s time zone data and the tzdata package ({zones.DATA_VERSION}) disagree on "
                f"the time in {zone} on {instant.date()}",
                hint="update whichever is older: `pip install -U tzdata`, or the engine and its zone files",
            )
    return None


def _first_disputed(engine: Engine, zone: str, stretches: Sequence[Stretch]) -> datetime | None:
    instants = sorted({instant for stretch in stretches for instant in _probes(zone, *stretch)})
    for start in range(0, len(instants), _AT_ONCE):
        asked = instants[start : start + _AT_ONCE]
        for instant, shown in zip(asked, _engine_clocks(engine, zone, asked), strict=False):
            if shown is not None and shown != instant + zones.offset_at(instant, zone):
                return instant
    return None


def _probes(zone: str, first: datetime, last: datetime) -> Iterator[datetime]:
    """Both sides of each of our clock changes, and enough between them to meet a change that only the engine has."""
    step = timedelta(days=7 if last - first < _SHORT else 91)
    yield from (first + step * count for count in range((last - first) // step + 1))
    yield last
    for change in zones.clock_changes(zone, first, last):
        yield from (change - _SECOND, change)


def _engine_clocks(engine: Engine, zone: str, instants: Sequence[datetime]) -> Sequence[object]:
    """Nothing from an engine that does not know the zone: no query can have used it there."""
    from bizsem.sql.generation.fragments import Spelling  # most checks name no zone

    spelling = Spelling(DIALECTS[engine.name])
    if spelling.dialect.templates["convert"] is None:  # SQLite, which is given our own data
        return ()
    names = {"source": spelling.text("UTC"), "target": spelling.text(zone)}
    cells = [spelling.template("convert", spelling.constant(instant), **names) for instant in instants]
    source = Source("zone data", "SELECT " + ", ".join(f"{cell} AS c{at}" for at, cell in enumerate(cells)))
    try:
        query = engine.prepare(source, Clock({}, None, "UTC"), dialect="duckdb" if engine.name == "duckdb" else None)
    except QueryError:
        return ()
    result = engine.run_alone(query, defaultdict(tuple))
    return () if isinstance(result, Failure) else result[0]
