"""SQL that finds the rows breaking each rule, with keys, ranges and fixed rows among the rules."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from bizsem.base.values import plural
from bizsem.ir import build, rewrite
from bizsem.ir.constraints import column_rules, offenders, resolution_rules
from bizsem.ir.nodes import Var
from bizsem.ir.schema import Column, Rule, Schema, Table
from bizsem.sql.dialects import DUCKDB, Dialect, dialect_named
from bizsem.sql.generation.fragments import Precedence, Spelling
from bizsem.sql.generation.grouping import GroupingWriter
from bizsem.sql.generation.writer import FromClause, Writer, clauses


@dataclass(frozen=True)
class RuleCheck:
    name: str
    table: str | None  # whose rows break it; None for a rule about the whole ledger, which counts as one
    count_sql: str
    rows_sql: str | None
    columns: tuple[tuple[str, str], ...]
    rule: Rule | None = None  # unless the IR cannot say it


def rule_checks(
    schema: Schema,
    name_of: Callable[[Table], str],
    dialect: Dialect = DUCKDB,
    as_read: Schema | None = None,
    more: Sequence[Rule] = (),
) -> list[RuleCheck]:
    """`as_read` has the types in which the data's numbers are held, where those are not the schema's."""
    writer = GroupingWriter.for_data(as_read or schema, dialect, name_of)
    return [*(_check(writer, rule, labelled=False) for rule in more), *_checks(schema, writer, labelled=False)]


def rules_sql(schema: Schema, dialect: str = DUCKDB.name) -> str:
    """One query with a row for each rule: its name, and how many rows break it."""
    checks = [
        check.count_sql for check in _checks(schema, Writer(schema, Spelling(dialect_named(dialect))), labelled=True)
    ]
    return "\n\nUNION ALL\n".join(checks) + "\n" if checks else "-- The policy has no rules.\n"


def _checks(schema: Schema, writer: Writer, labelled: bool) -> Iterator[RuleCheck]:
    for table in schema.tables.values():
        yield from (_check(writer, rule, labelled) for rule in (*column_rules(table), *resolution_rules(table)))
        for column in table.columns.values():
            if column.length is not None and column.type.values is None:
                yield _length_check(writer, table, column, column.length, labelled)
    yield from (_check(writer, rule, labelled) for rule in schema.rules)


def _label(writer: Writer, name: str, labelled: bool) -> str:
    return f"{writer.spelling.text(name)} AS rule_name, " if labelled else ""


def _length_check(writer: Writer, table: Table, column: Column, most: int, labelled: bool) -> RuleCheck:
    """The IR has no length of a text, so this one is SQL from the start."""
    name = f"{table.name}.{column.name} has at most {plural(most, 'character')}"
    row = build.row_of(table.name, table.name[0])
    source = writer.source(row)
    too_long = f"{writer.spelling.template('length', writer.value(column.of(row), source))} > {most}"
    count, sample = _count_and_sample(source, row, [too_long], _label(writer, name, labelled))
    return RuleCheck(name, table.name, count, sample, ((table.name, column.name),))


def _count_and_sample(source: FromClause, row: Var, conditions: list[str], label: str) -> tuple[str, str]:
    rest = "\n".join(clauses(source, conditions))
    return f"SELECT {label}COUNT(*) AS broken_rows\n{rest}", f"SELECT {source.aliases[row]}.*\n{rest}"


def _check(writer: Writer, rule: Rule, labelled: bool) -> RuleCheck:
    label = _label(writer, rule.name, labelled)
    columns, rows = tuple(rewrite.columns_read(rule.condition)), offenders(rule.condition)
    if rows is None:
        holds = writer.condition(rule.condition, FromClause("", None, {})).within(Precedence.SUM)
        count = f"SELECT {label}CASE WHEN NOT {holds} THEN 1 ELSE 0 END AS broken_rows"
        return RuleCheck(rule.name, None, count + writer.spelling.template("no table"), None, columns, rule)
    source = writer.source(rows.var)
    count, sample = _count_and_sample(source, rows.var, writer.conditions(rows.where, source), label)
    return RuleCheck(rule.name, rows.var.type.table, count, sample, columns, rule)
