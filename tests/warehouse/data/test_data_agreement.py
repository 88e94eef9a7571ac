"""Totals and rules computed in the engine, against the evaluator."""

import random
from fractions import Fraction

import pytest
import stores
from support import BILLING, SHOP, V1, V2, definition, write

from bizsem.ir.evaluate import is_legal, outcome
from bizsem.ir.ledger import row_count
from bizsem.search.ledgers.roles import Roles
from bizsem.search.ledgers.suite import suite_for
from bizsem.warehouse.data import DataOptions, compare_totals, evaluate_data

WORLDS = {
    "commerce": (V2, "month,currency"),
    "shop": (SHOP / "v2.bz", "day,channel"),
    "billing": (BILLING / "v2.bz", "month,region"),
}
FORMATS = [stores.as_duckdb, stores.as_parquet, stores.as_sqlite, stores.as_csv, stores.as_german_sheet]


def ledgers_of(policy):
    return sorted(suite_for(Roles(definition(policy)), lambda *_: None).ledgers, key=row_count, reverse=True)


@pytest.mark.slow
@pytest.mark.parametrize("store", FORMATS, ids=lambda store: store.__name__)
@pytest.mark.parametrize("world", WORLDS)
def test_totals_equal_the_evaluators(world, store, tmp_path):
    policy, by = WORLDS[world]
    densest, *others = ledgers_of(policy)
    drawn = random.Random(f"{world} {store.__name__}").choice(others)
    stated = {"date_order": "dmy", "decimal": "comma"} if store is stores.as_german_sheet else {}
    for ledger, asked in ((densest, definition(policy, by=by, period="all")), (drawn, definition(policy))):
        (folder := tmp_path / str(ledger is densest)).mkdir()
        options = DataOptions(store(folder, asked.schema, ledger), check_rules=False, **stated)
        expected = outcome(asked, ledger).values
        assert list(evaluate_data(asked, options).outcome.values.items()) == list(expected.items())
        assert ledger is drawn or any(expected.values())


@pytest.mark.slow
@pytest.mark.parametrize("world", WORLDS)
def test_rules_are_broken_exactly_when_the_ledger_is_illegal(world, tmp_path):
    asked, chance = definition(WORLDS[world][0]), random.Random(world)
    ledger, seen = ledgers_of(WORLDS[world][0])[0], set()
    for step in range(3):
        (folder := tmp_path / str(step)).mkdir()
        rules = evaluate_data(asked, DataOptions(stores.as_parquet(folder, asked.schema, ledger))).rules
        assert (not rules.broken, rules.skipped) == (is_legal(asked.schema, ledger), {})
        seen.add(bool(rules.broken))
        name = chance.choice([name for name, rows in ledger.items() if rows])
        rows = ledger[name]
        ledger = {**ledger, name: [*rows, chance.choice(rows)] if step else chance.sample(rows, len(rows) // 2)}
    assert seen == {True, False}


def test_a_revision_changes_totals_as_the_evaluator_says(tmp_path):
    old, new = (definition(policy, by="month", period="all") for policy in (V1, V2))
    ledger = next(each for each in ledgers_of(V2) if outcome(old, each).values != outcome(new, each).values)
    change = compare_totals(old, new, DataOptions(stores.as_parquet(tmp_path, new.schema, ledger), check_rules=False))
    assert (change.before.values, change.after.values) == (outcome(old, ledger).values, outcome(new, ledger).values)
    rows = change.to_json()["rows"]
    assert all(Fraction(row["new"]) - Fraction(row["old"]) == Fraction(row["change"]) for row in rows)
    assert any(row["change"] != "0" for row in rows)


def test_revisions_may_declare_the_tables_differently(tmp_path):
    write(tmp_path, "t.csv", "a,b\n1,10\n2,20\n")
    old, new = (
        definition(write(tmp_path, f"{c}.bz", f"table t {{ {c} int }}\nmetric m {{ add r in t amount r.{c} }}"))
        for c in "ab"
    )
    rows = compare_totals(old, new, DataOptions(tmp_path)).to_json()["rows"]
    assert rows == [{"by": {}, "old": "3", "new": "30", "change": "27"}]


def test_a_sum_over_thousands_of_divisors_is_exact_and_printable(tmp_path):
    divisors = range(1_000_001, 1_003_001)
    write(tmp_path, "t.csv", "n,d\n5,0\n" + "".join(f"1,{d}\n" for d in divisors))
    result = stores.evaluated(tmp_path, "n int\nd int", amount="r.n / r.d")
    assert result.outcome.values == {(): sum(Fraction(1, d) for d in divisors)}
    assert len(result.to_json()["rows"][0]["value"].partition("/")[2]) > 4300


def test_ratios_and_distinct_counts(tmp_path):
    write(tmp_path, "t.csv", "g,who,n\na,1,10\na,1,5\na,2,5\nb,,7\nc,,\n")
    policy = """
        table t { g text  who int or null  n int or null }
        metric spent { add r in t amount r.n by g = r.g }
        metric buyers { count distinct r.who for r in t by g = r.g }
        metric each = spent / buyers
    """
    asked = definition(write(tmp_path, "p.bz", policy), metric="each", by="g")
    assert evaluate_data(asked, DataOptions(tmp_path)).outcome.values == {("a",): 10, ("b",): None}
