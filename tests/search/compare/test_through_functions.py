"""The solver alone, with no drawn ledgers: what it proves through functions and floats, and what it finds."""

import pytest
from pair_cases import loaded, separates

from bizsem.base.diagnostics import Source
from bizsem.evidence.pairs import Gold, Pair
from bizsem.search.judge import Depth
from bizsem.search.ledgers.drawn.drawing import Drawer
from bizsem.search.ledgers.drawn.value_pool import ValuePool
from bizsem.search.proof.any_size.pair_provers import prove_pair
from bizsem.search.proof.pair_prover import PairSolver
from bizsem.warehouse.draft.schemas import DeclaredSchema

DDL = """CREATE TABLE t (
  id INT PRIMARY KEY, s VARCHAR, r VARCHAR, c VARCHAR COLLATE NOCASE, n INT, m INT, big BIGINT, d DATE
)"""


def queries(*conditions):
    return [each if each.startswith("SELECT") else f"SELECT id FROM t WHERE {each}" for each in conditions]


def solved(engine, gold, candidate):
    spec = DeclaredSchema(Source("schema.sql", DDL), None).spec(gold, candidate)
    engine.use(spec.schema)
    pair = Pair(Gold(Source("gold.sql", gold), spec), Source("candidate.sql", candidate), engine)
    pool = ValuePool(spec, pair.gold.today, pair.queries, pair.constraints)
    return pair, PairSolver(pair, Drawer(pool, pair.constraints, pair.tables)).attempt((), Depth(bound=2))


@pytest.mark.parametrize(
    "conditions",
    [
        ("lower(s) = 'a' AND s = r", "lower(r) = 'a' AND r = s"),
        ("s = 'Ab' AND upper(s) = 'AB'", "s = 'Ab'"),
        ("s LIKE 'a%' OR s NOT LIKE 'a%'", "s IS NOT NULL"),
        ("len(lcase(s)) > 3 AND r LIKE 'x'", "length(lower(s)) > 3 AND r = 'x'"),
        ("SELECT (count(n) / 100)::DECIMAL(16, 2) FROM t", "SELECT count(n) * 0.01 FROM t"),
        ("s < r OR s > r", "s <> r"),
        ("c = 'PRO'", "c IN ('pro', 'Pro')"),
        ("n / 100 > 0.5", "n > 50"),
        ("(n / 100)::DECIMAL(16, 2) = 0.07", "n = 7"),
        ("round(n / m, 2) > 0.3 AND s = 'a'", "s = 'a' AND 0.3 < round(n / m, 2)"),
        ("SELECT n FROM t ORDER BY 1 OFFSET 1", "SELECT n + 0 AS k FROM t ORDER BY k OFFSET 1"),
    ],
    ids=str,
)
def test_proved(duck, conditions):
    _, attempt = solved(duck, *queries(*conditions))
    assert attempt.bound, attempt.obstacle


@pytest.mark.parametrize(
    "conditions",
    [
        ("concat(s, r) IS NULL", "s IS NULL OR r IS NULL"),
        ("TRY_CAST(s AS INT) IS NULL", "s IS NULL"),
        ("lower(s) = lower(r)", "s = r"),
        ("c = r", "c::VARCHAR || '' = r AND c = r AND length(r) <> 2"),
        ("split_part(lower(s), '@', 2) = 'corp.example'", "split_part(s, '@', 2) = 'corp.example'"),
        ("length(s) > 40", "length(s) >= 40"),
        ("sqrt(abs(n)) < 31 AND m = 77123", "sqrt(abs(n)) < 3 AND m = 77123"),
        ("regexp_matches(s, '^INV-[0-9]{4}$') AND n = 4711", "false"),
    ],
    ids=str,
)
def test_refuted_on_rows_that_the_engine_confirms(duck, conditions):
    pair, attempt = solved(duck, *queries(*conditions))
    assert attempt.trial, attempt
    assert separates(loaded(DDL, attempt.trial.ledger), *queries(*conditions))
    assert prove_pair(pair) is None


@pytest.mark.parametrize(
    "conditions",
    [
        ("md5(s) = '0cc175b9c0f1b6a831c399e269772660' OR n = 1", "n = 1"),
        ("sha256(s) = sha256(r)", "s = r"),
        ("s::INT = 1 OR true", "true"),
        ("big / 100 = 90071992547409.94", "big = 9007199254740994"),
        ("(big / 100)::DECIMAL(38, 2) = big * 0.01", "big IS NOT NULL"),
        (
            "SELECT count(*) FROM (SELECT max(big) / 100 FROM t EXCEPT SELECT min(big) / 100 FROM t)",
            "SELECT count(*) FROM (SELECT max(big) FROM t EXCEPT SELECT min(big) FROM t)",
        ),
        ("SELECT count(*) FROM t GROUP BY ROLLUP (big / 100)", "SELECT count(*) FROM t GROUP BY ROLLUP (big)"),
        ("n / 10 + m / 10 = 0.3", "n + m = 3"),
        ("n / 49 * 49 = n", "n IS NOT NULL"),
        ("n / m > 0", "n * m > 0"),
        ("SELECT n FROM t ORDER BY 1 OFFSET 1", "SELECT n FROM t ORDER BY 1 LIMIT (SELECT 99) OFFSET 1"),
    ],
    ids=str,
)
def test_not_proved(duck, conditions):
    pair, attempt = solved(duck, *queries(*conditions))
    assert attempt.bound is None
    assert prove_pair(pair) is None
