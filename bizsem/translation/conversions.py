"""The conversions that a dialect makes unasked."""

from __future__ import annotations

import re
from dataclasses import replace
from datetime import datetime, timedelta
from fractions import Fraction

from bizsem.dialects.traits import Trait
from bizsem.translation import numbers
from bizsem.translation.context import Context
from bizsem.translation.terms import (
    BOOL,
    DATE,
    INT,
    MONEYS,
    NUMBERS,
    TEXT,
    TIMES,
    TIMESTAMP,
    WIDEST,
    Form,
    Kind,
    Term,
    call,
    cast,
    infix,
    moment,
    text,
    whole,
)
from bizsem.translation.time_text import read_time, time_constant

NUMERAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_MOST_LISTED = 200


def as_number(context: Context, term: Term) -> Term:
    rules = context.semantics
    if term.kind in NUMBERS:
        return term
    if term.kind == Kind.NULL:
        return cast(term, "INTEGER", INT)
    if term.kind == Kind.BOOL and rules.booleans_are_numbers:
        return cast(term, "INTEGER", INT)
    if isinstance(term.constant, str) and NUMERAL.fullmatch(term.constant):
        value = numbers.number(context, term.constant)
    elif term.type.form == Form.DIGITS:
        value = cast(term, "BIGINT", INT)
    else:
        raise context.refuse(f"using {term.kind} as a number")
    return numbers.as_float(value) if rules.decimals == "mysql" else value


def as_condition(context: Context, term: Term) -> Term:
    if term.kind == Kind.BOOL:
        return term
    if term.kind == Kind.NULL:
        return cast(term, "BOOLEAN", BOOL)
    if term.kind in NUMBERS and (context.semantics.booleans_are_numbers or context.has(Trait.NUMBERS_ARE_TRUTHS)):
        return infix(term, "<>", whole(0), BOOL)
    raise context.refuse(f"using {term.kind} as a condition")


def as_text(context: Context, term: Term) -> Term:
    rules = context.semantics
    if term.kind == Kind.TEXT:
        return term
    term = numbers.shown(context, term)
    match term.kind:
        case Kind.NULL | Kind.OTHER:
            return cast(term, "VARCHAR", TEXT)
        case Kind.INT if term.constant is not None:
            return text(str(term.constant))
        case Kind.INT:
            return cast(term, "VARCHAR", replace(TEXT, form=Form.DIGITS))
        case Kind.FLOAT if term.type.form == Form.DIGITS:
            return as_text(context, numbers.as_integer(term, 19))
        case Kind.DECIMAL if term.type.form not in MONEYS and (rules.trims_zeros or term.type.scale <= WIDEST // 2):
            return _decimal_text(context, term)
        case Kind.DATE if rules.text_is_date:
            return cast(term, "VARCHAR", replace(TEXT, form=Form.CASELESS))
        case Kind.TIMESTAMP if rules.text_is_date and not context.has(Trait.TIMESTAMP_TEXT_IS_NOT_ISO):
            return cast(term, "VARCHAR", replace(TEXT, form=Form.CASELESS))
    raise context.refuse(f"writing {term.kind} as text without a format")


def _decimal_text(context: Context, term: Term) -> Term:
    rules, type_ = context.semantics, replace(TEXT, form=Form.CASELESS)
    if not rules.trims_zeros:
        return cast(numbers.holding(term, term.type.scale), "VARCHAR", type_)
    written = cast(numbers.holding(term, term.type.held + 1), "VARCHAR", type_)
    trimmed = call("rtrim", type_, call("rtrim", type_, written, "'0'"), "'.'")
    return call("regexp_replace", type_, trimmed, r"'^(-?)0\.'", r"'\1.'") if rules.empty_text_is_null else trimmed


def as_time(context: Context, term: Term, usual: Kind = Kind.TIMESTAMP) -> Term:
    """`usual` is what text becomes whose contents are not known. Only for an instant may text name its zone."""
    rules = context.semantics
    if term.kind in TIMES:
        return term
    if term.kind == Kind.NULL:
        return cast(term, "DATE", DATE)
    if term.kind == Kind.INT and isinstance(term.constant, Fraction) and rules.numbers_as_dates == "yyyymmdd":
        return moment(read_time(context, str(term.constant)))
    if term.kind == Kind.INT and rules.numbers_as_dates == "since 1900":
        if isinstance(term.constant, Fraction) and abs(term.constant) < 600_000:
            return moment(datetime(1900, 1, 1) + timedelta(int(term.constant)))
        return Term(f"(TIMESTAMP '1900-01-01' + INTERVAL ({term.sql}) DAY)", TIMESTAMP)
    if term.kind != Kind.TEXT:
        raise context.refuse(f"using {term.kind} as a date")
    if not rules.text_is_date:
        raise context.refuse("text as a date, which depends on the session's settings,", "use TO_DATE with a format")
    return _text_as_time(context, term, usual)


def _text_as_time(context: Context, term: Term, usual: Kind) -> Term:
    if isinstance(term.constant, str):
        may_have_zone = usual == Kind.INSTANT or context.has(Trait.TIMESTAMPS_MAY_BE_INSTANTS)
        value = time_constant(context, term.constant, may_have_zone)
        return value.typed(replace(value.type, zone="UTC"))
    if term.type.values and len(term.type.values) <= _MOST_LISTED:
        times = {value: moment(read_time(context, value)) for value in sorted(term.type.values)}
        branches = " ".join(f"WHEN {text(value).sql} THEN {each.sql}" for value, each in times.items())
        are_days = all(each.kind == Kind.DATE for each in times.values())
        return Term(f"(CASE {term.sql} {branches} END)", DATE if are_days else TIMESTAMP)
    return cast(term, "DATE", DATE) if usual == Kind.DATE else cast(term, "TIMESTAMP", TIMESTAMP)


def as_day(term: Term) -> Term:
    if term.kind == Kind.DATE:
        return term
    if isinstance(term.constant, datetime):
        return moment(term.constant.date())
    return cast(
        wall_clock(term),
        "DATE",
        replace(DATE, form=term.type.form if term.type.form == Form.MONTH_START else Form.PLAIN),
    )


def wall_clock(term: Term) -> Term:
    """An instant as the clock of its zone shows it. Either of DuckDB's timestamps may hold an instant."""
    if term.kind != Kind.INSTANT or term.type.zone == "UTC":
        return term.typed(replace(term.type, kind=Kind.TIMESTAMP)) if term.kind == Kind.INSTANT else term
    return call("timezone", TIMESTAMP, text(term.type.zone), cast(term, "TIMESTAMPTZ", term.type))
