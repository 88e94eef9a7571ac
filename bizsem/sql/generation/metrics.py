"""A definition as one query, and as sums that can be finished exactly in fractions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bizsem.base.diagnostics import one_line, usage_error
from bizsem.ir import build
from bizsem.ir.definition import Definition
from bizsem.ir.nodes import Field
from bizsem.ir.policy import Term, Total
from bizsem.ir.schema import Table
from bizsem.ir.sum_of_terms import SumOfTerms, as_sum
from bizsem.ir.types import Kind
from bizsem.sql.dialects import DUCKDB, Dialect, dialect_named
from bizsem.sql.generation import numbers
from bizsem.sql.generation.fragments import Fragment, Spelling
from bizsem.sql.generation.grouping import writer_for_data
from bizsem.sql.generation.writer import FromClause, Writer

_NULL_TYPES = {Kind.NUMBER: "NUMERIC", Kind.DATE: "DATE", Kind.TIMESTAMP: "TIMESTAMP", Kind.BOOL: "BOOLEAN"}


@dataclass(frozen=True)
class Sums:
    """Rows of (*group, divisor, numerator). A total is the sum of the quotients, where neither part is NULL."""

    total: Total
    sql: str


@dataclass(frozen=True)
class _Branch:
    """One term's contributions."""

    total: Total
    group: list[str]
    amount: Fragment
    clauses: list[str]

    def select(self, columns: Sequence[str]) -> list[str]:
        listed = [f"  {column}," for column in columns[:-1]] + [f"  {columns[-1]}"]
        return [*(["SELECT", *listed] if len(columns) > 1 else [f"SELECT {columns[0]}"]), *self.clauses]


def clauses(source: FromClause, conditions: Sequence[str]) -> list[str]:
    where = [f"{'  AND' if index else 'WHERE'} {condition}" for index, condition in enumerate(conditions)]
    return [f"FROM {source.table}", *source.joins, *where]


def _branch(writer: Writer, total: Total, term: Term) -> _Branch:
    source = writer.source(term.var)
    conditions = writer.conditions(term.where, source)
    amount = (writer.value if total.distinct else writer.operand)(term.amount, source)
    group = [writer.value(label, source).text for label in term.group]
    return _Branch(
        total, group, amount if term.sign > 0 else writer.numbers.negate(amount), clauses(source, conditions)
    )


def _union(selects: Sequence[list[str]]) -> list[str]:
    return [f"  {line}" for index, lines in enumerate(selects) for line in ["UNION ALL"] * bool(index) + lines]


def metric_sql(definition: Definition, dialect: str = DUCKDB.name) -> str:
    """Group columns first, the value last."""
    definition = as_sum(definition)
    spelling = Spelling(dialect_named(dialect))
    writer, by = Writer(definition.schema, spelling), [spelling.name(name) for name in definition.request.by]
    branches = [_branch(writer, total, term) for total in definition.totals for term in total.terms]
    if not branches:
        raise usage_error(f"under these choices, no term of {definition.title} counts")
    columns: list[list[str]] = [
        [f"{label} AS {name}" for label, name in zip(b.group, by, strict=True)] for b in branches
    ]
    totals, has_amounts = {}, []
    for total in definition.totals:
        wanted = "amount" if len(definition.totals) == 1 else total.name
        name = spelling.name(wanted + "_value" * (wanted.lower() in map(str.lower, definition.request.by)))
        own = writer.numbers.aligned([writer.numbers.plain(b.amount) for b in branches if b.total is total])
        totals[total.parameter.name] = _summed(writer, total, name, own)
        has_amounts.append(f"COUNT({name}) > 0")
        nothing = spelling.template("null", _sql_type(definition, total))
        for branch, listed in zip(branches, columns, strict=True):
            listed.append(f"{own.pop(0).text if branch.total is total else nothing} AS {name}")
    writer.parameters = totals
    value = writer.value(definition.formula, FromClause("", None, {}))
    is_taken = any(table.path[-1].lower() == "contributions" for table in definition.schema.tables.values())
    cte = "signed_contributions" if is_taken else "contributions"
    lines = [*_heading(definition), f"WITH {cte} AS ("]
    lines += [*_union([branch.select(listed) for branch, listed in zip(branches, columns, strict=True)]), ")"]
    lines += [f"SELECT {', '.join([*by, f'{value.text} AS {spelling.name(definition.metric.name)}'])}", f"FROM {cte}"]
    if by:
        lines.append(f"GROUP BY {', '.join(by)}")
        if definition.tells_absence_from_zero:  # rows whose amount is NULL make no group
            lines.append(f"HAVING {' OR '.join(has_amounts)}")
        lines.append(f"ORDER BY {', '.join(by)}")
    return "\n".join(lines) + "\n"


def _sql_type(definition: Definition, total: Total) -> str:
    amount = total.terms[0].amount if total.terms else build.ZERO
    if isinstance(amount, Field) and amount.kind == Kind.TEXT:
        return definition.schema.tables[amount.row.type.table or ""].columns[amount.column].sql_type
    return _NULL_TYPES.get(amount.kind, "VARCHAR")


def _heading(definition: Definition) -> list[str]:
    settings = (
        f"  {name} = {definition.metric.choices[name].spell(value)}" for name, value in definition.settings.items()
    )
    return [f"-- {one_line(line)}" for line in (f"{definition.title} ({definition.request})", *settings)]


def _summed(writer: Writer, total: Total, column: str, amounts: Sequence[Fragment]) -> Fragment:
    if total.distinct:
        return numbers.count(f"COUNT(DISTINCT {column})")
    if not amounts:
        return numbers.constant(0)
    return writer.numbers.total(f"COALESCE(SUM({column}), 0)", writer.numbers.one_of("", amounts))


def exact_sums(definition: SumOfTerms, name_of: Callable[[Table], str], dialect: Dialect = DUCKDB) -> list[Sums]:
    """Every engine's division drops digits, so rows are grouped by their divisor, and nothing is divided."""
    writer = writer_for_data(definition.schema, dialect, name_of)
    labels = [f"g{index}" for index in range(len(definition.request.by))]
    found = []
    for total in definition.totals:
        selects = []
        for branch in (_branch(writer, total, term) for term in total.terms):
            columns = [*branch.group, (branch.amount.over or numbers.ONE).text, branch.amount.text]
            selects.append(
                branch.select([f"{c} AS {name}" for c, name in zip(columns, [*labels, "d", "n"], strict=True)])
            )
        fold = "COUNT(DISTINCT n)" if total.distinct else "SUM(n)"
        # Sums stay apart, since a UNION could change their decimals' scale.
        for together in [selects] if total.distinct and selects else [[each] for each in selects]:
            keys = ", ".join([*labels, "d"])
            lines = [f"SELECT {keys}, {fold} FROM (", *_union(together), f") AS contributions GROUP BY {keys}"]
            found.append(Sums(total, "\n".join(lines)))
    if not writer.numbers.is_exact:
        raise usage_error(
            f"{definition.title} cannot be computed exactly in SQL",
            "it sums, counts or groups by quotients inside a term; round them, or make them terms of their own",
        )
    return found
