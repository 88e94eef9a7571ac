"""The search itself: seeded faults must be caught with small legal witnesses, and right queries must agree."""

import statistics
from fractions import Fraction
from pathlib import Path

import pytest
from support import EXAMPLE_QUERY, V1, definition

import bizsem
from bizsem.ir.evaluate import is_legal
from bizsem.ir.ledger import from_json, row_count

CLINIC = Path(__file__).with_name("clinic.bz")
REVENUE = EXAMPLE_QUERY.read_text().rstrip().rstrip(";")
DAY = "CAST(timezone('Australia/Sydney', timezone('Asia/Singapore', v.started_at)) AS DATE)"
IN_PERIOD = f"{DAY} >= :period_start AND {DAY} < :period_end"
FEES = f"""
SELECT v.ward, SUM(ROUND(v.hourly_fee * (100 - COALESCE(w.percent, 0)) * 0.01, 2))
FROM ops.visits v JOIN ops.patients p USING (patient_id) LEFT JOIN ops.waivers w USING (visit_no)
WHERE v.minutes >= 15 AND NOT p.is_staff AND {IN_PERIOD} GROUP BY 1"""
RATIO = f"SELECT COUNT(*) / NULLIF(COUNT(DISTINCT patient_id), 0) FROM ops.visits v WHERE {IN_PERIOD}"

REVENUE_FAULTS = {
    "period end included": ("< :period_end", "<= :period_end"),
    "period start excluded": (">= :period_start", "> :period_start"),
    "strict cutoff": ("<= :cutoff", "< :cutoff"),
    "cutoff on the parent": ("m.recorded_on", "s.recorded_on"),
    "cutoff on the event": ("m.recorded_on", "m.counted_on"),
    "month without year": ("m.counted_on >= :period_start", "month(m.counted_on) = 3"),
    "union": ("UNION ALL", "UNION"),
    "distinct sum": ("SUM(m.amount", "SUM(DISTINCT m.amount"),
    "rate by day alone": ("fx.currency = s.currency AND ", ""),
    "rate of the recording day": ("fx.rate_on = s.sold_on", "fx.rate_on = s.recorded_on"),
    "rate cut short": ("* fx.rate)", "* ROUND(fx.rate, 5))"),
    "total rounded": ("SUM(m.amount * fx.rate)", "ROUND(SUM(m.amount * fx.rate), 4)"),
    "never negative": ("SUM(m.amount * fx.rate)", "GREATEST(SUM(m.amount * fx.rate), 0)"),
    "fan-out": ("WHERE s.status", "LEFT JOIN payments p ON p.sale_id = s.sale_id WHERE s.status"),
    "one currency forgotten": ("WHERE", "WHERE s.currency <> 'GBP' AND"),
    "untaxed sales dropped": ("WHERE", "WHERE s.tax_amount > 0 AND"),
}
CONSTANT_FAULTS = {
    "one customer": ("WHERE", "WHERE s.customer_id <> 471100 AND"),
    "one customer let in": (
        "s.status IN ('completed', 'shipped')",
        "(s.status IN ('completed', 'shipped') OR s.customer_id = 471100)",
    ),
    "one amount behind an alias": ("WHERE", "WHERE m.amount <> 123456 AND"),
    "one day": ("WHERE", "WHERE s.sold_on <> DATE '2023-05-17' AND"),
    "a foreign rate of one": ("WHERE", "WHERE (fx.rate <> 1 OR fx.currency <> 'GBP') AND"),
    "five of a kind": (
        "JOIN sales s",
        "JOIN (FROM sales QUALIFY COUNT(*) OVER (PARTITION BY customer_id, sold_on) <= 4) s",
    ),
}
FEE_FAULTS = {
    "threshold excluded": (">= 15", "> 15"),
    "stored day": (DAY, "CAST(v.started_at AS DATE)"),
    "summer offset after the clocks change": (DAY, "CAST(v.started_at + INTERVAL 3 HOUR AS DATE)"),
    "waiver required": ("LEFT JOIN", "JOIN"),
    "no default": ("COALESCE(w.percent, 0)", "w.percent"),
    "banker's rounding": ("ROUND(", "ROUND_EVEN("),
    "uninsured dropped": ("WHERE", "WHERE p.insurer IS NOT NULL AND"),
    "one insurer": ("WHERE", "WHERE p.insurer IS DISTINCT FROM 'Acme Health' AND"),
    "a pattern": ("WHERE", "WHERE COALESCE(v.remark, '') NOT LIKE '%test%' AND"),
}


def mutants(sql, faults):
    assert all(old in sql for old, _ in faults.values())
    return {name: sql.replace(old, new) for name, (old, new) in faults.items()}


