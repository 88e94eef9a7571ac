"""Each commerce rule is broken by a ledger, and so is each kind of rule that a table implies."""

import pytest
from inline import ledger, policy
from support import V1, definition

from bizsem.ir.evaluate import violations
from bizsem.ir.ledger import from_json, to_json

SOLD, PAID, REFUNDED, RECORDED = "2026-03-10", "2026-03-11", "2026-03-12", "2026-03-15"
LEGAL = {
    "sales": [(1, 1, SOLD, RECORDED, "completed", "EUR", 100, 20)],
    "refunds": [(1, 1, REFUNDED, RECORDED, 50, 10)],
    "payments": [(1, 1, PAID, RECORDED, 120)],
    "fx_rates": [("USD", SOLD, 1), *(("EUR", f"2026-03-{day:02}", "1.1") for day in (9, 10, 11, 12, 16))],
}
# The one cell of a table's first row that breaks the rule, and no other.
BREAKS = {
    "a sale is not recorded before it is made": ("sales", "recorded_on", "2026-03-09"),
    "a refund is not recorded before it is posted": ("refunds", "posted_on", "2026-03-16"),
    "a payment is not recorded before it is made": ("payments", "paid_on", "2026-03-16"),
    "a refund does not precede its sale": ("refunds", "posted_on", "2026-03-09"),
    "a payment does not precede its sale": ("payments", "recorded_on", "2026-03-14"),
    "refunds do not exceed the sale": ("refunds", "net_amount", 101),
    "refunded tax does not exceed the sale's tax": ("refunds", "tax_amount", 21),
    "payments do not exceed the sale": ("payments", "amount", 121),
    "refunds do not exceed payments": ("payments", "amount", 59),
    "a sale's day has a rate": ("sales", "sold_on", "2026-03-08"),
    "a refund's day has a rate": ("refunds", "posted_on", "2026-03-13"),
    "a payment's day has a rate": ("payments", "paid_on", "2026-03-13"),
    "the base currency's rate is 1": ("fx_rates", "rate", "1.000001"),
}
MISFITS = {
    "sales.status cannot be lost": ("sales", "status", "lost"),
    "sales.net_amount cannot be 0": ("sales", "net_amount", 0),
    "sales.customer_id cannot be NULL": ("sales", "customer_id", None),
    "fx_rates.rate cannot be 1.0000001": ("fx_rates", "rate", "1.0000001"),
}


@pytest.fixture(scope="module")
def commerce():
    return definition(V1).schema


def broken(schema, rows):
    return [violation.what for violation in violations(schema, rows)]


def test_every_written_commerce_rule_has_a_case(commerce):
    assert {rule.name for rule in commerce.rules if rule.span.text.startswith('"')} == set(BREAKS)
    assert broken(commerce, ledger(commerce, **LEGAL)) == []


@pytest.mark.parametrize("what", [*BREAKS, *MISFITS])
def test_one_cell_breaks_one_rule(commerce, what):
    table, column, value = {**BREAKS, **MISFITS}[what]
    tables = to_json(commerce, ledger(commerce, **LEGAL))
    tables[table][0][column] = value
    assert broken(commerce, from_json(commerce, tables)) == [what]


def test_one_row_listed_twice_repeats_its_key(commerce):
    rows = ledger(commerce, **LEGAL)
    assert broken(commerce, {**rows, "sales": rows["sales"] * 2}) == ["no two rows of sales have the same sale_id"]


@pytest.mark.parametrize(
    ("members", "rows", "expected"),
    [
        ("a int or null unique", [(None,), (None,)], []),
        ("a int or null unique", [(1,), (1,)], ["no two rows of t have the same a"]),
        ("a int, b int, key (a, b)", [(1, 1), (1, 2)], []),
        ("a int key, b int or null references t", [(1, None), (2, 1)], []),
        ("a int key, b int or null references t", [(1, 2)], ["t.b refers to a row of t"]),
        ("a int rows { (1) (2) }", [(2,), (1,)], []),
        ("a int rows { (1) (2) }", [(1,)], ["t holds exactly its fixed rows"]),
        ("a date, b date valid from a until b", [(SOLD, PAID), (PAID, REFUNDED)], []),
        ("a date, b date valid from a through b", [(SOLD, PAID), (PAID, REFUNDED)], ["rows of t do not overlap"]),
        ("a date, b date or null valid from a until b", [(SOLD, None), (PAID, None)], ["rows of t do not overlap"]),
        ("a date, b date valid from a until b", [(SOLD, SOLD)], ["a row of t is in force at its start"]),
    ],
)
def test_rules_that_a_table_implies(members, rows, expected):
    schema = policy(f"table t {{ {members} }}").schema
    assert broken(schema, ledger(schema, t=rows)) == expected


def test_null_does_not_break_a_rule():
    schema = policy('table t { a int or null } rule "positive" every x in t: x.a > 0').schema
    assert [broken(schema, ledger(schema, t=[(a,)])) for a in (None, 0)] == [[], ["positive"]]


@pytest.mark.parametrize(("type_", "cell"), [("timestamp", "2026-03-01T00:00:00+02:00"), ("int", True), ("int", 1.5)])
def test_json_that_bizsem_would_not_write_is_refused(type_, cell):
    with pytest.raises(ValueError, match="a cannot be"):
        ledger(policy(f"table t {{ a {type_} }}").schema, t=[(cell,)])
