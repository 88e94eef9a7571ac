"""Checking many queries against tiny.bz in one call, since each call starts a worker."""

from pathlib import Path

import bizsem

POLICY = Path(__file__).with_name("tiny.bz")
IN_PERIOD = "sold_on >= :period_start AND sold_on < :period_end"
RIGHT = f"SELECT sum(amount) FROM sales WHERE {IN_PERIOD}"


def results(queries, policy=POLICY, **options):
    """By name, for a mapping; else by the query's own text."""
    named = queries if isinstance(queries, dict) else {query: query for query in queries}
    report = bizsem.check(sql=named, policy=policy, **{"ledgers": 8, **options})
    return {result.query: result for result in report.results}


def verdicts(queries, policy=POLICY, **options):
    """An unresolved query shows its reason instead, so that a failing test explains itself."""
    return {name: result.reason or result.verdict for name, result in results(queries, policy, **options).items()}
