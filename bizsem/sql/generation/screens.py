"""DuckDB SQL that tries many rules in one pass over a table, where each rule's own SQL would repeat scans and joins.

A screen only says which rules may be broken. It never clears one that is, but it may suspect one that is not, so the
counts come from the rules' own SQL.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from bizsem.ir import rewrite
from bizsem.ir.constraints import offenders
from bizsem.ir.nodes import Aggregate, Lookup, Rows
from bizsem.ir.schema import Rule, RuleKind, Schema, Table
from bizsem.ir.types import Kind
from bizsem.sql.dialects import DUCKDB
from bizsem.sql.generation.grouping import GroupingWriter
from bizsem.sql.generation.writer import Writer, clauses


class Screen(NamedTuple):
    rules: Sequence[Rule]
    sql: str  # one row, with a cell for each rule that is true if it may be broken


class Screens:
    """`schema` has the types in which the data is held."""

    def __init__(self, schema: Schema, name_of: Callable[[Table], str]) -> None:
        self._writer: Writer = GroupingWriter.for_data(schema, DUCKDB, name_of)

    def of_key(self, rule: Rule) -> Screen:
        """Its own SQL joins the table to itself, to count the rows."""
        rows = offenders(rule.condition)
        assert rule.kind == RuleKind.KEY and rows
        source = self._writer.source(rows.var)
        table = self._writer.schema.tables[rows.var.type.table or ""]
        cells = [table.columns[name].meaning(rows.var) for _, name in rewrite.columns_read(rule.condition)]
        keys = [self._writer.value(cell, source).text for cell in cells]
        listed = ", ".join(keys)
        if any(cell.kind == Kind.TEXT for cell in cells):
            test = f"GROUP BY {listed} HAVING COUNT(*) > 1"
        else:  # sorting numbers and dates takes less time and memory than hashing them
            test = "QUALIFY " + " AND ".join(f"{key} = LAG({key}) OVER (ORDER BY {listed})" for key in keys)
        return Screen([rule], f"SELECT EXISTS (SELECT 1 FROM {source.table} {test})")

    def of_rows(self, rules: Iterable[Rule]) -> Iterator[Screen]:
        """For those of the rules that are about each row of a table."""
        passes: dict[tuple[object, ...], dict[Rule, Rows]] = {}
        for rule in rules:
            if rows := offenders(rule.condition):
                # Apart, the columns that one kind of rule reads stay out of the other's hash tables.
                kind = bool(rewrite.find(Aggregate, rows.where)), bool(rewrite.find(Lookup, rows.where))
                passes.setdefault((rows.source, rows.var.level, *kind), {})[rule] = rows
        for together in passes.values():
            yield Screen(list(together), self._in_one_pass(list(together.values())))

    def _in_one_pass(self, offending: Sequence[Rows]) -> str:
        row = offending[0].var  # under one name, like look-ups and sums are one join
        source = self._writer.source(row)
        conditions = [rewrite.replace(rows.where, {rows.var: row}) for rows in offending]
        cells = [f"BOOL_OR({self._writer.condition(condition, source).text})" for condition in conditions]
        return "\n".join([f"SELECT {', '.join(cells)}", *clauses(source, [])])
