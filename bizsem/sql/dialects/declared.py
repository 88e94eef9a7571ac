"""What the name of a column's type, in DDL or in a catalog, says beyond the values that it holds."""

from __future__ import annotations

import re

from bizsem.ir.declared import DeclaredType, TypeName

_WRITTEN = re.compile(
    r"(?P<name>[a-z_][a-z0-9_\s]*?)\s*(\((?P<sizes>.*)\))?"
    r"(\s*\b(?P<unsigned>unsigned|zerofill)\b.*|\s*\b(signed|binary|character\s+set)\b.*)?",
    re.S,
)
_EVERYWHERE = {
    "enum": TypeName.ENUM,
    "money": TypeName.MONEY,
    "smallmoney": TypeName.SMALLMONEY,
    "utinyint": TypeName.UNSIGNED_TINYINT,
    "usmallint": TypeName.UNSIGNED_SMALLINT,
    **dict.fromkeys(("umediumint", "uint", "uinteger"), TypeName.UNSIGNED_INT),
    "ubigint": TypeName.UNSIGNED_BIGINT,
}
_IN_DIALECT = {
    ("tsql", "datetime"): TypeName.DATETIME,
    ("tsql", "smalldatetime"): TypeName.SMALLDATETIME,
    ("tsql", "tinyint"): TypeName.UNSIGNED_TINYINT,
    ("bigquery", "datetime"): TypeName.DATETIME,
    ("oracle", "date"): TypeName.DATE,
    ("oracle", "binary_float"): TypeName.REAL,
    # MySQL computes with any integer in 64 bits, so its TINYINT is only a range.
    **{(dialect, "tinyint"): TypeName.TINYINT for dialect in ("duckdb", "spark", "databricks")},
    **{(dialect, name): TypeName.REAL for dialect in ("postgres", "redshift", "tsql") for name in ("real", "float4")},
    **{(dialect, "real"): TypeName.REAL for dialect in ("duckdb", "spark", "databricks")},
    **{(d, name): TypeName.REAL for d in ("duckdb", "spark", "databricks", "mysql") for name in ("float", "float4")},
}
_FIXED = ("char", "nchar", "character", "bpchar", "national char", "national character")
_VARYING = ("varchar", "nvarchar", "character varying", "char varying")
_WITHOUT_PADDING = ("snowflake", "bigquery", "duckdb")
_MOST_SINGLE_BITS = 24


def declared_of(sql_type: str, dialect: str) -> DeclaredType | None:
    """None where the policy's type says it all, as it does for every type in SQLite."""
    written = _WRITTEN.fullmatch(sql_type.strip().lower())
    if written is None or dialect == "sqlite":
        return None
    name, sizes = " ".join(written["name"].split()), written["sizes"]
    size = re.fullmatch(r"\s*([0-9]{1,5})(\s+(char|byte))?\s*", sizes or "")
    length = int(size[1]) if size else 0
    if name in _FIXED and dialect not in _WITHOUT_PADDING and length:
        return DeclaredType(TypeName.CHAR, length)
    if name in _VARYING and dialect == "tsql" and length:  # it decides what ISNULL gives
        return DeclaredType(TypeName.VARCHAR, length)
    if name == "float" and length and dialect in ("postgres", "tsql", "mysql", "duckdb"):
        return DeclaredType(TypeName.REAL) if length <= _MOST_SINGLE_BITS else None
    if written["unsigned"] and name.endswith(("int", "integer")):
        name = f"u{name}"
    found = _IN_DIALECT.get((dialect, name)) or _EVERYWHERE.get(name)
    return DeclaredType(found) if found else None


def names_citext(sql_type: str) -> bool:
    return sql_type.strip().lower().rpartition(".")[2] == "citext"
