"""Exact arithmetic in SQL.

A division is put off for as long as possible, as a numerator `over` a divisor, so that comparisons and roundings
stay exact. Operands are widened only where the columns' ranges could overflow the engine's type.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from bizsem.base.values import Number, decimal_places, format_number
from bizsem.ir.schema import Column
from bizsem.sql.generation.fragments import Fragment, Precedence, Spelling, predicate

WIDEST = 38
_NARROW, _MIDDLE = 9, 18
_MANY_ROWS = 10**10
_INTEGER_DIGITS = {"SMALLINT": 4, "INTEGER": _NARROW, "BIGINT": _MIDDLE}


def _digits_of(largest: Number, scale: int | None) -> int:
    return len(str(int(largest))) + (scale or 0)


def constant(value: Number) -> Fragment:
    scale = decimal_places(value)
    assert scale is not None, value
    size = max(value, -value)
    digits = _digits_of(size, scale)
    held = digits if scale or digits > _MIDDLE else _NARROW if digits <= _NARROW else _MIDDLE
    return Fragment(format_number(value), Precedence.SIGN if value < 0 else Precedence.ATOM, False, scale, size, held)


ONE = constant(1)


def whole(text: str, largest: int) -> Fragment:
    return Fragment(text, largest=largest)


def count(text: str) -> Fragment:
    return Fragment(text, largest=_MANY_ROWS, digits=_MIDDLE)


class Numbers:
    def __init__(self, spelling: Spelling) -> None:
        self._spelling = spelling
        self.is_exact = True  # until a division has to be carried out

    def column(self, text: str, column: Column) -> Fragment:
        ends = column.type.values or column.range or (0,)
        largest = max(abs(Fraction(str(end))) for end in ends)
        if column.is_unsized:  # a cast to any one scale would round it
            scale = None if column.sql_type == "DOUBLE" else column.type.scale
            return Fragment(text, Precedence.ATOM, False, scale, largest, WIDEST)
        held = _digits_of(column.capacity[1], column.type.scale) if column.capacity else WIDEST
        cell = Fragment(
            text, Precedence.ATOM, False, column.type.scale, largest, _INTEGER_DIGITS.get(column.sql_type, held)
        )
        return self.cast(cell, _MIDDLE, column.type.scale or 0) if column.sql_type == "DOUBLE" else cell

    def cast(self, sql: Fragment, digits: int, scale: int) -> Fragment:
        type_ = self._spelling.template("decimal" if scale or digits > _MIDDLE else "bigint", digits, scale)
        return replace(sql, text=f"CAST({sql.text} AS {type_})", binding=Precedence.ATOM, scale=scale, digits=digits)

    def plain(self, sql: Fragment) -> Fragment:
        """With its division carried out."""
        if sql.over is None:
            return sql
        self.is_exact = False
        text = self._spelling.template("divide", sql.within(Precedence.PRODUCT), sql.over)
        return Fragment(text, Precedence.PRODUCT, scale=None, digits=WIDEST)

    def _combine(self, left: Fragment, sign: str, right: Fragment) -> Fragment:
        is_product = sign == "*"
        if is_product and ONE in (left, right):
            return right if left == ONE else left
        largest = left.largest * right.largest if is_product else left.largest + right.largest
        scale, digits = None, WIDEST
        if left.scale is not None and right.scale is not None:
            scale = left.scale + right.scale if is_product else max(left.scale, right.scale)
            digits, needed = _held_by(left, right, is_product), min(_digits_of(largest, scale), WIDEST)
            if digits < needed:
                own = min(max(_MIDDLE + 1, _digits_of(left.largest, left.scale)), WIDEST)
                is_whole = not scale and needed <= _MIDDLE
                left = self.cast(left, _MIDDLE if is_whole else own if is_product else WIDEST, left.scale)
                digits = _MIDDLE if is_whole else max(needed, own)
        binding = Precedence.PRODUCT if is_product else Precedence.SUM
        right_text = f"({right.text})" if right.text.startswith("-") else right.within(Precedence(binding + 1))
        return Fragment(f"{left.within(binding)} {sign} {right_text}", binding, False, scale, largest, digits)

    def _times(self, left: Fragment | None, right: Fragment | None) -> Fragment:
        return self._combine(replace(left or ONE, over=None), "*", replace(right or ONE, over=None))

    def add(self, left: Fragment, sign: str, right: Fragment) -> Fragment:
        if left.over == right.over:
            return replace(self._combine(left, sign, right), over=left.over)
        numerator = self._combine(self._times(left, right.over), sign, self._times(right, left.over))
        return replace(numerator, over=self._times(left.over, right.over))

    def multiply(self, left: Fragment, right: Fragment) -> Fragment:
        over = self._times(left.over, right.over) if left.over or right.over else None
        return replace(self._times(left, right), over=over)

    def divide(self, left: Fragment, right: Fragment, may_be_zero: bool) -> Fragment:
        divisor = replace(right, text=f"NULLIF({right.text}, 0)", binding=Precedence.ATOM) if may_be_zero else right
        return replace(self._times(left, right.over), over=self._times(left.over, divisor))

    def negate(self, sql: Fragment) -> Fragment:
        return replace(sql, text=f"-{sql.within(Precedence.ATOM)}", binding=Precedence.SIGN)

    def absolute(self, sql: Fragment) -> Fragment:
        return replace(sql, text=f"ABS({sql.text})", binding=Precedence.ATOM, over=sql.over and self.absolute(sql.over))

    def compare(self, left: Fragment, sign: str, right: Fragment) -> Fragment:
        if left.over or right.over:
            difference = self.add(left, "-", right)
            assert difference.over is not None
            return predicate(f"SIGN({difference.text}) * SIGN({difference.over.text}) {sign} 0")
        left, right = self._settled(left), self._settled(right)
        return predicate(f"{left.within(Precedence.SUM)} {sign} {right.within(Precedence.SUM)}")

    def _settled(self, sql: Fragment) -> Fragment:
        """Where decimals are floats, the noise of arithmetic must not decide a comparison."""
        if self._spelling.dialect.has_decimals or not sql.scale or re.fullmatch(r'-?[\w."]+', sql.text):
            return sql
        return replace(sql, text=f"ROUND({sql.text}, {sql.scale})", binding=Precedence.ATOM)

    def aligned(self, parts: Sequence[Fragment]) -> list[Fragment]:
        """For the branches of a CASE or UNION: DuckDB drops places that do not fit beside a wide branch."""
        scale = max((part.scale or 0 for part in parts), default=0)
        return [
            self.cast(part, WIDEST, scale)
            if part.scale is not None and part.scale < scale and part.digits + scale - part.scale > _MIDDLE + 12
            else part
            for part in parts
        ]

    def one_of(self, template: str, parts: Sequence[Fragment]) -> Fragment:
        """The template picks one of the parts, by a rule that does not look at them."""
        parts = self.aligned(parts)
        scales = [part.scale for part in parts if part.scale is not None]
        over = self.one_of(template, [part.over or ONE for part in parts]) if any(p.over for p in parts) else None
        text = template.format(*(part.text for part in parts))
        largest, digits = max(part.largest for part in parts), max(part.digits for part in parts)
        return Fragment(
            text, Precedence.ATOM, False, max(scales) if len(scales) == len(parts) else None, largest, digits, over
        )

    def total(self, text: str, of: Fragment) -> Fragment:
        return Fragment(text, Precedence.ATOM, False, of.scale, of.largest * _MANY_ROWS, WIDEST)

    def round(self, sql: Fragment, places: int, mode: str) -> Fragment:
        unit = Fraction(10) ** -places
        if sql.scale is None:  # a float's last bits would decide ties
            sql = self.cast(replace(self.plain(sql), largest=10**20), WIDEST, 9)
        if sql.over is None and (sql.scale or 0) <= places:
            return sql
        takes_places = places >= 0 or self._spelling.dialect.has_decimals  # SQLite reads negative places as none
        if sql.over is None and mode == "half_up" and takes_places:
            return replace(
                sql,
                text=f"ROUND({sql.text}, {places})",
                binding=Precedence.ATOM,
                scale=max(places, 0),
                largest=sql.largest + unit,
            )
        steps = self.multiply(sql, constant(1 / unit))
        largest = steps.largest * 10 ** (steps.over.scale or 0 if steps.over else 0) + 1
        text = self._whole_quotient(steps, steps.over, mode) if steps.over else self._whole(steps, mode)
        digits = min(max(_MIDDLE + 1, _digits_of(largest, 0)), WIDEST - max(places, 0))
        return self._times(self.cast(Fragment(text, largest=largest), digits, 0), constant(unit))

    def _whole(self, steps: Fragment, mode: str) -> str:
        if not steps.scale:
            return steps.text
        x, sign, half = (
            steps.within(Precedence.PRODUCT),
            f"SIGN({steps.text})",
            self._times(steps, constant(Fraction(1, 2))),
        )
        return {
            "half_up": f"ROUND({steps.text}, 0)",
            "floor": f"FLOOR({steps.text})",
            "ceiling": self._spelling.template("ceiling", steps.text),
            "down": f"{sign} * FLOOR(ABS({steps.text}))",
            "up": f"{sign} * {self._spelling.template('ceiling', f'ABS({steps.text})')}",
            "half_even": f"CASE WHEN {x} - FLOOR({x}) = 0.5 THEN 2 * ROUND({half.text}, 0) ELSE ROUND({x}, 0) END",
        }[mode]

    def _whole_quotient(self, steps: Fragment, over: Fragment, mode: str) -> str:
        """By the remainder, since the quotient itself may be a float."""
        scale = max(steps.scale or 0, over.scale or 0)
        top, bottom = (self.cast(replace(each, over=None), WIDEST, scale) for each in (steps, over))
        rest = self._spelling.template("remainder", top, bottom)
        cut = self.cast(
            Fragment(f"ROUND({self._spelling.template('divide', f'({top.text} - {rest})', bottom)}, 0)"), WIDEST, 0
        )
        sign, twice, size = f"SIGN({steps.text}) * SIGN({over.text})", f"2 * ABS({rest})", f"ABS({bottom.text})"
        is_odd = f"{self._spelling.template('remainder', cut, 2)} <> 0"
        goes_out = {
            "half_up": f"{twice} >= {size}",
            "half_even": f"{twice} > {size} OR ({twice} = {size} AND {is_odd})",
            "up": f"{rest} <> 0",
            "floor": f"{rest} <> 0 AND {sign} < 0",
            "ceiling": f"{rest} <> 0 AND {sign} > 0",
        }.get(mode)
        return f"{cut.text} + CASE WHEN {goes_out} THEN {sign} ELSE 0 END" if goes_out else cut.text


def _held_by(left: Fragment, right: Fragment, is_product: bool) -> int:
    """Integers keep the wider operand's type. Decimals grow, but not past 18 digits unless one is wider already."""
    if not left.scale and not right.scale:
        return max(left.digits, right.digits)
    widths = [each.digits + (not each.scale) for each in (left, right)]
    before_point = max(width - (each.scale or 0) for width, each in zip(widths, (left, right), strict=True))
    grown = sum(widths) if is_product else before_point + 1 + max(left.scale or 0, right.scale or 0)
    return min(grown, WIDEST if max(widths) > _MIDDLE else _MIDDLE)
