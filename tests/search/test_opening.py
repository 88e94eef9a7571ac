"""Drafted ledgers are legal, most checks end without a suite, and the work grows in step with the policy."""

import random
from pathlib import Path

import pytest
from benchmarks.random_metrics import random_metric
from benchmarks.random_schemas import random_schema
from hotel import POLICY, REVISED, RIGHT
from support import BILLING, ROOT, SHOP, V2, definition, run, write

import bizsem
from bizsem.base.diagnostics import CutShort, Diagnostic
from bizsem.ir import build
from bizsem.ir.evaluate import Evaluation, violations
from bizsem.search.ledgers import stock
from bizsem.search.ledgers.drafting import Drafter
from bizsem.search.ledgers.needs import TableNeeds
from bizsem.search.ledgers.obligations import of_policy
from bizsem.search.ledgers.opening import opening_ledgers
from bizsem.search.ledgers.roles import Roles
from bizsem.search.ledgers.suite import greedy_cover
from bizsem.smt.solver import Solver

METRICS = [ROOT / "examples/metrics" / f"{name}.bz" for name in ("balance", "deferred", "median", "mrr")]
POLICIES = [V2, SHOP / "v2.bz", BILLING / "v2.bz", Path(__file__).with_name("clinic.bz"), *METRICS]
RARE_FAULT = RIGHT.replace("WHERE s.state", "WHERE s.nights <> 17 AND s.state")


def assert_usable(schema, ledger):
    assert list(violations(schema, ledger)) == []
    for name, table in schema.tables.items():
        if table.fixed_rows is None:
            assert all(table.columns[column].admits(cell) for row in ledger[name] for column, cell in row.items())


def assert_opens(roles):
    ledgers = opening_ledgers(roles)
    for ledger in ledgers:
        assert_usable(roles.schema, ledger)
    for counts in roles.definition.counting:
        assert any(Evaluation(ledger).holds(counts) for ledger in ledgers)
    assert ledgers == opening_ledgers(roles)


def invented(seed, folder):
    dice = random.Random(seed)
    return Roles(definition(write(folder, "p.bz", random_metric(dice, random_schema(dice)).policy)))


def ledger_policy(terms):
    table = "table t{} {{\n id int key\n account int references accounts\n day date\n x int in 0..99\n}}\n"
    tables = "".join(map(table.format, range(terms)))
    lines = "".join(f" add r in t{at} on r.day amount r.x\n" for at in range(terms))
    return f"table accounts {{ id int key }}\n{tables}metric m {{\n{lines}}}\nrequest {{ period = 2026-03 }}\n"


@pytest.fixture
def hotel(tmp_path):
    write(tmp_path, "revised.bz", REVISED)
    return write(tmp_path, "hotel.bz", POLICY)


@pytest.fixture
def suites(monkeypatch):
    """The definitions whose suites were asked for."""
    asked, suite_for = [], stock.suite_for
    monkeypatch.setattr(
        stock, "suite_for", lambda roles, tell: asked.append(roles.definition) or suite_for(roles, tell)
    )
    return asked


