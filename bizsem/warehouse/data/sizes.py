"""The types in which real numbers are read, where a column's own has no size or too small a one.

Nothing is rounded. Sums stay exact wherever a decimal holds every value; floats with more digits stay floats.
"""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from bizsem.base.values import exact
from bizsem.ir.schema import FLOAT_DIGITS, Column

_QUICK_DIGITS, _MOST_DIGITS = 18, 38  # an engine computes on up to 18 digits in 64 bits


class Size(NamedTuple):
    """Room for the digits of every value, before and after the point."""

    whole: int
    places: int


SHORT, LONG = Size(9, 6), Size(FLOAT_DIGITS, FLOAT_DIGITS)  # of floats that a decimal holds, and of the others


def is_short_float(cell: str) -> str:
    """SQL for every engine: whether a float is a decimal of the size `SHORT`."""
    unit = f"1e{SHORT.places}"
    return f"CASE WHEN ABS({cell}) < 1e{SHORT.whole} THEN ROUND({cell} * {unit}) / {unit} = {cell} ELSE 1 = 0 END"


def places_of(cell: str) -> str:
    """SQL for every engine: the places that a decimal uses."""
    tests = " ".join(f"WHEN {cell} = ROUND({cell}, {places}) THEN {places}" for places in range(_MOST_DIGITS))
    return f"CASE {tests} ELSE {_MOST_DIGITS} END"


def size_sql(cell: str, relation: str) -> str:
    """A query for the `Size` of numbers in any spelling. A mark before three digits is given room either way."""
    texts = f"SELECT DISTINCT {cell}::VARCHAR AS text FROM {relation}"
    parts = (
        r"SELECT coalesce(TRY_CAST(regexp_extract(text, '[eE]([-+]?\d{1,3})', 1) AS INTEGER), 0) AS power, "
        r"regexp_replace(text, '[eE][-+]?\d.*', '') AS mantissa, "
        r"regexp_extract(mantissa, '[.,](\d*)\D*$', 1) AS fraction, "
        r"ltrim(regexp_replace(mantissa, '\D', '', 'g'), '0') AS digits "
        f"FROM ({texts})"
    )
    whole = "length(digits) - if(length(fraction) = 3, 0, length(fraction)) + power"
    places = "length(rtrim(fraction, '0')) - power"
    return f"SELECT greatest(max({whole}), 1), greatest(max({places}), 0) FROM ({parts})"


def with_room(column: Column, size: Size, is_stored_as_float: bool) -> Column | None:
    """The column in a type that holds values of this size. None if there is no such type."""
    if column.type.scale == 0:
        # It may count days or seconds, so it stays whole.
        is_integer = not size.places and not column.sql_type.startswith("DECIMAL")
        return _sized(column, "BIGINT", _QUICK_DIGITS, 0) if is_integer else None
    places = max(size.places, 0 if column.is_unsized else column.type.scale or 0)
    digits, is_float = size.whole + places, column.sql_type == "DOUBLE"
    if digits > FLOAT_DIGITS and (is_float or is_stored_as_float):
        return as_floats(column)
    if is_float:
        return _sized(column, "DOUBLE", FLOAT_DIGITS, places)
    if digits > _MOST_DIGITS:
        return None
    width = _QUICK_DIGITS if digits <= _QUICK_DIGITS else _MOST_DIGITS
    return _sized(column, f"DECIMAL({width},{places})", width, places)


def as_floats(column: Column) -> Column:
    return replace(column, sql_type="DOUBLE", is_unsized=True)


def _sized(column: Column, sql_type: str, digits: int, places: int) -> Column:
    """A stated range is dropped, since it would promise the generated SQL smaller numbers than there may be."""
    largest = exact(Fraction(10**digits - 1, 10**places))
    type_ = column.type._replace(scale=places, values=None)
    return replace(column, type=type_, sql_type=sql_type, capacity=(-largest, largest), declared=None, is_unsized=False)


def float_note(table: str, column: Column) -> str:
    return (
        f"{table}.{column.name} holds floats of more than {FLOAT_DIGITS} digits; "
        "sums of them are floats too, whose last digits are noise."
    )
