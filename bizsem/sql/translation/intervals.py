"""Intervals, and the dialect's words for units of time."""

from __future__ import annotations

import re
from fractions import Fraction

from sqlglot import exp

from bizsem.sql.dialects.calendars import PARTS
from bizsem.sql.translation import numbers
from bizsem.sql.translation.context import Context
from bizsem.sql.translation.scopes import Scope
from bizsem.sql.translation.terms import Form, Kind, Term, Type, choose, infix, unmodelled, whole

UNITS = {
    "year": (Form.MONTHS, 12),
    "quarter": (Form.MONTHS, 3),
    "month": (Form.MONTHS, 1),
    **dict.fromkeys(("week", "sunday_week", "us_week"), (Form.DAYS, 7)),
    "day": (Form.DAYS, 1),
    "hour": (Form.SECONDS, 3600),
    "minute": (Form.SECONDS, 60),
    "second": (Form.SECONDS, 1),
}
_FRACTIONS = ("millisecond", "microsecond")
_KEYWORDS = {Form.MONTHS: "MONTH", Form.DAYS: "DAY", Form.SECONDS: "SECOND"}
_AMOUNT = re.compile(r" *([-+]?[0-9]{1,9}) *([a-z]+) *,?")


def part_named(context: Context, word: str) -> str:
    if word.lower() not in PARTS[context.dialect]:
        raise context.refuse(f"the date part {word[:40]}")
    return PARTS[context.dialect][word.lower()]


def interval(context: Context, amount: Term, part: str) -> Term:
    """Its `constant` counts months, days or seconds, as its form says."""
    if part in _FRACTIONS:
        fractions = context.whole(amount, "a fraction of a second")
        return Term(f"(INTERVAL ({fractions}) {part.upper()})", Type(Kind.INTERVAL, form=Form.SECONDS))
    if part not in UNITS:
        raise context.refuse(f"an interval of {part}")
    if amount.kind != Kind.INT and not (amount.kind == Kind.DECIMAL and not amount.type.held):
        raise context.refuse("an interval that may not be a whole number of its unit")
    form, factor = UNITS[part]
    if isinstance(amount.constant, Fraction):
        count = whole(int(amount.constant) * factor)
    else:
        count = numbers.as_integer(infix(amount, "*", whole(factor), amount.type) if factor > 1 else amount, 10)
    return Term(f"(INTERVAL ({count.sql}) {_KEYWORDS[form]})", Type(Kind.INTERVAL, form=form), count.constant)


def parsed(context: Context, written: str) -> Term:
    """As in '1 month - 1 day' or '2 hours 30 minutes'."""
    plain = re.sub(r"([-+]) +", r"\1", written.lower())
    if not plain.strip() or _AMOUNT.sub("", plain):
        raise context.refuse(f"the interval '{written[:40]}'")
    first, *rest = [interval(context, whole(int(n)), part_named(context, word)) for n, word in _AMOUNT.findall(plain)]
    for each in rest:
        first = combined(first, "+", each)
    return first


def combined(left: Term, operator: str, right: Term) -> Term:
    forms = {left.type.form, right.type.form}
    form = forms.pop() if len(forms) == 1 else Form.SECONDS if Form.SECONDS in forms else Form.PLAIN
    return infix(left, operator, right, Type(Kind.INTERVAL, form=form))


def multiplied(context: Context, span: Term, factor: Term) -> Term:
    if span.constant == 1 and span.type.form in _KEYWORDS:
        return interval(context, factor, _KEYWORDS[span.type.form].lower())
    if factor.kind != Kind.INT and not (factor.kind == Kind.DECIMAL and not factor.type.held):
        raise context.refuse("multiplying an interval by a fraction")
    return infix(span, "*", numbers.as_integer(factor, 10), span.type)


def counted(node: exp.Expr, scope: Scope) -> tuple[Term, str] | None:
    """The amount and the unit of text that is put together, as in '+' || n || ' days'."""
    node = node.unnest()
    unit = re.fullmatch(" +([a-z]+)", node.expression.name.lower()) if isinstance(node, exp.DPipe) else None
    if not unit or not node.expression.is_string:
        return None
    head = node.this
    sign = head.this.name if isinstance(head, exp.DPipe) and head.this.is_string else ""
    amount = scope.term(head.expression if sign in ("+", "-") else head)
    if amount.kind != Kind.INT:
        return None
    if sign in ("+", "-"):
        amount = choose(
            f"{amount.sql} < 0", unmodelled("a number with two signs"), Term(f"({sign}{amount.sql})", amount.type)
        )
    return amount, unit[1]
