"""A query's clock reads the cutoff, or `today`, and never the machine's."""

import duckdb
import pytest
from tiny import RIGHT, verdicts

DAYS = [
    "current_date",
    "CURRENT_DATE()",
    "today()",
    "now()",
    "main.now()",
    "NOW /* ( */ ( )",
    "current_timestamp",
    "current_timestamp(3)",
    "get_current_timestamp()",
    "transaction_timestamp()",
    "localtimestamp",
    "current_localtimestamp()",
    "now() AT TIME ZONE 'America/Los_Angeles'",
    "(SELECT current_date AS current_date)",
    "ago(INTERVAL 2 DAY) + INTERVAL 2 DAY",
    "TIMESTAMP '2020-01-01' + age(TIMESTAMP '2020-01-01')",
    "TIMESTAMP '2020-01-01' + main.age /* ( */ (TIMESTAMP '2020-01-01')",
    "current_date + age(current_date)",
]
TIMES = ["current_time", "get_current_time()", "localtime", "current_localtime()"]


def reading(day):
    """Queries that are right only if their clock reads noon on that day."""
    days = [f"{RIGHT} AND CAST({clock} AS DATE) = DATE '{day}'" for clock in DAYS]
    return days + [f"{RIGHT} AND CAST({clock} AS TIME) = TIME '12:00:00'" for clock in TIMES]


@pytest.mark.slow
def test_the_clock_reads_the_cutoff():
    queries = reading("2026-04-15")
    assert verdicts(queries) == dict.fromkeys(queries, "agrees")


@pytest.mark.slow
def test_today_moves_the_clock_and_not_the_cutoff():
    right = [*reading("2031-07-09"), f"{RIGHT} AND :cutoff = DATE '2026-04-15'"]
    wrong = f"{RIGHT} AND current_date = :cutoff"
    assert verdicts([*right, wrong], today="2031-07-09") == dict.fromkeys(right, "agrees") | {wrong: "nonconforming"}


def test_what_only_looks_like_a_clock_or_a_parameter_is_left_alone():
    queries = [
        f"{RIGHT} AND length('now() :cutoff current_date') = 26 -- random() :nope",
        f"{RIGHT} AND age(DATE '2020-01-03', DATE '2020-01-01') = INTERVAL 2 DAY",
        f"{RIGHT} AND [1, 2][1:id] IS NOT NULL AND {{'a':id}}.a = id AND :cutoff::DATE > sold_on",
    ]
    assert verdicts(queries) == dict.fromkeys(queries, "agrees")


def test_no_clock_of_duckdb_is_missed():
    listing = """SELECT DISTINCT function_name FROM duckdb_functions()
                 WHERE (stability <> 'CONSISTENT' AND len(parameters) = 0 AND return_type SIMILAR TO 'DATE|TIME.*')
                    OR regexp_matches(macro_definition, 'current_(date|time)|now\\(|today\\(')"""
    names = {name for (name,) in duckdb.connect().execute(listing).fetchall()}
    assert "now" in names
    found = verdicts({name: f"SELECT {name}(), 1" for name in names}, cutoff="none")
    assert {name for name, why in found.items() if "reads the clock" not in why and "deterministic" not in why} == set()
