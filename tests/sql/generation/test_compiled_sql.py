"""The SQL generator agrees with the evaluator: operator by operator, and on every shipped policy."""

import sqlite3
from dataclasses import replace
from fractions import Fraction

import duckdb
import pytest
import sqlglot
from specimens import AMOUNTS, TABLES, every_operator, random_legal_ledgers, scrambled, suite
from support import BILLING, ROOT, SHOP, V1, V2, definition, run, write

import bizsem
from bizsem.base.diagnostics import Source, UsageError
from bizsem.engines import Engine, Limits
from bizsem.evidence.trials import Candidate, MetricQuestion
from bizsem.ir.constraints import offenders
from bizsem.ir.evaluate import Evaluation, outcome
from bizsem.ir.ledger import to_json
from bizsem.ir.ledger_sql import insert_rows, quoted
from bizsem.ir.schema import RuleKind
from bizsem.language.compile import Overrides, select
from bizsem.search.ledgers.roles import Roles
from bizsem.sql.dialects import DIALECTS
from bizsem.sql.generation import exact_sums, metric_sql, rule_checks, rules_sql
from bizsem.sql.generation.screens import Screens

SHIPPED = {V1: "currency", V2: "status", **{SHOP / f"v{n}.bz": "channel" for n in (1, 2)}}
SHIPPED |= {BILLING / f"v{n}.bz": "region" for n in (1, 2)}
CLINIC = ROOT / "tests" / "search" / "clinic.bz"
NAMED = {"ids": lambda path: f"{path.parent.name}-{path.stem}"}


def loaded(schema, ledger):
    database = duckdb.connect(config={"threads": 1})
    database.execute("SET TimeZone = 'UTC'")
    for name, table in schema.tables.items():
        columns = ", ".join(f"{quoted(c.name)} {c.sql_type}" for c in table.columns.values())
        database.execute(f"CREATE TABLE {quoted(name)} ({columns})")
        if ledger[name]:
            database.execute(insert_rows(quoted(name), table, ledger[name]))
    return database


def stored_name(table):
    return quoted(table.name)


@pytest.mark.slow
@pytest.mark.parametrize("path", [*SHIPPED, CLINIC], **NAMED)
def test_compiled_sql_equals_the_evaluator_on_random_ledgers(path):
    ledgers = [*suite(path)[:3], *random_legal_ledgers(path, 60)]
    assert len(ledgers) > 30
    requests = [
        {},
        {"by": f"month,{SHIPPED.get(path, 'ward')}", "period": "all"},
        {"by": "week"},
        {"by": "day,quarter,year"},
    ]
    with Engine(Limits()) as engine:
        engine.use(definition(path).schema)
        for request in requests:
            reading = definition(path, **request)
            trials = Candidate(Source("compiled", metric_sql(reading)), MetricQuestion(reading), engine).screen(ledgers)
            assert [trial for trial in trials if trial.differs or trial.failure] == []
            assert sum(any(trial.expected.values.values()) for trial in trials) > 10


@pytest.mark.slow
@pytest.mark.parametrize("path", SHIPPED, **NAMED)
def test_check_agrees_with_the_compiled_query(path):
    compiled = run("compile", "--policy", path)
    assert compiled.returncode == 0
    assert bizsem.check(policy=path, sql=compiled.stdout).results[0].verdict == "agrees"


@pytest.mark.slow
@pytest.mark.parametrize("path", [V2, SHOP / "v2.bz", BILLING / "v2.bz", CLINIC], **NAMED)
def test_rule_checks_count_the_rows_that_the_evaluator_blames(path):
    roles = Roles(definition(path))
    ledger = scrambled(roles, suite(path)[0], 3, 0.15)
    database, evaluation = loaded(roles.schema, ledger), Evaluation(ledger)
    counted = {c.name: database.execute(c.count_sql).fetchone()[0] for c in rule_checks(roles.schema, stored_name)}
    ranged = [rule for rule in roles.schema.rules if "same" not in rule.name and "in force" not in rule.name]
    expected = {rule.name: len(list(evaluation.each(offenders(rule.condition)))) for rule in ranged}
    assert {name: counted[name] for name in expected} == expected
    assert any(expected.values())
    legal = loaded(roles.schema, suite(path)[0])
    assert {legal.execute(c.count_sql).fetchone()[0] for c in rule_checks(roles.schema, stored_name)} == {0}


