"""Faults that once got past the policy's suite in the mutation benchmark, each for want of one kind of obligation."""

import pytest
from support import BILLING, ROOT, SHOP, V1, definition

import bizsem
from bizsem.search.ledgers.obligations.constants import of_query
from bizsem.search.ledgers.roles import Roles
from bizsem.search.ledgers.suite import suite_for
from bizsem.sql.front.facts import QueryFacts

RIGHT_QUERIES = ROOT / "tests" / "benchmarks" / "right_queries"
GIFT_CARDS = "AND l.kind = 'gift_card'"


def escaped(path, faults, **request):
    """The faults that the suite's first eight ledgers miss."""
    right = (RIGHT_QUERIES / path).read_text()
    assert all(old in right for old, _ in faults.values())
    queries = {"right": right, **{name: right.replace(old, new, 1) for name, (old, new) in faults.items()}}
    verdicts = {result.query: result.verdict for result in bizsem.check(sql=queries, ledgers=8, **request).results}
    assert verdicts.pop("right") == "agrees"
    return [name for name, verdict in verdicts.items() if verdict != "nonconforming"]


@pytest.mark.slow
def test_a_full_discount_does_not_hide_an_order_that_was_let_in():
    faults = {status: ("'pending', 'voided'", f"'{status}'") for status in ("pending", "voided")}
    assert escaped("shop_total/utc_bounds.sql", faults, policy=SHOP / "v2.bz") == []


@pytest.mark.slow
def test_rows_that_do_not_count_have_twins_and_fan_out():
    faults = {
        "twins merge": ("SELECT o.id, o.created_at", "SELECT DISTINCT o.id, o.created_at"),
        "by its own children": (GIFT_CARDS, f"{GIFT_CARDS} LEFT JOIN refund_lines x ON x.order_line_id = l.id"),
        "by its parent's": (GIFT_CARDS, f"{GIFT_CARDS} LEFT JOIN transactions x ON x.order_id = o.id"),
    }
    assert escaped("shop_total/header_less_gift_cards.sql", faults, policy=SHOP / "v2.bz") == []


@pytest.mark.slow
def test_each_kind_of_row_has_equal_amounts():
    sums = {"charges": "= 'charge'", "reversals": "IN ('refund', 'dispute')"}
    faults = {
        name: (f"(d.amount) FILTER (WHERE d.type {test})", f"(DISTINCT d.amount) FILTER (WHERE d.type {test})")
        for name, test in sums.items()
    }
    request = {"policy": BILLING / "v1.bz", "period": "2026-Q1", "by": "month,region"}
    assert escaped("billing_grouped/rate_spans.sql", faults, **request) == []


@pytest.mark.slow
def test_a_rate_returns_to_an_earlier_value():
    faults = {"repeats merge": ("SELECT r.units_per_usd", "SELECT DISTINCT r.units_per_usd")}
    assert escaped("billing_total/latest_rate.sql", faults, policy=BILLING / "v2.bz") == []


@pytest.mark.slow
def test_a_refund_and_its_order_straddle_the_period():
    end = "r.created_at < TIMESTAMP '2026-04-01 04:00:00'"
    old_order = "r.order_id IN (SELECT id FROM orders WHERE created_at < TIMESTAMP '2026-03-01 05:00:00')"
    faults = {"no end for old orders": (end, f"({end} OR {old_order})")}
    assert escaped("shop_total/utc_bounds.sql", faults, policy=SHOP / "v2.bz") == []


def test_a_reading_that_changes_a_divisor_is_told_apart():
    assert suite_for(Roles(definition(BILLING / "v2.bz")), lambda *_: None).coverage.undecided == 0


@pytest.mark.parametrize(("limit", "word", "is_sought"), [(3, "limit", True), (10, "over", True), (10, "limit", False)])
def test_a_large_crowd_of_twins_is_sought_only_for_a_query_that_counts_or_ranks(limit, word, is_sought):
    facts = QueryFacts(names=frozenset({word, "net_amount"}), row_limits=(limit,))
    names = [obligation.name for obligation in of_query(Roles(definition(V1)), facts, ("sales",))]
    assert (f"term 1 (sales): {limit + 1} alike" in names) == is_sought
    assert f"term 1 (sales): {limit + 1} in all" in names
