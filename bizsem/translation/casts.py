"""CAST and its relatives."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import datetime
from fractions import Fraction

from sqlglot import exp

from bizsem.dialects.traits import Trait
from bizsem.dialects.types import TYPES
from bizsem.translation import common_types, conversions, intervals, numbers
from bizsem.translation.context import Context, Rule
from bizsem.translation.terms import (
    BOOL,
    FLOAT,
    INSTANT,
    NUMBERS,
    TEXT,
    TIMESTAMP,
    WIDEST,
    Form,
    Kind,
    Term,
    Type,
    call,
    cast,
    choose,
    error,
    infix,
    moment,
    whole,
)
from bizsem.translation.time_text import in_minutes, in_ticks, zoned_constant

_INTEGER_DIGITS = {"smallint": 5, "int": 10, "bigint": 19}
_INSTANTS = (exp.DType.TIMESTAMPTZ, exp.DType.TIMESTAMPLTZ)
_PARSED_DECIMALS = 12
_FIXED_DECIMALS = {"money": ((19, 4), Form.MONEY), "bignumeric": ((WIDEST, WIDEST), Form.BIG)}


@dataclass(frozen=True)
class Target:
    meaning: str  # as in dialects/types.py
    sizes: tuple[int, ...] = ()


def target_named(context: Context, name: str, sizes: tuple[int, ...] = ()) -> Target:
    meaning = TYPES[context.dialect].get(name, "refused")
    if meaning in ("refused", "real") or (name == "float" and sizes and sizes[0] < 25):
        raise context.refuse(f"the type {name.upper()}")
    return Target(meaning, () if name in ("float", "double") or meaning == "unsized" else sizes)


def target_of(context: Context, node: exp.Expr) -> Target:
    if not isinstance(node, exp.DataType) or node.args.get("nested"):
        raise context.refuse("this type")
    with context.at(node):
        context.allow(node, "this", "expressions", "nullable")
        written = [parameter.name.lower() for parameter in node.expressions]
        if not all(size.isdecimal() or size in ("*", "max") for size in written):
            raise context.refuse("this type")
        sizes = tuple({"*": WIDEST, "max": 2**31}.get(size) or int(size) for size in written)
        name = str(node.meta.get("written") or node.sql(dialect=context.dialect).partition("(")[0]).split()[0].lower()
        if node.is_type(*_INSTANTS) and "zone" in context.span.text.lower():
            keeps_zone = context.has(Trait.ZONE_STAYS_ATTACHED) and node.is_type(exp.DType.TIMESTAMPTZ)
            return Target("zoned" if keeps_zone else "instant")
        return target_named(context, "varchar" if name == "character" and node.is_type("varchar") else name, sizes)


def convert(context: Context, term: Term, target: Target) -> Term:
    match target.meaning:
        case "smallint" | "int" | "bigint":
            return _to_integer(context, term, _INTEGER_DIGITS[target.meaning])
        case "unsigned":
            value = _to_integer(context, term, 19)
            return choose(f"{value.sql} < 0", error("a negative number is cast to UNSIGNED"), value)
        case "whole" if not target.sizes:
            return _to_integer(context, term, WIDEST)
        case "decimal" | "whole" | "money" | "bignumeric":
            return _to_decimal(context, _number(context, term), target)
        case "double":
            return replace(
                numbers.as_float(_number(context, term)), constant=term.constant if term.kind in NUMBERS else None
            )
        case "affinity":
            return _number(context, term)
        case "text" | "char" | "unsized":
            return to_text(context, conversions.as_text(context, term), target)
        case "binary" if term.kind == Kind.TEXT and not target.sizes:
            return term.typed(replace(term.type, form=Form.BINARY))
        case "binary":
            raise context.refuse("this cast to BINARY")
        case "boolean" if term.kind in NUMBERS:
            return infix(term, "<>", whole(0), BOOL)
        case "boolean":
            return common_types.unify(context, [term, Term("TRUE", BOOL)])[0]
        case "interval":
            return term if term.kind == Kind.INTERVAL else intervals.parsed(context, context.text(term, "an interval"))
    return _to_time(context, term, target)


def _number(context: Context, term: Term) -> Term:
    if term.kind == Kind.BOOL:
        return cast(term, "INTEGER", Type(Kind.INT, 10))
    if term.kind == Kind.TEXT and term.constant is not None:
        try:
            Fraction(str(term.constant))
            return numbers.number(context, str(term.constant).strip())
        except (ValueError, ArithmeticError):
            raise context.refuse(f"reading '{str(term.constant)[:40]}' as a number") from None
    if term.kind == Kind.TEXT and term.type.form == Form.DIGITS:
        return cast(term, "BIGINT", Type(Kind.INT, 19))
    if term.kind == Kind.TEXT and not context.semantics.reads_numbers_leniently:
        return numbers.holding(term, _PARSED_DECIMALS).typed(
            Type(Kind.DECIMAL, WIDEST, _PARSED_DECIMALS, _PARSED_DECIMALS)
        )
    return conversions.as_number(context, term)


def _to_integer(context: Context, term: Term, digits: int) -> Term:
    rules, value = context.semantics, _number(context, term)
    if value.kind == Kind.INT:
        return numbers.as_integer(value, digits)
    if term.kind == Kind.TEXT and rules.reads_numbers_leniently:
        return numbers.as_integer(numbers.rounded(context, value, 0, "down"), digits)
    mode = rules.float_to_integer if value.kind == Kind.FLOAT else rules.decimal_to_integer
    mode = "half_up" if value.type.form == Form.MONEY else mode
    if mode == "down" and (value.kind != Kind.DECIMAL or value.type.held) and not context.follows(Rule.INTEGER_CAST):
        mode = "half_up"
    if value.kind != Kind.FLOAT:
        return numbers.as_integer(numbers.rounded(context, value, 0, mode), digits)
    cut = value if mode == "half_even" else call("trunc" if mode == "down" else "round", FLOAT, value)
    return numbers.as_integer(replace(cut, constant=None), digits)


def _to_decimal(context: Context, number: Term, target: Target) -> Term:
    bare, form = _FIXED_DECIMALS.get(target.meaning, (context.semantics.bare_decimal, Form.PLAIN))
    if (size := (*target.sizes, 0)[:2] if target.sizes else bare) is None:
        return _exact(context, number, WIDEST)
    digits, scale = size
    value = _exact(context, number, scale)
    if scale < (WIDEST // 2 if value.kind == Kind.QUOTIENT else value.type.held):
        if not (target.sizes or context.follows(Rule.BARE_DECIMAL)):
            return value
        value = numbers.rounded(context, value, scale, "half_up")
    return _within(context, value.typed(replace(value.type, precision=digits, scale=scale, form=form)), digits - scale)


def _exact(context: Context, value: Term, scale: int) -> Term:
    """A number as the decimal that a cast to this scale starts from."""
    if value.kind != Kind.FLOAT:
        return value.typed(replace(value.type, kind=Kind.DECIMAL)) if value.kind == Kind.INT else value
    if isinstance(value.constant, Fraction):
        return numbers.exact_literal(value.constant, Type(Kind.DECIMAL, WIDEST, WIDEST))
    if context.semantics.float_digits == "15" or scale > 20:
        return value.typed(Type(Kind.QUOTIENT, WIDEST, WIDEST))
    return numbers.float_digits(context, value)


def _within(context: Context, value: Term, whole_digits: int) -> Term:
    """Too large a number is an error, but MySQL takes the largest that fits."""
    if value.kind == Kind.QUOTIENT or value.type.precision >= WIDEST or whole_digits < 1:
        return value
    if context.semantics.decimals != "mysql":
        return replace(
            cast(value, f"DECIMAL({whole_digits + value.type.held}, {value.type.held})", value.type),
            constant=value.constant,
        )
    most = numbers.exact_literal(10**whole_digits - Fraction(1, 10**value.type.scale), value.type)
    value = numbers.holding(value, most.type.held)
    return choose(f"{value.sql} > {most.sql}", most, choose(f"{value.sql} < -{most.sql}", f"-{most.sql}", value))


def to_text(context: Context, written: Term, target: Target) -> Term:
    rules = context.semantics
    length = target.sizes[0] if target.sizes else rules.bare_text_length or (1 if target.meaning == "char" else None)
    if target.meaning == "char" and rules.empty_text_is_null:
        raise context.refuse("a cast to CHAR, which pads its text,")
    if length is None or length >= 2**31:
        return written
    longest = max(map(len, written.type.values), default=0) if written.type.values else written.type.precision
    if 0 < longest <= length:
        return written.typed(replace(written.type, precision=length))
    return call("left", replace(TEXT, precision=length, form=written.type.form), written, length)


def _to_time(context: Context, term: Term, target: Target) -> Term:
    if target.meaning in ("instant", "zoned"):
        return _to_instant(context, term, keeps_zone=target.meaning == "zoned")
    value = conversions.as_time(context, term, Kind.DATE if target.meaning == "date" else Kind.TIMESTAMP)
    if target.meaning == "date" and (value.kind == Kind.DATE or not context.semantics.date_has_time):
        return conversions.as_day(value)
    if target.meaning == "date":
        return conversions.wall_clock(value).typed(replace(TIMESTAMP, form=Form.ORACLE_DATE))
    places = target.sizes[0] if target.sizes else 0 if target.meaning == "seconds" else 6
    if isinstance(value.constant, datetime) and value.constant.microsecond % 10 ** max(0, 6 - places):
        raise context.refuse("a cast that may round a fraction of a second")
    value = as_timestamp(value).typed(TIMESTAMP)
    return in_ticks(value) if target.meaning == "ticks" else value


def _to_instant(context: Context, term: Term, keeps_zone: bool) -> Term:
    written = zoned_constant(context, term.constant) if isinstance(term.constant, str) else None
    value = written or conversions.as_time(context, term)
    if value.kind != Kind.INSTANT:
        return as_timestamp(value).typed(INSTANT)
    return value if keeps_zone else value.typed(replace(value.type, zone="UTC"))


def as_timestamp(value: Term) -> Term:
    """Physically too, whatever DuckDB type holds it now."""
    if value.constant is not None and not isinstance(value.constant, Fraction | str):
        return moment(
            value.constant if isinstance(value.constant, datetime) else datetime.fromisoformat(str(value.constant))
        )
    local = conversions.wall_clock(value)
    return cast(local, "TIMESTAMP", replace(local.type, kind=Kind.TIMESTAMP))


def like(context: Context, term: Term, model: Term) -> Term:
    """Converted to another term's type, as T-SQL's ISNULL and POWER do."""
    type_ = model.type
    if type_.kind == Kind.INT:
        return _to_integer(context, term, type_.precision)
    if type_.kind == Kind.DECIMAL:
        return _to_decimal(context, _number(context, term), Target("decimal", (type_.precision, type_.scale)))
    if type_.kind == Kind.DATE:
        return _to_time(context, term, Target("date"))
    if type_.form in (Form.TICKS, Form.MINUTES):
        value = _to_time(context, term, Target("timestamp"))
        return in_ticks(value) if type_.form == Form.TICKS else in_minutes(value)
    if type_.kind == Kind.TEXT:
        return to_text(context, conversions.as_text(context, term), Target("text", (type_.precision or 2**31,)))
    return term


def attempted(value: Term) -> Term:
    """NULL where the cast fails."""
    return value if value.constant is not None else call("TRY", value.type, value)
