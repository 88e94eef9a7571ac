"""`eval` and `diff` on a server's own tables."""

import json
from datetime import date, datetime
from fractions import Fraction

import pytest
from specimens import AMOUNTS, BEYOND_SPARK, every_operator, scrambled, suite
from support import BILLING, SHOP, V1, V2, definition, run, write

import bizsem
from bizsem.base.diagnostics import Source
from bizsem.engines import Engine, Limits
from bizsem.evidence.trials import MetricQuestion
from bizsem.ir.evaluate import outcome
from bizsem.language.compile import Overrides, select
from bizsem.search.ledgers.roles import Roles
from bizsem.sql.generation import rules_sql
from bizsem.warehouse.data import evaluate_data
from bizsem.warehouse.data.options import on_server
from bizsem.warehouse.data.server import ServerTables, open_server
from bizsem.warehouse.data.totals import outcome_of, totals_on

SMALL = """
table sales { id int key, sold_on date, status text in ["paid", "open"], amount decimal(12, 2), is_web bool }
metric m { add s in sales where s.status = "paid" on s.sold_on amount s.amount by web = s.is_web }
"""
ROW = {"id": 1, "sold_on": date(2026, 3, 1), "status": "paid", "amount": Fraction("0.29"), "is_web": True}


def options(warehouse, check_rules=True):
    return on_server(warehouse.address, None, None, None, check_rules)


@pytest.mark.parametrize("path", [V2, SHOP / "v2.bz", BILLING / "v2.bz"], ids=lambda path: path.parent.name)
def test_totals_and_broken_rules_are_the_evaluators(warehouse, path):
    reading = definition(path, by="month", period="all")
    legal = suite(path)[0]
    warehouse.load(reading.schema, legal)
    found = evaluate_data(reading, options(warehouse, check_rules=False)).outcome.values
    assert found == outcome(reading, legal).values != {}
    broken = scrambled(Roles(reading), legal, 3, 0.15)
    broken = {name: [*rows, *rows[:1]] if name in ("refunds", "lines") else rows for name, rows in broken.items()}
    warehouse.load(reading.schema, broken)
    with Engine(Limits()) as duckdb:
        duckdb.use(reading.schema)
        query = duckdb.prepare(Source("rules", rules_sql(reading.schema)), MetricQuestion(reading).clock)
        expected = {name: count for name, count in duckdb.run_alone(query, broken) if count}
    rules = evaluate_data(reading, options(warehouse)).rules
    assert {rule.name: rule.count for rule in rules.broken} == expected != {}
    assert not rules.skipped


def test_every_operator_is_exact(warehouse, tmp_path):
    policy, ledger = every_operator(tmp_path)
    warehouse.load(policy.schema, ledger)
    wrong = {}
    with open_server(policy.schema, options(warehouse)) as tables:
        for at, amount in enumerate(AMOUNTS):
            reading = select(policy, Overrides(f"m{at}", by="id"))
            try:
                found = outcome_of(reading, totals_on(tables, reading)).values
            except bizsem.UsageError as error:
                wrong[amount] = str(error)
                continue
            if differences := set(found.items()) ^ set(outcome(reading, ledger).values.items()):
                wrong[amount] = sorted(differences)[:2]
    refused = {amount: "UNSUPPORTED_SUBQUERY" in wrong.pop(amount) for amount in BEYOND_SPARK & wrong.keys()}
    assert (wrong, refused) == ({}, dict.fromkeys(BEYOND_SPARK if warehouse.engine == "spark" else (), True))


def test_only_totals_come_back(warehouse, tmp_path, monkeypatch):
    reading, sizes, rows = definition(write(tmp_path, "p.bz", SMALL), by="web"), [], ServerTables.rows
    sales = [{**ROW, "id": at % 499, "is_web": at < 100} for at in range(500)]
    warehouse.load(reading.schema, {"sales": sales})
    monkeypatch.setattr(ServerTables, "rows", lambda *given: sizes.append(len(found := rows(*given))) or found)
    result = evaluate_data(reading, options(warehouse))
    assert [(each["by"], each["value"]) for each in json.loads(json.dumps(result.to_json()))["rows"]] == [
        ({"web": False}, "116"),
        ({"web": True}, "29"),
    ]
    assert [(rule.count, rule.sample) for rule in result.broken] == [(2, ())]
    assert max(sizes) == 2


def test_the_servers_types_do_not_change_the_meaning(warehouse, tmp_path):
    reading = definition(write(tmp_path, "p.bz", SMALL))
    sales = [ROW, {**ROW, "id": 2, "status": "PAID"}, {**ROW, "id": 3, "status": "paid "}, {**ROW, "id": 4}]
    loose = {"amount": warehouse.type_of("DOUBLE"), "sold_on": warehouse.type_of("TIMESTAMP")}
    warehouse.load(reading.schema, {"sales": sales}, **loose)
    result = evaluate_data(reading, options(warehouse))
    assert result.outcome.values == {(): Fraction("0.58")}
    assert [(rule.name, rule.count) for rule in result.broken] == [("sales.status is one of its listed values", 2)]
    assert result.notes == ("Floats were read as the nearest decimal in sales.amount.",)


def test_data_that_does_not_fit_is_refused(warehouse, tmp_path):
    reading = definition(write(tmp_path, "p.bz", SMALL), by="month")
    with pytest.raises(bizsem.UsageError, match="cannot read the table sales on"):
        evaluate_data(reading, options(warehouse))
    cases = [
        ({"sold_on": datetime(2026, 3, 1, 9)}, {"sold_on": warehouse.type_of("TIMESTAMP")}, "sold_on .* has 1 value"),
        ({"amount": "0.29"}, {"amount": warehouse.type_of("VARCHAR")}, "amount is VARCHAR on the server"),
    ]
    for cells, types, why in cases:
        warehouse.load(reading.schema, {"sales": [{**ROW, **cells}]}, **types)
        with pytest.raises(bizsem.UsageError, match=why):
            evaluate_data(reading, options(warehouse))
    renamed = definition(
        write(tmp_path, "q.bz", SMALL.replace("amount decimal", "amont decimal").replace("s.amount", "s.amont"))
    )
    with pytest.raises(bizsem.UsageError, match="has no column amont\n  hint: did you mean amount"):
        evaluate_data(renamed, options(warehouse))


def test_the_commands(warehouse):
    old, new, ledger = definition(V1), definition(V2), suite(V2)[0]
    warehouse.load(new.schema, ledger)
    warehouse("DROP TABLE payments")
    text = run("eval", "-p", V2, "--engine", warehouse.address)
    assert (text.returncode, text.stderr) == (0, "")
    assert "could not be checked: the data lacks payments" in text.stdout
    done = run("diff", V1, V2, "--engine", warehouse.address, "--no-rules", "--format", "json")
    (row,) = json.loads(done.stdout)["on_data"]["rows"]
    assert [Fraction(row[side]) for side in ("old", "new")] == [outcome(each, ledger).value(()) for each in (old, new)]
    assert "127.0.0.1" in done.stdout
    assert "@" not in done.stdout + text.stdout
