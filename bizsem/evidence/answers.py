"""Read a query's rows as the metric's groups and values."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

from bizsem import zones
from bizsem.diagnostics import QueryError, query_error, suggest
from bizsem.engines import Prepared, ResultSet
from bizsem.evaluate import Group
from bizsem.ir.definition import Definition
from bizsem.ir.types import Kind, Type
from bizsem.values import GRAINS, Value, exact, listed, plural, start_of

Amount: TypeAlias = int | Decimal | float | None
Answer: TypeAlias = list[tuple[Group, Amount]]

_NUMERIC = re.compile(r'U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DECIMAL.*|DOUBLE|FLOAT|"?NULL"?')
_VALUE_HINT = "put the value last, or name its column with --value"
_GRAIN_FORMS = {
    "month": "a date, a timestamp or text like 2026-03",
    "quarter": "a date, a timestamp or text like 2026-Q1",
    "year": "a date, a timestamp or a number like 2026",
}


@dataclass(frozen=True)
class Shape:
    """Which of a query's columns hold what."""

    definition: Definition
    names: tuple[str, ...]
    groups: tuple[int, ...]
    value: int
    other_numbers: tuple[str, ...] = ()  # columns that may be the value, if that was only taken to be the last

    @classmethod
    def of(cls, query: Prepared, definition: Definition, value_column: str | None) -> Shape:
        names, by = tuple(name for name, _ in query.columns), definition.request.by
        positions = {name.lower(): at for at, name in reversed(list(enumerate(names)))}
        if value_column is not None and value_column.lower() not in positions:
            raise _wrong_shape(f"it has no column {value_column}", suggest(value_column, names, "columns"))
        value = len(names) - 1 if value_column is None else positions[value_column.lower()]
        named = {name: positions[name.lower()] for name in by if name.lower() in positions}
        if value in named.values():
            raise _wrong_shape(f"{names[value]} is a group, not the value", _VALUE_HINT)
        if not _NUMERIC.fullmatch(query.columns[value][1]):
            raise _wrong_shape(
                f"its value column {names[value]} is {query.columns[value][1]}, not a number", _VALUE_HINT
            )
        spare = [at for at in range(len(names)) if at != value and at not in named.values()]
        if len(named) + len(spare) < len(by):
            message = f"it has {plural(len(names), 'column')}, but needs {listed([*by, 'the value'])}"
            raise _wrong_shape(message, "select the group columns, then the value")
        groups = tuple(named[name] if name in named else spare.pop(0) for name in by)
        typed = [at for at in spare if "NULL" not in query.columns[at][1]]
        others = tuple(names[at] for at in typed if value_column is None and _NUMERIC.fullmatch(query.columns[at][1]))
        return cls(definition, names, groups, value, others)

    def read(self, rows: ResultSet) -> Answer:
        if not self.groups and len(rows) > 1:
            raise _wrong_shape(
                "it returns several rows, but the request asks for one total",
                "sum them up, or name the groups with --by",
            )
        return [(self._group(row), self._amount(row[self.value])) for row in rows]

    def _amount(self, cell: object) -> Amount:
        """In SQLite only values have types."""
        if cell is None or isinstance(cell, int | Decimal | float):
            return cell
        message = f"its value column {self.names[self.value]} holds {str(cell)[:40]!r}, which is not a number"
        raise _wrong_shape(message, _VALUE_HINT)

    def _group(self, row: Sequence[Any]) -> Group:
        labels = []
        for name, type_, at in zip(self.definition.request.by, self.definition.group_types, self.groups, strict=True):
            try:
                labels.append(_label(row[at], name, type_, self.definition.schema.zone))
            except (ValueError, TypeError, ArithmeticError):
                form = _GRAIN_FORMS.get(name, "a date" if name in GRAINS else str(type_.kind))
                raise _wrong_shape(
                    f"its column {self.names[at]} holds {str(row[at])[:40]!r}, which is not a {name}",
                    f"call the right column {name}, and make it {form}",
                ) from None
        return tuple(labels)

    def check_labels(self, answers: Sequence[Answer]) -> None:
        """A column that never holds any of a dimension's values is some other column; blaming it would be a guess."""
        for index, (name, type_) in enumerate(
            zip(self.definition.request.by, self.definition.group_types, strict=True)
        ):
            seen = [group[index] for answer in answers for group, _ in answer if group[index] is not None]
            if seen and type_.values and not set(seen) & set(type_.values):
                raise _wrong_shape(
                    f"its column {self.names[self.groups[index]]} holds {seen[0]!r}, which is not a {name}",
                    f"call the right column {name}; its values are {listed(map(str, type_.values[:8]))}",
                )


def _wrong_shape(message: str, hint: str | None) -> QueryError:
    return query_error(f"the result has the wrong shape: {message}", hint=hint)


def _label(cell: Any, name: str, type_: Type, zone: str) -> Value:
    if cell is None:
        return None
    match type_.kind:
        case Kind.DATE:
            return start_of(_day(cell, name, zone), name if name in GRAINS else "day")
        case Kind.TIMESTAMP:
            return (cell if isinstance(cell, datetime) else datetime.fromisoformat(cell)).replace(tzinfo=None)
        case Kind.NUMBER if not isinstance(cell, bool):
            return exact(Fraction(str(cell)))
        case Kind.BOOL if cell in (0, 1):
            return bool(cell)
        case Kind.TEXT | Kind.NULL if not isinstance(cell, date | list | dict | float):
            return str(cell)
    raise TypeError


def _day(cell: Any, grain: str, zone: str) -> date:
    if isinstance(cell, datetime):
        local = cell.astimezone(zones.load(zone)) if cell.tzinfo else cell
        return local.date() if local.time() == time.min else cell.date()  # a local midnight may come as an instant
    if isinstance(cell, date):
        return cell
    text = str(cell).strip()
    if grain == "year" and re.fullmatch("[0-9]{4}", text):
        return date(int(text), 1, 1)
    if grain == "quarter" and (match := re.fullmatch("([0-9]{4})[- ]?Q([1-4])", text, re.I)):
        return date(int(match[1]), 3 * int(match[2]) - 2, 1)
    if grain == "month" and (match := re.fullmatch("([0-9]{4})(?:[-/]([0-9]{1,2})|([0-9]{2}))", text)):
        return date(int(match[1]), int(match[2] or match[3]), 1)
    return datetime.fromisoformat(text).date()
