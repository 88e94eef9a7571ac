"""Whether a first run, more rows, and then an incremental run give what a full refresh gives.

Each source row arrives in load 1 or 2, and never changes. One query builds the model from load 1, runs its incremental
SQL on both loads, and applies its strategy; the judge holds that to the full build. Rows may arrive in any order, but
for what a source declares. After either load, the tests that do not read the model hold. Models upstream are built in
full, and the first run is taken to give a row.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from bizsem.base.diagnostics import Diagnostic, QueryError, query_error, suggest
from bizsem.evidence.verdict import Verdict
from bizsem.ir.ledger import Ledger
from bizsem.ir.types import Kind
from bizsem.sql.front.tokens import read_words
from bizsem.warehouse.dbt.data_tests import DataTest, unquoted
from bizsem.warehouse.dbt.graph import Chain, Part, cte_name, own_part
from bizsem.warehouse.dbt.manifest import DbtNode, mapping
from bizsem.warehouse.draft import spelling, sql_types
from bizsem.warehouse.draft.model import Check, DraftColumn, DraftRule, DraftTable
from bizsem.warehouse.review.columns import column_names
from bizsem.warehouse.review.differences import run_settings
from bizsem.warehouse.review.outcomes import LOAD, Loads, Standing, Status, Witness
from bizsem.warehouse.review.setting import Setting
from bizsem.warehouse.review.tables import Tables, joined
from bizsem.warehouse.review.testing import TestResults
from bizsem.warehouse.review.trials import Assumptions, Effort, Hearing
from bizsem.warehouse.review.versions import Query, Version

_MODELLED = ("append", "delete+insert", "merge")
_USUAL_STRATEGIES = {
    **dict.fromkeys(("duckdb", "postgres", "redshift", "mysql", "mariadb", "sqlite"), "delete+insert"),
    **dict.fromkeys(("snowflake", "bigquery", "databricks", "oracle", "sqlserver"), "merge"),
    **dict.fromkeys(("spark", "trino"), "append"),
}
_LATENESS = re.compile(r"([0-9]{1,6}) *(second|minute|hour|day|week)?s?")
_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_MODELLED_SETTINGS = (
    "materialized",
    "incremental_strategy",
    "unique_key",
    "merge_update_columns",
    "merge_exclude_columns",
)


def loads_of(setting: Setting, model: DbtNode, before: DbtNode | None = None) -> Loads:
    """Of the new version's model. `before` is the base version's, if it was incremental too."""
    strategy = _strategy(setting.new, model)
    try:
        return _judged(setting, model, before, strategy)
    except QueryError as error:
        return Loads(Standing(Status.UNRESOLVED, problem=error.diagnostics[0]), strategy)


def not_run(version: Version, model: DbtNode) -> Loads:
    problem = Diagnostic("its own code is the same, so they were not tried", hint="`bizsem incremental` tries them")
    return Loads(Standing(Status.UNRESOLVED, problem=problem), _strategy(version, model), is_as_before=True)


def _judged(setting: Setting, model: DbtNode, before: DbtNode | None, strategy: str) -> Loads:
    runs = _Runs(setting, setting.new, model)
    queries = runs.full_refresh(), runs.two_runs()
    tests = [test for test in setting.tests if model.id not in setting.base.ancestors(test.node)]
    tables = setting.tables_under(tests)
    assumed = _add_loads(setting, tables, queries[1])
    assumed += tuple(f"{name} is left out, as the time of the run" for name in runs.stamps)
    assumptions = _AfterEachLoad(setting, tests)
    court = replace(setting.court, standard=replace(setting.court.standard, title="a full refresh"))

    def found(hearing: Hearing) -> Loads:
        finding = hearing.finding
        doubt = hearing.doubt or (_beyond_the_model(setting, queries[0]) if finding.verdict == Verdict.AGREES else None)
        if doubt:
            return Loads(Standing(Status.UNRESOLVED, problem=doubt), strategy, assumed)
        standing = Standing.of(finding, bool(hearing.pair and hearing.pair.has_ties))
        is_shown = finding.witness and standing.status == Status.CHANGES
        return Loads(
            standing, strategy, assumed, Witness.of(finding, finding.witness) if finding.witness and is_shown else None
        )

    loads = found(court.hear(queries, tables, assumptions, Effort.THOROUGH))
    if before is None or loads.witness is None:
        return loads
    # The change is to blame only for loads that the base version got right.
    premise = "the base version's runs", _Runs(setting, setting.base, before).mismatches()
    hearing = court.hear(queries, tables, assumptions, Effort.BRIEF, [loads.witness.ledger], premise=premise)
    return replace(loads, is_as_before=True) if hearing.finding.verdict == Verdict.AGREES else found(hearing)


def _beyond_the_model(setting: Setting, full_refresh: Query) -> Diagnostic | None:
    """What two loads of new rows at one instant cannot show."""
    if full_refresh.reads_clock:
        return Diagnostic("its result depends on the clock, and both runs would read the same one here")
    for snapshot in (node for node in setting.stored if node.kind == "snapshot" and node.id in full_refresh.reads):
        return Diagnostic(f"it reads {snapshot}, whose rows are updated, and here rows are only added")
    return None


def _strategy(version: Version, model: DbtNode) -> str:
    stated = str(model.setting("incremental_strategy") or "default")
    strategy = _USUAL_STRATEGIES.get(version.project.adapter or "duckdb", stated) if stated == "default" else stated
    return "append" if strategy in _MODELLED and not model.setting("unique_key") else strategy


def _stamps(version: Version, model: DbtNode, columns: Sequence[str]) -> list[str]:
    """The columns that read the clock and no other column. They are meant to differ from run to run."""
    rows = version.select(model, ())
    if rows.reads_clock or not version.select(model, columns).reads_clock:
        return []
    known = {name.lower() for part in version.upstream([model]) for name in version.column_names(part.node) or ()}

    def mentions(query: Query) -> Counter[str]:
        return Counter(word.name for word in read_words(query.source, version.dialect) if word.name in known)

    queries = {name: version.select(model, [name]) for name in columns}
    return [
        name for name, each in queries.items() if each.reads_clock and {*(mentions(each) - mentions(rows))} <= {name}
    ]


def _first_load(query: Query, setting: Setting) -> Query:
    def filtered(table: Part) -> str:
        is_fixed = table.node.id in setting.seeds
        return table.sql.text + ("" if is_fixed else f" WHERE {setting.base.spelling.name(LOAD)} = 1")

    return query.with_tables(filtered)


def _has_rows(relation: str) -> str:
    """With EXISTS, DuckDB cannot plan the query as a batch, and each ledger would run alone."""
    return f"1 IN (SELECT 1 FROM {relation})"


class _AfterEachLoad(Assumptions):
    def __init__(self, setting: Setting, tests: Sequence[DataTest]) -> None:
        super().__init__(setting.base, tests, setting.bench, setting.excluded)
        self._setting = setting

    def results(self, ledger: Ledger) -> TestResults:
        first = {name: [row for row in rows if row.get(LOAD) != 2] for name, rows in ledger.items()}
        one, other = super().results(first), super().results(ledger)
        return TestResults([*one.failed, *(each for each in other.failed if each not in one.failed)], other.not_run)

    def offenders(self, test: DataTest) -> list[Query]:
        (whole,) = super().offenders(test)
        return [whole, _first_load(whole, self._setting)]


class _Runs:
    """One version's model as queries that give no row unless the first run gives one."""

    def __init__(self, setting: Setting, version: Version, model: DbtNode) -> None:
        columns = column_names(version, model, setting)
        self.stamps = _stamps(version, model, columns)
        columns = [name for name in columns if name not in self.stamps]
        self._version, self._model, self._columns = version, model, columns
        # A later run may read a column that is left out.
        self._stored = _first_load(version.select(model, [*columns, *self.stamps]), setting)
        self._first = _first_load(version.select(model, columns), setting)
        self._listed = ", ".join(map(version.spelling.name, columns))

    def full_refresh(self) -> Query:
        dialect = self._version.dialect
        sql = f"SELECT {self._listed} FROM {cte_name(self._model, dialect)}"
        first_run = f"(\n{self._first.source.text}\n) first_run"
        return self._query(f"{sql} WHERE {_has_rows(first_run)}", [self._model], {})

    def two_runs(self) -> Query:
        """Raises QueryError if its strategy is not modelled."""
        version, model = self._version, self._model
        part = version.later_run(model)
        later = replace(part.node, id=f"{model.id}.later")
        version.add(replace(part, node=later))
        this = own_part(model, self._stored.source.text, (), version.dialect)
        rows = self._applied(cte_name(model, version.dialect), cte_name(later, version.dialect))
        sql = f"SELECT {self._listed} FROM (\n{rows}\n) after_runs"
        sql += f" WHERE {_has_rows(cte_name(model, version.dialect))}"
        return self._query(sql, [model, later], {model.id: this})

    def mismatches(self) -> Query:
        """The rows that only one of the two has. Raises QueryError."""
        sides = self.full_refresh(), self.two_runs()
        signed = (
            f"SELECT {self._listed}, {sign} AS bizsem_side FROM (\n{each.source.text}\n) side"
            for sign, each in zip((1, -1), sides, strict=True)
        )
        both = " UNION ALL ".join(signed)
        sql = f"SELECT 1 AS bad FROM ({both}) sides GROUP BY {self._listed} HAVING SUM(bizsem_side) <> 0"
        whole = own_part(replace(self._model, id=f"{self._model.id}.mismatches"), sql, (), self._version.dialect)
        return Query(Chain((whole,), self._version.dialect), joined(*(each.reads for each in sides)))

    def _query(self, sql: str, reads: Sequence[DbtNode], given: dict[str, Part]) -> Query:
        query = self._version.query(sql, reads, given)
        return replace(query, reads=joined(query.reads, self._stored.reads))

    def _applied(self, old: str, new: str) -> str:
        strategy, listed = _strategy(self._version, self._model), self._listed
        unmodelled = [name for name in run_settings(self._model) if name not in _MODELLED_SETTINGS]
        if strategy not in _MODELLED or unmodelled:
            what = f"the strategy {strategy}" if strategy not in _MODELLED else unmodelled[0]
            raise query_error(f"{self._model} has {what}, and only plain {', '.join(_MODELLED)} are modelled")
        if strategy == "append":
            return f"SELECT {listed} FROM {old} UNION ALL SELECT {listed} FROM {new}"
        name = self._version.spelling.name
        key = self._named("unique_key")
        same = " AND ".join(f"stored.{name(each)} = fresh.{name(each)}" for each in key)
        kept = f"SELECT {listed} FROM {old} stored WHERE NOT EXISTS (SELECT 1 FROM {new} fresh WHERE {same})"
        if strategy == "delete+insert":
            return f"{kept} UNION ALL SELECT {listed} FROM {new}"
        inserted = f"SELECT {listed} FROM {new} fresh WHERE NOT EXISTS (SELECT 1 FROM {old} stored WHERE {same})"
        updated = set(self._named("merge_update_columns") or self._columns) - set(self._named("merge_exclude_columns"))
        cells = ", ".join(f"{'fresh' if each in updated else 'stored'}.{name(each)}" for each in self._columns)
        # Of several rows for one key, an engine takes any, or fails.
        keys = ", ".join(map(name, key))
        numbered = f"SELECT {listed}, ROW_NUMBER() OVER (PARTITION BY {keys} ORDER BY {keys}) AS bizsem_n FROM {new}"
        matched = f"SELECT {cells} FROM {old} stored JOIN ({numbered}) fresh ON {same} WHERE fresh.bizsem_n = 1"
        return f"{kept} UNION ALL {inserted} UNION ALL {matched}"

    def _named(self, setting: str) -> list[str]:
        given = self._model.setting(setting) or []
        names = [
            unquoted(str(each).strip()).lower() for each in (given if isinstance(given, list) else given.split(","))
        ]
        for name in names:
            if name not in (*self._columns, *self.stamps):
                message = f"the {setting} of {self._model} has {name}, which is none of its columns"
                raise query_error(message, hint=suggest(name, self._columns, "columns"))
        return names


