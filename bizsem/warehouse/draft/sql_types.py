"""SQL types to the policy's types."""

from __future__ import annotations

import functools
from fractions import Fraction

from sqlglot import exp
from sqlglot.errors import SqlglotError

from bizsem.base.values import exact
from bizsem.ir.declared import TypeName
from bizsem.ir.resolution import BY_ARGUMENT, BY_PLACES, MICROSECONDS, MINUTES, SECONDS, THREE_HUNDREDTHS, Resolution
from bizsem.ir.schema import FLOAT_DIGITS, UNSIZED_DIGITS, UNSIZED_PLACES
from bizsem.ir.types import Kind
from bizsem.sql.dialects.declared import declared_of, names_citext
from bizsem.warehouse.draft.model import ColumnType, DraftColumn

MOST_DIGITS = 38
_LONGEST_TYPE = 20_000


def _whole(spelling: str, bits: int) -> ColumnType:
    return ColumnType(spelling, Kind.NUMBER, 0, (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1))


def _fractional(spelling: str, digits: int, places: int) -> ColumnType:
    largest = exact(Fraction(10**digits - 1, 10**places))
    return ColumnType(spelling, Kind.NUMBER, places, (-largest, largest))


def decimal(digits: int, places: int) -> ColumnType:
    return _fractional(f"decimal({digits}, {places})", digits, places)


def timestamp(name: str, resolution: Resolution = MICROSECONDS) -> ColumnType:
    spelling = name if resolution == MICROSECONDS else f"{name}({resolution.argument})"
    return ColumnType(spelling, Kind.TIMESTAMP, resolution=resolution)


def _other(sql_type: str) -> ColumnType:
    return ColumnType(f'other("{sql_type}")', Kind.NULL)


SMALLINT, INT, BIGINT = _whole("smallint", 16), _whole("int", 32), _whole("bigint", 64)
TEXT, BOOL = ColumnType("text", Kind.TEXT), ColumnType("bool", Kind.BOOL)
DATE, TIMESTAMP = ColumnType("date", Kind.DATE), timestamp("timestamp")
# Of no size: these are the numbers that a policy can state for them.
FLOAT = ColumnType("float", Kind.NUMBER, UNSIZED_PLACES, (1 - 10**FLOAT_DIGITS, 10**FLOAT_DIGITS - 1))
DECIMAL = _fractional("decimal", UNSIZED_DIGITS, UNSIZED_PLACES)
# By sqlglot's names.
_FAMILIES = {
    SMALLINT: "TINYINT UTINYINT SMALLINT SMALLSERIAL YEAR",
    INT: "INT MEDIUMINT SERIAL USMALLINT UMEDIUMINT",
    BIGINT: "BIGINT BIGSERIAL UINT UBIGINT INT128 UINT128",
    TEXT: "CHAR NCHAR BPCHAR VARCHAR NVARCHAR TEXT TINYTEXT MEDIUMTEXT LONGTEXT NAME FIXEDSTRING ENUM",
    BOOL: "BOOLEAN",
    DATE: "DATE DATE32",
    TIMESTAMP: "TIMESTAMP TIMESTAMPNTZ TIMESTAMP_S TIMESTAMP_MS TIMESTAMP_NS DATETIME DATETIME2 SMALLDATETIME",
    timestamp("timestamptz"): "TIMESTAMPTZ TIMESTAMPLTZ",
    ColumnType("uuid", Kind.TEXT): "UUID",
    ColumnType("json", Kind.TEXT): "JSON JSONB VARIANT OBJECT SUPER",
    decimal(19, 4): "MONEY",
    decimal(10, 4): "SMALLMONEY",
    _other("BLOB"): "BINARY VARBINARY BLOB TINYBLOB MEDIUMBLOB LONGBLOB IMAGE ROWVERSION",
    _other("TIME"): "TIME TIMETZ TIME_NS",
    _other("INTERVAL"): "INTERVAL",
    _other("VARCHAR[]"): "ARRAY LIST",
}
_PLAIN = {name: type_ for type_, family in _FAMILIES.items() for name in family.split()}
_IN_DIALECT = {
    ("oracle", "DATE"): TIMESTAMP,
    ("mysql", "TIMESTAMPTZ"): TIMESTAMP,  # written TIMESTAMP, and read without a zone
    ("postgres", "MONEY"): decimal(19, 2),
    **{(dialect, name): BIGINT for dialect in ("sqlite", "snowflake") for name in ("TINYINT", "SMALLINT", "INT")},
    ("bigquery", "INT"): BIGINT,
}
_RANGES = {"TINYINT": (-128, 127), "UTINYINT": (0, 255), "USMALLINT": (0, 65_535), "YEAR": (1901, 2155)}
_BARE_DECIMALS = {"mysql": (10, 0), "tsql": (18, 0), "redshift": (18, 0), "spark": (10, 0), "databricks": (10, 0)}
_BARE_DECIMALS |= {"bigquery": (38, 9), "snowflake": (38, 0), "duckdb": (18, 3)}
# Where a type that states no precision has less than microseconds.
_RESOLUTIONS = {
    ("oracle", "DATE"): SECONDS,
    **{("mysql", name): SECONDS for name in ("DATETIME", "TIMESTAMP", "TIMESTAMPTZ")},
    ("tsql", "DATETIME"): THREE_HUNDREDTHS,
    ("tsql", "SMALLDATETIME"): MINUTES,
    ("duckdb", "TIMESTAMP_S"): SECONDS,
    ("duckdb", "TIMESTAMP_MS"): BY_PLACES[3],
}
_DECIMALS, _FLOATS = ("DECIMAL", "UDECIMAL", "BIGDECIMAL"), ("FLOAT", "DOUBLE", "UDOUBLE")
_UNSIGNED = ("UMEDIUMINT", "UINT", "UBIGINT", "UINT128", "UDECIMAL", "UDOUBLE")
_UNKNOWN_TO_SQLGLOT = {"citext": "text", "sysname": "text"}


