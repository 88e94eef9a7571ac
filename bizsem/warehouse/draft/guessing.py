"""What a table's rows suggest beyond what it declares. Each suggestion is marked as a guess."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from fractions import Fraction
from typing import Any

from bizsem.ir.schema import FLOAT_DIGITS
from bizsem.ir.types import Kind
from bizsem.warehouse.data.stored import Workspace, loosely
from bizsem.warehouse.draft import sql_types
from bizsem.warehouse.draft.model import DraftColumn, DraftTable, ForeignKey, Names
from bizsem.warehouse.draft.spelling import singular

MOST_VALUES, LEAST_REPEATS, LONGEST_VALUE = 12, 3, 60
_LEAST_ROWS_FOR_A_PAIR = 10
_YEARS_BACK, _YEARS_AHEAD = 1, 10
_AGGREGATES_AT_ONCE = 200
_IDENTIFIES = re.compile(r"(^|[_ ])(?i:id|key|code|no|number|uuid|sku)$|[a-z]I[Dd]$")
# What every value of a text column must look like, how to read it, and what it then is.
_IN_TEXT = (
    (r"\d{4}-\d\d-\d\d", "TRY_CAST({} AS DATE)", sql_types.DATE),
    (r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?Z?)?", "TRY_CAST({} AS TIMESTAMP)", sql_types.TIMESTAMP),
)
_IN_SPREADSHEETS = (
    (r"-?(0|[1-9]\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?", "TRY_CAST(replace(replace({}, '.', ''), ',', '.') AS DOUBLE)"),
    (r"-?(0|[1-9]\d*|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?", "TRY_CAST(replace({}, ',', '') AS DOUBLE)"),
)


@dataclass(frozen=True)
class TableData:
    workspace: Workspace
    relation: str
    declares_nulls: bool

    def measure(self, aggregates: Sequence[str]) -> list[Any]:
        found: list[Any] = []
        for start in range(0, len(aggregates), _AGGREGATES_AT_ONCE):
            batch = ", ".join(aggregates[start : start + _AGGREGATES_AT_ONCE])
            found += self.workspace.rows(f"SELECT {batch} FROM {self.relation}")[0]
        return found

    def each(self, columns: Sequence[DraftColumn], aggregate: str) -> list[tuple[DraftColumn, Any]]:
        """The aggregate of every column, whose cell stands for @ in it."""
        return list(zip(columns, self.measure([aggregate.replace("@", c.cell) for c in columns]), strict=True))


def _readable(table: DraftTable, *kinds: Kind) -> list[DraftColumn]:
    return [column for column in table.columns.values() if column.cell and (not kinds or column.type.kind in kinds)]


def guess_types(table: DraftTable, rows: TableData, in_text: bool, is_csv: bool) -> None:
    """Dates and numbers that are kept as text."""

    def all_like(form: str, reading: str) -> list[DraftColumn]:
        texts = [column for column in _readable(table) if column.type == sql_types.TEXT and column.values is None]
        test = f"bool_and(regexp_full_match(@, '{form}') AND {reading.format('@')} IS NOT NULL) FILTER (@ IS NOT NULL)"
        return [column for column, holds in rows.each(texts, test) if holds]

    for form, reading, type_ in _IN_TEXT if in_text else ():
        for column in all_like(form, reading):
            column.type, column.cell, column.guesses = type_, reading.format(column.cell), ["type"]
    if is_csv:
        readings = [(column, reading) for form, reading in _IN_SPREADSHEETS for column in all_like(form, reading)]
        for column, reading in readings:
            if sum(other is column for other, _ in readings) > 1:
                column.notes = ["numbers, but is the mark in them decimal, or between thousands?"]
            else:
                column.type, column.cell = sql_types.FLOAT, reading.format(column.cell)
        _tell_decimals_from_floats(table, rows)


def _tell_decimals_from_floats(table: DraftTable, rows: TableData) -> None:
    """A file's digits are exact, unless they are so many that a program printed a float."""
    numbers = [column for column in _readable(table, Kind.NUMBER) if column.type.is_float]
    digits = r"length(trim(regexp_replace(CAST(@ AS VARCHAR), 'e.*|\D', '', 'g'), '0'))"
    for column, most in rows.each(numbers, f"max({digits})"):
        if (most or 0) <= FLOAT_DIGITS:
            column.type = sql_types.DECIMAL


def guess_links(data: Mapping[DraftTable, TableData]) -> None:
    """Keys and references, for tables that have none. Names propose them, and the rows must bear them out."""
    for table, rows in data.items():
        if not table.key and (key := next((k for k in _likely_keys(table, data) if _is_key(table, k, rows)), None)):
            table.key, table.is_key_guessed = key, key not in table.unique
            table.unique = [names for names in table.unique if set(names) != set(key)]
            for name in key:
                table[name].nullable = False
    for table in (table for table in data if not table.references):
        for column in _readable(table, Kind.NUMBER, Kind.TEXT):
            targets = [
                each for each in data if _may_refer(table, column, each) and _is_within(data, table, column, each)
            ]
            if len(targets) == 1:
                table.references.append(ForeignKey((column.name,), targets[0].path, targets[0].key, targets[0]))
                column.guesses.append("reference")


def _names_for_rows_of(table: DraftTable) -> set[str]:
    noun = loosely(re.sub(r"^(dim|fct|fact|stg|raw|tbl)_", "", table.path[-1].lower()))
    return {stem + end for stem in (noun, singular(noun)) for end in ("id", "key", "code", "no", "number")}