@pytest.mark.parametrize("path", POLICIES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_each_term_counts_on_a_legal_opening_ledger(path):
    assert_opens(Roles(definition(path)))


@pytest.mark.parametrize("seed", range(12))
def test_on_invented_schemas_too(seed, tmp_path):
    assert_opens(invented(seed, tmp_path))


@pytest.mark.parametrize("seed", range(6))
def test_a_drafted_ledger_meets_its_goal_and_needs_no_other_table(seed, tmp_path):
    roles = invented(seed, tmp_path)
    drafter, needs, drafted = Drafter(roles), TableNeeds(roles.schema), 0
    for obligation in random.Random(seed).sample(of_policy(roles), 40):
        if ledger := drafter.meeting(obligation.goal, obligation.name, has_nulls=True):
            drafted += 1
            needed = needs.of(obligation.goal)
            for each in (ledger, {name: rows if name in needed else [] for name, rows in ledger.items()}):
                assert_usable(roles.schema, each)
                assert Evaluation(each).holds(obligation.goal), obligation.name
    assert drafted >= 15


def test_a_goal_needs_what_the_rules_demand_of_its_rows(tmp_path):
    rules = 'rule "one" every r in t0: exists s in t1 where s.x = r.x\nrule "two" exists s in t3\n'
    schema = definition(write(tmp_path, "p.bz", ledger_policy(5) + rules)).schema
    assert TableNeeds(schema).of(build.exists(build.row_of("t0", "r"))) == {"accounts", "t0", "t1", "t3"}


def test_a_wrong_query_needs_no_solver(hotel, monkeypatch):
    monkeypatch.delattr(Solver, "__init__")
    (result,) = bizsem.check(sql=RIGHT.replace("-c.amount", "c.amount"), policy=hotel).results
    assert result.verdict == "nonconforming"


def test_a_proof_settles_a_right_query_and_a_stale_one_without_a_suite(hotel, suites):
    with bizsem.Session() as session:
        assert session.check(sql=RIGHT, policy=hotel).results[0].proof == "any size"
        stale = session.check(sql=RIGHT, policy=hotel.with_name("revised.bz")).results[0]
    assert stale.behaves_like == {"credit_day": "own_day"}
    assert suites == []


def test_a_reading_that_fits_only_the_opening_ledgers_is_not_named(hotel, suites):
    """No opening ledger has thirty stays. One of the suite does."""
    crowded = "(SELECT COUNT(*) FROM stays) >= 30"
    sql = RIGHT.replace("-c.amount", f"CASE WHEN {crowded} THEN 0 ELSE -c.amount END")
    (result,) = bizsem.check(sql=sql, policy=hotel.with_name("revised.bz")).results
    assert (result.verdict, result.behaves_like, len(suites)) == ("nonconforming", None, 1)


def test_what_came_before_changes_no_result(hotel, suites, tmp_path, monkeypatch):
    monkeypatch.setenv("BIZSEM_CACHE_DIR", str(tmp_path / "empty"))
    queries = [RIGHT, RIGHT.replace("-c.amount", "c.amount")]
    with bizsem.Session() as session:
        before = [session.check(sql=sql, policy=hotel).to_json() for sql in queries]
        assert session.check(sql=RARE_FAULT, policy=hotel).exit_code == 1
        assert len(suites) == 1
        assert [session.check(sql=sql, policy=hotel).to_json() for sql in queries] == before
    assert [bizsem.check(sql=sql, policy=hotel).to_json() for sql in queries] == before


def test_a_suite_that_a_clock_stops_costs_only_the_queries_that_need_it(hotel, monkeypatch):
    tries = []

    def stopped(*_):
        tries.append(1)
        raise CutShort(Diagnostic("out of time"))

    monkeypatch.setattr(stock, "suite_for", stopped)
    results = bizsem.check(sql={"a": RARE_FAULT, "b": RIGHT, "c": RARE_FAULT}, policy=hotel, jobs=1).results
    assert [each.verdict for each in results] == ["unresolved", "agrees", "unresolved"]
    assert (results[0].reason, len(tries)) == ("out of time", 1)
    assert bizsem.fix(sql=RIGHT.replace("-c.amount", "c.amount"), policy=hotel).results[0].repair["sql"] == RIGHT


def test_rules_that_leave_any_table_no_row_are_still_an_error(tmp_path):
    policy = ledger_policy(1) + 'table spare { id int in 1..9 key }\nrule "never" every s in spare: s.id > 9\n'
    with pytest.raises(bizsem.PolicyError, match="no row in spare"):
        bizsem.check(sql="SELECT 1", policy=write(tmp_path, "p.bz", policy))


def test_ledgers_and_obligations_grow_in_step_with_the_terms(tmp_path):
    policies = [Roles(definition(write(tmp_path, "p.bz", ledger_policy(terms)))) for terms in (6, 12, 18)]
    for made in (of_policy, opening_ledgers):
        few, more, most = (len(made(roles)) for roles in policies)
        assert most - more <= more - few + 1  # a dense ledger more or less


@pytest.mark.parametrize("seed", range(20))
def test_the_cover_is_the_greedy_one(seed):
    dice = random.Random(seed)
    covers = [set(dice.sample(range(30), dice.randint(0, 8))) for _ in range(25)]
    unmet = set().union(*covers)
    for at in greedy_cover(covers, [1] * 30):
        if unmet:
            assert at == max(range(25), key=lambda each: len(covers[each] & unmet))
        unmet -= covers[at]


def test_a_witness_in_a_wide_schema_shows_only_the_tables_that_are_read(tmp_path):
    parents = "".join(f"table d{at} {{\n id int key\n live bool\n}}\n" for at in range(50))
    links = "".join(f" k{at} int references d{at} as p{at}\n" for at in range(50))
    metric = "metric m { add f in facts where f.p0.live amount f.x }\n"
    policy = write(tmp_path, "p.bz", f"{parents}table facts {{\n id int key\n{links} x int in 1..999\n}}\n{metric}")
    text = run("check", "-", "--policy", policy, stdin=b"SELECT SUM(x) FROM facts").stdout
    assert "facts  #1  of p0 #1  x 100\n" in text
    assert "the rows of 49 more tables not shown" in text
