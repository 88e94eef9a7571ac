"""Settling what 1.234 and 01/02/2026 mean: by the rest of the column, the rest of the table, or an option."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import cached_property

from bizsem.base.values import listed
from bizsem.ir.ledger_sql import literal
from bizsem.ir.schema import Column
from bizsem.ir.types import Kind
from bizsem.warehouse.data import spellings
from bizsem.warehouse.data.options import DataOptions
from bizsem.warehouse.data.stored import Workspace

_CENT_SIGNS = {"\N{CENT SIGN}", "\N{FULLWIDTH CENT SIGN}"}


class Ambiguous(Exception):
    def __init__(self, texts: str, why: str, hint: str) -> None:
        self.texts, self.why, self.hint = texts, why, hint  # `texts` is SQL that selects those in doubt


class Spelled:
    """A column of text that holds numbers, dates or booleans. Only its distinct unusual texts are examined."""

    def __init__(self, workspace: Workspace, relation: str, text: str, column: Column) -> None:
        self._workspace, self._relation = workspace, relation
        self.text, self.column = text, column
        self.styles = spellings.STYLES[column.type.kind]

    @cached_property
    def unusual(self) -> str | None:
        """The name of a table of the texts that are not plain, if there are any."""
        name = self._workspace.new_name()
        is_unusual = f"{spellings.plain('text', self.column)} IS NULL AND {spellings.has_value('trim(text)')}"
        texts = f"SELECT DISTINCT text FROM (SELECT {self.text} AS text FROM {self._relation}) WHERE {is_unusual}"
        ((count,),) = self._workspace.rows(f"CREATE TABLE {name} AS {texts}")
        return name if count else None

    @cached_property
    def readings(self) -> str:
        assert self.unusual
        name = self._workspace.new_name()
        self._workspace.rows(f"CREATE TABLE {name} AS {spellings.readings(self.unusual, self.column)}")
        return name

    @cached_property
    def possible(self) -> set[str]:
        """The styles that make sense of every text that any style does."""
        if not self.unusual:
            return set(self.styles)
        counts = dict(self._workspace.rows(f"SELECT style, count(*) FROM {self.readings} GROUP BY style"))
        ((readable,),) = self._workspace.rows(f"SELECT count(DISTINCT text) FROM {self.readings}")
        return {style for style in self.styles if counts.get(style, 0) == readable}

    def _under(self, styles: Collection[str]) -> str:
        return f"{self.readings} WHERE style IN ({', '.join(map(literal, sorted(styles)))})"

    def _doubtful(self, styles: Collection[str]) -> str | None:
        texts = f"SELECT text FROM {self._under(styles)} GROUP BY text HAVING min(meaning) <> max(meaning)"
        return texts if len(styles) > 1 and self._workspace.rows(f"{texts} LIMIT 1") else None

    def settled(self, neighbours: Iterable[Spelled], options: DataOptions) -> str:
        """SQL with one row (text, meaning, value, noisy) for each unusual text that has a meaning."""
        if self.column.type.kind == Kind.NUMBER:
            self._refuse_mixed_currencies()
        styles: Collection[str] = self.styles
        if doubtful := self._doubtful(styles):
            styles = self._narrowed(doubtful, neighbours, options)
        picked = "min(meaning) AS meaning, min(value) AS value, bool_or(noisy) AS noisy"
        return f"SELECT text, {picked} FROM {self._under(styles)} GROUP BY text"

    def _refuse_mixed_currencies(self) -> None:
        """A sign is dropped when its number is read, which is harmless only if all are in one unit."""
        sign = r"regexp_extract(text, '\p{Sc}')"
        signed = f"SELECT text, {sign} AS sign FROM {self.readings} WHERE {sign} <> '' AND meaning <> 0"
        commonest_first = f"SELECT sign FROM ({signed}) GROUP BY sign ORDER BY count(*) DESC, sign"
        signs = [each for (each,) in self._workspace.rows(commonest_first)]
        if len(signs) > 1:
            usual = signs[0]
            others = f"SELECT text FROM ({signed}) WHERE sign <> {literal(usual)}"
            hint = "write the amounts without signs, with their currency in a column of its own"
            raise Ambiguous(others, f"has another currency sign than the column's {usual}", hint)
        if _CENT_SIGNS.intersection(signs):
            texts = f"SELECT {self.text} AS text FROM {self._relation}"
            if self._workspace.rows(f"FROM ({texts}) WHERE {sign} = '' AND regexp_matches(text, '[1-9]') LIMIT 1"):
                why = "is in cents, but other amounts in the column have no currency sign"
                raise Ambiguous(f"SELECT text FROM ({signed})", why, "write all amounts in one unit")

    def _narrowed(self, doubtful: str, neighbours: Iterable[Spelled], options: DataOptions) -> set[str]:
        is_number = self.column.type.kind == Kind.NUMBER
        flag, given = ("--decimal", options.decimal) if is_number else ("--date-order", options.date_order)
        styles = self.possible
        if not styles:
            hint = f"write all of them one way, as in {'1234.5' if is_number else '2026-03-31'}"
            raise Ambiguous(doubtful, f"is ambiguous, and the column mixes {self._examples(self.styles)}", hint)
        if given and given not in styles:
            why = f"would be read by {flag} {given}, but the column also holds {self._examples([given])}"
            raise Ambiguous(doubtful, why, f"correct that value, or pass {self._flags(flag, styles)}")
        if given:
            return {given}
        if self._doubtful(styles):
            styles = styles.intersection(*(n.possible for n in neighbours if n.styles == self.styles)) or styles
        if still := self._doubtful(styles):
            why = "has a decimal mark or a thousands separator" if is_number else "could be more than one day"
            raise Ambiguous(still, f"is ambiguous: it {why}", f"say which: pass {self._flags(flag, styles)}")
        return styles

    def _flags(self, flag: str, styles: Collection[str]) -> str:
        return listed((f"{flag} {style}" for style in self.styles if style in styles), "or")

    def _examples(self, styles: Iterable[str]) -> str:
        """For each style, a text that only others make sense of."""
        found = []
        for style in styles:
            others = f"SELECT text FROM {self.readings} EXCEPT SELECT text FROM {self._under([style])}"
            found += [repr(text) for (text,) in self._workspace.rows(f"{others} ORDER BY text LIMIT 1")]
        return listed(dict.fromkeys(found))
