"""How a query qualifies the policy's tables.

A table that is declared without a schema may be read under any one. But `live.sales` and `archive.sales` are two
tables, and the policy's `sales` is at most one of them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from bizsem.base.diagnostics import QueryError, Span, query_error
from bizsem.sql.front.catalog import Layout, agree

# For each table that a query reads, by its name in the policy: the fullest name that the query gives it.
TableNames: TypeAlias = Mapping[str, tuple[str, ...]]

_DEFAULT_SCHEMAS = ("main", "public", "dbo", "default")  # where engines look for a name without one


class Qualifiers:
    """Of one query. The methods raise QueryError if it takes two tables for one."""

    def __init__(self) -> None:
        self.fullest: dict[str, tuple[str, ...]] = {}
        self._in_columns: list[tuple[Layout, Sequence[str], Span | None]] = []

    def add_table(self, layout: Layout, path: Sequence[str], span: Span | None) -> None:
        earlier = self.fullest.setdefault(layout.name, tuple(path))
        if not agree(earlier, path) or _undeclared(layout, earlier) != _undeclared(layout, path):
            raise two_tables(earlier, path, span)
        self.fullest[layout.name] = max(earlier, tuple(path), key=len)
        self._check_columns()

    def add_column_owner(self, layout: Layout, path: Sequence[str], span: Span | None) -> None:
        """`live.sales` in `live.sales.amount`, which may leave out more than the table's own name does."""
        self._in_columns.append((layout, path, span))
        self._check_columns()

    def _check_columns(self) -> None:
        waiting = []
        for layout, path, span in self._in_columns:
            if layout.name not in self.fullest:
                waiting.append((layout, path, span))
            elif not agree(self.fullest[layout.name], path):
                raise two_tables(self.fullest[layout.name], path, span)
        self._in_columns = waiting


def _undeclared(layout: Layout, path: Sequence[str]) -> list[str]:
    """The qualifiers that the policy says nothing of."""
    qualifiers = [part.lower() for part in path[: -len(layout.path)]]
    is_default = len(layout.path) == len(qualifiers) == 1 and qualifiers[0] in _DEFAULT_SCHEMAS
    return [] if is_default else qualifiers


def refuse_other_tables(one: TableNames, other: TableNames) -> None:
    """Of two queries. One of them may leave out a schema, since it may run with that as its default."""
    for name in sorted(one.keys() & other.keys()):
        if not agree(one[name], other[name]):
            raise two_tables(one[name], other[name], None)


def two_tables(one: Sequence[str], other: Sequence[str], span: Span | None) -> QueryError:
    verb = "may be" if agree(one, other) else "are"
    return query_error(
        f"{'.'.join(one)} and {'.'.join(other)} {verb} two tables, but only one {other[-1]} is declared",
        span,
        "declare each with its schema or, if they are one table, write its name the same way everywhere",
    )
