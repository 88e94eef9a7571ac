"""What the solver builds is legal and meets its goal, and a search that could test nothing is never a pass."""

import random
from pathlib import Path

import pytest
from support import BILLING, EXAMPLE_QUERY, SHOP, V1, V2, definition, run, write

import bizsem
from bizsem.ir.evaluate import Evaluation, is_legal, violations
from bizsem.ir.ledger import row_count
from bizsem.search.ledgers import synthesis
from bizsem.search.ledgers.obligations import of_policy
from bizsem.search.ledgers.roles import Roles
from bizsem.search.ledgers.suite import greedy_cover, suite_for
from bizsem.search.shrink.shrinker import shrink
from bizsem.smt.solver import Answer

POLICIES = [V2, SHOP / "v2.bz", BILLING / "v2.bz", Path(__file__).with_name("clinic.bz")]
TABLE = "table t {\n  id int key\n  x int in 0..9\n  d date in 2020-01-01..2020-12-31\n}\n"
METRIC = "metric m { add r in t on r.d amount r.x }\n"


def quietly(*_):
    pass


@pytest.mark.slow
@pytest.mark.parametrize("path", POLICIES, ids=lambda path: path.parent.name)
def test_every_model_is_legal_and_meets_its_goal(path, monkeypatch):
    """With the product's own confirmation off, so that a wrong encoding cannot hide behind it."""
    monkeypatch.setattr(synthesis, "is_legal", lambda *_: True)
    monkeypatch.setattr(synthesis, "Evaluation", lambda _: type("Trusting", (), {"holds": lambda *_: True})())
    roles, pick = Roles(definition(path, by="month", period="2026-Q1")), random.Random(7)
    synthesizer, built = synthesis.Synthesizer(roles, 2), 0
    for obligation in pick.sample(of_policy(roles), 60):
        ledger = synthesizer.find(obligation.goal, str(pick.random()), obligation.rows)
        if not isinstance(ledger, Answer):
            built += 1
            assert list(violations(roles.schema, ledger)) == [], obligation.name
            assert Evaluation(ledger).holds(obligation.goal), obligation.name
    assert built >= 25


@pytest.mark.slow
@pytest.mark.parametrize("path", POLICIES, ids=lambda path: path.parent.name)
def test_the_suite_is_legal_and_meets_what_it_claims(path):
    roles = Roles(definition(path))
    suite = suite_for(roles, quietly)
    assert all(is_legal(roles.schema, ledger) for ledger in suite.ledgers)
    runs = [Evaluation(ledger) for ledger in suite.ledgers]
    met = sum(any(run.holds(obligation.goal) for run in runs) for obligation in of_policy(roles))
    assert met >= suite.coverage.met > 50
    assert suite.coverage.idle_terms == []
    assert row_count(suite.ledgers[0]) > 50


@pytest.mark.slow
@pytest.mark.parametrize("path", POLICIES[:3], ids=lambda path: path.parent.name)
def test_shrinking_only_ever_tries_legal_ledgers(path):
    roles = Roles(definition(path))
    goal, tried = of_policy(roles)[len(roles.definition.terms) - 1].goal, []

    def keeps(ledgers):
        tried.extend(ledgers)
        return [Evaluation(ledger).holds(goal) for ledger in ledgers]

    small = shrink(roles, suite_for(roles, quietly).ledgers[0], keeps)
    assert len(tried) > 20
    assert all(is_legal(roles.schema, ledger) for ledger in tried)
    assert Evaluation(small).holds(goal)
    assert row_count(small) <= 7


def test_greedy_cover_takes_what_adds_most_and_keeps_the_rest():
    assert greedy_cover([{0}, {0, 1, 2}, {2, 3}, {1}, {3, 4}], [1] * 5) == [1, 4, 0, 2, 3]


@pytest.mark.slow
def test_contradictory_rules_are_named_and_others_are_not(tmp_path):
    rules = (
        'rule "big" every r in t: r.x > 5\nrule "positive" every r in t: r.id > 0\nrule "small" every r in t: r.x < 3\n'
    )
    done = run("check", "-", "--policy", write(tmp_path, "p.bz", TABLE + rules + METRIC), stdin=b"SELECT 0")
    assert done.returncode == 2
    assert 'p.bz:8:6: error: the rules contradict each other: "big" and "small" allow no row in t' in done.stderr
    assert "positive" not in done.stderr


def test_a_rule_can_contradict_a_columns_range(tmp_path):
    policy = write(tmp_path, "p.bz", TABLE + 'rule "huge" every r in t: r.x > 9\n' + METRIC)
    with pytest.raises(bizsem.PolicyError) as caught:
        bizsem.check(policy=policy, sql="SELECT 0")
    assert '"the values of t.x"' in str(caught.value)
    assert '"huge"' in str(caught.value)


def test_rules_that_need_many_rows_are_no_contradiction(tmp_path):
    policy = write(tmp_path, "p.bz", TABLE + 'rule "many" count(r in t) >= 4\n' + METRIC)
    right, wrong = bizsem.check(policy=policy, sql={"a": "SELECT SUM(x) FROM t", "b": "SELECT MAX(x) FROM t"}).results
    assert (right.verdict, wrong.verdict) == ("agrees", "nonconforming")
    assert len(wrong.witness["tables"]["t"]) == 4


@pytest.mark.slow
@pytest.mark.parametrize("request_", [{"period": "2035"}, {"cutoff": "2026-02-01"}])
def test_a_request_that_no_row_can_meet_is_unresolved(request_):
    (result,) = bizsem.check(EXAMPLE_QUERY, V1, **request_).results
    assert result.verdict == "unresolved"
    assert "the check would be empty" in result.reason


def test_a_term_that_never_counts_is_reported(tmp_path):
    metric = "metric m {\n add r in t on r.d amount r.x\n subtract r in t where r.x > 9 on r.d amount r.x\n}"
    (result,) = bizsem.check(policy=write(tmp_path, "p.bz", TABLE + metric), sql="SELECT SUM(x) FROM t").results
    assert result.verdict == "agrees"
    assert any("untested" in note for note in result.notes)
