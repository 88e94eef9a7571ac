"""SQLite and MySQL let a grouped SELECT give a column that it does not group by, from any row of the group."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from sqlglot import exp


def _aggregates(select: Any) -> list[Any]:
    found = (each for each in select.find_all(exp.AggFunc) if each.parent_select is select)
    # With two arguments, SQLite's min and max are not aggregates.
    return [each for each in found if not isinstance(each.parent, exp.Window) and not each.expressions]


def bare_items(select: Any) -> Iterator[Any]:
    """What a grouped SELECT gives without aggregating it or grouping by it."""
    group = select.args.get("group")
    keys = group.expressions if group else []
    names = {key.name.lower() for key in keys if isinstance(key, exp.Column | exp.Literal)}
    for position, item in enumerate(select.expressions if group or _aggregates(select) else (), 1):
        is_key = item.unalias() in keys or {str(position), item.output_name.lower()} & names
        if not (is_key or item.find(exp.AggFunc, exp.Window)) and item.find(exp.Column, exp.Star):
            yield item


def settle_bare_items(select: Any, extreme: type[exp.Func]) -> None:
    """Beside a min or a max, SQLite takes them from the row that has it."""
    if not any(isinstance(each, exp.Min | exp.Max) for each in _aggregates(select)):
        for item in [each for each in bare_items(select) if not each.is_star]:
            value = extreme(this=item.unalias().copy())
            item.replace(exp.alias_(value, item.output_name, quoted=True) if item.output_name else value)
