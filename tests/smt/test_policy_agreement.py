"""The evaluator and the Z3 encoding agree on whole rules and definitions of the shipped policies."""

import random
from datetime import date, datetime, timedelta
from fractions import Fraction

import pytest
from inline import ledger
from pinned import Pinned
from support import BILLING, SHOP, V1, V2, definition

from bizsem.base.values import exact
from bizsem.ir import build
from bizsem.ir.definition import differs
from bizsem.ir.evaluate import is_legal, outcome, violations
from bizsem.ir.types import Kind

# For each schema: two revisions, a split, and a legal ledger on which they differ.
WORLDS = {
    "commerce": (V1, V2, "month,currency", {
        "sales": [(1, 1, "2026-03-10", "2026-03-10", "completed", "EUR", 100, 20),
                  (2, 1, "2026-03-10", "2026-04-15", "shipped", "EUR", 7, 0)],
        "refunds": [(1, 1, "2026-04-02", "2026-04-02", 20, 4)],
        "payments": [(1, 1, "2026-03-10", "2026-03-10", 120)],
        "fx_rates": [("EUR", "2026-03-10", "1.25"), ("EUR", "2026-04-02", "1.000001")],
    }),
    "shop": (SHOP / "v1.bz", SHOP / "v2.bz", "day,channel", {
        "orders": [(1, None, "2026-03-01T04:59:59", "refunded", "web", None, None, "21", "1", "0", "0", None),
                   (2, 1, "2026-04-01T03:59:59", "paid", "pos", False, None, "5", "0", "2", "1", "rush")],
        "order_lines": [(1, 1, "product", None, 2, "10.5"), (2, 2, "product", "a", 1, "5")],
        "refunds": [(1, 1, "2026-03-08T07:00:00")],
        "refund_lines": [(1, 1, 1, 1, "10.25", "0")],
    }),
    "billing": (BILLING / "v1.bz", BILLING / "v2.bz", "week,region", {
        "currencies": [("USD", 100), ("EUR", 100), ("JPY", 1)],
        "rates": [("JPY", "2026-01-01", "150"), ("JPY", "2026-03-15", "147.3")],
        "account_history": [(1, "2026-01-01", "2026-03-15", "emea", False), (1, "2026-03-15", None, "apac", False)],
        "entries": [(1, "charge", None, 1, "2026-03-14", "JPY", 1000), (2, "refund", 1, 1, "2026-03-15", "JPY", -300)],
    }),
}  # fmt: skip


def nearby(rng, column, value):
    if column.nullable and rng.random() < 0.3:
        return None
    if column.type.values:
        return rng.choice(column.type.values)
    step = rng.choice([-30, -1, 1, 1, 22])
    match column.type.kind:
        case Kind.NUMBER:
            return exact((value or 0) + Fraction(step, 10**column.type.scale))
        case Kind.DATE:
            return (value or date(2026, 3, 15)) + timedelta(step)
        case Kind.TIMESTAMP:
            return (value or datetime(2026, 3, 15)) + rng.choice([timedelta(step), timedelta(seconds=step)])
        case Kind.BOOL:
            return not value
    return rng.choice("ab")


def changed(rng, schema, original):
    """One row dropped, repeated or altered. Every cell still fits its column."""
    table = rng.choice([t for t in schema.tables.values() if t.fixed_rows is None and original[t.name]])
    rows = list(original[table.name])
    row, column = rows.pop(rng.randrange(len(rows))), rng.choice(list(table.columns.values()))
    value = nearby(rng, column, row[column.name])
    altered = {**row, column.name: value} if column.admits(value) else dict(row)
    return {**original, table.name: rows + rng.choice([[], [row, altered], [altered], [altered], [altered]])}


def ledgers(name, schema, legal):
    """A seeded walk that starts at the world's ledger and stays legal, or the steps that leave it."""
    rng, current = random.Random(name), ledger(schema, **WORLDS[name][3])
    assert list(violations(schema, current)) == []
    found = [current] if legal else []
    while len(found) < 8:
        candidate = changed(rng, schema, current)
        if is_legal(schema, candidate) == legal:
            found.append(candidate)
            current = candidate if legal else current
    return found


def has_unique_rows(schema, candidate):
    """Without that, a look-up may find either of two rows."""
    return not any("no two rows" in each.what or "overlap" in each.what for each in violations(schema, candidate))


@pytest.mark.parametrize("legal", [True, False], ids=["legal", "illegal"])
@pytest.mark.parametrize("name", WORLDS)
def test_rules_and_definitions(name, legal):
    first, second, by, _ = WORLDS[name]
    pairs = [(definition(first, by=split), definition(second, by=split)) for split in ("", by)]
    schema, separated = pairs[0][0].schema, False
    for each in ledgers(name, schema, legal):
        pinned = Pinned(schema, each)
        results = [value for rule in schema.rules for value in pinned.expect(rule.condition)]
        assert (False not in results) == legal
        for old, new in pairs if has_unique_rows(schema, each) else ():
            before, after = outcome(old, each), outcome(new, each)
            groups = dict.fromkeys([*before.values, *after.values])
            for group in groups:
                pinned.claim(new.value_in(tuple(map(build.const, group))), after.value(group))
            differ = any(before.value(group) != after.value(group) for group in groups)
            pinned.claim(differs(old, new), differ)
            separated |= differ
        assert pinned.disagreements() == []
    assert separated
