"""Which of the policy's rules the data breaks."""

from __future__ import annotations

from collections.abc import Sequence

from bizsem.base.diagnostics import UsageError
from bizsem.ir import rewrite
from bizsem.ir.constraints import size_rules
from bizsem.ir.ledger import Row
from bizsem.ir.ledger_sql import quoted
from bizsem.ir.nodes import Lookup, Scan
from bizsem.ir.schema import Column, Rule, RuleKind
from bizsem.ir.types import Kind
from bizsem.sql.dialects import DUCKDB
from bizsem.sql.generation import RuleCheck, rule_checks
from bizsem.sql.generation.screens import Screen, Screens
from bizsem.warehouse.data.casts import exact_type
from bizsem.warehouse.data.results import BrokenRule, RuleReport
from bizsem.warehouse.data.tables import Tables

_SAMPLE_ROWS = 3
_NARROW = 8


class RuleChecker:
    """Build it before the snapshot is loaded, so that it can ask for its columns."""

    def __init__(self, snapshot: Tables) -> None:
        self._snapshot = snapshot
        self._checks: list[RuleCheck] = []
        self._skipped: dict[str, list[str]] = {}
        is_asked = snapshot.options.check_rules
        for check in rule_checks(snapshot.schema, snapshot.name_of, snapshot.dialect) if is_asked else ():
            if missing := lacking(snapshot, check):
                self._skipped[check.name] = missing
            else:
                self._checks.append(check)

    def report(self) -> RuleReport | None:
        if not self._snapshot.options.check_rules:
            return None
        broken = []
        checks = self.checks_as_read()
        cleared = _cleared(self._snapshot, [check.rule for check in checks if check.rule])
        for check in (each for each in checks if each.rule not in cleared):
            ((count,),) = self._snapshot.rows(check.count_sql, f"check the rule {check.name!r}")
            assert isinstance(count, int)
            if count:
                broken.append(BrokenRule(check.name, check.table, count, self._sample(check)))
        return RuleReport(len(checks), tuple(broken), self._skipped)

    def checks_as_read(self) -> list[RuleCheck]:
        """Only the loaded data shows which types its numbers need, and so how to compute with them."""
        snapshot, schema = self._snapshot, self._snapshot.schema
        if not any(map(snapshot.resized, schema.tables)):
            return self._checks
        outgrown = [
            rule
            for table in schema.tables.values()
            for column in snapshot.resized(table.name).values()
            for rule in size_rules(table, table.columns[column.name])
        ]
        checks = rule_checks(schema, snapshot.name_of, snapshot.dialect, snapshot.as_read(schema), outgrown)
        return [check for check in checks if check.name not in self._skipped]

    def _sample(self, check: RuleCheck) -> tuple[Row, ...]:
        """The first rows by key. In a wide table or a discreet report, only the key and what the rule reads."""
        if not (check.table and check.rows_sql) or self._snapshot.dialect is not DUCKDB:  # rows stay on a server
            return ()
        table = self._snapshot.as_read(self._snapshot.schema).tables[check.table]
        loaded = self._snapshot.columns[check.table]
        shows_all = len(loaded) <= _NARROW and not self._snapshot.options.discreet
        read = [name for name in table.columns if shows_all or (table.name, name) in check.columns]
        names = [name for name in dict.fromkeys([*table.key, *read]) if name in loaded]
        if not names:
            return ()
        cells = ", ".join(_fetched(table.columns[name]) for name in names)
        sql = f"SELECT {cells} FROM ({check.rows_sql}) ORDER BY ALL LIMIT {_SAMPLE_ROWS}"
        rows = self._snapshot.rows(sql, f"check the rule {check.name!r}")
        return tuple(dict(zip(names, row, strict=True)) for row in rows)


def _cleared(snapshot: Tables, rules: Sequence[Rule]) -> set[Rule]:
    """Those that a few passes over the tables show to hold. On most data that is nearly all."""
    if snapshot.dialect is not DUCKDB:
        return set()
    screens = Screens(snapshot.as_read(snapshot.schema), snapshot.name_of)
    keys = [rule for rule in rules if rule.kind == RuleKind.KEY]
    cleared = {rule for key in keys for rule in _passing(snapshot, screens.of_key(key))}
    # Each look-up of a repeated key multiplies the rows, so several must not meet in one pass.
    repeating = {scan for key in keys if key not in cleared for scan in rewrite.find(Scan, key.condition)}

    def multiplies(rule: Rule) -> bool:
        return any(lookup.rows.source in repeating for lookup in rewrite.find(Lookup, rule.condition))

    others = (rule for rule in rules if rule.kind != RuleKind.KEY and not multiplies(rule))
    return cleared.union(*(_passing(snapshot, screen) for screen in screens.of_rows(others)))


def _passing(snapshot: Tables, screen: Screen) -> list[Rule]:
    try:
        (suspected,) = snapshot.rows(screen.sql, "check the rules")
    except UsageError:  # if a rule is to blame, its own SQL fails too, and the error names it
        return []
    return [rule for rule, is_suspected in zip(screen.rules, suspected, strict=True) if not is_suspected]


def lacking(snapshot: Tables, check: RuleCheck) -> list[str]:
    """Asks for what the rule reads, and gives what the data lacks of that."""
    missing = []
    for table in snapshot.schema.tables.values():
        if snapshot.is_in(table, check.count_sql):
            absent = snapshot.offer(table.name, [column for name, column in check.columns if name == table.name])
            missing += [table.name] if absent is None else [f"{table.name}.{column}" for column in absent]
    return missing


def _fetched(column: Column) -> str:
    wanted = {"TIMESTAMPTZ": "TIMESTAMP"}.get(column.sql_type, exact_type(column))
    return f"CAST({quoted(column.name)} AS {'VARCHAR' if column.type.kind == Kind.NULL else wanted})"
