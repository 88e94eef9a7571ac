"""Functions of text. Only where a column lists its values are they modelled, as a table of their results."""

from __future__ import annotations

import re
from collections.abc import Callable

from bizsem.ir import build
from bizsem.ir.nodes import Expr
from bizsem.sql.lowering.values import DuckKind, Unmodelled, Val

_MAPPINGS: dict[str, Callable[[str], str]] = {"lower": str.lower, "upper": str.upper, "trim": lambda s: s.strip(" ")}
_MATCHES = {"~~": "LIKE", "!~~": "NOT LIKE", "~~*": "ILIKE", "!~~*": "NOT ILIKE"}
_MOST_WILDCARDS = 4  # more make a regular expression slow


def call(name: str, args: list[Val]) -> Val | None:
    """None if the function is not one of these."""
    if name not in _MATCHES and (name not in _MAPPINGS or len(args) != 1):
        return None
    values = args[0].expr.type.values if args[0].sql in (DuckKind.TEXT, DuckKind.LITERAL) else None
    if values is None or not all(str(value).isascii() for value in values):
        raise Unmodelled(f"{_MATCHES.get(name, name)} on text that is not from a list of ASCII values")
    function = _MAPPINGS.get(name) or _matcher(name, args[1])
    result: Expr = build.NULL
    for value in values:
        result = build.if_(build.eq(args[0].expr, build.const(value)), build.const(function(str(value))), result)
    return Val(result, DuckKind.BOOLEAN if name in _MATCHES else DuckKind.TEXT)


def _matcher(name: str, pattern: Val) -> Callable[[str], bool]:
    if (
        pattern.sql != DuckKind.LITERAL
        or not pattern.constant.isascii()
        or pattern.constant.count("%") > _MOST_WILDCARDS
    ):
        raise Unmodelled(f"{_MATCHES[name]} with this pattern")
    translated = re.escape(pattern.constant).replace("%", ".*").replace("_", ".")
    regex = re.compile(translated, re.S | (re.I if name.endswith("*") else 0))
    return lambda text: bool(regex.fullmatch(text)) != name.startswith("!")
