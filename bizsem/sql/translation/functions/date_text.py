"""Functions that write dates as text, and read them from it."""

from __future__ import annotations

import re
from dataclasses import replace
from datetime import datetime, time

from bizsem.sql.dialects.traits import Trait
from bizsem.sql.translation import casts, conversions, formats, numbers, times
from bizsem.sql.translation.calls import Call, means
from bizsem.sql.translation.conversions import as_day
from bizsem.sql.translation.instants import as_instant, in_zone
from bizsem.sql.translation.terms import (
    NUMBERS,
    TEXT,
    TIMES,
    TIMESTAMP,
    SqlKind,
    SqlTerm,
    ValueForm,
    call,
    choose,
    infix,
    text,
    unmodelled,
)
from bizsem.sql.translation.zone_names import zone_named


@means("name", 1)
def _name(c: Call) -> SqlTerm:
    return formats.written(c.time(0), c.option)


@means("datename", 2)
def _datename(c: Call) -> SqlTerm:
    if code := {"month": "%B", "dow1": "%A"}.get(c.part(0)):
        return formats.written(c.time(1), code)
    return conversions.as_text(c.context, times.part_of(c.context, c[1], c.part(0)))


def _refuse_other_languages(c: Call) -> None:
    if len(c) > 2 and not re.fullmatch(r"en-US|NLS_DATE_LANGUAGE *= *'?(American|English)'?", c.constant_text(2), re.I):
        raise c.context.refuse("a format in this language")


@means("to_char", 1, 3)
def _to_char(c: Call) -> SqlTerm:
    _refuse_other_languages(c)
    if len(c) == 1:
        return c.text(0)
    if c[0].kind in NUMBERS:
        return _padded_number(c)
    return formats.written(c.time(0), formats.codes(c.context, c.constant_text(1)))


def _padded_number(c: Call) -> SqlTerm:
    """Only zeros, as for a month's number. Other pictures depend on the locale."""
    written = c.constant_text(1)
    is_dotnet_width = c.context.semantics.formats == "dotnet" and re.fullmatch("[dD][1-9]", written)
    picture = re.fullmatch(r"(FM)?(0+)", "0" * int(written[1]) if is_dotnet_width else written, re.I)
    if not picture or c[0].type.held or c[0].kind == SqlKind.QUOTIENT or not c.context.has(Trait.ZERO_PICTURES):
        raise c.context.refuse("writing a number in this format")
    value, width = numbers.as_integer(c[0], 19), len(picture[2])
    fits = choose(
        f"{value.sql} NOT BETWEEN 0 AND {10**width - 1}", unmodelled("a number that does not fit its format"), value
    )
    digits = call("lpad", replace(TEXT, form=ValueForm.DIGITS), conversions.as_text(c.context, fits), width, "'0'")
    return (
        digits
        if picture[1] or not c.context.has(Trait.PICTURE_KEEPS_ROOM_FOR_SIGN)
        else infix(text(" "), "||", digits, TEXT)
    )


@means("format_first", 2, 3)
def _format_first(c: Call) -> SqlTerm:
    value = in_zone(c.time(1), zone_named(c.context, c[2])) if len(c) > 2 else c.time(1)
    pattern = formats.codes(c.context, c.constant_text(0))
    if c[1].kind == SqlKind.DATE and re.search("%[HMS]", pattern):
        raise c.context.refuse("a time of day in the format of a date")
    return formats.written(value, pattern)


@means("to_date to_timestamp str_to_date", 1, 3)
def _to_date(c: Call) -> SqlTerm:
    _refuse_other_languages(c)
    context, rules = c.context, c.context.semantics
    if c[0].kind in TIMES and not rules.date_has_time:
        value = c[0]
    elif c[0].kind in TIMES or (c[0].kind in NUMBERS and len(c) == 1):
        raise context.refuse(f"{c.name.upper()} of {c[0].kind}")
    elif len(c) == 1:
        value = c.time(0)
    else:
        pattern = formats.codes(context, c.constant_text(1))
        value = formats.read(context, c.text(0), pattern)
        if c.option != "to_timestamp" and ("%H" not in pattern or (_is_midnight(value) and rules.date_has_time)):
            return as_day(value)
    if c.option == "to_timestamp":
        local = casts.as_timestamp(value).typed(TIMESTAMP)
        return local if rules.truncated_date == "date" else as_instant(context, local)
    return times.as_engine_date(c.context, value) if rules.date_has_time or c.option == "str_to_date" else as_day(value)


def _is_midnight(value: SqlTerm) -> bool:
    return isinstance(value.constant, datetime) and value.constant.time() == time.min


@means("parse_date", 2)
def _parse_date(c: Call) -> SqlTerm:
    value = formats.read(c.context, c.text(1), formats.codes(c.context, c.constant_text(0)))
    return as_day(value) if c.option == "parse_date" else casts.convert(c.context, value, casts.CastTarget(c.option))