@functools.lru_cache(maxsize=1024)
def parse_type(text: str, dialect: str) -> exp.DataType | None:
    """None for a type that the dialect does not have built in."""
    text = _UNKNOWN_TO_SQLGLOT.get(text.lower().rpartition(".")[2], text)
    try:
        parsed = exp.DataType.build(text, dialect=dialect, udt=True) if 0 < len(text) <= _LONGEST_TYPE else None
    except (SqlglotError, ValueError, RecursionError):
        return None
    return None if parsed is None or parsed.this == exp.DataType.Type.USERDEFINED else parsed


def typed_column(name: str, sql_type: str, dialect: str) -> DraftColumn:
    column = DraftColumn(name, _other("VARCHAR"), sql_type=sql_type)
    parsed = parse_type(sql_type, dialect)
    family = _family(parsed)
    sizes = [each.name for each in parsed.expressions if each] if parsed else []
    if family in _DECIMALS:
        column.type = DECIMAL if family == "BIGDECIMAL" and not sizes else _decimal_of(sizes, dialect)
    elif family in _FLOATS:
        column.type = FLOAT
    elif family == "BIT" and sizes in ([], ["1"]) and dialect != "duckdb":
        column.type = BOOL
    elif family:
        column.type = _IN_DIALECT.get((dialect, family)) or _PLAIN.get(family, column.type)
    if column.type.kind == Kind.TIMESTAMP:
        column.type = timestamp(column.type.spelling, _resolution_of(family, sizes, dialect))
    elif family.endswith("CHAR") and sizes and sizes[0].isdecimal() and len(sizes[0]) < 6:
        column.length = int(sizes[0]) or None
    elif family == "ENUM":
        column.values = list(dict.fromkeys(sizes)) or None
    elif (dialect, family, sizes) == ("mysql", "TINYINT", ["1"]):  # how MySQL stores BOOLEAN
        column.values = [0, 1]
        column.guesses.append("values")
    elif family in _RANGES and column.type != BIGINT:
        column.range = _RANGES[family]
    column.declared_type = declared_of(sql_type, dialect)
    if column.declared_type and column.declared_type.name == TypeName.UNSIGNED_TINYINT:
        column.range = _RANGES["UTINYINT"]
    if names_citext(sql_type):
        column.collation = "citext"
    column.nullable = not family.endswith("SERIAL")
    if column.type.kind == Kind.NULL:
        column.notes.append(f"{sql_type[:80] or 'no stated type'}; always NULL here")
    return column


def is_unsigned(sql_type: str, dialect: str) -> bool:
    return _family(parse_type(sql_type, dialect)) in _UNSIGNED


def _family(parsed: exp.DataType | None) -> str:
    if parsed and isinstance(parsed.this, exp.Interval):
        return "INTERVAL"
    return str(getattr(parsed.this, "name", "")) if parsed else ""


def _resolution_of(family: str, sizes: list[str], dialect: str) -> Resolution:
    """Finer than microseconds counts as microseconds. SQLite keeps whatever text it is given."""
    if dialect != "sqlite" and sizes and sizes[0] in BY_ARGUMENT:
        return BY_ARGUMENT[sizes[0]]
    return MICROSECONDS if sizes else _RESOLUTIONS.get((dialect, family), MICROSECONDS)


def _decimal_of(sizes: list[str], dialect: str) -> ColumnType:
    stated = [int(size) if size.isdecimal() and len(size) < 6 else MOST_DIGITS for size in sizes]
    digits, places = (*stated, 0)[:2] if stated else _BARE_DECIMALS.get(dialect, (0, 0))
    if digits >= MOST_DIGITS and not places and dialect in ("snowflake", "oracle"):  # how they spell an integer
        return BIGINT
    if 0 < digits <= MOST_DIGITS and places <= digits:
        return decimal(digits, places)
    return DECIMAL
