"""What each SQL dialect means and how it spells things, as data."""

from bizsem.sql.dialects.spelling import DIALECTS, DUCKDB, Dialect, dialect_named

__all__ = ["DIALECTS", "DUCKDB", "Dialect", "dialect_named"]
