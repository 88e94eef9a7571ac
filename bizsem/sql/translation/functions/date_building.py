"""Functions that build dates and intervals from numbers."""

from __future__ import annotations

import re
from dataclasses import replace
from datetime import date
from functools import reduce

from sqlglot import exp

from bizsem.sql.translation import intervals, numbers, times
from bizsem.sql.translation.arithmetic import arithmetic
from bizsem.sql.translation.calls import Call, means
from bizsem.sql.translation.terms import DATE, NULL, SqlKind, SqlTerm, ValueForm, call, infix, moment, whole
from bizsem.sql.translation.zone_names import zone_named


@means("make_date", 3)
def _make_date(c: Call) -> SqlTerm:
    if all(term.constant is not None for term in c.terms[:3]):
        try:
            return moment(date(*(c.whole(at) for at in range(3))))
        except (ValueError, OverflowError):
            raise c.context.refuse("a date whose parts are out of range") from None
    if any(c.number(at).type.held for at in range(3)):
        raise c.context.refuse("a date from parts with fractions")
    parts = [
        term if term.kind == SqlKind.INT and term.type.precision <= 19 else numbers.as_integer(term, 10)
        for term in c.terms[:3]
    ]
    return call(
        "make_date", replace(DATE, form=ValueForm.MONTH_START if c[2].constant == 1 else ValueForm.PLAIN), *parts
    )


@means("loose_date", 3)
def _loose_date(c: Call) -> SqlTerm:
    """A month or a day out of range counts on from the start of the year."""
    if all(c[at].constant in range(1, most + 1) for at, most in ((1, 12), (2, 28))):
        return _make_date(c)
    value = call("make_date", replace(DATE, form=ValueForm.MONTH_START), numbers.as_integer(c.number(0), 10), 1, 1)
    for at, part in ((1, "month"), (2, "day")):
        steps = arithmetic(c.context, "-", c.number(at), whole(1))
        if steps.constant != 0:
            value = times.shifted(value, "+", intervals.interval(c.context, steps, part), keeps_date=True)
    return value


@means("make_timestamp", 6)
def _make_timestamp(c: Call) -> SqlTerm:
    seconds = whole(c.whole(3) * 3600 + c.whole(4) * 60 + c.whole(5))
    return times.shifted(_make_date(c), "+", intervals.interval(c.context, seconds, "second"), keeps_date=False)


@means("make_instant", 6, 7)
def _make_instant(c: Call) -> SqlTerm:
    if len(c) > 6 and re.search("[0-9]", c.constant_text(6)):
        raise c.context.refuse(f"an offset in {c.name.upper()}")
    return times.from_zone(c.context, _make_timestamp(c), zone_named(c.context, c[6]) if len(c) > 6 else c.context.zone)


@means("date_from_day", 2)
def _date_from_day(c: Call) -> SqlTerm:
    if c.whole(1) < 1:
        return NULL
    first = call("make_date", replace(DATE, form=ValueForm.MONTH_START), numbers.as_integer(c.number(0), 10), 1, 1)
    return first if c.whole(1) == 1 else infix(first, "+", whole(c.whole(1) - 1), DATE)


@means("interval_of", 2)
def _interval_of(c: Call) -> SqlTerm:
    return intervals.interval(c.context, c.number(0), c.part(1))


@means("make_interval", 1, 7)
def _make_interval(c: Call) -> SqlTerm:
    if not all(isinstance(node, exp.Kwarg) for node in c.nodes):
        raise c.context.refuse("MAKE_INTERVAL without names")
    spans = [
        intervals.interval(c.context, c.term(n.expression), intervals.part_named(c.context, n.name)) for n in c.nodes
    ]
    return reduce(lambda total, span: intervals.combined(total, "+", span), spans)
