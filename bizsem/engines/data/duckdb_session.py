"""DuckDB on real data. This runs in the worker process."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import duckdb

from bizsem.base.diagnostics import usage_error
from bizsem.engines.duckdb_session import DuckDbSession
from bizsem.engines.errors import details_of
from bizsem.engines.protocol import EditedSql, Failure, Payload, ResultSet
from bizsem.ir.ledger_sql import quoted
from bizsem.sql.front.catalog import Layout

if TYPE_CHECKING:
    from bizsem.engines.data.client import RealData

_COLUMNS = """
    SELECT table_schema, table_name, list([column_name, data_type] ORDER BY ordinal_position)
    FROM information_schema.columns WHERE table_catalog = current_database() GROUP BY ALL ORDER BY ALL"""
_STATEMENTS = """
    SELECT sql FROM duckdb_tables() WHERE database_name = current_database()
    UNION ALL SELECT sql FROM duckdb_indexes() WHERE is_unique
    UNION ALL SELECT format(  -- it says only that there is one, since its words could pass for DDL
        'COMMENT ON COLUMN "{}"."{}" IS ''given''', replace(table_name, '"', '""'), replace(column_name, '"', '""'))
    FROM duckdb_columns() WHERE database_name = current_database() AND trim(comment) <> '' """


class DuckDbDataSession(DuckDbSession):
    _holding = "the data"
    _data: RealData | None = None

    def point_at(self, data: RealData) -> None:
        self._data = data

    def _is_reusable(self, most_bytes: int) -> bool:
        return self._data is None and super()._is_reusable(most_bytes)

    def _connect(self, settings: dict[str, Any]) -> duckdb.DuckDBPyConnection:
        if self._data is None:
            return super()._connect(settings)
        if hasattr(self, "_db"):
            self._db.close()  # DuckDB would hand back the same database, perhaps broken, for the same file
        try:
            self._db = self._data.on_duckdb(settings)
            self._layouts = self._layouts or self._found_layouts()
        except duckdb.Error as error:
            hint = "close the program that is writing to it, or pass a copy" if "lock on" in str(error) else None
            raise usage_error(f"cannot read {self._data.path}: {details_of(error)[0]}", hint) from None
        if not self._layouts:
            raise usage_error(f"{self._data.path} holds no tables")
        return self._db

    def _found_layouts(self) -> Sequence[Layout]:
        """The engine expects every table in its main schema, so each of the others gets a view there."""
        tables, layouts = self._db.execute(_COLUMNS).fetchall(), []
        ((catalog,),) = self._db.execute("SELECT current_database()").fetchall()
        namesakes = Counter(name.lower() for _, name, _ in tables)
        for schema, name, columns in tables:
            path = (name,) if schema == "main" else (schema, name)
            stored_as = ".".join(path) if namesakes[name.lower()] > 1 else name
            if schema != "main":
                self._db.execute(f"CREATE TEMP VIEW {quoted(stored_as)} AS FROM {quoted(catalog, schema, name)}")
            layouts.append(Layout(".".join(path), path, stored_as, tuple(map(tuple, columns))))
        return layouts

    def ddl(self) -> str:
        return "\n;\n".join(sql for (sql,) in self._db.execute(_STATEMENTS).fetchall() if sql)

    def run_alone(self, sql: EditedSql, payload: Payload, zone: str) -> ResultSet | Failure:
        return super().run_alone(sql, {}, zone)  # which loads nothing
