"""The tables of a SQLite file, copied into DuckDB when first needed. DuckDB's own reader is a download."""

from __future__ import annotations

import json
import os
import re
import shutil
import sqlite3
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from bizsem.base.diagnostics import usage_error
from bizsem.ir.ledger_sql import literal, quoted
from bizsem.warehouse.data.stored import StoredTable, Workspace

_BATCH_ROWS = 50_000
_DECLARED = {
    r"DATE": "DATE",
    r"(TIMESTAMP|DATETIME).*": "TIMESTAMP",
    r"BOOL(EAN)?": "BOOLEAN",
    r"(TINY|SMALL|BIG)?INT(EGER)?": "BIGINT",
    r"REAL|FLOAT|DOUBLE.*": "DOUBLE",
    r"(?:DECIMAL|NUMERIC) ?\( ?([12]?[1-9]|[123]0|3[1-8]) ?, ?(\d) ?\)": r"DECIMAL(\1,\2)",
    r"TEXT|.*CHAR.*": "VARCHAR",
}


def open_sqlite(file: Path, folder: Path) -> sqlite3.Connection:
    """SQLite writes beside a file even to read it, unless it is `immutable`; and then it ignores the logs."""
    file = file.resolve()
    logs = [end for end in ("-wal", "-journal") if (log := Path(f"{file}{end}")).is_file() and log.stat().st_size]
    if not logs:
        return sqlite3.connect(f"{file.as_uri()}?mode=ro&immutable=1", uri=True)
    copy = folder / f"{os.urandom(8).hex()}.sqlite"
    for end in ("", *logs):
        shutil.copyfile(f"{file}{end}", f"{copy}{end}")
    return sqlite3.connect(copy)


def sqlite_tables(database: sqlite3.Connection, file: Path, workspace: Workspace) -> list[StoredTable]:
    listing = r"SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'"
    return [SqliteTable(workspace, name, file, database) for (name,) in sorted(database.execute(listing))]


class SqliteTable(StoredTable):
    def __init__(self, workspace: Workspace, name: str, file: Path, database: sqlite3.Connection) -> None:
        super().__init__(workspace, (name,), f"{file}, table {name}")
        self._database = database

    def raw(self, expected: Mapping[str, bool]) -> str:
        return self._copy

    def _natural(self) -> str:
        """SQLite does not enforce a declared type, so a column has it only if every value fits."""
        cells = []
        for name, stored in self._workspace.types(self._copy).items():
            cell, declared = quoted(name), self._declared[name].upper()
            found = (match.expand(to) for form, to in _DECLARED.items() if (match := re.fullmatch(form, declared)))
            wanted = next(found, stored)
            common = "TIMESTAMP" if wanted in ("DATE", "TIMESTAMP") else "VARCHAR" if wanted == "VARCHAR" else "DOUBLE"
            fits = f"TRY_CAST(TRY_CAST({cell} AS {wanted}) AS {common}) = TRY_CAST({cell} AS {common})"
            misfit = f"SELECT 1 FROM {self._copy} WHERE {cell} IS NOT NULL AND ({fits}) IS NOT TRUE LIMIT 1"
            cells.append(cell if self._workspace.rows(misfit) else f"TRY_CAST({cell} AS {wanted}) AS {cell}")
        return f"(SELECT {', '.join(cells)} FROM {self._copy})"

    @cached_property
    def _declared(self) -> dict[str, str]:
        return dict(self._database.execute("SELECT name, type FROM pragma_table_xinfo(?) WHERE hidden <> 1", self.path))

    @cached_property
    def _copy(self) -> str:
        try:
            types = self._stored_types()
            table = self._workspace.new_name()
            self._workspace.rows(f"CREATE TABLE {table} ({', '.join(f'{quoted(n)} {t}' for n, t in types.items())})")
            cursor = self._database.execute(f"SELECT {', '.join(map(quoted, types))} FROM {quoted(*self.path)}")
            cells = ", ".join(f"r[{at}]" for at in range(1, len(types) + 1))
            # JSON carries a batch at the speed of C, and keeps every digit of a float.
            while batch := cursor.fetchmany(_BATCH_ROWS):
                rows = f"""unnest(from_json({literal(json.dumps(batch, default=bytes.hex))}, '[["VARCHAR"]]'))"""
                self._workspace.rows(f"INSERT INTO {table} SELECT {cells} FROM (SELECT {rows} AS r)")
        except sqlite3.Error as error:
            raise usage_error(f"cannot read {self.origin}: {error}") from None
        return table

    def _stored_types(self) -> dict[str, str]:
        """The narrowest type that holds each column's values unchanged."""
        classes = ", ".join(
            f"group_concat(DISTINCT iif(typeof({cell}) = 'integer' AND {cell} NOT BETWEEN -9e15 AND 9e15, "
            f"'beyond a float', typeof({cell})))"
            for cell in map(quoted, self._declared)
        )
        found = self._database.execute(f"SELECT {classes} FROM {quoted(*self.path)}").fetchone()
        return {name: _holding(each or "null") for name, each in zip(self._declared, found, strict=True)}


def _holding(storage_classes: str) -> str:
    classes = set(storage_classes.split(",")) - {"null"}
    if classes and classes <= {"integer", "beyond a float"}:
        return "BIGINT"
    return "DOUBLE" if classes and classes <= {"integer", "real"} else "VARCHAR"
