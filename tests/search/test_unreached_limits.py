"""A LIMIT that no ledger reaches is never passed."""

from support import write

import bizsem

POLICY = """
table tolls { id int key  lane int  fee int in 1..50 }
metric fees { add t in tolls amount t.fee by lane = t.lane }
"""


def verdicts(tmp_path, queries, **options):
    report = bizsem.check(sql=queries, policy=write(tmp_path, "p.bz", POLICY), jobs=1, **options)
    return {each.query: each.verdict for each in report.results}


def test_only_a_limit_that_can_cut_is_unresolved(tmp_path):
    queries = {
        "unresolved": "SELECT sum(fee) FROM (SELECT fee FROM tolls ORDER BY id LIMIT 500)",
        "agrees": "SELECT sum(fee) FROM tolls LIMIT 500",
        "nonconforming": "SELECT sum(DISTINCT fee) FROM (SELECT fee FROM tolls ORDER BY id LIMIT 500)",
    }
    assert verdicts(tmp_path, queries) == {verdict: verdict for verdict in queries}


def test_the_whole_querys_limit_can_cut_groups(tmp_path):
    sql = "SELECT lane, sum(fee) FROM tolls GROUP BY 1 ORDER BY 1 LIMIT 1000"
    assert verdicts(tmp_path, {"q": sql}, by="lane") == {"q": "unresolved"}
