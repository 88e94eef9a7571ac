"""A schema for comparing queries. It is read once, and only the tables that a pair names are drafted and compiled."""

from __future__ import annotations

import contextlib
import copy
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bizsem.base.diagnostics import Source, UsageError, usage_error
from bizsem.base.files import FileTooLarge, UnreadableFile, read_text
from bizsem.base.recent import RecentlyUsed
from bizsem.evidence.schema_spec import SchemaSpec, declared_tables
from bizsem.ir.collations import Collation, collation_named
from bizsem.ir.policy import PolicyFile
from bizsem.language.compile.tables import table_name
from bizsem.sql.dialects import dialect_named
from bizsem.warehouse.draft import filling, shards, sqlite_schema
from bizsem.warehouse.draft.checks import apply_checks
from bizsem.warehouse.draft.collated import respect_collations
from bizsem.warehouse.draft.ddl import read_ddl
from bizsem.warehouse.draft.ddl_excerpt import Excerpts
from bizsem.warehouse.draft.ddl_text import guess_dialect
from bizsem.warehouse.draft.drafting import MOST_DDL_BYTES, drop_faulty_rules
from bizsem.warehouse.draft.model import DraftTable, Findings, tables_called
from bizsem.warehouse.draft.structure import settle
from bizsem.warehouse.draft.unsaid import constraints_of, tables_named
from bizsem.warehouse.draft.writing import rule_lines, table_lines

_SOURCES = "a schema is a file of CREATE TABLE statements, or a SQLite database"
_MOST_SPECS = 4  # `score` asks for one pair's several times
_DEFAULT_COLLATIONS = {"mysql": "utf8mb4_general_ci", "tsql": "SQL_Latin1_General_CP1_CI_AS"}
_NULLS_ARE_EQUAL = re.compile(r"NULLS\s+NOT\s+DISTINCT", re.I)


def read_schema(
    path: Path, dialect: str | None = None, known: RecentlyUsed[DeclaredSchema] | None = None
) -> DeclaredSchema:
    """`dialect` is that of the queries, which the DDL may or may not share. Raises UsageError.

    `known` keeps scripts by their text, so that one is parsed only once.
    """
    if sqlite_schema.is_database(path):
        return DeclaredSchema(sqlite_schema.ddl_of(path), "sqlite", path)
    try:
        source = Source(str(path), read_text(path, MOST_DDL_BYTES))
    except UnreadableFile as reason:
        hint = "dump the schema alone, without its rows" if isinstance(reason, FileTooLarge) else _SOURCES
        raise usage_error(f"cannot read {path}: {reason}", hint if path.exists() else None) from None
    if known is None:
        return _in_any_dialect(source, dialect)
    return known.made((source, dialect), lambda: _in_any_dialect(source, dialect))


def _in_any_dialect(source: Source, dialect: str | None) -> DeclaredSchema:
    *likelier, last = _dialects(source.text, dialect)
    for each in likelier:
        with contextlib.suppress(UsageError):
            return DeclaredSchema(source, each)
    return DeclaredSchema(source, last)


def default_collation(dialect: str) -> Collation | None:
    """None if it ignores nothing."""
    return collation_named(_DEFAULT_COLLATIONS[dialect]) if dialect in _DEFAULT_COLLATIONS else None


def _dialects(ddl: str, of_queries: str | None) -> list[str]:
    """Only DDL that looks like Oracle's is read so, since there alone a DATE has a time of day."""
    guessed = guess_dialect(ddl)
    if of_queries in (None, "duckdb"):
        return [guessed]
    is_shared = guessed == "postgres" or (of_queries, guessed) == ("sqlite", "mysql")
    if guessed == "mysql" and dialect_named(of_queries).quotes == "``":  # backticks alone are then no sign
        is_shared = guess_dialect(ddl.replace("`", "")) != "mysql"
    if of_queries == "oracle":
        is_shared = bool(re.search(r"\bNUMBER\b", ddl, re.I))
    return list(dict.fromkeys((of_queries, guessed) if is_shared else (guessed, of_queries)))