@pytest.mark.slow
@pytest.mark.parametrize("path", [V2, SHOP / "v2.bz", BILLING / "v2.bz", CLINIC], **NAMED)
def test_screens_and_grouped_sums_find_what_each_rules_plain_sql_does(path):
    roles = Roles(definition(path))
    schema, seen = roles.schema, set()
    checks, screens = rule_checks(schema, stored_name), Screens(schema, stored_name)
    keys = [rule for rule in schema.rules if rule.kind == RuleKind.KEY]
    others = [check.rule for check in checks if check.rule and check.rule not in keys]
    passes = [*map(screens.of_key, keys), *screens.of_rows(others)]
    plain = rules_sql(replace(schema, tables={name: replace(t, path=(name,)) for name, t in schema.tables.items()}))
    for seed, share in enumerate([0, 0.02, 0.05, 0.3]):
        ledger = scrambled(roles, suite(path)[0], seed, share)
        if seed == 2:  # keys repeat
            ledger = {name: [*rows, *rows[:1]] for name, rows in ledger.items()}
        database = loaded(schema, ledger)
        counts = {check.name: database.execute(check.count_sql).fetchone()[0] for check in checks}
        assert counts == dict(database.execute(plain).fetchall())
        for screen in passes:
            for rule, is_suspected in zip(screen.rules, database.execute(screen.sql).fetchone(), strict=True):
                assert bool(is_suspected) == bool(counts[rule.name]), rule.name
                seen.add((rule in keys, bool(is_suspected)))
    assert len(seen) == 4


def test_the_rules_query_finds_repeated_keys_ranges_and_fixed_rows():
    schema, ledger = definition(BILLING / "v1.bz").schema, suite(BILLING / "v1.bz")[0]
    rate = {**ledger["rates"][0], "units_per_usd": 5000}
    broken = {**ledger, "rates": [*ledger["rates"], rate], "currencies": ledger["currencies"][:2]}
    found = dict(loaded(schema, broken).execute(run("compile", "--rules", "-p", BILLING / "v1.bz").stdout).fetchall())
    assert found["no two rows of rates have the same currency and valid_from"] == 2
    assert found["rates.units_per_usd lies in 0.01..1000"] == 1
    assert found["currencies has each of its fixed rows"] == 1
    assert found["currencies has only its fixed rows"] == 0


def test_every_operator_is_exact_in_sql(tmp_path):
    policy, ledger = every_operator(tmp_path)
    database, wrong = loaded(policy.schema, ledger), []
    for at, amount in enumerate(AMOUNTS):
        reading = select(policy, Overrides(f"m{at}", by="id"))
        (sums,) = exact_sums(reading, reading.totals, stored_name)
        rows = database.execute(sums.sql).fetchall()
        actual = {(id_,): Fraction(top) / Fraction(bottom) for id_, bottom, top, _ in rows if None not in (top, bottom)}
        if actual != outcome(reading, ledger).values or not actual:
            wrong.append(amount)
    assert wrong == []


def test_what_sql_cannot_do_exactly_is_refused(tmp_path):
    path = write(tmp_path, "p.bz", TABLES + "\nmetric m { add r in t amount sum(o.x / o.m for o in t) }")
    with pytest.raises(UsageError, match="cannot be computed exactly"):
        exact_sums(definition(path), definition(path).totals, stored_name)


@pytest.mark.slow
@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_dialect_parses_as_itself(dialect):
    for path in (V2, BILLING / "v2.bz"):
        reading = definition(path, by="week,month,quarter,year,currency")
        for sql in (metric_sql(reading, dialect), rules_sql(reading.schema, dialect)):
            assert isinstance(sqlglot.parse_one(sql, read=dialect), sqlglot.exp.Query)


@pytest.mark.parametrize("path", [V2, BILLING / "v2.bz"], **NAMED)
def test_the_sqlite_form_runs_on_sqlite(path):
    reading, ledger = definition(path, by="week,month,quarter,year"), suite(path)[0]
    database = sqlite3.connect(":memory:")
    for name, rows in to_json(reading.schema, ledger).items():
        columns = reading.schema.tables[name].columns.values()
        database.execute(f"CREATE TABLE {name} ({', '.join(f'{c.name} {c.sql_type}' for c in columns)})")
        database.executemany(
            f"INSERT INTO {name} VALUES ({', '.join('?' * len(columns))})", [[*r.values()] for r in rows]
        )
    actual = {tuple(labels): value for *labels, value in database.execute(metric_sql(reading, "sqlite"))}
    expected = {tuple(map(str, group)): float(value) for group, value in outcome(reading, ledger).values.items()}
    assert actual == pytest.approx(expected)
    assert {count for _, count in database.execute(rules_sql(reading.schema, "sqlite"))} == {0}


def test_a_dialect_without_zones_says_so():
    done = run("compile", "--policy", SHOP / "v1.bz", "--dialect", "sqlite")
    assert (done.returncode, done.stdout) == (2, "")
    assert "time zones" in done.stderr
    assert "did you mean postgres?" in run("compile", "--policy", V1, "--dialect", "postgresql").stderr
