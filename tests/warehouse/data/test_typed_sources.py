"""Databases and Parquet files: finding their tables, converting their types, and leaving them alone."""

import sqlite3
from contextlib import closing
from datetime import date, datetime
from fractions import Fraction

import duckdb
import pytest
from stores import cells, evaluated
from support import definition, write

from bizsem.base.diagnostics import UsageError
from bizsem.warehouse.data import DataOptions, evaluate_data
from bizsem.warehouse.data.sources import tables_in


def parquet(folder, value, name="t.parquet", number=1):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    with duckdb.connect() as database:
        database.sql(f"SELECT {number} AS id, {value} AS v").write_parquet(str(folder / name))
    return folder


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("value", "column_type", "read"),
    [
        ("19.99::DOUBLE", "decimal(12, 2)", Fraction("19.99")),
        ("19.99::FLOAT", "decimal(12, 2)", Fraction("19.99")),
        ("0.1::DOUBLE + 0.2::DOUBLE", "float(2)", Fraction("0.3")),
        ("0.1::DOUBLE + 0.2::DOUBLE", "float", Fraction("0.30000000000000004")),
        ("1.2300::DECIMAL(38, 9)", "decimal(12, 2)", Fraction("1.23")),
        ("7::DOUBLE", "int", 7),
        ("7::UBIGINT", "smallint", 7),
        ("7", "text", "7"),
        ("1", "bool", True),
        ("' 1.5'", "decimal(12, 2)", Fraction("1.5")),
        ("20260301", "date", date(2026, 3, 1)),
        ("TIMESTAMP '2026-03-01'", "date", date(2026, 3, 1)),
        ("TIMESTAMPTZ '2026-03-01 01:00:00+02'", 'timestamp zone "Asia/Tokyo"', datetime(2026, 2, 28, 23)),
        ("TIMESTAMPTZ '2026-03-01 01:00:00+02'", "timestamptz", datetime(2026, 2, 28, 23)),
        ("TIMESTAMP_NS '2026-03-31 23:59:59.999999999'", "timestamp", datetime(2026, 3, 31, 23, 59, 59, 999999)),
        ("NULL", "date or null", None),
    ],
)
def test_values_arrive_unchanged(value, column_type, read, tmp_path):
    assert cells(parquet(tmp_path, value), column_type) == [read]


@pytest.mark.parametrize(
    ("value", "column_type"),
    [
        ("'inf'::DOUBLE", "float"),
        ("'nan'::DOUBLE", "decimal(12, 2)"),
        ("1e17", "bigint"),
        ("1.5", "int"),
        ("TIMESTAMP '2026-03-01 10:00'", "date"),
        ("1.0::DOUBLE", "text"),
        ("true", "int"),
    ],
)
def test_values_that_would_change_are_refused(value, column_type, tmp_path):
    with pytest.raises(UsageError, match=r"t\.parquet, row 1: '.+' in the column v "):
        cells(parquet(tmp_path, value), column_type)


def test_a_table_in_parts_keeps_each_parts_digits(tmp_path):
    parquet(tmp_path, "1", "t/shop=2025/part-0.parquet")
    parquet(tmp_path, "1.5", "t/shop=2026/part-0.parquet", number=2)
    result = evaluated(tmp_path, "shop int\nv decimal(9, 2)", "shop", "r.v")
    assert result.outcome.values == {(2025,): 1, (2026,): Fraction("1.5")}


def test_a_path_is_not_a_pattern(tmp_path):
    parquet(tmp_path, "2", "a/t.parquet")
    assert cells(parquet(tmp_path / "[a]", "1"), "int") == [1]


