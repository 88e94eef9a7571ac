"""A group exists when a row counts in it, whatever the metric's result would be on totals of zero."""

import random

import pytest
from support import write

import bizsem
from bizsem.ir import build
from bizsem.ir.evaluate import Evaluation, outcome
from bizsem.language.compile import Overrides, select
from bizsem.sql.generation import metric_sql

POLICY = """
table parcels { id int key  depot int in 1..3  sent_on date  grams int in 0..5000  fee int in 0..90 or null }
metric invoice {
  choice floor_fee "Least invoice" int in 0..100
  choice lightest "Lightest parcel billed" int in 0..5000
  add p in parcels where p.grams >= lightest on p.sent_on amount p.fee by depot = p.depot
  result RESULT
}
revision invoice 1 { floor_fee = 40  lightest = 20 }
request { period = 2026-05  by = depot }
"""
IN_MAY = "sent_on >= '2026-05-01' AND sent_on < '2026-06-01'"
BILLED = f"FROM parcels WHERE {IN_MAY} AND grams >= 20"


def policy_with(folder, result="greatest(total, floor_fee)"):
    return write(folder, "parcels.bz", POLICY.replace("RESULT", result))


@pytest.mark.slow
@pytest.mark.parametrize(("by", "key"), [("depot", "depot"), ("day", "sent_on")])
def test_a_minimum_applies_to_the_groups_in_which_a_row_counts(tmp_path, by, key):
    policy = policy_with(tmp_path)
    queries = {
        "right": f"SELECT {key}, greatest(sum(fee), 40) {BILLED} AND fee IS NOT NULL GROUP BY 1",
        "compiled": metric_sql(select(bizsem.load_policy(policy), Overrides(by=[by]))),
        "bills a NULL fee": f"SELECT {key}, greatest(sum(fee), 40) {BILLED} GROUP BY 1",
        "skips free parcels": f"SELECT {key}, greatest(sum(fee), 40) {BILLED} AND fee > 0 GROUP BY 1",
        "bills light parcels": f"""SELECT {key}, greatest(sum(fee) FILTER (grams >= 20), 40)
                                   FROM parcels WHERE {IN_MAY} AND fee IS NOT NULL GROUP BY 1""",
    }
    tested = bizsem.check(sql=queries, policy=policy, by=by, bound=0).results
    assert [result.verdict for result in tested] == ["agrees"] * 2 + ["nonconforming"] * 3
    assert bizsem.check(sql=queries["right"], policy=policy, by=by).results[0].bound


def test_a_request_without_groups_always_has_the_minimum(tmp_path):
    queries = {
        "right": f"SELECT greatest(coalesce(sum(fee), 0), 40) {BILLED}",
        "no row": f"SELECT greatest(sum(fee), 40) {BILLED} HAVING count(fee) > 0",
    }
    found = bizsem.check(sql=queries, policy=policy_with(tmp_path), by=[]).results
    assert [result.verdict for result in found] == ["agrees", "nonconforming"]


def test_behaves_like_keeps_the_minimum_that_the_query_has(tmp_path):
    sql = f"SELECT depot, greatest(sum(fee), 40) FROM parcels WHERE {IN_MAY} AND grams >= 500 AND fee >= 0 GROUP BY 1"
    assert bizsem.check(sql=sql, policy=policy_with(tmp_path)).results[0].behaves_like == {"lightest": 500}


@pytest.mark.parametrize(
    "result", ["total + floor_fee", "round(greatest(total, floor_fee) / 7, 1)", "floor_fee / (total + 1)", "total * 2"]
)
def test_the_solvers_form_of_a_value_is_the_evaluators(tmp_path, result):
    definition, pick = select(bizsem.load_policy(policy_with(tmp_path, result)), Overrides()), random.Random(1)
    day = definition.request.period.start
    for _ in range(60):
        cells = {"depot": [1, 2, 3], "grams": [19, 20], "fee": [None, 0, 70], "sent_on": [day]}
        ledger = {"parcels": [{"id": n} | {name: pick.choice(cells[name]) for name in cells} for n in range(3)]}
        expected = outcome(definition, ledger)
        for depot in (1, 2, 3):
            assert Evaluation(ledger).value(definition.value_in((build.const(depot),))) == expected.value((depot,))
            assert (depot,) in expected.values or not expected.value((depot,))