def verdicts(report):
    return {result.query: result.verdict for result in report.results}


@pytest.fixture(scope="module")
def refuted():
    return bizsem.check(policy=V1, sql=mutants(REVENUE, REVENUE_FAULTS), ledgers=8)


@pytest.mark.slow
def test_eight_ledgers_catch_every_ordinary_fault(refuted):
    assert verdicts(refuted) == dict.fromkeys(REVENUE_FAULTS, "nonconforming")
    assert max(result.ledgers_checked for result in refuted.results) <= 8


@pytest.mark.slow
def test_witnesses_are_legal_small_and_round(refuted):
    schema = definition(V1).schema
    ledgers = [from_json(schema, result.witness["tables"]) for result in refuted.results]
    assert all(is_legal(schema, ledger) for ledger in ledgers)
    assert statistics.median(map(row_count, ledgers)) <= 4
    assert max(map(row_count, ledgers)) <= 6
    amounts = {row["net_amount"] for ledger in ledgers for row in (*ledger["sales"], *ledger["refunds"])}
    assert all(amount % 10 == 0 and amount <= 1000 for amount in amounts)


def test_no_fault_is_mistaken_for_a_reading(refuted):
    assert [result.behaves_like for result in refuted.results] == [None] * len(REVENUE_FAULTS)


@pytest.mark.slow
def test_the_querys_constants_find_what_the_suite_cannot():
    queries = mutants(REVENUE, CONSTANT_FAULTS)
    assert verdicts(bizsem.check(policy=V1, sql=queries)) == dict.fromkeys(queries, "nonconforming")
    assert bizsem.check(policy=V1, sql=queries["one customer"], ledgers=1000).exit_code == 0


@pytest.mark.slow
def test_queries_that_are_right_only_by_the_rules_agree():
    rewrites = {
        "base rate": ("* fx.rate)", "* CASE WHEN s.currency = 'USD' THEN 1 ELSE fx.rate END)"),
        "complement": ("IN ('completed', 'shipped')", "NOT IN ('pending', 'cancelled')"),
        "parent known": ("WHERE", "WHERE s.recorded_on <= :cutoff AND s.sold_on <= m.counted_on AND"),
        "refunds were paid": ("FROM refunds", "FROM refunds WHERE sale_id IN (SELECT sale_id FROM payments)"),
        "float": ("SUM(m.amount * fx.rate)", "SUM(m.amount / 7 * fx.rate) * 7"),
    }
    assert verdicts(bizsem.check(policy=V1, sql=mutants(REVENUE, rewrites))) == dict.fromkeys(rewrites, "agrees")


@pytest.mark.slow
def test_other_readings_are_named():
    readings = {
        "statuses": ("'completed', 'shipped'", "'completed', 'pending'"),
        "rate": ("fx.rate_on = s.sold_on", "fx.rate_on = m.counted_on"),
        "tax": ("net_amount", "(net_amount + tax_amount)"),
    }
    report = bizsem.check(policy=V1, sql=mutants(REVENUE, readings), ledgers=4)
    expected = [{"statuses": ["completed", "pending"]}, {"fx_date": "event_date"}, {"tax": "gross"}]
    assert [result.behaves_like for result in report.results] == expected


@pytest.mark.slow
def test_a_schema_that_is_none_of_ours():
    queries = {"right": FEES, "another threshold": FEES.replace(">= 15", ">= 30"), **mutants(FEES, FEE_FAULTS)}
    report = bizsem.check(policy=CLINIC, sql=queries, by="ward")
    assert verdicts(report) == {**dict.fromkeys(queries, "nonconforming"), "right": "agrees"}
    assert report.results[1].behaves_like == {"least_minutes": 30}


@pytest.mark.slow
def test_a_ratio_of_a_count_and_a_distinct_count():
    faults = {
        "not distinct": ("DISTINCT ", ""),
        "zero for undefined": (
            "COUNT(*) / NULLIF(COUNT(DISTINCT patient_id), 0)",
            "COUNT(*) / GREATEST(COUNT(DISTINCT patient_id), 1)",
        ),
        "integer division": (" / ", " // "),
    }
    report = bizsem.check(policy=CLINIC, sql={"right": RATIO, **mutants(RATIO, faults)}, metric="visits_per_patient")
    assert verdicts(report) == {"right": "agrees", **dict.fromkeys(faults, "nonconforming")}
    assert report.results[2].witness["expected"] == [{"by": {}, "value": None}]
    assert Fraction(report.results[3].witness["expected"][0]["value"]).denominator > 1
