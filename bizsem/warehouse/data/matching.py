"""Which stored table and column is which of the policy's."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from bizsem.base.diagnostics import UsageError, suggest, usage_error
from bizsem.base.values import listed
from bizsem.ir.schema import Schema, Table
from bizsem.warehouse.data.stored import StoredTable, loosely


def find_table(table: Table, schema: Schema, stored: Sequence[StoredTable]) -> StoredTable | None:
    """Either side may leave out the schema, but two schemas that are given must agree."""
    rivals = [other for other in schema.tables.values() if other is not table]
    named = [(fit, each) for each in stored if (fit := _fit(table, each))]
    fits = [(fit, each) for fit, each in named if all(fit > _fit(rival, each) for rival in rivals)]
    best = max((fit for fit, _ in fits), default=None)
    found = [each for fit, each in fits if fit == best]
    if len(found) > 1:
        raise usage_error(
            f"the table {'.'.join(table.path)} could be {listed((each.origin for each in found), 'or')}",
            "keep one of them, or give the table its schema in the policy",
        )
    return found[0] if found else None


def _fit(table: Table, stored: StoredTable) -> tuple[int, ...]:
    """Empty if they differ; the more of the name agrees, and the more strictly, the greater."""
    pairs = list(zip(reversed(table.path), reversed(stored.path), strict=False))
    if all(loosely(ours) == loosely(theirs) for ours, theirs in pairs):
        return len(pairs), -len(stored.path), -len(table.path), all(a.lower() == b.lower() for a, b in pairs)
    # A file may be called shop_orders for shop.orders, or by the name that the policy gives the table.
    return (0,) if loosely("".join(stored.path)) in (loosely("".join(table.path)), loosely(table.name)) else ()


def no_table(table: Table, stored: Sequence[StoredTable], where: object) -> UsageError:
    name = ".".join(table.path)
    message = f"{where} has no table {name}"
    return usage_error(message, suggest(name, (".".join(s.path) for s in stored), "tables"), without_values=message)


def find_columns(table: Table, header: Collection[str]) -> dict[str, list[str]]:
    """For each column of the policy that is there, the stored columns that it could be."""
    ours = {name.lower() for name in table.columns}
    found = {}
    for name in table.columns:
        same = [each for each in header if each.strip().lower() == name.lower()]
        alike = [each for each in header if loosely(each) == loosely(name) and each.strip().lower() not in ours]
        if same or alike:
            found[name] = same or alike
    return found


def one_column(name: str, candidates: Sequence[str], stored: StoredTable) -> str:
    if len(candidates) > 1:
        names = listed(repr(each.strip()) for each in candidates)
        raise usage_error(f"{stored.origin} has the column {name} twice: {names}", "rename or delete one of them")
    return candidates[0]


def no_column(name: str, header: Collection[str], stored: StoredTable) -> UsageError:
    message = f"{stored.origin} has no column {name}"
    return usage_error(message, suggest(name, header, "columns"), without_values=message)