class DeclaredSchema:
    """Raises UsageError if the DDL cannot be read. `file` is a SQLite database whose rows settle its columns' types."""

    def __init__(self, source: Source, dialect: str | None = None, file: Path | None = None) -> None:
        self.name, self.dialect = source.name, dialect_named(dialect or guess_dialect(source.text)).name
        self.source = source
        self._excerpts, self._file = Excerpts(source), file
        self._tables = [] if self._excerpts.table_names else read_ddl(source, self.dialect).tables
        self.table_names = self._excerpts.table_names or tuple(table.path[-1] for table in self._tables)
        if not self.table_names:
            raise usage_error(f"{source.name} has no CREATE TABLE statement with columns", _SOURCES)
        self._specs = RecentlyUsed[SchemaSpec](_MOST_SPECS)
        self._collation = default_collation(self.dialect)
        self._nulls_are_equal = self.dialect in ("tsql", "oracle") or bool(_NULLS_ARE_EQUAL.search(source.text))

    def spec(self, *queries: str, policy: Sequence[PolicyFile] = ()) -> SchemaSpec:
        """Raises PolicyError if the policy does not fit, and UsageError for a fault in a long script's tables."""
        return self._specs.made((queries, tuple(policy)), lambda: self._spec(queries, policy))

    def _spec(self, queries: Sequence[str], policy: Sequence[PolicyFile]) -> SchemaSpec:
        text = "\n".join([*queries, *(file.source.text for file in policy)]).lower()
        known = self._tables or read_ddl(self._excerpts.about(text), self.dialect).tables
        named = tables_named(text, (each.path[-1].lower() for each in known))
        copies = copy.deepcopy(_with_parents([each for each in known if each.path[-1].lower() in named], known))
        copies, shard_notes = shards.merged(copies, text)
        for table in copies:
            filling.narrow_structs(table, text)
        forms = [sqlite_schema.retype(each, self._file) if self._file else {} for each in copies]
        if self.dialect == "sqlite" and not policy:  # a policy's rules may need the timestamps
            for table, found in zip(copies, forms, strict=True):
                found |= sqlite_schema.retype_as_compared(table, queries)
        findings = Findings(list(copies), self.dialect)
        lines = drafted_lines(findings, "\n".join(queries), policy, self._collation)
        tables = findings.tables
        for table in tables if self._nulls_are_equal else ():
            filling.keep_nulls_apart(table, self.dialect)
        notes = [*shard_notes, *((table, note) for table in tables for note in _notes(table))]
        return replace(
            SchemaSpec.compiled(Path(self.name).name, "\n".join(lines) + "\n", policy),
            constraints=tuple(each for table in tables for each in constraints_of(table, self.dialect, text)),
            collation=self._collation,
            forms={(t.name, c): form for t, found in zip(copies, forms, strict=True) for c, form in found.items()},
            notes=tuple((table.name, note) for table, note in notes),
            table_names=self.table_names,
        )


def _with_parents(named: Sequence[DraftTable], known: Sequence[DraftTable]) -> list[DraftTable]:
    """Parents come first, as far as cycles allow."""
    seen, ordered, pending = set[DraftTable](), list[DraftTable](), [(table, False) for table in reversed(named)]
    while pending:
        table, is_ready = pending.pop()
        if is_ready:
            ordered.append(table)
        elif table not in seen:
            seen.add(table)
            parents = [each for reference in table.references for each in tables_called(reference.target_path, known)]
            pending += [(table, True), *((parent, False) for parent in reversed(parents))]
    return ordered


def drafted_lines(
    findings: Findings, queries: str, policy: Sequence[PolicyFile], collation: Collation | None
) -> list[str]:
    """A policy for tables whose rows must load into the real ones."""
    for table in findings.tables:
        computed = {check.value_of.lower() for check in table.checks if check.is_computed}
        for folded, column in table.columns.items():
            if column.sql_type or folded not in computed:
                filling.give_values(column, queries)
        filling.keep_odd_indexes(table)
    filling.match_kinds(findings.tables)
    names = _adopt_spellings(findings.tables, policy)
    stated = {table: list(table.references) for table in findings.tables}
    settle(findings)
    tables = findings.tables
    for table in tables:
        table.name = names.get(table, table.name)
    for table in tables:
        apply_checks(table)
        respect_collations(table, collation)
    drop_faulty_rules(tables)
    lines = [line for table in tables for line in table_lines(table) if not line.startswith("#")]
    lines += [line for *_, line in rule_lines(tables)]
    return lines + [line for table in tables for line in filling.loose_reference_rules(table, stated[table], tables)]


def _adopt_spellings(tables: Sequence[DraftTable], policy: Sequence[PolicyFile]) -> dict[DraftTable, str]:
    """SQL ignores case and a policy does not, so columns take the policy's spelling. Returns its names for tables."""
    names = {}
    for node in declared_tables(policy):
        for table in tables_called([part.name for part in node[0]], tables)[:1]:
            names[table] = table_name(node)
            for name in (column[0].name for column in node.all("column")):
                if column := table.column(name):
                    column.name = name
    return names


def _notes(table: DraftTable) -> Iterator[str]:
    for omission in table.omissions:
        if omission.is_alteration:
            yield f"The schema's {omission.what} was not applied to {table.name}."
