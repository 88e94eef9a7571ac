"""The exported unit test, run as dbt runs it but without dbt. test_dbt_example.py runs it in the real one."""

import re
from collections import Counter

import duckdb
import pytest
from dbt_targets import DAILY, PAID, POLICY, SALES, SALES_TYPES, calendar, model
from yaml import safe_load

from bizsem import UsageError
from bizsem.ir.ledger_sql import literal
from bizsem.warehouse.dbt import unit_test, unit_tests

RIGHT = """select sold_on as date_day, channel, sum(amount) as takings from sales where status = 'paid' group by all"""
WRONG = RIGHT.replace("sales where status = 'paid'", SALES)


def only_test(yaml):
    (test,) = safe_load(yaml)["unit_tests"]
    return test


def fixtures(yaml):
    test = only_test(yaml)
    return [fixture["rows"] for fixture in (*test["given"], test["expect"])]


def passes(yaml, sql):
    given, expected = fixtures(yaml)
    ctes = f"with sales as ({given}), dbt_internal_unit_test_actual as ({sql})"
    both = f"{ctes} select true, * from dbt_internal_unit_test_actual union all select false, * from ({expected})"
    rows = duckdb.connect().execute(both).fetchall()
    return Counter(row[1:] for row in rows if row[0]) == Counter(row[1:] for row in rows if not row[0])


@pytest.mark.slow
@pytest.mark.parametrize("by", [None, "day,channel"])
def test_it_fails_the_wrong_model_and_passes_any_right_one(judge, by):
    yaml = unit_test(*judge({"mart": WRONG}, by=by))
    assert only_test(yaml)["given"][0]["input"] == "source('till', 'sales')"
    assert yaml.count("rows: |\n") == 2
    assert not passes(yaml, WRONG.replace(SALES, "sales"))
    assert passes(yaml, RIGHT)
    assert passes(yaml, RIGHT.replace("sum(amount)", "coalesce(sum(amount), 0) + 1e-10"))
    spine = f"({calendar('2026-01-01', '2026-12-31')}) cross join (values ('web'), ('pos')) c(channel)"
    assert passes(yaml, f"select *, 1 as more from {spine} left join ({RIGHT}) using (date_day, channel)")


def test_a_missing_a_doubled_and_a_slightly_wrong_group_fail(judge):
    yaml = unit_test(*judge({"mart": WRONG.replace("sum(amount)", "0 * sum(amount)")}, by="day,channel"))
    assert passes(yaml, RIGHT)
    assert not passes(yaml, f"{RIGHT} limit 0")
    assert not passes(yaml, f"{RIGHT} union all {RIGHT}")
    assert not passes(yaml, RIGHT.replace("sum(amount)", "sum(amount) + 0.001"))


def test_text_stays_text(judge):
    odd = "{{ x }} {% if {# it's: é #"
    catalog = {"source.shop.till.sales": {**SALES_TYPES, "email": "TEXT"}}
    paid = f"select *, {literal(odd)} || chr(10) || chr(8232) as remark, '' as blank from {SALES}"
    yaml = unit_test(*judge({"paid": paid, "mart": DAILY}, catalog=catalog))
    assert not re.search(r"\{[{%#]|\u2028", yaml)
    query = f"select distinct remark, blank, email from ({fixtures(yaml)[0]})"
    assert duckdb.connect().execute(query).fetchall() == [(f"{odd}\n\u2028", "", None)]


def test_a_column_name_that_dbt_would_render_is_refused(judge):
    checked = judge({"paid": f'select *, 1 as "{{{{ x }}}}" from {SALES}', "mart": DAILY})
    with pytest.raises(UsageError, match="a column's name is not plain text"):
        unit_test(*checked)


def test_an_empty_parent_keeps_its_columns(judge):
    yaml = unit_test(*judge({"paid": f"{PAID} and false", "mart": DAILY}))
    result = duckdb.connect().execute(fixtures(yaml)[0])
    assert ([column[0] for column in result.description], result.fetchall()) == (list(SALES_TYPES), [])


def test_versioned_and_incremental_models(judge):
    nodes = {
        "paid.v3": model(f"from {SALES}", name="paid", version=3),
        "mart.v2": model(DAILY, name="mart", version=2, config={"materialized": "incremental"}),
    }
    yaml = unit_test(*judge(nodes, policy=POLICY))
    assert only_test(yaml)["versions"] == {"include": [2]}
    assert only_test(yaml)["overrides"] == {"macros": {"is_incremental": False}}
    assert "ref('shop', 'paid', v=3)" in yaml


def test_a_name_that_yaml_knows_stays_text(judge):
    checked = judge({"no": WRONG}, pick="no")
    assert only_test(unit_test(*checked))["model"] == "no"


def test_only_refuted_models_get_a_test(judge):
    right, wrong = judge({"paid": PAID, "mart": DAILY}), judge({"mart": WRONG})
    assert unit_tests([right]) == "unit_tests: []\n"
    assert unit_tests([right, wrong]) == unit_test(*wrong)
