"""`check` and `compare` find the same faults, where the gold query is the SQL that the policy compiles to."""

import pytest
from support import definition, write

import bizsem
from bizsem.sql.generation import metric_sql

POLICY = """
table members {
  id     int key
  email  text
  tier   text in ["basic", "plus"]
}

table visits {
  id         int key
  member_id  int references members as member
  came_on    date in 2025-01-01..2027-12-31
  gate       text or null
  fee        int in 1..500
}

metric fees {
  add v in visits
    where  v.member.tier = "plus"
    on     v.came_on
    amount v.fee
}

request { period = 2026-03 }
"""
ROWS = "FROM visits v JOIN members m ON m.id = v.member_id WHERE tier = 'plus' AND came_on >= '2026-03-01'"
COUNTED = f"{ROWS} AND came_on < '2026-04-01'"
RIGHT = {
    "plain": f"SELECT coalesce(sum(fee), 0) {COUNTED}",
    "idle pattern": f"SELECT coalesce(sum(fee), 0) {COUNTED} AND (email LIKE '%@%' OR email NOT LIKE '%@%')",
}
WRONG = {
    "suffix": f"{RIGHT['plain']} AND email NOT LIKE '%@staff.example'",
    "regular expression": f"{RIGHT['plain']} AND NOT regexp_matches(email, '^qa[0-9]+@')",
    "case": f"{RIGHT['plain']} AND (email = 'TEST' OR lower(email) <> 'test')",
    "length": f"{RIGHT['plain']} AND length(email) <> 9",
    "part": f"{RIGHT['plain']} AND substring(email, 3, 2) <> 'zz'",
    "null": f"{RIGHT['plain']} AND gate = gate",
    "last day": f"SELECT coalesce(sum(fee), 0) {ROWS} AND came_on <= '2026-04-01'",
    "rare amount": f"{RIGHT['plain']} AND fee <> 377",
    "twins": f"SELECT coalesce(sum(DISTINCT fee), 0) {COUNTED}",
    "limit": f"SELECT coalesce(sum(fee), 0) FROM (SELECT fee {COUNTED} ORDER BY fee LIMIT 40)",
}


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    return write(tmp_path_factory.mktemp("pool"), "pool.bz", POLICY)


@pytest.fixture(scope="module")
def checked(policy):
    return {each.query: each.verdict for each in bizsem.check(sql=RIGHT | WRONG, policy=policy, jobs=1).results}


@pytest.mark.slow
@pytest.mark.parametrize("name", RIGHT | WRONG)
def test_both_give_the_right_verdict(policy, checked, name):
    # The compiled sum of no rows may be NULL, which `check` takes for zero and `compare` does not.
    gold = f"SELECT coalesce(fees, 0) FROM ({metric_sql(definition(policy))})"
    compared = bizsem.compare(gold_sql=gold, candidate_sql=(RIGHT | WRONG)[name], policy=policy)
    expected = "agrees" if name in RIGHT else "nonconforming"
    assert (checked[name], compared.verdict) == (expected, expected)
