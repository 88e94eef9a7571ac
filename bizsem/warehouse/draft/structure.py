"""Choose tables and name them, and keep the keys and references that a policy can state. The rest become comments."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from bizsem.base.diagnostics import suggest, usage_error
from bizsem.ir.types import Kind
from bizsem.warehouse.draft.model import DraftTable, Findings, ForeignKey, Names, tables_called
from bizsem.warehouse.draft.spelling import is_writable

MOST_TABLES, MOST_COLUMNS = 500, 20_000
_MOST_NAME_PARTS = 3
_UNWRITABLE = "a policy cannot spell its name"
PICK_TABLES = "pick those that your metric and queries read, with --table"


def choose_tables(findings: Findings, wanted: Sequence[str]) -> None:
    tables = findings.tables
    chosen = [] if wanted else [table for table in tables if not table.is_derived] or tables
    for name in wanted:
        found = [table for table in tables if str(table).lower() == name.lower()]
        if not (found := found or tables_called(name.split("."), tables)):
            known = (str(table) if "." in name else table.path[-1] for table in tables)
            raise usage_error(f"there is no table {name}", suggest(name, known, "tables"))
        chosen += found
    findings.tables = [table for table in tables if table in chosen]
    if len(findings.tables) > MOST_TABLES:
        raise usage_error(f"{len(findings.tables):,} tables exceed the limit of {MOST_TABLES}", PICK_TABLES)


def settle(findings: Findings) -> None:
    if (count := sum(len(table.columns) for table in findings.tables)) > MOST_COLUMNS:
        raise usage_error(f"{count:,} columns exceed the limit of {MOST_COLUMNS:,}", PICK_TABLES)
    kept: dict[Names, DraftTable] = {}
    for table in findings.tables:
        table.path = table.path[-_MOST_NAME_PARTS:]
        _drop_unwritable_columns(table)
        folded = tuple(part.lower() for part in table.path)
        if not all(map(is_writable, table.path)):
            findings.notes.append(f"not drafted: the table {table} ({_UNWRITABLE})")
        elif folded in kept or not table.columns:
            why = "another has the same name" if table.columns else "it has no columns that a policy can name"
            findings.notes.append(f"not drafted: the table {table} ({why})")
        else:
            kept[folded] = table
    findings.tables = list(kept.values())
    _name_tables(findings.tables)
    for table in findings.tables:
        _settle_identities(table)
    for table in findings.tables:
        _settle_references(table, findings.tables)


def _drop_unwritable_columns(table: DraftTable) -> None:
    for folded, column in list(table.columns.items()):
        if not is_writable(column.name):
            table.leave_out(f"the column {column.name}", _UNWRITABLE)
            del table.columns[folded]


def _name_tables(tables: list[DraftTable]) -> None:
    counts = Counter(table.path[-1].lower() for table in tables)
    taken = {name for name, count in counts.items() if count == 1}
    for table in tables:
        table.name = table.path[-1]
        if counts[table.name.lower()] > 1:
            table.name = "_".join(table.path)
            while table.name.lower() in taken:
                table.name += "_"
            taken.add(table.name.lower())


def _resolved(table: DraftTable, names: Names) -> Names | None:
    """As the columns spell them; None unless a policy can read them all."""
    columns = [table.column(name) for name in names]
    readable = tuple(dict.fromkeys(column.name for column in columns if column and column.type.kind != Kind.NULL))
    return readable if len(readable) == len(names) else None


def _settle_identities(table: DraftTable) -> None:
    unreadable = "a policy cannot read all of these as columns"
    declared, table.key = table.key, _resolved(table, table.key) or ()
    if declared and not table.key:
        table.leave_out(f"PRIMARY KEY ({', '.join(declared)})", unreadable)
    for name in declared:
        if column := table.column(name):
            column.nullable = False
    stated, table.unique = table.unique, []
    for names in stated:
        if not (resolved := _resolved(table, names)):
            table.leave_out(f"UNIQUE ({', '.join(names)})", unreadable)
        elif set(resolved) not in map(set, [table.key, *table.unique]):
            table.unique.append(resolved)


def _settle_references(table: DraftTable, tables: list[DraftTable]) -> None:
    stated, table.references = table.references, []
    for reference in stated:
        found = tables_called(reference.target_path, tables)
        found = [each for each in found if len(found) > 1 and each.path[:-1] == table.path[:-1]] or found
        if len(found) == 1:
            fault = _link(table, reference, found[0])
        else:
            fault = "several tables have that name" if found else "that table is not in this draft"
        if fault:
            table.leave_out(f"({', '.join(reference.columns)}) REFERENCES {'.'.join(reference.target_path)}", fault)
        elif reference not in table.references:
            table.references.append(reference)


def _link(table: DraftTable, reference: ForeignKey, target: DraftTable) -> str | None:
    """Why the reference cannot be stated, if it cannot."""
    mine, theirs = _resolved(table, reference.columns), _resolved(target, reference.target_columns or target.key)
    if not mine or theirs is None:
        return "a policy cannot read all of its columns"
    if len(mine) != len(theirs) or set(theirs) not in map(set, [target.key, *target.unique]):
        return f"it does not lead to a key of {target}"
    for one, other in zip(mine, theirs, strict=True):
        if table[one].type.kind != target[other].type.kind:
            return f"{one} is {table[one].type.kind}, but {other} is {target[other].type.kind}"
    reference.columns, reference.target_columns = mine, theirs
    reference.target, reference.target_path = target, target.path
    return None
