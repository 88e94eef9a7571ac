"""What a CHECK becomes, and that it then allows the rows that the database allows."""

import itertools
import re
from datetime import date
from fractions import Fraction

import duckdb
import pytest
from drafts import compiled, from_ddl, lines

from bizsem.ir.evaluate import is_legal
from bizsem.ir.ledger_sql import literal

COLUMNS = "a int, p decimal(4, 1), s text, d date, f boolean"
CELLS = {
    "a": ("INTEGER", [None, -1, 0, 1, 2, 3]),
    "p": ("DECIMAL(4, 1)", [None, 0, Fraction(1, 10), Fraction(3, 2), 2]),
    "s": ("VARCHAR", [None, "x", "y", ""]),
    "d": ("DATE", [None, date(2026, 1, 1), date(2026, 1, 2), date(2026, 1, 3)]),
    "f": ("BOOLEAN", [None, True, False]),
}
SAID = {
    "a BETWEEN 1 AND 2": "a int in 1..2 or null",
    "0 < a AND a < 2.5": "a int in 1..2 or null",
    "a IS NULL OR (a >= -0.5 AND a <= 1)": "a int in 0..1 or null",
    "p > 0 AND p < 2": "p decimal(4, 1) in 0.1..1.9 or null",
    "p >= 0.05 AND p <= 1e9": "p decimal(4, 1) in 0.1..999.9 or null",
    "d > '2026-01-01' AND d < DATE '2026-01-03'": "d date in 2026-01-02..2026-01-02 or null",
    "a IN (0, 1, 1.5, 3) AND a > 0 AND a IS NOT NULL": "a int in [1, 3]",
    "s = 'x' OR s IS NULL OR s IN ('', 'z')": 's text in ["x", "", "z"] or null',
    "s::text = ANY (ARRAY['x'::varchar])": 's text in ["x"] or null',
    "a > 0": "every t in t: t.a > 0",
    "a > 2 AND a < 1": "every t in t: t.a > 2 and t.a < 1",
    "a < 0 OR a > 2": "every t in t: t.a < 0 or t.a > 2",
    "a NOT BETWEEN 1 AND 2": "every t in t: t.a not in 1..2",
    "NOT (a = 1 OR f) AND (s <> '' OR f)": 'every t in t: not (t.a = 1 or t.f) and (t.s != "" or t.f)',
    "s NOT IN ('x') AND f IS NOT TRUE": 'every t in t: t.s not in ["x"] and t.f is not true',
    "a - (p - 1) * 2 >= -abs(a)": "every t in t: t.a - (t.p - 1) * 2 >= -abs(t.a)",
    "coalesce(p, 0) <= round(a * 0.75, 1)": "every t in t: (t.p otherwise 0) <= round(t.a * 0.75, 1)",
    "(d IS NULL) = (s = 'x')": 'every t in t: (t.d is null) = (t.s = "x")',
    "CASE s WHEN 'x' THEN a > 0 WHEN 'y' THEN f END": (
        'every t in t: (if t.s = "x" then t.a > 0 else if t.s = "y" then t.f else null)'
    ),
}
UNSAID = [
    *("a / 2 = 1", "a % 2 = 0", "s > 'x'", "s LIKE 'x%'", "length(s) = 1", "p::int = 2", "a = 1.5::int", "s = 1 + a"),
    *("a IN (1, NULL)", "d <= current_date", "d = '01/02/2026'", "missing > 0", "a >", "a = 1 OR a IS NOT NULL OR ~a"),
    "(" * 150 + "a" + " + 1)" * 150 + " > 0",
]


def drafted(check):
    return from_ddl(f"CREATE TABLE t ({COLUMNS}, CHECK ({check}))")


@pytest.fixture(scope="module")
def database():
    with duckdb.connect() as connection:
        yield connection


@pytest.mark.parametrize("check", SAID)
def test_a_check_allows_the_same_rows(check, database):
    draft = drafted(check)
    assert SAID[check] in lines(draft)
    assert "not drafted" not in draft
    schema, read = compiled(draft).schema, [name for name in CELLS if name in re.findall(r"\w+", check)]
    rows = [dict(zip(read, cells, strict=True)) for cells in itertools.product(*(CELLS[name][1] for name in read))]
    cells = (", ".join(f"CAST({literal(row[name])} AS {CELLS[name][0]})" for name in read) for row in rows)
    values = ", ".join(f"({at}, {each})" for at, each in enumerate(cells))
    allowed = database.sql(f"SELECT ({check}) IS NOT FALSE FROM (VALUES {values}) t(n, {', '.join(read)}) ORDER BY n")
    legal = [(is_legal(schema, {"t": [dict.fromkeys(CELLS) | row]}),) for row in rows]
    assert legal == allowed.fetchall()


@pytest.mark.parametrize("check", UNSAID, ids=lambda check: check[:20])
def test_a_check_that_cannot_be_said_is_a_comment(check):
    draft = drafted(check)
    assert f"# not drafted: CHECK ({check}) (" in draft
    assert compiled(draft).schema.rules == ()


def test_the_part_that_can_be_said_is_kept():
    found = lines(drafted("a > 0 AND s LIKE 'x%'"))
    assert "every t in t: t.a > 0" in found
    assert "# not drafted: CHECK (a > 0 AND s LIKE 'x%') (the language can say only a part of it)" in found


def test_the_starter_period_is_one_that_the_column_allows():
    assert "#   period = 2019-12\n" in drafted("d BETWEEN '2010-01-01' AND '2019-12-31'")