def _likely_keys(table: DraftTable, tables: Mapping[DraftTable, TableData]) -> Iterator[Names]:
    columns = [column for column in _readable(table) if column.type.kind != Kind.BOOL and not column.type.scale]
    own = {"id", *_names_for_rows_of(table)}
    others = {name for other in tables if other is not table for name in _names_for_rows_of(other)}
    yield from ((column.name,) for column in columns if loosely(column.name) in own)
    leading = [column for column in list(table.columns.values())[:2] if column in columns]
    if leading and _IDENTIFIES.search(leading[0].name) and loosely(leading[0].name) not in others:
        yield (leading[0].name,)
    # Two columns that are nearly unique alone would pass for a key by chance.
    if len(leading) == 2 and all(
        repeats for _, repeats in tables[table].each(leading, "count(*) >= 2 * count(DISTINCT @)")
    ):
        yield leading[0].name, leading[1].name


def _is_key(table: DraftTable, names: Names, rows: TableData) -> bool:
    if rows.declares_nulls and any(table[name].nullable for name in names):
        return False
    cells = [table[name].cell for name in names]
    given = " AND ".join(f"{cell} IS NOT NULL" for cell in cells)
    total, distinct = rows.measure(["count(*)", f"count(DISTINCT row({', '.join(cells)})) FILTER ({given})"])
    return bool(total == distinct >= (1 if len(names) == 1 else _LEAST_ROWS_FOR_A_PAIR))


def _may_refer(table: DraftTable, column: DraftColumn, target: DraftTable) -> bool:
    if len(target.key) != 1 or (target is table and table.key == (column.name,)):
        return False
    key, name = target[target.key[0]], loosely(column.name)
    if target is table:
        is_named = name.startswith("parent")
    else:
        is_same = name == loosely(key.name) and name != "id" and table.key != (column.name,)
        is_named = (
            is_same or name == singular(loosely(target.path[-1])) or name.endswith((*_names_for_rows_of(target),))
        )
    return is_named and bool(key.cell) and key.type.kind == column.type.kind


def _is_within(
    data: Mapping[DraftTable, TableData], table: DraftTable, column: DraftColumn, target: DraftTable
) -> bool:
    as_text = "CAST({} AS VARCHAR)" if column.type.kind == Kind.TEXT else "{}"
    mine, theirs = as_text.format(column.cell), as_text.format(target[target.key[0]].cell)
    found = f"bool_and({mine} IN (SELECT {theirs} FROM {data[target].relation})) FILTER ({column.cell} IS NOT NULL)"
    return bool(data[table].measure([found])[0])


def guess_columns(table: DraftTable, rows: TableData) -> Iterator[tuple[str, date]]:
    """Sets NULLs, lists and ranges, and yields the latest day of each column that has days."""
    (total,) = rows.measure(["count(*)"])
    if not rows.declares_nulls:
        for column, count in rows.each([c for c in _readable(table) if c.nullable], "count(@)"):
            if count == total > 0:
                column.nullable = False
                column.guesses.append("never null")
    linking = table.linking_columns()
    free = [column for column in _readable(table) if column.values is None and column.name not in linking]
    # A rule may name a value that no row has yet.
    in_rules = {name for rule in table.rules for name in rule.columns}
    _guess_values([column for column in free if column.type == sql_types.TEXT and column.name not in in_rules], rows)
    numbers = [c for c in free if c.type.kind == Kind.NUMBER and not c.range and not _IDENTIFIES.search(c.name)]
    for column, (low, high) in rows.each(numbers, "row(min(@) FILTER (isfinite(@)), max(@) FILTER (isfinite(@)))"):
        if low is not None:
            _guess_number_range(column, Fraction(low), Fraction(high))
    days = "row(min(CAST(@ AS DATE)) FILTER (isfinite(@)), max(CAST(@ AS DATE)) FILTER (isfinite(@)))"
    for column, (first, last) in rows.each([c for c in free if c.type.kind in (Kind.DATE, Kind.TIMESTAMP)], days):
        # Years such as 1 and 9999 stand for "always", and say nothing of the range.
        if isinstance(first, date) and isinstance(last, date) and 1000 < first.year <= last.year < 2900:
            yield f"{table.name}.{column.name}", last
            if not column.range:
                _guess_day_range(column, first.year - _YEARS_BACK, last.year + _YEARS_AHEAD)


def _guess_values(texts: list[DraftColumn], rows: TableData) -> None:
    few = [column for column, rough in rows.each(texts, "approx_count_distinct(@)") if rough <= 2 * MOST_VALUES]
    for column, (count, values) in rows.each(few, "row(count(@), list(DISTINCT @) FILTER (@ IS NOT NULL))"):
        is_short = values and len(values) <= MOST_VALUES and max(map(len, values)) <= LONGEST_VALUE
        if is_short and count >= LEAST_REPEATS * len(values):
            column.values = sorted(values)
            column.guesses.append("values")


def _guess_number_range(column: DraftColumn, low: Fraction, high: Fraction) -> None:
    """From zero, unless a value is negative, to a power of ten with room to spare."""
    assert column.type.capacity is not None
    end = min(10 ** len(str(int(2 * max(-low, high)))), column.type.capacity[1])
    if max(-low, high) <= end:
        column.range = -end if low < 0 else 0, end
        column.guesses.append("range")


def _guess_day_range(column: DraftColumn, first_year: int, last_year: int) -> None:
    low, high = date(first_year, 1, 1), date(last_year, 12, 31)
    column.range = low, high
    if resolution := column.type.resolution:
        column.range = datetime.combine(low, time.min), resolution.floor(datetime.combine(high, time.max))
    column.guesses.append("range")
