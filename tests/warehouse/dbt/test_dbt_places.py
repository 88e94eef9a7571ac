"""Whatever is found in a chain of models, translated or not, is shown in one model's compiled SQL."""

import pytest
from dbt_targets import SALES, SALES_TYPES

pytestmark = pytest.mark.parametrize("adapter", ["duckdb", "postgres"])

CATALOG = {"source.shop.till.sales": SALES_TYPES}
MART = 'select sold_on as date_day, sum(amount) as takings from "db"."main"."paid" group by 1'


def paid(test):
    return f"select sold_on, amount from {SALES}\nwhere status = 'paid' and {test}"


def assert_placed(problem, model, text):
    assert problem.message.startswith(f"in the model {model}: ")
    assert problem.span.source.name.endswith(f"models/{model}.sql")
    assert (problem.span.line, problem.span.text) == (2, text)


def test_a_binder_error(judge, adapter):
    upstream = f"select sum(amount) as amount,\n sold_on from {SALES} group by sold_on + 1"
    _, finding = judge({"paid": upstream, "mart": MART}, catalog=CATALOG, adapter=adapter)
    assert_placed(finding.problem, "paid", "sold_on")


def test_an_error_at_run_time(judge, adapter):
    nodes = {"paid": paid("cast(id + 40000 as smallint) > 0"), "mart": MART}
    _, finding = judge(nodes, catalog=CATALOG, adapter=adapter)
    assert_placed(finding.problem, "paid", "cast(id + 40000 as smallint)")


def test_what_blocked_a_proof(judge, adapter):
    nodes = {"paid": paid("sqrt(id) > 0"), "mart": MART}
    _, finding = judge(nodes, catalog=CATALOG, adapter=adapter, ledgers=None)
    assert finding.verdict == "agrees"
    assert_placed(finding.unproved, "paid", "sqrt(id)")
