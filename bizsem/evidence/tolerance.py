"""How far a computed number may lie from the exact one. Every comparison of results asks here.

The rule. Integers and decimals are compared exactly. A float may be off by

    (SPARE_ROUNDINGS + the rows that were added up) × the relative error of one rounding × the value's size.

The size is the value's own, unless numbers may have cancelled on the way to it. Then it is the size of those numbers,
carried through the products and quotients that follow. Nothing else counts: no column that does not flow into the
value, and no absolute amount. So a ratio's allowance is relative to the ratio, a tiny value's is tiny, and the
digits that ROUND or a cast drops are a difference.

Why it is sound. Each operation on floats gives the exact result times (1 + e), where |e| is at most one rounding's
relative error. In products, quotients and sums of one sign, those errors add up, and stay relative to the result.
In a sum of n numbers of both signs, in any order, they come to at most n roundings of the sum of the absolute values.
The spare roundings pay for the other operations
of a query, and for engines that print fifteen digits.

A definition says exactly which amounts meet in each group. A query may take another way to the same value, such as
one running total less another, so what it may cancel is estimated from its text and the extent of the columns that
flow into the value. On real data, the estimate takes a column's mean for each cell, and allows for a sum of n rows
that lie outside the group the √n roundings that errors of random sign come to.
"""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple, Protocol

from bizsem.evaluate import Evaluation
from bizsem.ir.nodes import Apply, Expr, Op, Parameter
from bizsem.ir.schema import Schema, Table
from bizsem.ledger import Ledger
from bizsem.sqlfront.flow import Operation, Origin, Step, origins

DOUBLE_ROUNDING = 2.0**-53
SINGLE_ROUNDING = 2.0**-24
SPARE_ROUNDINGS = 256
_SPARE_SINGLE_ROUNDINGS = 16  # few operations stay in single precision
UNCOUNTED_ROWS = 1_000_000  # assumed where results are compared without their data
# Noise can tip a rounding or a comparison. To see whether it did, each is run again with this much play.
ROUNDING_NUDGE = "1e-12"
COMPARISON_NUDGE = "1e-13"
_DIGITS_IN_A_LIST = 10
_SINGLE_TYPES = ("FLOAT", "REAL", "FLOAT4")
_DAYS = 1e5  # about how large a date is, as a number


def relative_noise(rows: float, is_single: bool = False) -> float:
    if is_single:
        return (_SPARE_SINGLE_ROUNDINGS + rows) * SINGLE_ROUNDING
    return (SPARE_ROUNDINGS + rows) * DOUBLE_ROUNDING


def last_digits(divisions: int, scale: int | None) -> float:
    """For an engine that keeps `scale` decimals of each exact quotient."""
    return 0 if scale is None else divisions * 10.0**-scale


def widened(allowance: float) -> Fraction:
    """To a round figure that is safely larger, for a solver or an exported test. No verdict rests on it."""
    return Fraction(10) ** (math.ceil(math.log10(allowance)) + 1) if allowance else Fraction(0)


def is_repeated(first: float, second: float, allowance: float) -> bool:
    """Whether two runs of one query gave the same number. Each may be off by the allowance."""
    return math.isclose(first, second, rel_tol=2 * relative_noise(0), abs_tol=2 * allowance)


def without_noise(number: float) -> float:
    """For a float inside a list, which has no neighbour in a column to be joined with."""
    return float(f"{number:.{_DIGITS_IN_A_LIST}g}")


class Extent(NamedTuple):
    """Of the absolute values that a column or an expression takes."""

    largest: float = 0
    least: float = math.inf  # but for zero
    is_signed: bool = False
    cancelled: float = 0  # the size of what may have cancelled in it


class Extents(Protocol):
    """What is known of the data that a query ran on."""

    @property
    def rows(self) -> int:
        """In the longest table."""

    def of(self, origin: Origin) -> Extent: ...


def tables_with(schema: Schema, origin: Origin) -> list[tuple[Table, str]]:
    """The tables that it may be a column of, each with the column's declared name."""
    found = [(t, name) for t in schema.tables.values() for name in t.columns if name.lower() == origin.column]
    named = {table.rpartition(".")[2] for table in origin.tables}
    return [(table, name) for table, name in found if table.path[-1].lower() in named] or found


def stored_floats(schema: Schema, steps: dict[int, Step]) -> set[bool]:
    """Whether each float column that flows into a value has single precision."""
    types = (table.columns[name].sql_type for each in origins(steps) for table, name in tables_with(schema, each))
    return {each in _SINGLE_TYPES for each in types if each in ("DOUBLE", *_SINGLE_TYPES)}


def widest(extents: Iterable[Extent]) -> Extent:
    largest, least, signs, cancelled = zip(Extent(), *extents, strict=True)
    return Extent(max(largest), min(least), any(signs), max(cancelled))


def extent_of(cell: Any) -> Extent:
    if isinstance(cell, date):
        return Extent(_DAYS, 1)
    with contextlib.suppress(TypeError, ValueError, OverflowError):  # a query may cast text to a number
        if math.isfinite(number := float(cell)) and number:
            return Extent(abs(number), abs(number), number < 0)
    return Extent()


EXTENT_SQL = "SELECT avg(abs(CAST({column} AS DOUBLE))), min(CAST({column} AS DOUBLE)) FROM {table}"


def extent_of_column(mean: Any, lowest: Any) -> Extent:
    """Of real data, from `EXTENT_SQL`."""
    return extent_of(mean)._replace(is_signed=extent_of(lowest).is_signed)


