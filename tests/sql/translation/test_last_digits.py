"""Verdicts that the last digit of a quotient, of a timestamp or of a number of no declared size decides."""

import random

import pytest
from constructs import CLOCK, FIXED
from servers import engine_address
from support import write

import bizsem
from bizsem.base.diagnostics import Source

SCHEMA = """
CREATE TABLE leases (
  id      INT PRIMARY KEY,
  days    INT NOT NULL,
  rent    DECIMAL(8, 2) NOT NULL,
  area    NUMERIC NOT NULL,
  signed  TIMESTAMP NOT NULL,
  paid    TIMESTAMPTZ NOT NULL
)
"""


def compared(tmp_path, dialect, gold, candidate):
    gold_sql, candidate_sql = (f"SELECT id, {each} FROM leases" for each in (gold, candidate))
    in_tsql = SCHEMA.replace("TIMESTAMPTZ", "DATETIMEOFFSET").replace("TIMESTAMP", "DATETIME2")
    schema = write(tmp_path, "s.sql", in_tsql if dialect == "tsql" else SCHEMA)
    return bizsem.compare(gold_sql=gold_sql, candidate_sql=candidate_sql, schema=schema, dialect=dialect)


def flag(condition):
    return f"CASE WHEN {condition} THEN 1 ELSE 0 END"


def prorated(generator):
    """A dividend, a divisor, and a factor that brings their quotient onto a whole number or a tie."""
    divisor = generator.choice([3, 7, 12, 30, 31, 365, 9999, 10001, 123456789]) * generator.choice([1, -1])
    cents = generator.choice([1, -1]) * generator.randrange(1, 10 ** generator.randint(1, 9))
    factor = divisor * generator.choice([1, 2, -1, 0.5, 1.5, 100]) + generator.choice([0, 0, 0, 1])
    return f"({cents / 100:.2f}, {divisor}, {factor:.1f})"


@pytest.mark.parametrize("seed", range(3))
def test_a_long_quotient_tips_as_it_does_in_postgres(seed, engine_for):
    generator = random.Random(seed)
    rows = ", ".join(f"({at}, {prorated(generator)[1:]}" for at in range(150))
    tipped = "ROUND(a / b * c, 2), TRUNC(c * (a / b), 2), FLOOR(a / b * 100 * c), CEIL(a / b * c * 100), a / b * c >= a"
    source = Source("q.sql", f"SELECT n, {tipped} FROM (VALUES {rows}) AS t (n, a, b, c) ORDER BY n")
    engines = engine_for("postgres"), engine_for("postgres", engine_address("postgres"))
    ours, theirs = (engine.run_alone(engine.prepare(source, CLOCK), FIXED) for engine in engines)
    assert ours == theirs


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dialect", "gold", "candidate"),
    [
        ("postgres", "days", "FLOOR(days / 3.0 * 3)"),
        ("postgres", "ROUND(rent * days / 30, 2)", "ROUND(rent / 30 * days, 2)"),
        ("postgres", flag("signed < '2026-05-01'"), flag("signed <= '2026-04-30 23:59:59.9999999'")),
        ("postgres", "date_trunc('minute', signed)", "date_trunc('second', signed)"),
    ],
)
def test_the_last_digit_refutes(dialect, gold, candidate, tmp_path):
    assert compared(tmp_path, dialect, gold, candidate).verdict == "nonconforming"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dialect", "gold", "candidate"),
    [
        ("postgres", "ROUND(rent * 100 / 7, 2)", "ROUND(rent / 7 * 100, 2)"),
        ("tsql", flag("signed < '2026-05-01'"), flag("signed <= '2026-04-30 23:59:59.9999999'")),
        ("snowflake", flag("signed >= '2026-05-01'"), flag("signed > '2026-04-30 23:59:59.999999999'")),
        ("tsql", flag("paid < '2026-05-01 07:00:00 +00:00'"), flag("paid <= '2026-04-30 23:59:59.9999999 -07:00'")),
        ("postgres", flag("paid < '2026-04-30 18:30+00'"), flag("paid < '2026-05-01 00:00+05:30'")),
        ("sqlite", flag("date(signed) < '2026-05-01'"), flag("datetime(signed) <= '2026-04-30 23:59:59'")),
        ("oracle", flag("signed < DATE '2026-05-01'"), flag("signed + 1 < DATE '2026-05-02'")),
        ("duckdb", flag("signed < '1969-05-01'"), flag("date_trunc('hour', signed) <= '1969-04-30 23:00:00'")),
    ],
)
def test_where_it_cannot_matter_there_is_a_proof(dialect, gold, candidate, tmp_path):
    result = compared(tmp_path, dialect, gold, candidate)
    assert (result.verdict, result.bound) == ("agrees", {"leases": 2})


@pytest.mark.slow
@pytest.mark.parametrize("candidate", ["area::numeric(38, 9)", "area::numeric(30, 12)", "ROUND(area, 10)"])
def test_keeping_many_places_of_a_bare_numeric_is_not_proved(candidate, tmp_path):
    assert compared(tmp_path, "postgres", "area", candidate).bound is None


@pytest.mark.parametrize("dialect", ["duckdb", "postgres"])
def test_a_percentile_has_the_noise_of_its_sort_key(dialect, tmp_path):
    gold, candidate = (
        f"SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY {key}) FROM leases"
        for key in ("rent / 7", "rent / 14 * 2")
    )
    schema = write(tmp_path, "s.sql", SCHEMA)
    assert bizsem.compare(gold_sql=gold, candidate_sql=candidate, schema=schema, dialect=dialect).verdict == "agrees"
