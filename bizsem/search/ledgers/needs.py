"""The tables that a goal needs: those that it reads, and those that the rules read for the rows of any of these.

If a legal ledger meets the goal, so does that ledger with all other tables emptied, and it is legal too. A search that
leaves them empty therefore loses nothing, and its cost does not grow with the rest of the policy.
"""

from __future__ import annotations

from bizsem.ir import rewrite
from bizsem.ir.constraints import offenders
from bizsem.ir.nodes import Expr, Scan
from bizsem.ir.schema import Schema


def tables_read(expr: Expr) -> set[str]:
    return {scan.table for scan in rewrite.find(Scan, expr)}


class TableNeeds:
    def __init__(self, schema: Schema) -> None:
        self._always = {name for name, table in schema.tables.items() if table.fixed_rows is not None}
        self._for_a_row: dict[str, set[str]] = {name: set() for name in schema.tables}
        for rule in schema.rules:
            rows = offenders(rule.condition)
            source = rows.source if rows else None
            needed = self._for_a_row[source.table] if isinstance(source, Scan) else self._always
            needed |= tables_read(rule.condition)

    def of(self, goal: Expr) -> frozenset[str]:
        found = tables_read(goal) | self._always
        waiting = list(found)
        while waiting:
            more = self._for_a_row[waiting.pop()] - found
            found |= more
            waiting += more
        return frozenset(found)
