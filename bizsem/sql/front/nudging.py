"""A query whose roundings and comparisons come out as in exact arithmetic, even where a float is a hair off."""

from __future__ import annotations

from typing import Any, NamedTuple

from sqlglot import exp, parse_one

from bizsem.sql.front.trees import written

_AT_EQUALITY = {exp.EQ: True, exp.GTE: True, exp.LTE: True, exp.NullSafeEQ: True}
_AT_EQUALITY |= {exp.NEQ: False, exp.GT: False, exp.LT: False, exp.NullSafeNEQ: False}
_CLOSE = "ABS({0} - {1}) <= play * (1 + ABS({0}))"
# These two can ask for a value's type, so a float is seen even if a subquery computed it.
_ARE_CLOSE = {
    "duckdb": "'DOUBLE' IN (TYPEOF(a), TYPEOF(b)) AND "
    + _CLOSE.format("TRY_CAST(a AS DOUBLE)", "TRY_CAST(b AS DOUBLE)"),
    "sqlite": "TYPEOF(a) || TYPEOF(b) IN ('realreal', 'realinteger', 'integerreal') AND " + _CLOSE.format("a", "b"),
}
_TO_12_DIGITS = {
    "duckdb": "CASE WHEN TYPEOF(a) = 'DOUBLE' THEN CAST_TO_TYPE(PRINTF('%.11e', TRY_CAST(a AS DOUBLE)), a) ELSE a END",
    "sqlite": "CASE WHEN TYPEOF(a) = 'real' THEN CAST(PRINTF('%.11e', a) AS REAL) ELSE a END",
}
_PASS_VALUES_ON = (exp.Connector, exp.Cast, exp.Case, exp.If, exp.Coalesce, exp.Count, exp.Min, exp.Max, exp.Exists)
_MOST_NODES = 2000  # operands are repeated, so nested comparisons multiply


class Play(NamedTuple):
    """As SQL's literals."""

    in_roundings: str
    in_comparisons: str


def nudged(tree: Any, dialect: str, play: Play, comparisons: bool) -> str | None:
    """None if it has nothing to nudge."""
    tree = tree.copy()
    roundings = [node for node in tree.walk() if _rounds(node)]
    for node in reversed(roundings):
        step = exp.Literal.number(play.in_roundings)
        factor = exp.Literal.number(1) - step if isinstance(node, exp.Ceil) else exp.Literal.number(1) + step
        node.set("this", exp.Mul(this=exp.paren(node.this), expression=exp.paren(factor)))
    tests = [node for node in tree.walk() if _may_be_tipped(node, dialect)] if comparisons else []
    for node in reversed(tests):
        if sum(1 for _ in node.walk()) <= _MOST_NODES:
            node.replace(_tolerant(node, dialect, exp.Literal.number(play.in_comparisons)))
    return written(tree, dialect) if (tests if comparisons else roundings) else None


def computes(tree: Any) -> bool:
    """Whether any step could add noise. A query that only picks, casts and compares stored values adds none."""
    steps = tree.find_all(exp.Func, exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.IntDiv)
    return any(not isinstance(step, _PASS_VALUES_ON) for step in steps)


def _may_be_tipped(node: Any, dialect: str) -> bool:
    if isinstance(node, exp.Ordered):
        return dialect in _TO_12_DIGITS and isinstance(node.parent and node.parent.parent, exp.Window)
    is_list = isinstance(node, exp.In) and bool(node.expressions)
    if not (type(node) in _AT_EQUALITY or isinstance(node, exp.Between) or is_list):
        return False
    sides = list(node.iter_expressions())
    if any(each.is_string or isinstance(each, exp.Any | exp.All | exp.Tuple) for each in sides):
        return False
    return dialect in _ARE_CLOSE or bool(node.find(exp.Div, exp.Mul, exp.Avg, exp.Sum))


def _tolerant(test: Any, dialect: str, play: Any) -> Any:
    """The test or the window's sort key as it stands, but for floats that are all but equal."""
    if isinstance(test, exp.Ordered):
        key = test.copy()
        key.set("this", _filled(_TO_12_DIGITS[dialect], dialect, a=test.this))
        return key
    case = exp.Case(default=test.copy())
    for other in (each for each in test.iter_expressions() if each is not test.this):
        template = _ARE_CLOSE.get(dialect, _CLOSE.format("a", "b"))
        are_close = _filled(template, dialect, a=test.this, b=other, play=play)
        case = case.when(are_close, exp.Boolean(this=_AT_EQUALITY.get(type(test), True)), copy=False)
    return case


def _filled(template: str, dialect: str, **operands: Any) -> Any:
    tree = parse_one(template, dialect=dialect)
    for place in list(tree.find_all(exp.Column)):
        place.replace(exp.paren(operands[place.name]))
    return tree


def _rounds(node: Any) -> bool:
    if isinstance(node, exp.Cast):
        is_exact = node.to.is_type(*exp.DataType.INTEGER_TYPES, exp.DataType.Type.DECIMAL)
        return is_exact and bool(node.this.find(exp.Div, exp.Mul, exp.Avg))
    return isinstance(node, exp.Round | exp.Floor | exp.Ceil | exp.Trunc)
