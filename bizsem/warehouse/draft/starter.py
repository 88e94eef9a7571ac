"""A metric, a revision and a request over the likeliest table, for the user to make their own."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import date

from bizsem.ir.types import Kind
from bizsem.warehouse.draft.model import DraftColumn, DraftTable
from bizsem.warehouse.draft.spelling import literal, name, row_name

_MONEY = re.compile("amount|total|revenue|price|value|net|gross|fee|cost|paid|charge|cents", re.I)
_IDENTIFIES = re.compile(r"(^|[_ ])(?i:id|key|no|number|code|year|zip)$|[a-z]I[Dd]$")
_SELLS = re.compile("order|sale|invoice|payment|transaction|charge|booking", re.I)
_HOUSEKEEPING = re.compile("^_|updat|modif|delet|load|sync|birth|due|expir|valid", re.I)
_STATE = re.compile("status|state", re.I)
_USUAL_DAY = date(2026, 3, 1)


def starter_lines(tables: list[DraftTable], last_days: dict[str, date]) -> Iterator[str]:
    """`last_days` holds the latest day in the data of each `table.column`."""
    table = max(tables, key=_promise)
    row, amount, moment, state = row_name(table.name), _amount(table), _moment(table), _state(table)
    metric = "revenue" if amount else "volume"
    if moment and moment.type.kind == Kind.TIMESTAMP:
        yield 'reporting zone "UTC"'
    yield f"metric {metric} {{"
    if state:
        yield f'choice statuses "Which rows count?" set of {name(table.name)}.{name(state.name)}'
    yield f"{'add' if amount else 'count'} {row} in {name(table.name)}"
    for clause, column, rest in (("where", state, " in statuses"), ("on", moment, ""), ("amount", amount, "")):
        if column:
            yield f"{clause} {row}.{name(column.name)}{rest}"
    yield "}"
    settings = f"statuses = [{', '.join(map(literal, state.values or ()))}]" if state else ""
    yield f"revision {metric} 1 {{ {settings} }}"
    day = _day(moment, last_days.get(f"{table.name}.{moment.name}")) if moment else None
    yield f"request {{ period = {day:%Y-%m} }}" if day and 1000 <= day.year < 9000 else "request {}"


def _promise(table: DraftTable) -> tuple[bool, ...]:
    amount, is_dated = _amount(table), bool(_moment(table))
    is_money = bool(amount and _MONEY.search(amount.name))
    return bool(amount) and is_dated, is_money, bool(_SELLS.search(table.name)), bool(amount), is_dated


def _amount(table: DraftTable) -> DraftColumn | None:
    linking = table.linking_columns()
    numbers = [
        column
        for column in table.columns.values()
        if column.type.kind == Kind.NUMBER and column.values is None
        if column.name not in linking and not _IDENTIFIES.search(column.name)
    ]

    def rank(column: DraftColumn) -> tuple[bool, ...]:
        return bool(_MONEY.search(column.name)), not re.search("tax|discount", column.name, re.I), column.type.scale > 0

    return max(numbers, key=rank, default=None)


def _moment(table: DraftTable) -> DraftColumn | None:
    moments = [column for column in table.columns.values() if column.type.kind in (Kind.DATE, Kind.TIMESTAMP)]
    return min(moments, key=lambda column: (bool(_HOUSEKEEPING.search(column.name)), column.nullable), default=None)


def _state(table: DraftTable) -> DraftColumn | None:
    listed = [column for column in table.columns.values() if column.type.kind == Kind.TEXT and column.values]
    return max(listed, key=lambda column: bool(_STATE.search(column.name)), default=None)


def _day(moment: DraftColumn, last_in_data: date | None) -> date:
    """One that the column can hold, or the check would be empty."""
    day = last_in_data or _USUAL_DAY
    if ends := ((moment.values[0],) * 2 if moment.values else moment.range):
        low, high = (date(end.year, end.month, end.day) for end in ends)
        return min(max(day, low), high)
    return day