@pytest.mark.parametrize(
    ("declared", "files"),
    [
        ("shop.orders", ["Orders.csv", "other.csv"]),
        ("shop.orders", ["shop.orders.csv", "orders.csv", "old.orders.csv"]),
        ("shop.orders", ["shop/orders.csv", "old/orders.csv"]),
        ("shop.orders", ["shop_orders.csv", "old.orders.csv"]),
        ("orders", ["orders.csv", "old/orders.csv", "._orders.csv"]),
        ("orders", ["shop.orders.tsv"]),
    ],
)
def test_the_first_file_is_the_table(declared, files, tmp_path):
    for number, name in enumerate(files, 1):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write(tmp_path, name, f"v\n{number}\n")
    policy = write(tmp_path, "p.bz", f"table {declared} {{ v int }}\nmetric m {{ add r in orders amount r.v }}")
    assert evaluate_data(definition(policy), DataOptions(tmp_path)).outcome.values == {(): 1}


@pytest.mark.parametrize(
    ("files", "data", "message"),
    [
        ({"t.csv": "", "t.parquet": ""}, ".", r"the table t could be .*t\.csv or .*t\.parquet"),
        ({"ts.csv": ""}, ".", r"has no table t\n  hint: did you mean ts"),
        ({"t.parquet": "id,v\n1,2\n"}, ".", r"cannot read .*t\.parquet"),
        ({}, ".", "holds no tables"),
        ({}, "gone.duckdb", "there is no such file"),
        ({"x.xlsx": "x"}, "x.xlsx", "neither a DuckDB nor a SQLite file"),
        ({"x.db": "SQLite format 3\0 and no more"}, "x.db", r"cannot read .*x\.db"),
        ({"x.db": "12345678DUCK and no more"}, "x.db", r"cannot read .*x\.db"),
    ],
)
def test_data_that_cannot_be_read(files, data, message, tmp_path):
    for name, text in files.items():
        write(tmp_path, name, text)
    with pytest.raises(UsageError, match=message):
        cells(tmp_path, "int", data=tmp_path / data)


def test_what_nothing_reads_may_be_missing_or_bad(tmp_path):
    write(tmp_path, "t.csv", "v,odd\n2,x\n")
    write(tmp_path, "unrelated.parquet", "not Parquet")
    assert evaluated(tmp_path, "v int\nodd date\ngone int", amount="r.v").outcome.values == {(): 2}


def test_a_duckdb_file_with_views_is_left_alone(tmp_path):
    (folder := tmp_path / "data").mkdir()
    with duckdb.connect(folder / "dev.duckdb") as database:
        database.execute("CREATE SCHEMA raw; CREATE TABLE raw.u AS SELECT 1 AS ID, 5 AS V")
        database.execute("CREATE VIEW raw.t AS FROM dev.raw.u")
    before = contents(folder)
    assert cells(tmp_path, "int", data=folder / "dev.duckdb") == [5]
    assert contents(folder) == before


def test_a_sqlite_file_is_read_with_its_log_and_left_alone(tmp_path):
    (folder := tmp_path / "data").mkdir()
    with closing(sqlite3.connect(folder / "x.db")) as writer:
        writer.executescript("PRAGMA journal_mode = wal; CREATE TABLE t (id, v); INSERT INTO t VALUES (1, 1.234)")
        before = contents(folder)
        assert before["x.db-wal"]
        assert cells(tmp_path, "decimal(9, 3)", data=folder / "x.db") == [Fraction("1.234")]
        assert contents(folder) == before
    before = contents(folder)
    assert cells(tmp_path, "decimal(9, 3)", data=folder / "x.db", decimal="comma") == [Fraction("1.234")]
    assert contents(folder) == before


def test_tables_have_natural_types(tmp_path):
    write(tmp_path, "t.csv", "Report\n\nId;Sold on;Note\n1;2026-03-01; x \n")
    with closing(sqlite3.connect(tmp_path / "x.db")) as database:
        database.executescript(
            "CREATE TABLE t (a DECIMAL(9, 2), b DATE, c DATE, d INT);INSERT INTO t VALUES (1.5, '2026-03-01', 'x', 1.5)"
        )
    for path, types in ((".", ["BIGINT", "DATE", "VARCHAR"]), ("x.db", ["DECIMAL(9,2)", "DATE", "VARCHAR", "DOUBLE"])):
        with tables_in(tmp_path / path) as stored:
            (table,) = stored.tables
            assert (table.path, list(stored.workspace.types(table.relation).values())) == (("t",), types)
