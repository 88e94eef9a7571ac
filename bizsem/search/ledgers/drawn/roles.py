"""What each column is for, where the standard is a gold query and there is no metric to say."""

from __future__ import annotations

from datetime import date
from functools import cached_property

from bizsem.ir import build
from bizsem.ir.nodes import Expr
from bizsem.ir.schema import Schema
from bizsem.ir.types import Kind
from bizsem.search.ledgers.drawn.palette import Palette
from bizsem.search.ledgers.roles import ColumnId, ColumnRoles, as_date, days_after


class PairRoles(ColumnRoles):
    """`read` is what the queries compute, as far as they could be lowered."""

    def __init__(self, palette: Palette, schema: Schema | None = None, read: Expr = build.ZERO) -> None:
        super().__init__(schema or palette.schema, [read])
        self._palette = palette

    @cached_property
    def amounts(self) -> set[ColumnId]:
        palette = self._palette
        numbers = (id_ for id_ in palette.read if self.column(id_).type.kind == Kind.NUMBER)
        return {id_ for id_ in numbers if not any(map(palette.is_label, palette.families[id_]))}

    @cached_property
    def families(self) -> dict[ColumnId, list[ColumnId]]:
        families = self._palette.families.items()
        return {
            id_: [m for m in its if self.column(m).type.kind == self.column(id_).type.kind] for id_, its in families
        }

    @cached_property
    def ignored(self) -> set[ColumnId]:
        return self._palette.columns.keys() - self._palette.varied

    @cached_property
    def window(self) -> tuple[date, date]:
        passing = (value for choices in self._palette.choices.values() for value in choices.passing)
        last = next((days_after(as_date(each), 35) for each in passing if isinstance(each, date)), self._palette.today)
        return days_after(last, -364), last
