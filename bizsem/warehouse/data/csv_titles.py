"""Telling the title of a CSV file from rows of data that stand above its header.

A title is passed over, so a row that could be either counts as data, and its file is refused.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from enum import Enum, auto

from bizsem.warehouse.data.spellings import NULL_WORDS
from bizsem.warehouse.data.stored import loosely

_DATE = re.compile(r"\d{1,4}([-/.])(\d\d?|[a-z]{3})\1\d{1,4}([ T].*)?", re.IGNORECASE)
_NUMBER = re.compile(r"\W*\d[\W\d]*(e[-+]?\d+)?", re.IGNORECASE)


class _Shape(Enum):
    EMPTY = auto()
    NUMBER = auto()
    DATE = auto()
    WORDS = auto()


def _shape(cell: str) -> _Shape:
    cell = cell.strip()
    if cell in ("", "NA", "N/A", *NULL_WORDS):
        return _Shape.EMPTY
    if _DATE.fullmatch(cell):
        return _Shape.DATE
    return _Shape.NUMBER if _NUMBER.fullmatch(cell) else _Shape.WORDS


def _is_marked_as_title(cells: Sequence[str]) -> bool:
    return cells[0].startswith("#") or cells[0].rstrip().endswith(":")


class TableBody:
    """What the rows below a header are like. `expected` says of the policy's columns whether they may be NULL."""

    def __init__(self, header: Sequence[str], rows: Sequence[Sequence[str]], expected: Mapping[str, bool]) -> None:
        self._names = [loosely(name) for name in header]
        self._known = {*self._names, *map(loosely, expected)} - {""}
        self._shapes: list[set[_Shape]] = [set() for _ in header]
        self._texts: set[str] = set()
        # Order numbers are often written as #1001.
        self._rows_are_marked = any(len(row) > 1 and _is_marked_as_title(row) for row in rows)
        for row in rows:
            if list(map(loosely, row)) != self._names:
                self._texts.update(cell.strip() for cell in row if _shape(cell) is _Shape.WORDS)
                for seen, cell in zip(self._shapes, row, strict=False):
                    seen.add(_shape(cell))
        nullable = {loosely(name) for name, may_be_null in expected.items() if may_be_null}
        for name, seen in zip(self._names, self._shapes, strict=True):
            if name in nullable:
                seen.add(_Shape.EMPTY)

    def could_hold(self, cells: Sequence[str], previous: Sequence[str]) -> bool:
        """Whether a row above the header may be data. `previous` is the row before it."""
        if list(map(loosely, cells)) == self._names:
            return False
        if _is_marked_as_title(cells) and not self._rows_are_marked:
            return False
        shapes = list(map(_shape, cells))
        if self._is_like_the_rows(shapes) or self._has_own_header(shapes, previous):
            return True
        if cells[0].strip() in self._texts and _Shape.NUMBER in shapes:
            return True  # its label is one of the table's own values
        return _is_figures(shapes) or _continues_a_table(shapes, list(map(_shape, previous)))

    def _fits(self, shape: _Shape, column: int) -> bool:
        seen = self._shapes[column]
        if shape is _Shape.EMPTY:
            return shape in seen or not seen
        if seen <= {_Shape.EMPTY}:
            return shape is not _Shape.WORDS or bool(seen)
        return shape in seen or _Shape.WORDS in seen

    def _is_like_the_rows(self, shapes: list[_Shape]) -> bool:
        filled = [shape for shape in shapes if shape is not _Shape.EMPTY]
        width = len(self._names)
        if filled in ([], [_Shape.WORDS]):
            return False
        is_labelled = filled in ([_Shape.WORDS, _Shape.WORDS], [_Shape.WORDS, _Shape.DATE])
        is_stray_number = filled == [_Shape.WORDS, _Shape.NUMBER] and not self._holds_numbers(shapes)
        if len(shapes) < width and (len(filled) == 1 or is_labelled or is_stray_number):
            return False  # a date, or a label and its value
        padded = shapes + [_Shape.EMPTY] * width
        return all(self._fits(padded[column], column) for column in range(width))

    def _holds_numbers(self, shapes: list[_Shape]) -> bool:
        """Whether each number of a row stands over a column of numbers."""
        pairs = zip(shapes, self._shapes, strict=False)
        return all(_Shape.NUMBER in seen for shape, seen in pairs if shape is _Shape.NUMBER)

    def _has_own_header(self, shapes: list[_Shape], previous: Sequence[str]) -> bool:
        """As when two exports with different columns were joined."""
        if len(shapes) != len(previous) or not set(map(_shape, previous)) <= {_Shape.WORDS, _Shape.EMPTY}:
            return False
        under = {loosely(name): shape for name, shape in zip(previous, shapes, strict=True)}
        known = {name: shape for name, shape in under.items() if name in self._known and shape is not _Shape.EMPTY}
        if len(known) > 1:
            return True
        # One name may be a label, as in "Currency,EUR", so a number or a date must stand under it.
        return bool(set(known.values()) - {_Shape.WORDS})


def _continues_a_table(shapes: list[_Shape], before: list[_Shape]) -> bool:
    """Whether it follows names that are not known, or a row like itself. Two cells may be a label and its value."""
    filled = [column for column, shape in enumerate(shapes) if shape is not _Shape.EMPTY]
    if len(filled) < 3 or _Shape.NUMBER not in shapes or len(shapes) != len(before):
        return False
    return shapes == before or all(before[column] is _Shape.WORDS for column in filled)


def _is_figures(shapes: list[_Shape]) -> bool:
    """A title starts with words, or gives dates; it does not go from one figure to another."""
    return shapes[0] in (_Shape.NUMBER, _Shape.DATE) and _Shape.NUMBER in shapes[1:]
