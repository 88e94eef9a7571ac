"""What each dialect's names of types mean in a cast."""

from __future__ import annotations


def _named(**meanings: str) -> dict[str, str]:
    return {name: meaning for meaning, names in meanings.items() for name in names.split()}


# `zoned` keeps the zone that it was given, `ticks` counts 300ths of a second, and `seconds` has no fraction unasked.
_USUAL = _named(
    smallint="smallint int2",
    int="int integer int4",
    bigint="bigint int8",
    decimal="decimal numeric dec",
    double="double float float8",
    text="varchar text string nvarchar",
    char="char nchar character",
    date="date",
    timestamp="timestamp",
    instant="timestamptz",
    boolean="boolean bool",
    interval="interval",
)


_SPARK = _named(
    bigint="long l",  # the single letters end a number, as in 1L
    smallint="short s",
    double="d",
    decimal="bd",
    real="float",
    unsized="varchar char character",
    timestamp="timestamp_ntz",
    instant="timestamp timestamp_ltz",
)
_OWN = {
    "postgres": {},
    "redshift": _named(timestamp="datetime"),
    "mysql": _named(
        bigint="signed int integer",
        unsigned="unsigned",
        text="char nchar character",
        seconds="datetime timestamp",
        binary="binary",
        real="float",
    ),
    # A cast gives an affinity, and takes no notice of sizes or of names such as DATE.
    "sqlite": _named(
        bigint="int integer smallint bigint",
        double="real",
        affinity="decimal numeric",
        unsized="varchar text char nchar nvarchar character",
        refused="date timestamp boolean bool string",
    ),
    "oracle": _named(
        whole="int integer smallint decimal numeric dec",
        decimal="number float double",
        double="binary_double",
        text="varchar2 nvarchar2",
    ),
    "tsql": _named(
        money="money smallmoney",
        boolean="bit",
        timestamp="datetime2",
        ticks="datetime",
        tinyint="tinyint",
        zoned="datetimeoffset",
        refused="timestamp",
    ),
    "snowflake": _named(
        whole="int integer smallint bigint tinyint",
        decimal="number",
        double="real float4",
        timestamp="timestamp_ntz datetime",
        instant="timestamp_ltz",
        zoned="timestamp_tz timestamptz",
    ),
    "bigquery": _named(
        bigint="int64 int integer smallint",
        double="float64",
        bignumeric="bignumeric bigdecimal",
        timestamp="datetime",
        instant="timestamp",
    ),
    "spark": _SPARK,
    "databricks": _SPARK,
}
TYPES = {dialect: _USUAL | own for dialect, own in _OWN.items()}
