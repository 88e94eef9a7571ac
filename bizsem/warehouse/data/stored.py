"""A table as it lies in the user's files, whatever their format."""

from __future__ import annotations

import glob
import itertools
import re
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, wait
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bizsem.base.cancellation import stop_if_cancelled
from bizsem.base.diagnostics import usage_error
from bizsem.base.workers import POLL_SECONDS
from bizsem.ir.ledger_sql import literal

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def loosely(name: str) -> str:
    """Makes `Sale ID`, `saleId` and `sale_id` one name."""
    return re.sub(r"[\W_]+", "", name.casefold())


def file_literal(path: Path) -> str:
    """DuckDB's readers take every path as a pattern."""
    return literal(glob.escape(str(path.absolute())))


def engine_reason(error: Exception) -> str:
    return re.sub(r"^[\w ]+ Error: ", "", str(error).partition("\n")[0])[:300]


class Workspace:
    """An in-memory database, and a private folder for whatever must be written."""

    def __init__(self, connection: DuckDBPyConnection, folder: Path) -> None:
        self.connection, self.folder = connection, folder
        self._numbers = itertools.count(1)

    def new_name(self) -> str:
        return f"bizsem_{next(self._numbers)}"

    def new_file(self, suffix: str) -> Path:
        return self.folder / (self.new_name() + suffix)

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        """It runs in another thread, since DuckDB can hang when a signal reaches the thread that waits inside it."""
        result = Future[list[tuple[Any, ...]]]()

        def run() -> None:
            if result.set_running_or_notify_cancel():
                try:
                    result.set_result(self.connection.execute(sql).fetchall())
                except Exception as error:
                    result.set_exception(error)

        try:
            threading.Thread(target=run, daemon=True).start()
            while not wait([result], POLL_SECONDS).done:
                stop_if_cancelled()
            return result.result()
        finally:
            result.cancel()
            while not result.done():  # DuckDB forgets an interrupt that comes before the query begins
                self.connection.interrupt()
                wait([result], POLL_SECONDS)

    def types(self, relation: str) -> dict[str, str]:
        return {name: sql_type for name, sql_type, *_ in self.rows(f"DESCRIBE SELECT * FROM {relation}")}

    def spool(self, select: str) -> str:
        """A relation with the query's rows. They go to disk, so that their number is not bound by memory."""
        file = self.new_file(".parquet")
        # Large dictionaries take longer to build than they save.
        self.rows(f"COPY ({select}) TO {literal(str(file))} (FORMAT parquet, DICTIONARY_SIZE_LIMIT 4096)")
        return parquet_relation([file])


def parquet_relation(files: Sequence[Path], partitioned: bool = False) -> str:
    listed = ", ".join(map(file_literal, files))
    # Without union_by_name, later files are silently rounded to the types of the first.
    return f"read_parquet([{listed}], hive_partitioning = {partitioned}, union_by_name = {len(files) > 1})"


class StoredTable:
    """A table that DuckDB reads as it is. Other formats are subclasses."""

    is_untyped = False  # every cell is text, which may be padded and cannot tell empty from NULL

    def __init__(self, workspace: Workspace, path: tuple[str, ...], origin: str, relation: str = "") -> None:
        self.path = path  # the name, with any schema
        self.origin = origin  # how messages name it
        self._workspace, self._relation = workspace, relation

    @cached_property
    def relation(self) -> str:
        """SQL that can follow FROM, with the table's own column names and types."""
        import duckdb

        try:
            relation = self._natural()
            self._workspace.types(relation)
        except duckdb.Error as error:
            raise usage_error(f"cannot read {self.origin}: {engine_reason(error)}") from None
        return relation

    def _natural(self) -> str:
        return self._relation

    def raw(self, expected: Mapping[str, bool]) -> str:
        """Like `relation`, but nothing is guessed. `expected` says of each column sought whether it may be NULL."""
        return self.relation

    def place(self, row: int) -> str:
        """Where a row of `raw` is, counting from 1."""
        return f"{self.origin}, row {row}"
