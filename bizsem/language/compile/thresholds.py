"""Thresholds whose comparison is open too. `choice t int compared by >= or >` also declares the choice `t_operator`."""

from __future__ import annotations

from collections.abc import Mapping

from bizsem.ir import build
from bizsem.ir.nodes import Expr, Op, Parameter
from bizsem.ir.policy import Choice
from bizsem.ir.types import Kind, Type
from bizsem.language.compile.problems import twice
from bizsem.language.syntax import Syntax

OPERATORS = {
    "at_least": Op.GE,
    "more_than": Op.GT,
    "at_most": Op.LE,
    "less_than": Op.LT,
    "equal_to": Op.EQ,
    "other_than": Op.NE,
}
_DESCRIPTIONS = {
    Op.GE: "The threshold itself, or more",
    Op.GT: "Only more than the threshold",
    Op.LE: "The threshold itself, or less",
    Op.LT: "Only less than the threshold",
    Op.EQ: "Only the threshold itself",
    Op.NE: "All but the threshold itself",
}


def operator_named(sign: str) -> str:
    return next(name for name, op in OPERATORS.items() if op == sign.replace("<>", "!="))


def operator_choices(declaration: Syntax, choices: Mapping[str, Choice]) -> dict[str, Choice]:
    """The choice of operator that a choice's declaration brings with it, if any."""
    threshold, form = choices[declaration[0].name], declaration[2]
    if form.kind != "parameter" or not form[2]:
        return {}
    if not threshold.type.is_ordered:
        raise form[2].error("only a number, a date or a timestamp can be a threshold")
    name, options = f"{threshold.name}_operator", dict[str, str | None]()
    if name in choices:
        raise twice(f"the choice {name}", form[2], choices[name].span, "`compared by` declares it")
    for sign in form[2]:
        if (option := operator_named(sign.text)) in options:
            raise twice(f"the operator {sign.text}", sign, None)
        options[option] = _DESCRIPTIONS[OPERATORS[option]]
    question = f"How is a value compared with {threshold.name}?"
    return {name: Choice(name, question, Type(Kind.TEXT, values=tuple(options)), options, span=form[2].span)}


def operator_of(choices: Mapping[str, Choice], threshold: str) -> Choice | None:
    operator = choices.get(f"{threshold}_operator")
    is_pair = operator and operator.options and operator.options.keys() <= OPERATORS.keys()
    return operator if is_pair and threshold in choices and choices[threshold].type.is_ordered else None


def meets(node: Syntax, value: Expr, threshold: Expr, choices: Mapping[str, Choice]) -> Expr:
    """`value meets threshold`, under whichever operator is chosen."""
    operator = operator_of(choices, threshold.name) if isinstance(threshold, Parameter) else None
    if operator is None:
        hint = "declare one, as in choice smallest int compared by >= or >"
        raise node.error(f"{node.text} is not a threshold with a choice of operators", hint)
    *others, last = operator.options
    result = build.apply(OPERATORS[last], value, threshold)
    for option in reversed(others):
        is_chosen = build.eq(Parameter(operator.type, operator.name), build.const(option))
        result = build.if_(is_chosen, build.apply(OPERATORS[option], value, threshold), result)
    return result