@dataclass(frozen=True)
class LedgerExtents:
    schema: Schema
    ledger: Ledger

    @property
    def rows(self) -> int:
        return max(map(len, self.ledger.values()), default=0)

    def of(self, origin: Origin) -> Extent:
        places = tables_with(self.schema, origin)
        return widest(extent_of(row[name]) for table, name in places for row in self.ledger.get(table.name, ()))


def cancelled_in(steps: dict[int, Step], extents: Extents) -> float:
    """The size of what a query may cancel on its way to one column. Zero if all that it adds has one sign."""
    known: dict[int, Extent] = {}
    for number, step in steps.items():
        known[number] = _after(step, [known[each] for each in step.inputs], extents)
    cancelled = known[max(known)].cancelled if known else 0
    return cancelled if math.isfinite(cancelled) else 0


def _after(step: Step, inputs: list[Extent], extents: Extents) -> Extent:
    joint, rows = widest(inputs), max(1, extents.rows)
    match step.operation:
        case Operation.COLUMN if step.origin:
            return extents.of(step.origin)
        case Operation.NUMBER:
            return extent_of(step.literal)
        case Operation.COUNT:
            return Extent(rows, rows)
        case Operation.NEGATE:
            return joint._replace(is_signed=True)
        case Operation.ROUND:
            return joint._replace(cancelled=0)
        case Operation.ADD:
            return _added(joint, 2)._replace(least=joint.least)
        case Operation.SUM:
            return _added(joint, rows)
        case Operation.AVERAGE:
            return _added(joint, 1)
        case Operation.ROOT:  # near zero, the root of the noise
            cancelled = math.sqrt(joint.cancelled / relative_noise(0))
            return Extent(math.sqrt(joint.largest), math.sqrt(joint.least), False, cancelled)
        case Operation.MULTIPLY:
            one, other = inputs
            cancelled = one.cancelled * other.largest + one.largest * other.cancelled
            return Extent(one.largest * other.largest, one.least * other.least, joint.is_signed, cancelled)
        case Operation.DIVIDE if inputs[1].largest and inputs[1].least:
            one, other = inputs
            largest = one.largest / other.least
            cancelled = (one.cancelled + largest * other.cancelled) / other.least
            return Extent(largest, one.least / other.largest, joint.is_signed, cancelled)
    return joint


def _added(each: Extent, count: int) -> Extent:
    cancelled = max(each.cancelled, each.largest if each.is_signed else 0)
    return Extent(count * each.largest, count * each.least, each.is_signed, count * cancelled)


class Summed(NamedTuple):
    """One of a definition's totals, in one group."""

    value: Any
    size: float  # the sum of the amounts' absolute values
    rows: int


def size_of(formula: Expr, run: Evaluation, totals: Mapping[str, Summed]) -> float:
    """The size of a definition's value in one group. `run` knows that group's totals."""
    if isinstance(formula, Parameter) and formula.name in totals:
        return totals[formula.name].size
    if not isinstance(formula, Apply):
        return _absolute(run.value(formula))
    if formula.op == Op.IF:
        return size_of(formula.args[1 if run.holds(formula.args[0]) else 2], run, totals)
    if formula.op == Op.ROUND:
        return _absolute(run.value(formula))
    sizes = [size_of(part, run, totals) for part in formula.args]
    if formula.op in (Op.MUL, Op.DIV):
        first, second = (_absolute(run.value(part)) for part in formula.args)
        if formula.op == Op.MUL:
            return sizes[0] * second + first * sizes[1]
        return (sizes[0] + first / second * sizes[1]) / second if second else 0
    return sum(sizes) if formula.op in (Op.ADD, Op.SUB) else max(sizes)


def _absolute(value: Any) -> float:
    return extent_of(value).largest


def noise_in_group(size: float, rows: int, detour: float, all_rows: int, is_single: bool) -> float:
    """`size` and `rows` are the group's. `detour` is what the query may cancel besides."""
    own = relative_noise(rows, is_single) * size
    return own + relative_noise(rows + math.sqrt(all_rows), is_single) * detour


def may_be_noisy(wanted: int | Fraction, got: object, through_floats: bool) -> bool:
    """A float that is cast back to a decimal keeps its noise. Digits that the cast itself drops are no noise."""
    if isinstance(got, Decimal) and through_floats:
        return (wanted * Fraction(10) ** -int(got.as_tuple().exponent)).denominator == 1
    return isinstance(got, float)


def cancelled_by(flows: Callable[[int], Iterable[dict[int, Step]]], extents: Extents) -> Callable[[int], float]:
    """The most that any of some queries may cancel in a column. `flows` gives theirs, by the column's position."""

    @functools.cache
    def cancelled(position: int) -> float:
        return max((cancelled_in(steps, extents) for steps in flows(position)), default=0)

    return cancelled


def _nothing(_: int) -> float:
    return 0


@dataclass(frozen=True)
class Noise:
    """How far apart two queries' numbers may be and still be one. Floats always get their allowance."""

    through_floats: bool = False  # decimals get it too
    is_single: bool = False
    quotient_scale: int | None = None  # both sides divide, and a quotient keeps only so many decimals
    rows: int = UNCOUNTED_ROWS
    cancelled: Callable[[int], float] = _nothing  # in a column, by its position; asked only if it matters

    def covers(self, one: Any, other: Any, position: int) -> bool:
        kinds = {type(one), type(other)}
        if not (float in kinds or (Decimal in kinds and self.through_floats)):
            return False
        size, gap = max(abs(float(one)), abs(float(other))), abs(float(one) - float(other))
        if not math.isfinite(size):
            return False
        relative = relative_noise(self.rows, self.is_single)
        allowed = relative * size + last_digits(1, self.quotient_scale)
        if gap <= allowed:
            return True
        return gap <= allowed + relative_noise(math.sqrt(self.rows), self.is_single) * self.cancelled(position)
