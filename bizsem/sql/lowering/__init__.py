"""SQL to the IR, with DuckDB's semantics.

It reads DuckDB's own parse tree, so precedence and syntax are the engine's. Only listed nodes, keys and functions
are modelled. Any other scalar function is uninterpreted, and anything else raises `Unmodelled`. The engine has bound
the query already, so it is known to be valid. Errors at run time, such as an overflow, are not modelled.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from bizsem.ir.schema import Schema
from bizsem.sql.lowering.calculator import Calculator
from bizsem.sql.lowering.queries import lower_query
from bizsem.sql.lowering.scope import Lowering, LoweringSettings, QueryScope, View
from bizsem.sql.lowering.values import DuckKind, Node, Unmodelled, descendants

__all__ = ["Calculator", "LoweringSettings", "Unmodelled", "View", "lower"]


class Lowered(NamedTuple):
    view: View
    approximations: list[Unmodelled]  # the first, if any: such a view is good for a search, but not for a proof
    passes_over_noise: bool  # evaluating the view takes a float as exact where its noise could decide something
    single_rows: frozenset[int]  # the locations of the scalar subqueries that cannot have a second row


def lower(
    tree: Node, schema: Schema, stored_names: Mapping[str, str], calculator: Calculator, settings: LoweringSettings
) -> Lowered:
    tables = {stored.lower(): name for stored, name in stored_names.items()}
    lowering = Lowering(schema, tables, lower_query, calculator, settings)
    try:
        _refuse_lookalike_names(tree, schema)
        result = lower_query(tree["statements"][0]["node"], QueryScope(lowering))
        single_rows = frozenset(place for place, is_single in lowering.has_one_row.items() if is_single)
        return Lowered(
            _shown_in(result, settings.zone), lowering.approximations, lowering.passes_over_noise, single_rows
        )
    except RecursionError:
        raise Unmodelled("nesting this deep") from None


def _shown_in(result: View, zone: str) -> View:
    """An instant in the result has its day on the session's clock."""
    if zone == "UTC":
        return result
    return replace(
        result, columns=tuple(replace(c, form=zone) if c.sql == DuckKind.INSTANT else c for c in result.columns)
    )


def _refuse_lookalike_names(tree: Node, schema: Schema) -> None:
    """Names are matched with `str.lower`, but DuckDB ignores the case of ASCII letters only."""
    parts = (part for node in descendants(tree, stop_at=("literal",)) for part in node.values())
    words = [word for part in parts for word in (part if isinstance(part, list) else [part]) if isinstance(word, str)]
    words += [name for table in schema.tables.values() for name in (*table.path, *table.columns)]
    spellings: dict[str, bytes] = {}
    for word in dict.fromkeys(words):
        if spellings.setdefault(word.lower(), word.encode().lower()) != word.encode().lower():
            raise Unmodelled(f"the name {word}, which differs from another only by case,")
