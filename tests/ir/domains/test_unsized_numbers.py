"""A bare `float` or `NUMERIC` holds any number of places."""

import pytest
from support import write

import bizsem
from bizsem.warehouse.draft.sql_types import typed_column

METERS = """
table readings {{ id int key, taken date, litres {} }}
metric water {{ add r in readings where r.litres <= 20_000_000 amount r.litres }}
"""


def checked(folder, column_type, amount, where="litres <= 20000000", **options):
    query = write(folder, "q.sql", f"SELECT sum({amount}) FROM readings WHERE {where}")
    return bizsem.check([query], write(folder, "p.bz", METERS.format(column_type)), **options).results[0]


@pytest.mark.slow
@pytest.mark.parametrize("column_type", ["float", "decimal"])
@pytest.mark.parametrize(("places", "witness"), [(2, "0.004"), (6, "0.0000004"), (8, "0.000000004")])
def test_ledgers_alone_find_rounded_rows(column_type, places, witness, tmp_path):
    result = checked(tmp_path, column_type, f"round(litres, {places})", bound=0)
    assert [row["litres"] for row in result.witness["tables"]["readings"]] == [witness]


@pytest.mark.slow
def test_a_float_beside_a_large_limit_is_one_that_the_engine_can_store(tmp_path):
    assert checked(tmp_path, "float", "litres").verdict == "agrees"
    assert checked(tmp_path, "float", "litres", "litres < 20000000.01", bound=0).verdict == "nonconforming"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("amount", "where"), [("round(litres, 12)", "litres <= 20000000"), ("litres", "litres < 20000000.000000001")]
)
def test_no_proof_rests_on_the_places_that_ledgers_have(amount, where, tmp_path):
    assert checked(tmp_path, "decimal", amount, where).bound is None
    assert checked(tmp_path, "decimal(20, 9)", amount, where).bound


@pytest.mark.parametrize("dialect", ["duckdb", "postgres"])
def test_a_right_query_is_proved(dialect, tmp_path):
    assert checked(tmp_path, "decimal", "2 * litres - litres", dialect=dialect).bound


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dialect", "sql_type"), [("postgres", "numeric"), ("bigquery", "NUMERIC"), ("sqlite", "REAL")]
)
def test_drawn_databases_have_many_places(dialect, sql_type, tmp_path):
    schema = write(tmp_path, "s.sql", f"CREATE TABLE t (id INT NOT NULL, x {sql_type} NOT NULL)")
    queries = {"gold_sql": "SELECT sum(x) FROM t", "candidate_sql": "SELECT sum(round(x, 4)) FROM t"}
    result = bizsem.compare(**queries, schema=schema, dialect=dialect, bound=0)
    assert result.verdict == "nonconforming"


@pytest.mark.slow
def test_a_strict_check_leaves_room_below_a_cent(tmp_path):
    schema = write(tmp_path, "s.sql", "CREATE TABLE t (x numeric NOT NULL CHECK (x > 0 AND x < 10))")
    gold = "SELECT count(*) FROM t"
    result = bizsem.compare(gold_sql=gold, candidate_sql=f"{gold} WHERE x >= 0.01", schema=schema)
    assert result.verdict == "nonconforming"


@pytest.mark.parametrize(
    ("dialect", "sql_type", "drafted"),
    [
        ("postgres", "numeric", "decimal"),
        ("postgres", "numeric(50, 20)", "decimal"),
        ("oracle", "NUMBER", "decimal"),
        ("bigquery", "NUMERIC", "decimal(38, 9)"),
        ("bigquery", "BIGNUMERIC", "decimal"),
        ("mysql", "DECIMAL", "decimal(10, 0)"),
        ("duckdb", "DECIMAL", "decimal(18, 3)"),
        ("tsql", "FLOAT", "float"),
    ],
)
def test_each_vendors_default_size_is_drafted(dialect, sql_type, drafted):
    assert typed_column("c", sql_type, dialect).type.spelling == drafted
