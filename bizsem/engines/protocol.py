"""What passes between the checker and an engine's worker process."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from bizsem.base.diagnostics import Code, Diagnostic, Source, Span
from bizsem.base.edits import Edit, edited
from bizsem.base.source_maps import Generated
from bizsem.base.values import duration
from bizsem.ir.ledger_sql import literal
from bizsem.sql.front.facts import DialectFacts, QueryFacts
from bizsem.sql.front.qualifiers import TableNames

MOST_RESULT_ROWS = 100_000
USUAL_MEGABYTES = 2048
OWN_ERROR = "bizsem: "

# For each table, its rows as a JSON array of arrays of strings, each starting with its ledger's number.
Payload: TypeAlias = Mapping[str, str]


def character_offset(text: str, byte_offset: int) -> int:
    """DuckDB counts UTF-8 bytes."""
    return byte_offset if text.isascii() else len(text.encode()[:byte_offset].decode(errors="ignore"))


@dataclass(frozen=True)
class EditedSql:
    """The user's statement, with dates filled in and qualified tables renamed."""

    source: Source
    base: str  # each character stands where it does in the source
    edits: tuple[Edit, ...]  # in order, and not overlapping

    @property
    def text(self) -> str:
        return self.generated().text

    def generated(self) -> Generated:
        return edited(self.source, self.edits, self.base)

    def span(self, start: int, end: int) -> Span | None:
        """The user's text behind a stretch of `text`."""
        return self.generated().as_written(start, end)


@dataclass(frozen=True)
class Prepared:
    alone: EditedSql
    batched: str
    columns: tuple[tuple[str, str], ...]  # of the result: names and SQL types
    tables: tuple[str, ...]  # those of the policy that it reads
    facts: QueryFacts
    dialect: DialectFacts | None = None  # if it was translated
    table_names: TableNames = field(default_factory=dict, compare=False)
    zone: str = "UTC"  # of the session that runs it. A translation spells its dialect's out, and runs in UTC.


@dataclass(frozen=True)
class Failure:
    """The query gave no result on one ledger."""

    problem: Diagnostic
    is_costly: bool = False  # it ran out of time or memory, so trying more ledgers would be slow
    is_misshapen: bool = False  # it ran, but its rows are not the metric's groups and values
    is_unmodelled: bool = False  # the translation gave up, where the query's own engine may well give a result


ResultSet: TypeAlias = list[tuple[Any, ...]]


def raising(code: Code, detail: str = "") -> str:
    """DuckDB's SQL for an error of our own. The query's failure then has this code and detail."""
    return f"error({literal(f'{OWN_ERROR}{code}: {detail}')})"


def timed_out(seconds: float) -> Diagnostic:
    message = f"the query timed out: it did not end within {duration(seconds)}"
    return Diagnostic(message, hint="if it is only slow, raise --timeout", code=Code.TIMED_OUT)
