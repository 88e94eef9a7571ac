"""A column's `declared` and `collate`."""

from __future__ import annotations

from dataclasses import replace

from bizsem.base.diagnostics import did_you_mean
from bizsem.ir import collations
from bizsem.ir.declared import SPELLINGS, TypeName, declared_type
from bizsem.ir.schema import Column
from bizsem.language.compile import literals
from bizsem.language.syntax import Syntax


def with_declared_type(column: Column, node: Syntax, has_domain: bool) -> Column:
    """The column then holds only what both of its types hold."""
    text = literals.string(node)
    declared = declared_type(text)
    if declared is None:
        hint = did_you_mean(text.upper(), SPELLINGS) or f"the column's own type says all but {', '.join(SPELLINGS)}"
        raise node.error(f"a column cannot be declared {node.text}", hint)
    if not declared.suits(column.sql_type):
        raise node.error(f"{declared} cannot hold the values of {column.name}", "change the type before it to match")
    if declared.name == TypeName.ENUM and not (has_domain or column.type.values):
        raise node.error("an ENUM needs its values, in the order in which they sort", 'as in text in ["low", "high"]')
    column = replace(column, declared_type=declared)
    if declared.length:
        column = replace(column, length=min(declared.length, column.length or declared.length))
    if declared.capacity and column.capacity:
        low, high = declared.capacity
        column = replace(column, capacity=(max(low, column.capacity[0]), min(high, column.capacity[1])))
    return column


def with_collation(column: Column, node: Syntax) -> Column:
    name = literals.string(node)
    if column.sql_type != "VARCHAR":
        raise node.error("only a `text` column has a collation")
    if not collations.NAME.fullmatch(name):
        raise node.error(f"{node.text} is not the name of a collation", 'write it without a schema, as in "NOCASE"')
    return replace(column, collation=collations.collation_named(name))