def _add_loads(setting: Setting, tables: Tables, query: Query) -> tuple[str, ...]:
    """Gives each table the column that says when a row arrives. Returns what is assumed of that, in words."""
    today = setting.court.standard.today if query.reads_clock else None
    assumed = []
    for node in (each for each in setting.stored if each.id not in setting.seeds):
        table = tables.drafts[node.id]
        table.add(DraftColumn(LOAD, sql_types.INT, nullable=False, values=[1, 2]))
        if node.id in query.reads and (words := _add_arrival(table, node, today)):
            assumed.append(words)
    return tuple(assumed)


def _add_rule(table: DraftTable, title: str, condition: str) -> None:
    table.rules.append(DraftRule(Check("", "", title, title), condition, frozenset()))


def _add_arrival(table: DraftTable, source: DbtNode, today: date | None) -> str | None:
    """Raises QueryError for a declaration that cannot be read."""
    stated = mapping(mapping(source.setting("meta")).get("bizsem"))
    name = unquoted(str(stated.get("arrives_by") or source.setting("loaded_at_field") or ""))
    column = table.column(name)
    if column is None and "arrives_by" in stated:
        raise query_error(f"{source} has no column {name} to arrive by", hint=suggest(name, table.columns, "columns"))
    if column is None or column.type.kind not in (Kind.NUMBER, Kind.DATE, Kind.TIMESTAMP):
        return None
    lateness = _LATENESS.fullmatch(str(stated.get("late_by", 0)).strip())
    is_zero = bool(lateness and not int(lateness[1]))
    if not lateness or not (is_zero or (column.type.kind == Kind.NUMBER) == (lateness[2] is None)):
        hint = 'write a length of time, such as "3 days", or a plain number for a numeric column'
        raise query_error(
            f"the late_by of {source} is {stated['late_by']}, which does not suit {column.name}", hint=hint
        )
    column.nullable = False
    row = spelling.row_name(table.path[-1])
    other = "y" if row == "x" else "x"
    cell, earlier = (f"{each}.{spelling.name(column.name)}" for each in (row, other))
    seconds = int(lateness[1]) * _SECONDS.get(lateness[2], 0)
    latest = {
        Kind.NUMBER: f"{cell} + {lateness[1]}",
        Kind.DATE: f"{cell} + {math.ceil(seconds / _SECONDS['day'])}",
        Kind.TIMESTAMP: f"add_seconds({cell}, {seconds})",
    }[column.type.kind]
    # Two loads may well fall on one day, but not on one instant or one number.
    is_strict = is_zero and column.type.kind != Kind.DATE
    overtaken = f"{other}.{LOAD} = 1 and {earlier} {'>=' if is_strict else '>'} {cell if is_zero else latest}"
    in_order = f"not exists {other} in {spelling.name(table.path[-1])} where {overtaken}"
    _add_rule(table, "rows arrive in order", f"{row}.{LOAD} = 2 implies {in_order}")
    if today and column.type.kind != Kind.NUMBER:
        day = today if column.type.kind == Kind.DATE else f"{today} 00:00:00"
        _add_rule(table, "load 2 arrives today", f"{row}.{LOAD} = 2 implies {latest} >= {day}")
    late = "" if is_zero else f", at most {stated['late_by']} late"
    return f"rows of {source.label} arrive in the order of {column.name}{late}"
