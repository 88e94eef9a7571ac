"""Comparing whole results, held to a brute-force account of every way that ties can fall."""

from collections import Counter
from datetime import date, datetime
from decimal import Decimal
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pair_cases import judged

from bizsem.evidence.tables import Possible, ranks_of, same_rows
from bizsem.sql.front.ordering import ResultKey, ResultOrder

ROWS = st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from([1, 2, None])), max_size=4)
ORDERINGS = st.builds(
    lambda descending, nulls_first, offset, limit: ResultOrder(
        True, True, "", (ResultKey(-1, descending, nulls_first),), 1, offset, limit
    ),
    st.booleans(),
    st.booleans(),
    st.integers(0, 1),
    st.integers(1, 4),
)


def every_result(rows, ordering):
    (key,) = ordering.keys

    def place(row):
        return (row[1] is None) != key.nulls_first, (row[1] or 0) * (-1 if key.descending else 1)

    orders = (sorted(each, key=place) for each in permutations(rows))
    return {tuple(row[:1] for row in each[ordering.offset :][: ordering.limit]) for each in orders}


def possible(rows, ordering):
    return Possible.ranked(ordering, [row[:1] for row in rows], ranks_of(ordering, rows, (), False), 0)


@pytest.mark.slow
@given(ROWS, ORDERINGS, ROWS, ORDERINGS)
def test_no_way_of_breaking_ties_is_overlooked(rows, ordering, other_rows, other_ordering):
    mine, theirs = every_result(rows, ordering), every_result(other_rows, other_ordering)
    one, other = possible(rows, ordering), possible(other_rows, other_ordering)
    assert {each for each in mine | theirs if one.allows(each, False)} == mine
    for ordered, as_sets, form in ((True, False, tuple), (False, False, Counter), (False, True, set)):
        can_be_equal = any(form(a) == form(b) for a in mine for b in theirs)
        is_excluded = one.excludes(other, ordered, as_sets)
        assert not (is_excluded and can_be_equal)
        assert is_excluded or can_be_equal or len(mine) > 1 or len(theirs) > 1


@pytest.mark.parametrize(
    ("one", "other", "are_same"),
    [
        (1, Decimal("1.00"), True),
        (True, 1, True),
        (0.1 + 0.2, Decimal("0.3"), True),
        (float("nan"), float("nan"), True),
        (date(2026, 3, 1), datetime(2026, 3, 1), True),
        ([1, 0.1 + 0.2], [1, 0.3], True),
        (Decimal("0.30000001"), Decimal("0.3"), False),
        (0.333, 1 / 3, False),
        (float("inf"), 1e308, False),
        (None, 0, False),
        ("1", 1, False),
        ("a", "A", False),
        (date(2026, 3, 1), datetime(2026, 3, 1, 0, 0, 1), False),
    ],
)
def test_cells(one, other, are_same):
    assert same_rows([(one,)], [(other,)]) == are_same


DDL = "CREATE TABLE t (id int PRIMARY KEY, name text NOT NULL, n int NOT NULL)"


def test_sets_ignore_repeats_and_order(duck):
    pair = "SELECT name FROM t ORDER BY n", "SELECT DISTINCT name FROM t"
    assert judged(duck, DDL, *pair, as_sets=True).bound == {"t": 2}
    assert judged(duck, DDL, *pair).verdict == "nonconforming"


def test_an_order_that_is_not_modelled_is_not_taken_to_be_the_same_in_both(duck):
    """Only two rows of one rare number show the difference, and the proof must not deny them."""
    query = "SELECT id FROM (SELECT id FROM t WHERE n * 7 = 8638 + 7 ORDER BY name {} LIMIT 1)"
    assert judged(duck, DDL, query.format("ASC"), query.format("DESC")).bound is None


def test_the_solver_finds_what_chance_does_not(duck):
    pair = "SELECT id FROM t", "SELECT id FROM t WHERE n * 37 <> id + 91234 OR name NOT LIKE 'A%'"
    assert [judged(duck, DDL, *pair, bound=bound).verdict for bound in (0, 2)] == ["agrees", "nonconforming"]


def test_the_same_pair_gives_the_same_witness(duck):
    pair = "SELECT name, count(*) FROM t GROUP BY id, name", "SELECT name, count(*) FROM t GROUP BY name"
    assert judged(duck, DDL, *pair).witness == judged(duck, DDL, *pair).witness


def test_a_label_beside_a_count_of_zero_is_no_test(engines):
    query = "SELECT 'total', count(*) FROM t WHERE hex(name) = '{}'"
    finding = judged(engines["sqlite"], DDL, query.format("x"), query.format("y"), bound=0)
    assert (finding.verdict, finding.gold_at_fault) == ("unresolved", True)
    pair = "SELECT NOT EXISTS (SELECT 1 FROM t)", "SELECT count(*) = 0 FROM t"
    assert judged(engines["sqlite"], DDL, *pair, bound=0).verdict == "agrees"


def test_the_last_second_of_a_month_has_fractions_unless_the_type_has_none(duck):
    query = "SELECT seen FROM t WHERE seen {}"
    pair = query.format("< '2024-03-01'"), query.format("<= '2024-02-29 23:59:59'")
    assert judged(duck, "CREATE TABLE t (seen timestamp)", *pair).verdict == "nonconforming"
    assert judged(duck, "CREATE TABLE t (seen timestamp(0))", *pair).bound


@pytest.mark.parametrize(
    ("gold", "candidate"),
    [("lower(name) = 'hub'", "name IN ('hub', 'Hub', 'HUB')"), ("year(day) % 2 = 0", "isoyear(day) % 2 = 0")],
)
def test_mixed_case_and_the_turn_of_a_year_are_tried(duck, gold, candidate):
    pair = (f"SELECT 1 FROM t WHERE {each}" for each in (gold, candidate))
    assert judged(duck, "CREATE TABLE t (name text, day date)", *pair, bound=0).verdict == "nonconforming"


def test_two_dates_are_tried_at_the_distance_that_a_product_names(duck):
    ddl = "CREATE TABLE leases (id INT PRIMARY KEY, began DATE NOT NULL, ended DATE)"
    gold = "SELECT id FROM leases WHERE ended < began + INTERVAL 8 YEAR"
    finding = judged(duck, ddl, gold, "SELECT id FROM leases WHERE ended - began < 8 * 365")
    (lease,) = finding.witness.ledger["leases"]
    assert (lease["ended"] - lease["began"]).days in (2920, 2921)
