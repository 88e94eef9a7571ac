"""Which rows and cells of a witness the two values depend on. Each is taken out or changed, and both are run again.

The changed ledgers need not be legal: they only show what is read, and none becomes a witness.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, NamedTuple

from bizsem.base.values import Value
from bizsem.evidence.causes import Idle, RowId
from bizsem.evidence.trials import Candidate, Trial
from bizsem.ir import rewrite
from bizsem.ir.ledger import Ledger, row_count
from bizsem.ir.schema import Column
from bizsem.ir.types import Kind
from bizsem.search.ledgers.repair import with_cells
from bizsem.search.ledgers.roles import ColumnId, Roles, as_date, cells_in, days_after
from bizsem.search.ledgers.sampling import made_up_text
from bizsem.search.shrink.witnesses import MOST_ROWS_SIFTED

_MOST_ROWS_CHANGED = 12
_MOST_OPTIONS = 4
_FAR_DAYS = 400


class _Probe(NamedTuple):
    ledger: Ledger
    row: RowId | None  # None for a day that is moved wherever it stands
    columns: tuple[ColumnId, ...] = ()  # none if the row is taken out


@dataclass(frozen=True)
class Sensitivity:
    idle: Idle
    suspects: frozenset[ColumnId]  # the difference goes with another value there, though something still counts
    surplus: frozenset[str]  # tables with a row that only the query's value depends on
    repriced: tuple[tuple[RowId, Trial], ...]  # the witness with another amount in one row


def sensitivity(candidate: Candidate, roles: Roles, witness: Trial) -> Sensitivity:
    ledger, read = witness.ledger, _columns_read(candidate)
    tables = candidate.tables_read
    probes = list(_removals(ledger, tables)) if row_count(ledger, tables) <= MOST_ROWS_SIFTED else []
    unread = {(table, at) for table in ledger.keys() - tables for at in range(len(ledger[table]))}
    if row_count(ledger, tables) <= _MOST_ROWS_CHANGED:
        probes += [*_changed_cells(roles, ledger, read), *_moved_days(roles, ledger, read)]
    tried = list(zip(probes, candidate.screen([each.ledger for each in probes]), strict=False))
    of_one_row = [(probe, trial) for probe, trial in tried if probe.row]
    as_they_are = _values(witness)
    telling = [probe for probe, trial in of_one_row if _values(trial) != as_they_are]
    amounts = {id_ for amount in roles.definition.amounts for id_ in cells_in(amount)}
    idle = Idle(
        frozenset(probe.row for probe, _ in of_one_row if probe.row) - {probe.row for probe in telling} | unread,
        _columns(probe for probe, _ in of_one_row) - _columns(telling) - amounts,
    )
    repriced = [(probe.row, trial) for probe, trial in tried if probe.row and _is_of_an_amount(roles, ledger, probe)]
    surplus = {
        probe.row[0] for probe, trial in tried if probe.row and not probe.columns and _is_surplus(trial, witness)
    }
    suspects = _columns(probe for probe, trial in tried if _is_cured(trial))
    return Sensitivity(idle, suspects, frozenset(surplus), tuple(repriced))


def _is_surplus(without_it: Trial, witness: Trial) -> bool:
    is_needless = without_it.expected.values == witness.expected.values and any(witness.expected.values.values())
    return is_needless and without_it.answer != witness.answer


def _columns(probes: Iterable[_Probe]) -> frozenset[ColumnId]:
    return frozenset(id_ for probe in probes for id_ in probe.columns)


def _is_of_an_amount(roles: Roles, ledger: Ledger, probe: _Probe) -> bool:
    """One that was zero would bring in another row."""
    assert probe.row
    table, at = probe.row
    return any(id_ in roles.amounts and ledger[table][at][id_[1]] for id_ in probe.columns)


def _is_cured(trial: Trial) -> bool:
    return not trial.differs and not trial.failure and any(trial.expected.values.values())


def _values(trial: Trial) -> tuple[object, ...]:
    amounts = [contribution.amount for contribution in trial.expected.contributions if contribution.amount != 0]
    return trial.failure, Counter(trial.answer), trial.expected.values, amounts


def _columns_read(candidate: Candidate) -> set[ColumnId]:
    tables, names = candidate.definition.schema.tables, candidate.query.facts.names
    named = ((table, name) for table in candidate.query.tables for name in tables[table].columns)
    return {
        *rewrite.columns_read(*candidate.definition.expressions),
        *(id_ for id_ in named if id_[1].lower() in names),
    }


def _removals(ledger: Ledger, tables: set[str]) -> Iterator[_Probe]:
    for table, rows in ledger.items():
        for at in range(len(rows) if table in tables else 0):
            yield _Probe({**ledger, table: [*rows[:at], *rows[at + 1 :]]}, (table, at))


def _changed_cells(roles: Roles, ledger: Ledger, read: set[ColumnId]) -> Iterator[_Probe]:
    """Keys and references stay, since a witness always shows them."""
    for table in roles.schema.tables.values():
        kept = {*table.key, *(name for reference in table.references for name in reference.columns)}
        columns = [each for each in table.columns.values() if (table.name, each.name) in read and each.name not in kept]
        for at, row in enumerate(ledger[table.name]):
            for column in columns:
                for value in _other_values(roles, column, row[column.name]):
                    changed = with_cells(ledger, {(table.name, at, column.name): value})
                    yield _Probe(changed, (table.name, at), ((table.name, column.name),))


def _moved_days(roles: Roles, ledger: Ledger, read: set[ColumnId]) -> Iterator[_Probe]:
    """A day that moves alone leaves its rate behind."""
    cells: dict[date, list[tuple[str, int, str]]] = {}
    for table, name in sorted(read):
        for at, row in enumerate(ledger[table]):
            if type(row[name]) is date:
                cells.setdefault(row[name], []).append((table, at, name))
    for day, places in cells.items():
        columns = tuple(dict.fromkeys((table, name) for table, _, name in places))
        for other in dict.fromkeys([roles.usual_day, *cells]) if len(places) > 1 else ():
            if other != day and all(roles.column(id_).admits(other) for id_ in columns):
                yield _Probe(with_cells(ledger, dict.fromkeys(places, other)), None, columns)


def _other_values(roles: Roles, column: Column, value: Any) -> list[Value]:
    options = [each for each in dict.fromkeys(_options(roles, column, value)) if each != value and column.admits(each)]
    return options[:_MOST_OPTIONS] + [None] * (column.nullable and value is not None)


def _options(roles: Roles, column: Column, value: Any) -> Iterator[Value]:
    kind = column.type.kind
    if column.type.values is not None or kind == Kind.BOOL:
        listed = column.type.values or (False, True)
        named = rewrite.constants(*roles.definition.expressions)
        yield from [each for each in listed if each in named][:2]
        yield from [each for each in listed if each not in named][:2]
        yield from listed
    elif kind == Kind.NUMBER:
        size = value or 100
        yield from (0, 1, 3 * size + 1, 100 if size > 0 else -100, -size, *(column.declared or ()))
    elif kind == Kind.TEXT:
        yield from (made_up_text(column, 1), made_up_text(column, 2))
        yield from (each for each in rewrite.constants(*roles.definition.expressions) if isinstance(each, str))
    elif kind in (Kind.DATE, Kind.TIMESTAMP):
        usual = roles.usual_day
        days = [
            usual,
            days_after(usual, -_FAR_DAYS),
            days_after(usual, _FAR_DAYS),
            days_after(as_date(value or usual), 1),
        ]
        days += map(as_date, column.declared or ())
        yield from days if kind == Kind.DATE else (datetime(day.year, day.month, day.day, 12) for day in days)
