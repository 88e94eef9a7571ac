"""Whether a concrete ledger obeys its schema, and a reading its metric's requirements.

It assumes only that each row has its table's columns, with values of the right kinds. A ledger that the solver
proposes is checked here again, so a mistake in the encoder cannot make an illegal one a witness.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass

from bizsem.base.values import format_value
from bizsem.ir.evaluate.interpreter import Evaluation
from bizsem.ir.ledger import Ledger, Row
from bizsem.ir.policy import Metric, Requirement, Settings
from bizsem.ir.schema import Rule, Schema, Table


@dataclass(frozen=True)
class Violation:
    what: str
    rule: Rule | None = None


def violations(schema: Schema, ledger: Ledger) -> Iterator[Violation]:
    """Rules are evaluated only when every cell fits its column, since they rely on that."""
    in_columns = [each for table in schema.tables.values() for each in _column_violations(table, ledger)]
    yield from in_columns
    if not in_columns:
        # Rows are told apart by identity, so one object listed twice must become two rows.
        apart = {name: [dict(row) for row in rows] for name, rows in ledger.items()}
        yield from (Violation(rule.name, rule) for rule in broken_rules(schema, Evaluation(apart)))


def is_legal(schema: Schema, ledger: Ledger) -> bool:
    return next(violations(schema, ledger), None) is None


def broken_rules(schema: Schema, run: Evaluation, reading: Set[tuple[str, str]] | None = None) -> Iterator[Rule]:
    """With `reading`, only among the rules that read one of these columns."""
    rules = (rule for rule in schema.rules if reading is None or not reading.isdisjoint(rule.columns))
    return (rule for rule in rules if run.value(rule.condition) is False)


def broken_requirements(metric: Metric, settings: Settings) -> list[Requirement]:
    """A choice that is left out counts as NULL, which breaks nothing."""
    run = Evaluation({}, {name: settings.get(name) for name in metric.choices})
    return [requirement for requirement in metric.requirements if run.value(requirement.condition) is False]


def _column_violations(table: Table, ledger: Ledger) -> Iterator[Violation]:
    def bag(rows: Sequence[Row]) -> Counter[tuple[object, ...]]:
        return Counter(tuple(row[column] for column in table.columns) for row in rows)

    rows = ledger[table.name]
    if table.fixed_rows is not None and bag(rows) != bag(table.fixed_rows):
        yield Violation(f"{table.name} holds exactly its fixed rows")
    for column in table.columns.values():
        for row in rows:
            if not column.is_legal(row[column.name]):
                yield Violation(f"{table.name}.{column.name} cannot be {format_value(row[column.name])}")
