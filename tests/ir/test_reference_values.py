"""The evaluator against values worked out by hand."""

from datetime import date
from fractions import Fraction

import pytest
from inline import define, ledger

from bizsem.ir.evaluate import outcome, violations

BOOKS = """
table rates { currency text, since date, recorded date, rate decimal(8, 2)
  key (currency, since)  valid from since per currency  known on recorded }
table tiers { starts date key, ends date or null, fee int  valid from starts %s ends }
table sales { id int key, buyer text or null, day date, recorded date, amount decimal(8, 2) or null
  known on recorded }
"""
TABLES = {
    "rates": [("EUR", "2026-03-01", "2026-03-01", 2), ("EUR", "2026-03-31", "2026-05-01", 3)],
    "tiers": [("2026-03-01", "2026-03-31", 5), ("2026-04-01", None, 7)],
    "sales": [
        (1, "ann", "2026-02-28", "2026-02-28", "0.5"),
        (2, "ann", "2026-03-01", "2026-04-15", "10.5"),
        (3, "bob", "2026-03-31", "2026-04-16", "100.5"),
        (4, None, "2026-04-01", "2026-04-01", None),
    ],
}
SALES = "metric sold { add s in sales on s.day amount s.amount by buyer = s.buyer }"
ORDERS = "metric orders { count s in sales on s.day by buyer = s.buyer }"


def result(metrics, ends="until", **request):
    definition = define(BOOKS % ends + metrics, **request)
    rows = ledger(definition.schema, **TABLES)
    assert list(violations(definition.schema, rows)) == []
    return outcome(definition, rows)


def each_sale(expression, **options):
    values = result(f"metric m {{ count s in sales by id = s.id, v = {expression} }}", by="id,v", **options).values
    return [value for _, value in values]


@pytest.mark.parametrize(
    ("request_", "total"),
    [
        ({}, "111.5"),
        ({"period": "2026-03"}, "111"),
        ({"period": "2026-03-01..2026-03-30"}, "10.5"),
        ({"period": "2026-03", "cutoff": "2026-04-14"}, "0"),
        ({"period": "2026-03", "cutoff": "2026-04-15"}, "10.5"),
        ({"period": "2025"}, "0"),
    ],
)
def test_period_and_cutoff_include_their_last_day(request_, total):
    assert result(SALES, **request_).values == {(): Fraction(total)}


def test_groups_come_in_order_with_null_last():
    assert list(result(ORDERS, by="buyer").values.items()) == [(("ann",), 2), (("bob",), 1), ((None,), 1)]
    by_month = result(SALES, by="month")
    assert by_month.values == {(date(2026, 2, 1),): Fraction("0.5"), (date(2026, 3, 1),): 111}
    assert by_month.value((date(2026, 4, 1),)) == 0


def test_contributions_are_signed_and_skip_null_amounts():
    found = result("metric m { add s in sales where s.id > 2 amount s.amount  subtract t in tiers amount t.fee }")
    assert [(each.contributor.table, each.amount) for each in found.contributions] == [
        ("sales", Fraction("100.5")),
        ("tiers", -5),
        ("tiers", -7),
    ]
    assert found.contributions[0].row["id"] == 3


def test_a_distinct_count_skips_null_and_spans_its_terms():
    buyers = "count distinct s.buyer for s in sales on s.day "
    assert result(f"metric m {{ {buyers} {buyers} }}").values == {(): 2}
    assert list(result(f"metric m {{ {buyers} }}", by="month").values.values()) == [1, 2]


def test_a_ratio_is_undefined_without_a_denominator():
    average = f"{SALES} {ORDERS} metric average = sold / orders"
    assert result(average, metric="average").values == {(): Fraction("111.5") / 4}
    assert result(average, metric="average", period="2025").values == {(): None}
    by_buyer = result(average, metric="average", by="buyer")
    assert [by_buyer.value((buyer,)) for buyer in ("ann", None, "eve")] == [Fraction("5.5"), 0, None]


def test_a_group_without_rows_has_the_value_of_the_formula_on_nothing():
    average = f"{SALES} {ORDERS} metric average = sold / orders otherwise 0"
    assert result(average, metric="average", by="buyer").value(("eve",)) == 0


def test_rounding_per_row_and_per_total():
    assert result("metric m { add s in sales amount round(s.amount) }").value(()) == 1 + 11 + 101
    assert result("metric m { add s in sales amount s.amount  result round(total) }").value(()) == 112


