"""A query that drops digits is refuted, however few rows or however large the operands."""

import pytest
from support import write

import bizsem

POLICY = """
type instant = bigint in 1_700_000_000_000..1_800_000_000_000
table trips { id int key  driver int in 1..1000  fare decimal(8, 2) in 0..90  began instant  ended instant }
rule "trips are short" every t in trips: t.ended >= t.began and t.ended <= t.began + 10_000_000
metric fares { add t in trips amount t.fare by driver = t.driver }
metric made { count t in trips by driver = t.driver }
metric mean_fare = fares / made
metric hours { add t in trips amount (t.ended - t.began) / 3_600_000 }
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("metric", "by", "right", "wrong"),
    [
        ("mean_fare", "driver", ["avg(fare)"], ["round(avg(fare), 4)", "avg(fare)::DECIMAL(18, 6)"]),
        (
            "hours",
            "",
            [
                "sum((ended - began) / 3600000)",
                "sum(ended / 3600000 - began / 3600000)",
                "sum(ended / 3600000) - sum(began / 3600000)",
            ],
            ["round(sum((ended - began) / 3600000), 8)", "sum((ended - began) / 3600000.001)"],
        ),
    ],
)
def test_only_noise_is_allowed(metric, by, right, wrong, tmp_path):
    form = "SELECT driver, {} FROM trips GROUP BY 1" if by else "SELECT {} FROM trips"
    queries = {value: form.format(value) for value in right + wrong}
    policy = write(tmp_path, "trips.bz", POLICY)
    found = bizsem.check(sql=queries, policy=policy, metric=metric, by=by, bound=0).results
    assert [result.verdict for result in found] == ["agrees"] * len(right) + ["nonconforming"] * len(wrong)


@pytest.mark.parametrize(
    ("candidate", "verdict"),
    [("round(sum((ended - began) / 60000), 6)", "nonconforming"), ("sum(ended / 60000 - began / 60000)", "agrees")],
)
def test_compare_allows_no_noise_for_a_difference_of_integers(candidate, verdict, tmp_path):
    instant = "BIGINT NOT NULL CHECK ({} > 1700000000000)"
    ddl = f"CREATE TABLE trips (began {instant.format('began')}, ended {instant.format('ended')})"
    found = bizsem.compare(
        gold_sql="SELECT sum((ended - began) / 60000) FROM trips",
        candidate_sql=f"SELECT {candidate} FROM trips",
        schema=write(tmp_path, "trips.sql", ddl),
        bound=0,
    )
    assert found.verdict == verdict
