"""A timestamp holds microseconds unless its type says otherwise."""

import random
from datetime import datetime, timedelta
from itertools import pairwise

import pytest
from servers import engine_address
from support import definition, write

import bizsem
from bizsem.ir.resolution import BY_ARGUMENT
from bizsem.sql.generation import metric_sql
from bizsem.warehouse.draft.sql_types import typed_column

RIDES = """
table rides {{ id int key, ended {}, fare decimal(10, 2) in 0..900 }}
metric fares {{ add r in rides on r.ended amount r.fare }}
request {{ period = 2026-05 }}
"""
CALLS = """
table calls { id int key, opened timestamp in 2020-01-01..2030-12-31, closed timestamptz in 2020-01-01..2030-12-31 }
metric talk { add c in calls on add_seconds(c.opened, 5) amount seconds_between(c.opened, c.closed) }
request { period = 2026-05 }
"""


def checked(folder, policy, sql, **options):
    return bizsem.check([write(folder, "q.sql", sql)], write(folder, "p.bz", policy), **options).results[0]


def fares_until(end):
    return f"SELECT sum(fare) FROM rides WHERE ended >= '2026-05-01' AND {end}"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("column_type", "end", "lost"),
    [
        ("timestamp", "ended <= '2026-05-31 23:59:59'", "23:59:59.500000"),
        ("timestamp", "ended <= '2026-05-31 23:59:59.999'", "23:59:59.999900"),
        ("timestamp", "ended <= DATE '2026-06-01' - INTERVAL 1 SECOND", "23:59:59.500000"),
        ("timestamp", "ended::TIMESTAMP(0) < '2026-06-01'", "23:59:59.500000"),
        ('timestamp("1/300")', "ended <= '2026-05-31 23:59:59.995'", "23:59:59.997000"),
        ("timestamp(0)", "ended < '2026-05-31 23:59:59'", "23:59:59"),
    ],
)
def test_ledgers_alone_find_a_period_that_ends_early(column_type, end, lost, tmp_path):
    result = checked(tmp_path, RIDES.format(column_type), fares_until(end), bound=0)
    assert [row["ended"] for row in result.witness["tables"]["rides"]] == [f"2026-05-31T{lost}"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("column_type", "last"),
    [
        ("timestamp", "23:59:59.999999"),
        ("timestamptz(3)", "23:59:59.999"),
        ("timestamp(0)", "23:59:59"),
        ('timestamp("1/300")', "23:59:59.997"),
        ('timestamp("minute")', "23:59"),
    ],
)
def test_a_period_that_ends_on_the_types_last_moment_is_proved(column_type, last, tmp_path):
    result = checked(tmp_path, RIDES.format(column_type), fares_until(f"ended <= '2026-05-31 {last}'"))
    assert (result.verdict, bool(result.bound)) == ("agrees", True)


def test_a_witness_has_no_fraction_that_it_does_not_need(tmp_path):
    result = checked(tmp_path, RIDES.format("timestamp"), fares_until("true"))
    assert [row["ended"][10:] for row in result.witness["tables"]["rides"]] == ["T12:00:00"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "dialect", ["duckdb", "postgres", "mysql", "sqlite", "oracle", "tsql", "snowflake", "bigquery"]
)
def test_compiled_durations_keep_their_fractions(dialect, tmp_path):
    policy = CALLS.replace("timestamptz", "timestamp")
    sql = metric_sql(definition(write(tmp_path, "p.bz", policy)), dialect)
    result = checked(tmp_path, policy, sql, dialect=dialect, bound=0)
    assert (result.verdict, result.reason) == ("agrees", None)


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["duckdb", "postgres", "mysql"])
def test_a_duration_with_a_fraction_can_be_added(engine, tmp_path):
    policy = CALLS.replace("c.opened, 5", "c.closed, seconds_between(c.opened, c.closed)")
    sql = metric_sql(definition(write(tmp_path, "p.bz", policy)), engine)
    address = None if engine == "duckdb" else engine_address(engine)
    assert checked(tmp_path, policy, sql, engine=address, bound=0).verdict == "agrees"


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["sqlite", "postgres", "mysql"])
def test_engines_store_fractions(engine, tmp_path):
    sql = metric_sql(definition(write(tmp_path, "p.bz", CALLS)), engine)
    assert checked(tmp_path, CALLS, sql, engine=engine_address(engine), bound=0).verdict == "agrees"


@pytest.mark.slow
@pytest.mark.parametrize(
    "candidate", ["date_trunc('second', a) < date_trunc('second', b)", "a <= b - INTERVAL 1 MILLISECOND"]
)
def test_drawn_databases_have_moments_within_one_second(candidate, tmp_path):
    schema = write(tmp_path, "s.sql", "CREATE TABLE t (id int NOT NULL, a timestamp, b timestamp)")
    gold, other = (f"SELECT count(*) FROM t WHERE {each}" for each in ("a < b", candidate))
    result = bizsem.compare(gold_sql=gold, candidate_sql=other, schema=schema, bound=0)
    assert result.verdict == "nonconforming"


@pytest.mark.parametrize(
    ("dialect", "sql_type", "drafted"),
    [
        ("postgres", "timestamp", "timestamp"),
        ("postgres", "timestamp(3) with time zone", "timestamptz(3)"),
        ("mysql", "DATETIME", "timestamp(0)"),
        ("mysql", "TIMESTAMP(6)", "timestamp"),
        ("oracle", "DATE", "timestamp(0)"),
        ("oracle", "TIMESTAMP(9)", "timestamp"),
        ("tsql", "DATETIME", 'timestamp("1/300")'),
        ("tsql", "SMALLDATETIME", 'timestamp("minute")'),
        ("tsql", "DATETIME2", "timestamp"),
        ("tsql", "DATETIME2(0)", "timestamp(0)"),
        ("bigquery", "DATETIME", "timestamp"),
        ("sqlite", "DATETIME(0)", "timestamp"),
        ("duckdb", "TIMESTAMP_MS", "timestamp(3)"),
    ],
)
def test_each_vendors_precision_is_drafted(dialect, sql_type, drafted):
    assert typed_column("c", sql_type, dialect).type.spelling == drafted


def test_neighbouring_moments_and_nested_resolutions():
    pick, coarsest_first = random.Random(1), sorted(BY_ARGUMENT.values(), reverse=True)
    for _ in range(300):
        moment = datetime(2026, 1, 1) + timedelta(microseconds=pick.randrange(10 ** pick.randint(1, 13)))
        for resolution in coarsest_first:
            low, high = resolution.floor(moment), resolution.after(moment)
            assert low <= moment < high
            assert (resolution.before(high), resolution.after(low)) == (low, high)
        assert all(finer.holds(coarser.floor(moment)) for coarser, finer in pairwise(coarsest_first))
