"""From a source to the text of a policy, which is compiled before anyone sees it."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from bizsem.base.diagnostics import PolicyError, Source, usage_error
from bizsem.base.files import FileTooLarge, UnreadableFile, database_kind, os_reason, read_text
from bizsem.ir.policy import PolicyFile
from bizsem.language.compile import compile_files
from bizsem.language.compile.loader import MOST_BYTES
from bizsem.language.formatter import format_source
from bizsem.sql.dialects import DIALECTS, dialect_named
from bizsem.warehouse.draft.checks import CANNOT_BE_SAID, apply_checks
from bizsem.warehouse.draft.ddl import read_ddl
from bizsem.warehouse.draft.ddl_text import guess_dialect
from bizsem.warehouse.draft.model import DraftTable, Findings
from bizsem.warehouse.draft.spelling import comment
from bizsem.warehouse.draft.starter import starter_lines
from bizsem.warehouse.draft.structure import PICK_TABLES, choose_tables, settle
from bizsem.warehouse.draft.writing import guessed_lines, rule_lines, table_lines

MOST_DDL_BYTES = 10_000_000
STARTER_HEADING = "# A metric to make your own. It works as it is once the lines below lose their #."
SEMANTIC_MANIFEST = "semantic_manifest.json"
_DATA_FILE = re.compile(r".*\.([ct]sv(\.gz)?|parquet)", re.I)
_SOURCES = (
    "init reads CREATE TABLE statements, a DuckDB or SQLite file, CSV or Parquet files, "
    f"or dbt's catalog.json or {SEMANTIC_MANIFEST}"
)


@dataclass(frozen=True)
class DraftedPolicy:
    text: str
    tables: int
    guesses: int
    left_out: int
    # Of a semantic layer: how many of how many metrics were drafted, and all that was not.
    metrics: tuple[int, int] | None = None
    omitted: tuple[str, ...] = ()


def draft_policy(path: Path, dialect: str | None = None, tables: Sequence[str] = ()) -> DraftedPolicy:
    """`tables` names those to draft; with none, all are. Raises `UsageError` if the source cannot be read."""
    from bizsem.warehouse.draft.dbt_catalog import find_catalog, read_catalog  # slow, and `compare` needs no dbt

    if dialect is not None:
        dialect_named(dialect)
    name = Path(os.path.abspath(path)).name  # noqa: PTH100 (links keep their own names)
    try:
        if name.lower().endswith(SEMANTIC_MANIFEST):
            return _draft_layer(path, dialect, tables)
        if catalog := find_catalog(path):
            return _draft(read_catalog(catalog, dialect), catalog.name, tables)
        if not _holds_data(path):
            return draft_from_ddl(Source(str(path), read_text(path, MOST_DDL_BYTES)), dialect, tables)
    except UnreadableFile as error:
        hint = "dump the schema alone, without its rows" if isinstance(error, FileTooLarge) else None
        raise usage_error(f"cannot read {path}: {error}", hint or (_SOURCES if path.exists() else None)) from None
    except OSError as error:
        raise usage_error(f"cannot read {path}: {os_reason(error)}") from None
    if dialect is not None:
        raise usage_error(f"--dialect is for DDL and dbt catalogs, but {path} holds data")
    from bizsem.warehouse.draft.stored import read_stored

    return _written(*read_stored(path, tables), name)


def draft_from_ddl(source: Source, dialect: str | None = None, tables: Sequence[str] = ()) -> DraftedPolicy:
    findings = read_ddl(source, dialect_named(dialect or guess_dialect(source.text)).name)
    if not findings.tables:
        raise usage_error(f"{source.name} has no CREATE TABLE statement with columns", _SOURCES)
    return _draft(findings, Path(source.name).name, tables)


def _holds_data(path: Path) -> bool:
    if not path.is_file():
        return path.is_dir()
    return bool(database_kind(path) or _DATA_FILE.fullmatch(path.name))


def _draft(findings: Findings, origin: str, wanted: Sequence[str]) -> DraftedPolicy:
    choose_tables(findings, wanted)
    settle(findings)
    for table in findings.tables:
        apply_checks(table)
    return _written(findings, {}, origin)


def _draft_layer(path: Path, dialect: str | None, wanted: Sequence[str]) -> DraftedPolicy:
    from bizsem.warehouse.draft.dbt_catalog import find_catalog, read_catalog
    from bizsem.warehouse.draft.semantic import import_layer, read_layer

    layer = read_layer(path)
    if not layer.metrics:
        hint = "to draft its tables alone, pass the folder or catalog.json"
        raise usage_error(f"{path} defines no metric", hint)
    if (catalog := find_catalog(path.parent)) is None:
        raise usage_error(
            f"there is no catalog.json beside {path}, for the columns' types", "`dbt docs generate` writes it"
        )
    findings = read_catalog(catalog, dialect)
    findings.notes = []  # they are about sources, which the layer does not read
    dialect = next(word for word in findings.read_as.split() if word in DIALECTS)
    imported = import_layer(layer, findings, dialect, wanted, _compile)
    if not imported.metrics:
        raise usage_error(f"no metric of {path} can be drafted", f"not drafted: {imported.omitted[0]}")
    findings.read_as = f"a dbt semantic layer over {findings.read_as}"
    findings.notes += [f"not drafted: {each}" for each in imported.omitted]
    has_instants = any(
        each.type.spelling.startswith("timestamptz") for t in findings.tables for each in t.columns.values()
    )
    zone = ['reporting zone "UTC" # guess: the zone of the warehouse\'s sessions'] if has_instants else []
    tables = _laid_out(findings, path.name, [*zone, *imported.lines], len(zone))
    counts = len(imported.metrics), len(layer.metrics)
    return _checked(replace(tables, metrics=counts, omitted=tuple(imported.omitted)), tables.text)


def _written(findings: Findings, last_days: dict[str, date], origin: str) -> DraftedPolicy:
    if not findings.tables:
        raise usage_error(f"no table of {origin} can be drafted", findings.notes[0] if findings.notes else None)
    tables = _laid_out(findings, origin)
    starter = _formatted(list(starter_lines(findings.tables, last_days)))
    commented = "".join(f"# {line}".rstrip() + "\n" for line in starter.split("\n")[:-1])
    draft = replace(tables, text=f"{tables.text}\n{STARTER_HEADING}\n\n{commented}")
    return _checked(draft, f"{tables.text}\n{starter}")


def _laid_out(findings: Findings, origin: str, more: Sequence[str] = (), more_guesses: int = 0) -> DraftedPolicy:
    """The tables and their rules, followed by `more` lines."""
    tables = findings.tables
    drop_faulty_rules(tables)
    guesses = sum(map(guessed_lines, tables)) + more_guesses
    left_out = len(findings.notes) + sum(len(set(table.notes)) for table in tables)
    heading = [f"Drafted by bizsem init from {origin}, read as {findings.read_as}."]
    heading += ["Confirm or correct each line marked `guess`: checks try no data outside it."] * bool(guesses)
    body = [line for table in tables for line in table_lines(table)] + [line for *_, line in rule_lines(tables)]
    text = _formatted([*map(comment, heading + findings.notes), "", *body, *more])
    return DraftedPolicy(text, len(tables), guesses, left_out)


def _checked(draft: DraftedPolicy, policy: str) -> DraftedPolicy:
    if len(draft.text.encode()) > MOST_BYTES:
        raise usage_error(f"the draft would exceed a policy's limit of {MOST_BYTES:,} bytes", PICK_TABLES)
    try:
        _compile(policy)
    except PolicyError as error:
        raise AssertionError(f"the draft does not compile: {error.diagnostics[0].summary()}") from None
    return draft


def _formatted(lines: list[str]) -> str:
    return format_source(Source("draft", "\n".join(lines)))


def _compile(text: str) -> None:
    compile_files([PolicyFile(Source("draft", text), ())])


def drop_faulty_rules(tables: list[DraftTable]) -> None:
    """The compiler is the judge of what the language can say. Each rule is a line, so that a fault names it."""
    declarations = [line for table in tables for line in table_lines(table)]
    while rules := list(rule_lines(tables)):
        try:
            return _compile("\n".join([*(line for *_, line in rules), *declarations]))
        except PolicyError as error:
            faulty = {each.span.line for each in error.diagnostics if each.span and each.span.line <= len(rules)}
        if not faulty:
            break
        for table, rule, _ in (rules[line - 1] for line in sorted(faulty)):
            table.rules.remove(rule)
            table.unsaid.append(rule.check)
            table.leave_out(rule.check.as_written, CANNOT_BE_SAID)
    return None
