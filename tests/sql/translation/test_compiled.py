"""What `bizsem compile` writes in a dialect is right by that dialect's own rules."""

import pytest
from constructs import CLOCK
from servers import engine_address
from specimens import suite
from support import BILLING, SHOP, V1, V2, definition, run, write

from bizsem.base.diagnostics import Source
from bizsem.engines import Limits, open_engine, target_of
from bizsem.evidence.trials import Candidate, MetricQuestion
from bizsem.sql.dialects import DIALECTS
from bizsem.sql.generation import metric_sql

SPLITS = {V1: None, V2: "week,quarter,year,currency", SHOP / "v1.bz": None, SHOP / "v2.bz": "day,channel"}
SPLITS |= {BILLING / "v1.bz": None, BILLING / "v2.bz": "month,region"}
WITHOUT_ZONES = ("sqlite", "tsql")


@pytest.mark.slow
@pytest.mark.parametrize("dialect", [name for name in DIALECTS if name != "duckdb"])
def test_the_compiled_query_is_right_once_translated(dialect):
    with open_engine(target_of(dialect, "duckdb"), Limits(60)) as engine:
        for policy, by in SPLITS.items():
            if policy.parent == SHOP and dialect in WITHOUT_ZONES:
                continue
            reading = definition(policy, by=by)
            engine.use(reading.schema)
            candidate = Candidate(Source("compiled", metric_sql(reading, dialect)), MetricQuestion(reading), engine)
            trials = candidate.screen(suite(policy)[:3])
            assert [trial for trial in trials if trial.differs or trial.failure] == [], policy
            assert any(any(trial.expected.values.values()) for trial in trials)


def test_check_agrees_with_what_compile_prints(tmp_path):
    options = ("--policy", BILLING / "v2.bz", "--dialect", "oracle")
    query = write(tmp_path, "compiled.sql", run("compile", *options).stdout)
    assert run("check", query, *options, "--bound", "0").returncode == 0


CASED = """
table orders {
  id      int key
  state   text in ["paid", "Paid", "void"]
  coupon  text
  amount  int in 1..100
}

metric takings {
  add o in orders
    where  o.state = "paid" and o.coupon != "Staff"
    amount o.amount
}
"""


@pytest.mark.parametrize(("dialect", "engine"), [("tsql", "duckdb"), ("mysql", "duckdb"), ("mysql", "mysql")])
def test_compiled_text_is_compared_exactly_under_a_caseless_collation(dialect, engine, tmp_path):
    reading = definition(write(tmp_path, "p.bz", CASED))
    cells = [("paid", "staff", 1), ("Paid", "none", 10), ("paid", "Staff", 100)]
    rows = [dict(zip(("id", "state", "coupon", "amount"), (at, *each), strict=True)) for at, each in enumerate(cells)]
    address = engine if engine == "duckdb" else engine_address(engine)
    with open_engine(target_of(dialect, address), Limits(60)) as opened:
        opened.use(reading.schema)
        query = opened.prepare(Source("compiled", metric_sql(reading, dialect)), CLOCK)
        assert opened.run_alone(query, {"orders": rows}) == [(1,)]


def test_values_that_differ_only_in_padding_cannot_be_compiled_for_tsql(tmp_path):
    policy = write(tmp_path, "p.bz", CASED.replace('"Paid"', '"paid "'))
    done = run("compile", "--policy", policy, "--dialect", "tsql")
    assert done.returncode == 2 and "tells values of state apart" in done.stderr
