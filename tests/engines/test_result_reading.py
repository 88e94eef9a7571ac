"""How a query's rows are read as groups and values, and compared."""

from decimal import Decimal
from fractions import Fraction

import pytest
from support import write
from tiny import IN_PERIOD, results, verdicts

import bizsem
from bizsem.evidence.expectation import Arithmetic, Expectation, OnLedger
from bizsem.language.compile import Overrides, select

ROWS = f"FROM sales WHERE {IN_PERIOD}"


@pytest.mark.slow
def test_totals_are_exact_but_for_floats():
    expected = {
        "sum(amount)": ("agrees", False),  # NULL where no row counts
        "coalesce(sum(amount), 0)": ("agrees", False),
        "sum(amount * 1.00)": ("agrees", False),
        "sum(amount / 7) * 7": ("agrees", True),
        "sum(amount * 0.1::DOUBLE) * 10": ("agrees", True),
        "sum(amount) + 0.000000000001": ("nonconforming", False),
        "sum(amount) + 1e-3": ("nonconforming", True),
        "sum(amount // 7) * 7": ("nonconforming", False),
        "coalesce(sum(amount), 1)": ("nonconforming", False),
        "NULL": ("nonconforming", False),
        "'nan'::DOUBLE": ("nonconforming", True),
    }
    found = results({value: f"SELECT {value} {ROWS} HAVING true" for value in expected}, ledgers=None)
    assert {value: (result.verdict, result.inexact) for value, result in found.items()} == expected


@pytest.mark.parametrize(
    ("amounts", "got", "differs"),
    [
        ([1], 1 + 1e-14, False),
        ([1], 1 + 1e-12, True),
        ([10**9, 1 - 10**9], 1 + 1e-5, False),  # amounts that cancel
        ([10**9, 1 - 10**9], 1 + 1e-3, True),
        ([Fraction(1, 10**12)], 2e-12, True),  # there is no floor
        ([1], float("inf"), True),
        ([Fraction(1, 3)], 1 / 3, False),
        ([Fraction(1, 3)], Decimal("0.333333333333333333"), True),  # a cast is no noise
        ([10**30], Decimal(10**30 + 1), True),  # beyond the 28 digits of Python's decimal context
        ([0], None, False),
        ([10**15, 1 - 10**15], None, True),
    ],
)
def test_tolerance(tmp_path, amounts, got, differs):
    policy = write(tmp_path, "p.bz", "table t { id bigint key  n bigint }  metric m { add r in t amount r.n }")
    definition = select(bizsem.load_policy(policy), Overrides())
    data = OnLedger(definition.schema, {"t": [{"id": 10**18 + at, "n": n} for at, n in enumerate(amounts)]})
    expectation = Expectation(definition, data.outcome(definition), data, Arithmetic())
    assert expectation.accepts((), got) != differs


def test_groups():
    def grouped(columns, tail=""):
        return f"SELECT {columns}, sum(amount) {ROWS} GROUP BY ALL {tail}"

    month = "date_trunc('month', sold_on)"
    right = [
        f"SELECT {month}, sum(amount), region {ROWS} GROUP BY ALL",
        grouped(f"{month}, region"),
        grouped(f"{month}::DATE AS m, region AS r"),
        grouped(f"region, {month}::TIMESTAMPTZ AS MONTH"),
        grouped("region, strftime(sold_on, '%Y-%m')"),
        grouped("last_day(sold_on), region"),
        grouped("year(sold_on) * 100 + month(sold_on), region"),
        grouped(f"'note', region, {month} AS month"),
        grouped(f"{month}, region", "UNION ALL SELECT DATE '2020-01-01', 'north', 0"),
    ]
    wrong = {
        "split": grouped("sold_on, region"),
        "repeated": grouped(f"{month}, region", "UNION ALL " + grouped(f"{month}, region")),
        "missing": grouped(f"{month}, region", "HAVING region = 'north'"),
        "extra": grouped(f"{month}, region", "UNION ALL SELECT NULL, NULL, 1"),
    }
    misshapen = {
        "needs month, region and the value": grouped("region"),
        "which is not a month": grouped("month(sold_on), region"),
        "which is not a region": grouped(f"{month}, id"),
        "region is a group, not the value": f"SELECT {month}, region {ROWS} GROUP BY ALL",
    }
    found = verdicts({sql: sql for sql in right} | wrong | misshapen, by="month,region")
    assert {sql: found[sql] for sql in right} == dict.fromkeys(right, "agrees")
    assert {name: found[name] for name in wrong} == dict.fromkeys(wrong, "nonconforming")
    assert [part for part in misshapen if part not in found[part]] == []


def test_value_names_a_column():
    found = verdicts(
        {"named": f"SELECT sum(amount) AS Net, count(*) {ROWS}", "absent": f"SELECT sum(amount) AS nett {ROWS}"},
        value="net",
    )
    assert found["named"] == "agrees"
    assert found["absent"].endswith("no column net; did you mean nett?")


def test_a_ratio_of_nothing_is_undefined_and_not_zero(tmp_path):
    policy = write(
        tmp_path,
        "ratio.bz",
        """table sales { id int key  paid bool  amount int in 1..1000 }
           metric total { add s in sales where s.paid amount s.amount }
           metric orders { count s in sales where s.paid }
           metric average = total / orders""",
    )
    values = ["avg(amount)", "coalesce(avg(amount), 0)", "round(avg(amount), 2)", "sum(amount) // count(*)"]
    found = results(
        {value: f"SELECT {value} FROM sales WHERE paid" for value in values}, policy, metric="average", ledgers=None
    )
    assert [result.verdict for result in found.values()] == ["agrees", *["nonconforming"] * 3]
    witness = found["coalesce(avg(amount), 0)"].witness
    assert (witness["expected"], witness["actual"]) == ([{"by": {}, "value": None}], [{"by": {}, "value": "0"}])
