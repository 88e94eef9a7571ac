"""The witness script gives the reported value on a plain DuckDB."""

from decimal import Decimal

import duckdb
import pytest
from support import ROOT, write

import bizsem
from bizsem.app.cli import main

POLICY = """
table shop.`Order Lines` as lines {
  id       int key
  sold_on  date in 2026-01-01..2026-12-31
  note     text in ["it's; --"] or null
  amount   decimal(8, 2) in 0.01..1000
}
metric net { add l in lines on l.sold_on amount l.amount }
request { period = 2026-03  cutoff = 2026-04-15 }
"""
WRONG = {
    "clock\nDROP TABLE x;": 'SELECT sum(amount) FROM shop."Order Lines" WHERE sold_on < current_date -- to date',
    "fenced": 'Try:\n```sql\nSELECT count(note) FROM "Order Lines" WHERE sold_on >= :period_start;\n```',
}


@pytest.mark.parametrize("count", [1, 2])
def test_the_script_gives_each_reported_value(tmp_path, count):
    queries = dict(list(WRONG.items())[:count])
    report = bizsem.check(sql=queries | {"no witness": "Sorry"}, policy=write(tmp_path, "p.bz", POLICY))
    database, values = duckdb.connect(), []
    for statement in database.extract_statements(report.witness_sql()):
        rows = database.execute(statement).fetchall()
        values += rows if statement.type == duckdb.StatementType.SELECT else []
    assert values == [(Decimal(result.witness["actual"][0]["value"]),) for result in report.results[:count]]
    assert len(database.execute("SHOW TABLES").fetchall()) == (1 if count == 1 else 0)


def test_a_mended_query_leaves_no_stale_witness(tmp_path):
    script, query = tmp_path / "witness.sql", tmp_path / "q.sql"

    def check(sql):
        query.write_text(sql)
        return main(
            [
                "check",
                str(query),
                "-p",
                str(ROOT / "tests/engines/tiny.bz"),
                "--ledgers",
                "3",
                "--witness-sql",
                str(script),
            ]
        )

    right = "SELECT sum(amount) FROM sales WHERE sold_on >= :period_start AND sold_on < :period_end"
    assert check("SELECT 1") == 1
    written = script.read_text()
    assert check(right) == 0
    assert not script.exists()
    for text, code in (("", 0), ("SELECT 2", 2), (f"-- Mine, after:\n{written}", 2)):
        script.write_text(text)
        assert check(right) == code
        assert script.read_text() == text
