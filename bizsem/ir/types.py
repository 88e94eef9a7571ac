"""The types of IR expressions.

A type's details are promises that back ends rely on: a number has no more places than its `scale`, and a value that is
not NULL is one of `values`. Where a detail is unknown it is None. Any expression may be NULL.
"""

from __future__ import annotations

from datetime import date, datetime
from enum import StrEnum
from fractions import Fraction
from typing import NamedTuple

from bizsem.base.values import DAY, Value, decimal_places
from bizsem.ir.resolution import MICROSECONDS, Resolution, finest, needed_for


class Kind(StrEnum):
    BOOL = "true or false"
    NUMBER = "a number"
    TEXT = "text"
    DATE = "a date"
    TIMESTAMP = "a timestamp"
    SET = "a list"
    ROW = "a row"
    NULL = "null"


class Type(NamedTuple):
    kind: Kind
    scale: int | None = None  # a number is a multiple of 10^-scale; None after a division
    values: tuple[Value, ...] | None = None  # all that it can be (a list: contain), where that is known
    table: str | None = None  # a row's table
    resolution: Resolution | None = None  # which moments a timestamp can be

    @property
    def is_ordered(self) -> bool:
        return self.kind in (Kind.NUMBER, Kind.DATE, Kind.TIMESTAMP)

    def beside(self, moment: date) -> tuple[date, date]:
        """The nearest earlier and later values of a date or timestamp type."""
        if self.resolution and isinstance(moment, datetime):
            return self.resolution.before(moment), self.resolution.after(moment)
        return moment - DAY, moment + DAY


BOOL = Type(Kind.BOOL)
INTEGER = Type(Kind.NUMBER, 0)
RATIONAL = Type(Kind.NUMBER)
TEXT = Type(Kind.TEXT)
DATE = Type(Kind.DATE)
TIMESTAMP = Type(Kind.TIMESTAMP, resolution=MICROSECONDS)
SET = Type(Kind.SET)
NULL = Type(Kind.NULL)


def type_of(value: Value) -> Type:
    match value:
        case bool():
            return BOOL
        case int() | Fraction():
            return Type(Kind.NUMBER, decimal_places(value))
        case str():
            return Type(Kind.TEXT, values=(value,))
        case datetime():
            return Type(Kind.TIMESTAMP, resolution=needed_for(value))
        case date():
            return DATE
    return NULL


def common_type(*types: Type) -> Type:
    """The type of a value that may come from any of several expressions of one kind."""
    known = [each for each in types if each.kind != Kind.NULL] or [NULL]
    scales = [each.scale for each in known if each.scale is not None]
    lists = [each.values for each in known if each.values is not None]
    resolutions = [each.resolution for each in known if each.resolution]
    # A scale or a list of values holds for the whole only if each part has one.
    scale = max(scales) if len(scales) == len(known) else None
    values = None
    if len(lists) == len(known):
        values = tuple(dict.fromkeys(value for each in lists for value in each))
    resolution = finest(*resolutions) if resolutions else None
    return known[0]._replace(scale=scale, values=values, resolution=resolution)
