"""Under a collation that ignores case, a CHECK lets other rows through than the rule that was made from it."""

from __future__ import annotations

import re

from bizsem.ir.collations import Collation, collation_named
from bizsem.ir.declared import TypeName
from bizsem.ir.types import Kind
from bizsem.warehouse.draft.model import Check, DraftColumn, DraftTable
from bizsem.warehouse.draft.unsaid import columns_in

_CONVERTS = re.compile(r"::|\b(cast|collate|binary)\b", re.I)
_STRING = re.compile(r"'((?:[^']|'')*)'")


def respect_collations(table: DraftTable, default: Collation | None) -> None:
    """Leaves each such CHECK to the engine. `default` is the collation of the DDL's dialect, if it ignores anything."""
    converting = [check for check in table.checks if _CONVERTS.search(_STRING.sub("''", check.sql))]
    converted = {column.name for check in converting for column in _columns_of(table, check)}
    for column in table.columns.values():
        if column.name not in converted:  # its list may then be compared under another collation
            _add_spellings(column)
    for check in dict.fromkeys(rule.check for rule in table.rules):
        if _minds_collation(_columns_of(table, check), _STRING.findall(check.sql), default):
            table.rules = [rule for rule in table.rules if rule.check != check]
            table.unsaid.append(check)


def _columns_of(table: DraftTable, check: Check) -> list[DraftColumn]:
    names = [*columns_in(table, check.sql), *filter(table.column, [check.value_of])]
    return [table[name] for name in dict.fromkeys(map(str.lower, names))]


def _collation_of(column: DraftColumn, default: Collation | None) -> Collation | None:
    if column.type.kind != Kind.TEXT or column.type.spelling != "text":
        return None
    return collation_named(name) if (name := column.own_collation) else default


def _add_spellings(column: DraftColumn) -> None:
    """CHECK (plan IN ('pro')) lets 'PRO' in too. An enum would store it as it is listed."""
    collation = _collation_of(column, None)
    is_enum = column.declared_type and column.declared_type.name == TypeName.ENUM
    if column.values and not is_enum and collation and collation.is_modelled and collation.ignores_case:
        others = [value.swapcase() for value in column.values if value.isascii()]
        column.values = list(dict.fromkeys((*column.values, *others)))


def _minds_collation(columns: list[DraftColumn], literals: list[str], default: Collation | None) -> bool:
    """Whether two of the texts that a CHECK may compare could be equal without being the same."""
    folding = [(each, collation) for each in columns if (collation := _collation_of(each, default)) and collation.folds]
    free = [column for column, _ in folding if column.values is None]
    if free:
        return len(folding) > 1 or any(text.lower() != text.upper() or text.endswith(" ") for text in literals)
    texts = {*literals, *(value for column, _ in folding for value in column.values or ())}
    return any(len(set(map(collation.fold, texts))) < len(texts) for _, collation in folding)
