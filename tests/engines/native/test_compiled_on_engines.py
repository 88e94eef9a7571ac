"""`bizsem compile`'s SQL, run on each real engine, against the evaluator."""

import pytest
from specimens import AMOUNTS, BEYOND_SPARK, every_operator, random_legal_ledgers, scrambled, suite
from support import BILLING, SHOP, V2, definition

from bizsem.base.diagnostics import QueryError, Source, UsageError
from bizsem.engines import Engine, Limits
from bizsem.evidence.trials import Candidate, MetricQuestion
from bizsem.language.compile import Overrides, select
from bizsem.search.ledgers.roles import Roles
from bizsem.sql.generation import metric_sql, rules_sql

POLICIES = pytest.mark.parametrize("path", [V2, SHOP / "v2.bz", BILLING / "v2.bz"], ids=lambda path: path.parent.name)


# Spark Connect would run the same SQL again.
pytestmark = pytest.mark.parametrize("address", ["sqlite", "postgres", "mysql", "spark"], indirect=True)


def compiled(write, candidate, engine):
    """None for what SQLite has no words for."""
    try:
        return Source("compiled", write(candidate, engine.name))
    except UsageError:
        assert engine.name == "sqlite"
        return None


@POLICIES
def test_a_metric(engine, path):
    ledgers = [*suite(path)[:3], *random_legal_ledgers(path, 6 if engine.name == "spark" else 40)]
    engine.use(definition(path).schema)
    for request in ({}, {"by": "day,week,month,quarter,year", "period": "all"}):
        reading = definition(path, **request)
        if source := compiled(metric_sql, reading, engine):
            trials = Candidate(source, MetricQuestion(reading), engine).screen(ledgers)
            assert [
                (each.failure, each.answer, each.expected.values) for each in trials if each.differs or each.failure
            ] == []
            assert sum(any(trial.expected.values.values()) for trial in trials) > 2


@POLICIES
def test_the_rules(engine, path):
    reading = definition(path)
    ledger, clock = scrambled(Roles(reading), suite(path)[0], 3, 0.15), MetricQuestion(reading).clock
    with Engine(Limits()) as duckdb:
        counts = []
        for each in (duckdb, engine):
            each.use(reading.schema)
            if source := compiled(rules_sql, reading.schema, each):
                counts.append(dict(each.run_alone(each.prepare(source, clock), ledger)))
    assert counts[-1] == counts[0]
    assert any(counts[0].values())


def test_every_operator(engine, tmp_path):
    policy, ledger = every_operator(tmp_path)
    engine.use(policy.schema)
    wrong = {}
    for at, amount in enumerate(AMOUNTS):
        if engine.name == "spark" and amount in BEYOND_SPARK:
            with pytest.raises(QueryError, match="UNSUPPORTED_SUBQUERY"):
                reading = select(policy, Overrides(f"m{at}"))
                Candidate(compiled(metric_sql, reading, engine), MetricQuestion(reading), engine)
            continue
        reading = select(policy, Overrides(f"m{at}", by="id"))
        if source := compiled(metric_sql, reading, engine):
            trial = Candidate(source, MetricQuestion(reading), engine).alone(ledger)
            if trial.differs or trial.failure:
                group = trial.comparison.differing[:1]
                wrong[amount] = trial.failure or (trial.expected.value(*group), dict(trial.answer).get(*group))
    assert wrong == {}
