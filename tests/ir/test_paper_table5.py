"""The paper's four disagreements, as query/definition, on ledgers small enough to work out by hand."""

import duckdb
import pytest
from inline import ledger
from support import V1, definition

from bizsem.ir.evaluate import outcome, violations
from bizsem.ir.ledger_sql import create_table, insert_rows

# Revision 1 for March 2026, known by 15 April.
QUERY = """
WITH counted AS (
  SELECT s.*, f.rate FROM sales s JOIN fx_rates f ON f.currency = s.currency AND f.rate_on = s.sold_on
  WHERE s.status IN ('completed', 'shipped') AND s.recorded_on <= DATE '2026-04-15'
), amounts AS (
  SELECT sold_on AS day, ({sale}) * rate AS amount FROM counted
  UNION ALL
  SELECT r.posted_on, -({refund}) * rate FROM refunds r JOIN counted USING (sale_id)
  WHERE r.recorded_on <= DATE '2026-04-15'
)
SELECT COALESCE(SUM(amount), 0) FROM amounts WHERE day BETWEEN DATE '2026-03-01' AND DATE '2026-03-31'
"""
NET = QUERY.format(sale="net_amount", refund="r.net_amount")
GROSS = QUERY.format(sale="net_amount + tax_amount", refund="r.net_amount + r.tax_amount")
SOLD, LATER, APRIL = "2026-03-10", "2026-03-20", "2026-04-02"


def sale(tax=0, currency="USD"):
    return [(1, 1, SOLD, SOLD, "completed", currency, 100, tax)]


CASES = {
    "sales against receipts": (
        {"sales": sale(), "payments": [(1, 1, APRIL, APRIL, 100)], "fx_rates": [("USD", SOLD, 1), ("USD", APRIL, 1)]},
        (GROSS, {"tax": "gross"}, 100),
        ({"basis": "receipts", "tax": "gross"}, 0),
    ),
    "refund period": (
        {
            "sales": sale(),
            "payments": [(1, 1, SOLD, SOLD, 100)],
            "refunds": [(1, 1, APRIL, APRIL, 20, 0)],
            "fx_rates": [("USD", SOLD, 1), ("USD", APRIL, 1)],
        },
        (NET, {}, 100),
        ({"refund_attribution": "sale_period"}, 80),
    ),
    "tax": ({"sales": sale(tax=20), "fx_rates": [("USD", SOLD, 1)]}, (GROSS, {"tax": "gross"}, 120), ({}, 100)),
    # 100 × 3 − 80 × 3 at the rate of the sale; 100 × 3 − 80 × 1.5 at each day's own.
    "fx date": (
        {
            "sales": sale(currency="EUR"),
            "payments": [(1, 1, SOLD, SOLD, 100)],
            "refunds": [(1, 1, LATER, LATER, 80, 0)],
            "fx_rates": [("EUR", SOLD, 3), ("EUR", LATER, "1.5")],
        },
        (NET, {}, 60),
        ({"fx_date": "event_date"}, 180),
    ),
}


def run_on_duckdb(schema, rows, sql):
    with duckdb.connect() as connection:
        for name, table in schema.tables.items():
            connection.execute(create_table(name, table))
            if rows[name]:
                connection.execute(insert_rows(name, table, rows[name]))
        return connection.execute(sql).fetchone()[0]


@pytest.mark.parametrize("case", CASES)
def test_query_and_definition_differ_as_in_the_paper(case):
    tables, (sql, reading_of_query, query_value), (reading, definition_value) = CASES[case]
    v1 = definition(V1)
    rows = ledger(v1.schema, **tables)
    assert list(violations(v1.schema, rows)) == []
    assert run_on_duckdb(v1.schema, rows, sql) == query_value
    assert outcome(v1.under({**v1.settings, **reading_of_query}), rows).value(()) == query_value
    assert outcome(v1.under({**v1.settings, **reading}), rows).value(()) == definition_value
