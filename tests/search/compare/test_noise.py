"""A float's noise neither blames a right query nor hides a wrong one, even in SQL that is not modelled."""

import pytest
from pair_cases import judged

DDL = "CREATE TABLE t (id int PRIMARY KEY, name text NOT NULL, w double NOT NULL)"
UNMODELLED = "hex(name) <> '00'"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("engine", "noisy", "exact"),
    [
        ("duckdb", "t WHERE w * 0.1 * 3 > 0.3", "t WHERE w > 1"),
        (
            "duckdb",
            "(SELECT *, w / 5 * 100 AS share FROM t) WHERE share BETWEEN 58 AND 500",
            "t WHERE w BETWEEN 2.9 AND 25",
        ),
        ("sqlite", "t WHERE w * 0.1 * 3 IN (0, 0.3)", "t WHERE w IN (0, 1)"),
        ("sqlite", "t WHERE w / 5 * 100 >= 58", "t WHERE w >= 2.9"),
    ],
)
def test_noise_that_tips_a_comparison_is_no_difference(engines, engine, noisy, exact):
    finding = judged(engines[engine], DDL, *(f"SELECT id FROM {each} AND {UNMODELLED}" for each in (noisy, exact)))
    assert (finding.verdict, finding.saw_noise) == ("agrees", True)


def test_noise_that_splits_a_rank_is_no_difference(duck):
    query = f"SELECT name, rank() OVER (ORDER BY avg({{}}), name > 'B') FROM t WHERE {UNMODELLED} GROUP BY name"
    finding = judged(duck, DDL, query.format("w * 0.1"), query.format("w"), bound=0)
    assert (finding.verdict, finding.saw_noise) == ("agrees", True)


@pytest.mark.slow
@pytest.mark.parametrize("wrong", ["w > 2", "w > 1 AND (SELECT count(*) FROM t) < 3"])
def test_noise_hides_no_real_difference(engines, wrong):
    gold = f"SELECT id FROM t WHERE w * 0.1 * 3 > 0.3 AND {UNMODELLED}"
    verdict = judged(engines["sqlite"], DDL, gold, f"SELECT id FROM t WHERE {wrong}").verdict
    assert verdict == "nonconforming"
