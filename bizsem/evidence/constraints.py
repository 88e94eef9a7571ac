"""Test the constraints that no rule states, by running them on DuckDB in the dialect of their DDL.

A constraint holds only if its query ran and found no offender. One that cannot be run is not taken to hold: `in_doubt`
names it for any ledger that might break it, so that such a ledger is never a witness.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Sequence

from bizsem.base.diagnostics import QueryError, Source
from bizsem.engines import Clock, Engine, Failure, Prepared, ResultSet
from bizsem.evidence.schema_spec import Constraint, SchemaSpec
from bizsem.evidence.spellings import Spellings
from bizsem.evidence.trials import run_all
from bizsem.ir.ledger import Ledger, Row
from bizsem.ir.schema import Schema, Table
from bizsem.sql.front.trees import respelled

_MINDS_NULL = re.compile(r"\b(null|case|is|distinct|exists|select)\b|<=>", re.I)
_CALL = re.compile(r"([\w$]+)[\"`\]]?\s*\(")
# Words that a bracket may follow, and that give NULL for NULL. Any other function may give false.
_KEEPS_NULL = frozenset((
    *("check", "and", "or", "not", "in", "any", "all", "between", "cast", "like", "to"),
    *("length", "char_length", "len", "lower", "upper", "trim", "ltrim", "rtrim", "substr", "substring", "abs"),
    *("regexp_like", "regexp_instr", "patindex", "isjson", "json_type", "jsonb_typeof", "json_schema_valid"),
    *("cardinality", "array_length", "family", "masklen", "st_isvalid", "st_srid", "geometrytype"),
))  # fmt: skip


class Constraints:
    def __init__(self, spec: SchemaSpec, clock: Clock, engine: Engine) -> None:
        self._engine = engine
        self._clock = clock
        self._schema = spec.schema
        self.spellings = Spellings(spec)
        self._queries = {each: self._prepared(each, each.offenders) for each in spec.constraints}
        self.runnable = [each for each, query in self._queries.items() if query]

    def _prepared(self, constraint: Constraint, sql: str) -> Prepared | None:
        """The DDL's dialect may be a guess, and DuckDB's own SQL looks like PostgreSQL's."""
        if not sql:
            return None
        dialect = constraint.dialect
        attempts: list[tuple[str | None, str]] = [(sql, dialect)]
        if dialect == "postgres":
            attempts.append((sql, "duckdb"))
        attempts.append((respelled(sql, dialect), "duckdb"))
        for text, its_dialect in attempts:
            with contextlib.suppress(QueryError):
                if text:
                    return self._engine.translator.prepare(Source("constraint", text), self._clock, dialect=its_dialect)
        return None

    def _run(self, query: Prepared | None, ledgers: Sequence[Ledger]) -> list[ResultSet | Failure | None]:
        results = run_all(self._engine.translator, query, ledgers, "scratch") if query else []
        return [*results, *[None] * (len(ledgers) - len(results))]

    def hold(self, constraint: Constraint, ledgers: Sequence[Ledger]) -> list[bool]:
        return [result == [] for result in self._run(self._queries[constraint], ledgers)]

    def computed(self, constraint: Constraint, ledgers: Sequence[Ledger]) -> list[ResultSet | Failure | None]:
        return self._run(self._prepared(constraint, constraint.formula or ""), ledgers)

    def obeyed(self, ledgers: Sequence[Ledger]) -> list[bool]:
        """Also demands that each row can be inserted after the rows of its own table that it refers to."""
        verdicts = [is_loadable(self._schema, each) and self.spellings.keys_are_distinct(each) for each in ledgers]
        for constraint in self.runnable:
            verdicts = [a and b for a, b in zip(verdicts, self.hold(constraint, ledgers), strict=True)]
        return verdicts

    def in_doubt(self, ledger: Ledger) -> Constraint | None:
        """One that cannot be run, and that these rows might break. NULL passes an ordinary CHECK."""
        for constraint, query in self._queries.items():
            if query:
                continue
            rows = ledger[constraint.table]
            if constraint.columns and _passes_null(constraint.as_written):
                rows = [row for row in rows if any(row[name] is not None for name in constraint.columns)]
            if rows:
                return constraint
        return None


def _passes_null(check: str) -> bool:
    code = re.sub(r"'[^']*'", "''", check)
    return not _MINDS_NULL.search(code) and all(name.lower() in _KEEPS_NULL for name in _CALL.findall(code))


def _waits(table: Table, row: Row, loaded: Sequence[Row]) -> bool:
    """Where a reference to its own table cannot be NULL, some row has to be its own parent."""
    for reference in (each for each in table.references if each.target == table.name):
        key = [row[name] for name in reference.columns]
        parents = loaded if any(table.columns[name].nullable for name in reference.columns) else [*loaded, row]
        if None not in key and not any([each[name] for name in reference.target_columns] == key for each in parents):
            return True
    return False


def _trees(schema: Schema) -> list[Table]:
    return [schema.tables[each.table] for each in schema.references if each.table == each.target]


def is_loadable(schema: Schema, ledger: Ledger) -> bool:
    for table in (each for each in _trees(schema) if each.fixed_rows is None):
        rows = ledger[table.name]
        if any(_waits(table, row, rows[:at]) for at, row in enumerate(rows)):
            return False
    return True


def in_load_order(schema: Schema, ledger: Ledger) -> Ledger:
    """Rows that refer to each other in a cycle stay last."""
    for table in _trees(schema):
        loaded: list[Row] = []
        waiting = list(ledger[table.name])
        while True:
            ready = next((at for at, row in enumerate(waiting) if not _waits(table, row, loaded)), None)
            if ready is None:
                break
            loaded.append(waiting.pop(ready))
        ledger = {**ledger, table.name: [*loaded, *waiting]}
    return ledger
