"""What only a run shows is still found when a proof for any size spares the suite."""

from unittest.mock import Mock

import pytest
from support import write

import bizsem
from bizsem.search.ledgers import stock

MARCH = "request { period = 2026-03 }"
IN_MARCH = "day >= :period_start AND day < :period_end"
FAILING = {
    "an end of a range, behind a filter that compares it": (
        "cents int in 0..5_000_000\n received int",
        f"metric m {{ add r in t where r.received >= r.cents on r.day amount r.cents * 1000 }}\n{MARCH}",
        f"SELECT SUM(cents * 1000) FROM t WHERE received >= cents AND {IN_MARCH}",
        "Overflow",
    ),
    "an end that only the solver reaches": (
        "units int in 0..5_000_000\n packed int\n loose int",
        "metric m { add r in t where r.packed * 7 + r.loose * 1000 = r.units + 1 on r.day amount r.units * 1000 }\n"
        + MARCH,
        f"SELECT SUM(units * 1000) FROM t WHERE packed::BIGINT * 7 + loose::BIGINT * 1000 = units + 1 AND {IN_MARCH}",
        "Overflow",
    ),
    "the last day of a range": (
        "ends date in 2020-01-01..9999-12-31",
        "metric m { count r in t on r.ends + 1 }\nrequest { by = day }",
        "SELECT ends + 1 AS day, COUNT(*) FROM t GROUP BY 1",
        "10000-01-01",
    ),
    "a constant of the query's own": (
        "store int\n cents int",
        f"metric m {{ add r in t on r.day amount r.cents }}\n{MARCH}",
        f"SELECT SUM(IF(store = 77, cents + 2147483647 - 2147483647, cents)) FROM t WHERE {IN_MARCH}",
        "Overflow",
    ),
}


def checked(folder, columns, metric, sql):
    policy = write(folder, "p.bz", f"table t {{\n id int key\n day date\n {columns}\n}}\n{metric}\n")
    return bizsem.check(sql=sql, policy=policy)


@pytest.mark.parametrize("name", FAILING)
def test_a_failure_is_found(name, tmp_path):
    *case, reason = FAILING[name]
    (result,) = checked(tmp_path, *case).results
    assert result.verdict == "unresolved"
    assert reason in result.reason


@pytest.mark.parametrize(("day", "zone"), [("paid_at::DATE", "UTC"), ("timezone('UTC', paid_at)::DATE", None)])
def test_the_sessions_zone_is_stated_if_any_test_depends_on_it(day, zone, tmp_path):
    metric = f"metric m {{ count r in t where day(r.paid_at) <= r.due on r.day }}\n{MARCH}"
    sql = f"SELECT COUNT(*) FROM t WHERE {day} <= due AND {IN_MARCH}"
    (result,) = checked(tmp_path, "due date\n paid_at timestamptz", metric, sql).to_json()["results"]
    assert (result["verdict"], result["session_zone"]) == ("agrees", zone)


SHOPS = """
table shops { id int key\n code text unique\n town int\n open bool }
table sales { id int key\n shop_id int references shops as shop\n day date\n cents int in 0..100_000 }
metric m { add s in sales where s.shop.open and s.shop.town > 0 on s.day amount s.cents }
"""
IS_OPEN = "(SELECT p.open AND p.town > 0 FROM shops p WHERE p.id = s.shop_id)"


@pytest.mark.parametrize(
    ("test", "needs_the_suite"),
    [
        (IS_OPEN, False),
        (f"{IS_OPEN} AND cents >= (SELECT n FROM one)", False),
        (f"{IS_OPEN} AND COALESCE((SELECT TRUE FROM shops p WHERE p.id BETWEEN s.shop_id AND s.shop_id), TRUE)", True),
    ],
)
def test_the_suite_is_spared_if_keys_hold_each_subquery_to_one_row(test, needs_the_suite, tmp_path, monkeypatch):
    suite_for = Mock(wraps=stock.suite_for)
    monkeypatch.setattr(stock, "suite_for", suite_for)
    sql = f"WITH one AS (SELECT 0 AS n) SELECT SUM(cents) FROM sales s WHERE {IN_MARCH} AND {test}"
    (result,) = bizsem.check(sql=sql, policy=write(tmp_path, "p.bz", SHOPS + MARCH)).to_json()["results"]
    assert (result["verdict"], result["proof"], suite_for.called) == ("agrees", "any size", needs_the_suite)
