"""Which way PostgreSQL rounds a quotient that does not end.

It keeps sixteen digits or more, so `1 / 3.0 * 3` is a little less than 1. The error is far too small to show in a
result, but it decides a rounding or a comparison whose exact operand lies on the boundary.
"""

from __future__ import annotations

from fractions import Fraction
from math import gcd

from bizsem.sql.translation.terms import LongDivision, SqlTerm

_LEAST_DIGITS = 16
_WORD = 4  # PostgreSQL computes in words of four digits


def can_tip(division: LongDivision) -> bool:
    """Whether the factors can make a number that ends of a quotient that does not."""
    divisor = _odd_part(division.divisor)
    for factor in map(_odd_part, division.factors):
        if 1 in (factor, divisor):
            continue
        if factor is None or divisor is None or gcd(factor, divisor) > 1:
            return True
    return False


def _odd_part(term: SqlTerm) -> int | None:
    """A constant's numerator without the primes of ten, or None if it is no constant."""
    if not isinstance(term.constant, Fraction):
        return None
    rest = abs(term.constant.numerator) or 1
    for prime in (2, 5):
        while rest % prime == 0:
            rest //= prime
    return rest


def direction(dividend: str, divisor: str, held: int) -> str:
    """SQL for 1 if the quotient is rounded away from zero, -1 if toward it, and 0 if it is exact.

    The operands are whole numbers: the real ones times ten to the `held`.
    """
    top, bottom = f"abs({dividend})", f"abs({divisor})"
    is_smaller = f"CAST({_first_word(top, held)} <= {_first_word(bottom, held)} AS INTEGER)"
    weight = f"({_weight(top, held)} - {_weight(bottom, held)} - {is_smaller})"
    places = f"greatest({_LEAST_DIGITS} - {_WORD} * {weight}, {held})"
    # The remainder is carried over half of the places at a time, so that it fits 128 bits.
    halfway = f"({top} % {bottom} * {_power_of_ten(f'{places} // 2')} % {bottom})"
    rest = f"({halfway} * {_power_of_ten(f'({places} + 1) // 2')} % {bottom})"
    return f"(CASE WHEN {rest} = 0 THEN 0 WHEN 2 * {rest} >= {bottom} THEN 1 ELSE -1 END)"


def _exponent(units: str, held: int) -> str:
    return f"(length(CAST({units} AS VARCHAR)) - {held + 1})"


def _weight(units: str, held: int) -> str:
    return f"CAST(floor({_exponent(units, held)} / {_WORD}) AS INTEGER)"


def _first_word(units: str, held: int) -> str:
    width = f"({_exponent(units, held)} % {_WORD} + {_WORD}) % {_WORD} + 1"
    return f"CAST(left(CAST({units} AS VARCHAR) || '000', {width}) AS INTEGER)"


def _power_of_ten(exponent: str) -> str:
    return f"CAST('1' || repeat('0', {exponent}) AS HUGEINT)"
