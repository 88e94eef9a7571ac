"""Texts that differ, but that a collation holds equal: 'Ann' and 'ann' are two spellings of one value.

Results are folded only on a ledger that spells some value in two ways. On any other, a change of case is a difference.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from bizsem.engines import ResultSet
from bizsem.ir import rewrite
from bizsem.ir.collations import BINARY, Collation
from bizsem.ir.definition import Definition
from bizsem.ir.ledger import Ledger

if TYPE_CHECKING:
    from bizsem.evidence.compared_queries import Output
    from bizsem.evidence.schema_spec import SchemaSpec


class Spellings:
    def __init__(self, spec: SchemaSpec) -> None:
        self._tables = spec.schema.tables
        found = {(t.name, c.name): spec.collation_of(c) for t in self._tables.values() for c in t.columns.values()}
        self._collations = {column: each for column, each in found.items() if each and each.folds}

    def keys_are_distinct(self, ledger: Ledger) -> bool:
        """The schema's rules tell two spellings apart, and its real keys do not."""
        for table in {table for table, _ in self._collations}:
            for identity in self._tables[table].identities:
                keys = [tuple(self._folded(table, name, row[name]) for name in identity) for row in ledger[table]]
                whole = [key for key in keys if None not in key]
                if len(set(whole)) < len(whole):
                    return False
        return True

    def _folded(self, table: str, name: str, value: Any) -> Any:
        return self._collations.get((table, name), BINARY).fold(value) if isinstance(value, str) else value

    def blurring(self, ledger: Ledger) -> Collation | None:
        """A collation under which the ledger spells some value in two ways."""
        texts = set(self._texts(ledger))
        for collation in dict.fromkeys(self._collations.values()):
            if len(set(map(collation.fold, texts))) < len(texts):
                return collation
        return None

    def _texts(self, ledger: Ledger) -> Iterator[str]:
        for table, name in self._collations:
            yield from (value for row in ledger[table] if isinstance(value := row[name], str))


def respells(ledger: Ledger, definition: Definition) -> bool:
    """Whether a collated column spells a value otherwise than the definition, or another such cell, does.

    A definition compares text exactly, so such a ledger cannot show that a query is wrong.
    """
    columns = [(t.name, c) for t in definition.schema.tables.values() for c in t.columns.values() if c.collation]
    free = [(table, column) for table, column in columns if column.type.values is None]
    held = {row[column.name] for table, column in free for row in ledger[table]} - {None}
    if not held:
        return False
    texts = [each for each in held.union(rewrite.constants(*definition.expressions)) if isinstance(each, str)]
    for collation in {column.collation for _, column in free if column.collation}:
        spellings = Counter(map(collation.fold, texts))
        if any(spellings[collation.fold(each)] > 1 for each in texts if each in held):
            return True
    return False


def in_one_spelling(output: Output, collation: Collation) -> Output:
    """GROUP BY, DISTINCT, UNION and MIN may give any of a value's spellings, so which they gave must not count."""

    def folded(rows: ResultSet) -> ResultSet:
        return [tuple(collation.fold(cell) if isinstance(cell, str) else cell for cell in row) for row in rows]

    return replace(
        output,
        rows=folded(output.rows),
        ranked=None if output.ranked is None else folded(output.ranked),
        variations=[folded(rows) for rows in output.variations],
    )