@pytest.mark.parametrize(
    ("mode", "rounded"),
    [
        ("half_up", [-3, -1, 2, 3, 4]),
        ("half_even", [-2, -1, 2, 2, 4]),
        ("down", [-2, -1, 1, 2, 3]),
        ("up", [-3, -2, 2, 3, 4]),
        ("floor", [-3, -2, 1, 2, 3]),
        ("ceiling", [-2, -1, 2, 3, 4]),
    ],
)
def test_rounding_modes(mode, rounded):
    assert [each_sale(f"round({x}, 0, {mode})")[0] for x in (-2.5, -1.2, 1.7, 2.5, 3.5)] == rounded


def test_as_of_takes_the_latest_known_row_on_or_before():
    assert each_sale('rates["EUR" as of s.day].rate') == [None, 2, 3, 3]
    assert each_sale('rates["EUR" as of s.day].rate otherwise 1', cutoff="2026-04-30") == [1, 2, 2, 2]


def test_every_kind_of_lookup_and_fold_obeys_the_cutoff():
    for expression, everything, known in [
        ('rates["EUR", 2026-03-31].rate', 3, None),
        ('latest(r in rates where r.currency = "EUR" by r.since).rate', 3, 2),
        ("count(r in rates)", 2, 1),
    ]:
        assert (each_sale(expression)[0], each_sale(expression, cutoff="2026-04-30")[0]) == (everything, known)


def test_until_excludes_the_end_and_through_includes_it():
    assert each_sale("tiers[as of s.day].fee", ends="until") == [None, 5, None, 7]
    assert each_sale("tiers[as of s.day].fee", ends="through") == [None, 5, 5, 7]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("1 + 2 * 3 - 4 / 8", Fraction("6.5")),
        ("10 - 2 - 3", 5),
        ("-(5) * -2", 10),
        ("1 / 0", None),
        ("1 / 0 otherwise 2 + 3", 5),
        ("round(1250, -2, half_even)", 1200),
        ("least(3, 1, 2) + greatest(3, 1, 2) * abs(-10)", 31),
        ("greatest(1, s.amount)", None),
        ("if s.amount > 0 then 1 else 2 + 3", 5),
        ("s.amount > 0 or true", True),
        ("s.amount > 0 and true", None),
        ("s.amount > 0 implies false", None),
        ("(s.amount > 0) is not true", True),
        ('s.buyer not in ["ann"]', None),
        ("s.id in 1..4 and s.id not in 5..9", True),
        ("every o in sales: o.amount > 0", True),
        ("exists o in sales where o.amount < 0", False),
        ("sum(o.amount for o in sales where o.id > 9)", 0),
        ("max(o.day for o in sales where o.id > 9)", None),
        ("count(distinct o.buyer for o in sales)", 2),
        ("earliest(o in sales by 0).id * 10 + latest(o in sales by o.amount).id", 13),
        ("2024-03-01 - 1", date(2024, 2, 29)),
        ("s.day - 2026-01-01", 90),
        ("9999-12-31 + 1", None),
        ("weekday(2026-03-01)", 7),
        ("week_start(2026-03-01)", date(2026, 2, 23)),
        ("quarter_start(2026-06-30)", date(2026, 4, 1)),
        ('day(2026-03-09 03:59:59, "America/New_York")', date(2026, 3, 8)),
        ('day(2026-03-09 04:00, "America/New_York")', date(2026, 3, 9)),
        ("seconds_between(2026-03-01 00:00, add_seconds(2026-03-01 00:01, 5))", 65),
    ],
)
def test_expression_on_a_row_with_nulls(expression, value):
    found = each_sale(expression)[-1]
    assert (found, type(found)) == (value, type(value))


def test_a_storage_zone_and_a_reporting_zone():
    definition = define("""
        reporting zone "Asia/Tokyo"
        table events { at timestamp zone "America/New_York" }
        metric m { count e in events on e.at by utc = e.at }""", by="day,utc")  # fmt: skip
    stored = ["2026-03-08T02:30:00", "2026-03-08T11:00:00", "2026-11-01T01:30:00"]
    groups = outcome(definition, ledger(definition.schema, events=[(at,) for at in stored])).values
    assert [f"{day} {utc:%H:%M}" for day, utc in groups] == ["2026-03-08 07:30", "2026-03-09 15:00", "2026-11-01 06:30"]
