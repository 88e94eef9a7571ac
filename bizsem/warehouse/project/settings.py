"""The keys of a project's file. Each reader returns the value, or raises ValueError with the rest of a sentence."""

from __future__ import annotations

import math
from collections.abc import Callable
from datetime import date, time

from bizsem.base import zones
from bizsem.base.values import Period, parse_date

_KINDS = {bool: "true or false", int: "a whole number", float: "a fraction", str: "text", list: "a list"}


def _wrong(wanted: str, value: object) -> ValueError:
    found = "a date or time" if isinstance(value, date | time) else _KINDS.get(type(value), "a table")
    return ValueError(f"must be {wanted}, not {found}")


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise _wrong("text in quotes", value)
    if not value.strip() or "\0" in value:
        raise ValueError("must not hold a NUL character" if "\0" in value else "must not be empty")
    return value


def _texts(value: object) -> tuple[str, ...]:
    items = value if isinstance(value, list) else [value]
    for item in items:
        if not isinstance(item, str):
            raise _wrong("text in quotes, or a list of texts", item)
    return tuple(map(_text, items))


def _dimensions(value: object) -> str:
    return "" if value == "" else ",".join(_texts(value))


def _revision(value: object) -> int | str:
    return value if type(value) is int else _text(value)


def _parsed(text: str, parse: Callable[[str], object]) -> str:
    try:
        parse(text)
    except ValueError as error:
        raise ValueError(f"is wrong: {error}") from None
    return text


def _period(value: object) -> str:
    text = str(value) if type(value) is int else _text(value)
    return text if text == "all" else _parsed(text, Period.parse)


def _date(value: object) -> str:
    if not isinstance(value, date | str):
        raise _wrong("a date like 2026-04-15", value)
    return _parsed(str(value), parse_date)


def _cutoff(value: object) -> str:
    return "none" if value == "none" else _date(value)


def _zone(value: object) -> str:
    if (name := zones.spelled(given := _text(value))) is None:
        raise ValueError(f"names no time zone: {zones.naming_hint(given)}")
    return name


def _count(value: object) -> int:
    if type(value) is not int:
        raise _wrong("a whole number", value)
    if value < 1:
        raise ValueError("must be at least 1")
    return value


def _flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise _wrong("true or false", value)
    return value


def _seconds(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise _wrong("a number of seconds", value)
    if not 0 < value < math.inf:
        raise ValueError("must be a positive number of seconds")
    return value


PATHS = ("policy", "dbt")
# These stand at the top, for every binding, or in one. Each is named after its flag.
SETTINGS: dict[str, Callable[[object], object]] = {
    **dict.fromkeys((*PATHS, "metric", "value", "dialect", "engine"), _text),
    "revision": _revision,
    "period": _period,
    "cutoff": _cutoff,
    "by": _dimensions,
    "today": _date,
    "session_zone": _zone,
    "ledgers": _count,
    "bound": _count,
    "require_proof": _flag,
    "timeout": _seconds,
    "memory": _count,
}
SUBJECTS: dict[str, Callable[[object], object]] = dict.fromkeys(("queries", "exclude", "models"), _texts)
# What people try first, where no spelling is near.
SYNONYMS = {
    **dict.fromkeys(("files", "file", "paths", "path", "include", "sql", "query"), "queries"),
    **dict.fromkeys(("bindings", "binding", "reports", "report"), "check"),
    **dict.fromkeys(("group_by", "dimensions"), "by"),
    **dict.fromkeys(("zone", "timezone", "time_zone"), "session_zone"),
    "select": "models",
    "column": "value",
    "version": "format",
}
