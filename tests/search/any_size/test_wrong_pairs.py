"""Pairs that differ, each beside a pair much like it that does not. The prover runs alone, with no database tried."""

import pytest

from bizsem.base.diagnostics import Source
from bizsem.engines import Engine, Limits
from bizsem.evidence.pairs import Gold, Pair
from bizsem.search.proof.any_size.pair_provers import prove_pair
from bizsem.warehouse.draft.schemas import DeclaredSchema

DDL = """
CREATE TABLE t (id INT PRIMARY KEY, g INT, x INT, big BIGINT, s VARCHAR, e ENUM('z', 'a', 'm'), f ENUM('z', 'a', 'm'));
CREATE TABLE b (g INT, x INT, ts TIMESTAMP);
"""


@pytest.fixture(scope="module")
def duck():
    with Engine(Limits()) as engine:
        yield engine


def proof_of(engine, gold, candidate, as_sets=False):
    spec = DeclaredSchema(Source("schema.sql", DDL), None).spec(gold, candidate)
    engine.use(spec.schema)
    return prove_pair(Pair(Gold(Source("gold.sql", gold), spec, as_sets), Source("candidate.sql", candidate), engine))


NUMBERED = "SELECT DISTINCT row_number() OVER (ORDER BY id) AS n FROM t"


@pytest.mark.parametrize("as_sets", [False, True])
@pytest.mark.parametrize(
    "pair",
    [
        (f"SELECT n FROM ({NUMBERED}) WHERE n = 1", "SELECT 1 WHERE false"),
        (f"SELECT EXISTS (FROM ({NUMBERED}) WHERE n = 1)", "SELECT false"),
        ("SELECT DISTINCT row_number() OVER (PARTITION BY g ORDER BY id) = 1 FROM t", "SELECT DISTINCT false FROM t"),
        (
            "SELECT k FROM t, (SELECT DISTINCT row_number() OVER (ORDER BY b.x) = 1 k FROM b WHERE b.g = t.g) WHERE k",
            "SELECT true WHERE false",
        ),
    ],
)
def test_a_row_keeps_its_number_under_distinct(duck, pair, as_sets):
    assert proof_of(duck, *pair, as_sets) is None


@pytest.mark.parametrize("as_sets", [False, True])
def test_distinct_row_numbers_are_still_proved(duck, as_sets):
    assert proof_of(duck, NUMBERED, f"{NUMBERED} WHERE id IS NOT NULL", as_sets)


def test_a_series_of_seconds_has_no_moments_between_them(duck):
    between = "SELECT ts FROM b WHERE ts BETWEEN '2020-01-01' AND '2020-01-01 00:01:39'"
    ticks = "SELECT TIMESTAMP '2020-01-01' + INTERVAL (i) SECOND AS k FROM range(100) r(i), b"
    assert proof_of(duck, between, f"{ticks} WHERE k >= ts AND k <= ts") is None


@pytest.mark.parametrize("test", ["{e} < {f}", "{e} BETWEEN {f} AND {f} OR greatest({e}, {f}) = {e}"])
def test_an_enum_does_not_compare_as_its_text(duck, test):
    as_enums, as_texts = test.format(e="e", f="f"), test.format(e="e::VARCHAR", f="f::VARCHAR")
    assert proof_of(duck, f"SELECT id FROM t WHERE {as_enums}", f"SELECT id FROM t WHERE {as_texts}") is None


def test_a_function_of_an_enum_s_text_is_still_proved(duck):
    assert proof_of(duck, "SELECT id FROM t WHERE upper(e) = 'A'", "SELECT id FROM t WHERE e = 'a'")


@pytest.mark.parametrize(
    "query",
    [
        "SELECT first(x) FROM (SELECT x FROM t ORDER BY x {})",
        "SELECT any_value(x) FROM (SELECT x FROM t ORDER BY x {})",
        "SELECT x FROM (SELECT x FROM t ORDER BY x {}) LIMIT 1",
        "WITH sorted AS (SELECT x FROM t ORDER BY x {}) SELECT x FROM sorted LIMIT 1",
        "SELECT id, row_number() OVER () FROM (SELECT id FROM t ORDER BY id {})",
        "SELECT DISTINCT ON (g) x FROM (SELECT g, x FROM t ORDER BY x {})",
        "SELECT first(i) FROM (SELECT i FROM range(3) r(i) ORDER BY i {})",
    ],
)
def test_the_order_of_a_subquery_is_no_free_choice(duck, query):
    assert proof_of(duck, query.format("ASC"), query.format("DESC")) is None


def test_the_order_of_a_subquery_that_nothing_sees_is_still_proved(duck):
    query = "SELECT g, sum(x) FROM (SELECT g, x FROM t ORDER BY x {}) GROUP BY g"
    assert proof_of(duck, query.format("ASC"), query.format("DESC"))


@pytest.mark.parametrize(
    ("key", "alike", "unlike"),
    [
        ("s", "s::VARCHAR", "s COLLATE NOCASE"),
        ("s COLLATE NOCASE", "s COLLATE NOCASE", "s COLLATE NOACCENT"),
        ("e", "e", "e::VARCHAR"),
        ("x / 10 + g / 10", "x / 10 + g / 10", "(x + g) / 10"),
        ("big", "big + 0", "big::DOUBLE"),
    ],
)
@pytest.mark.parametrize("limit", ["", "LIMIT 1"])
def test_equal_sort_keys_must_also_compare_alike(duck, key, alike, unlike, limit):
    gold, right, wrong = (f"SELECT id FROM t ORDER BY {each}, id {limit}" for each in (key, alike, unlike))
    assert proof_of(duck, gold, right)
    assert proof_of(duck, gold, wrong) is None
