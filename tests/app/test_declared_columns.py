"""`declared` and `collate` in a policy, and a dbt catalog's types, reach the engine that runs a check."""

import json
import sqlite3

import duckdb
import pytest
from servers import engine_address
from support import write

import bizsem
from bizsem.base.diagnostics import Source
from bizsem.language.formatter import format_source
from bizsem.warehouse.draft.drafting import draft_from_ddl

METRIC = """
metric total { add s in sales where s.plan = "pro" on s.day amount s.amount }
request { period = 2026-03 }
"""
MARCH = "day >= '2026-03-01' AND day < '2026-04-01'"


def policy(plan="text", amount="int in 0..1000"):
    return f"table sales {{\n  id int key\n  day date\n  plan {plan}\n  amount {amount}\n}}\n{METRIC}"


def checked(tmp_path, text, condition, **options):
    query = write(tmp_path, "q.sql", f"SELECT SUM(amount) FROM sales WHERE {condition} AND {MARCH}")
    return bizsem.check(query, policy=write(tmp_path, "p.bz", text), **options)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ('text declared "CHAR(3)); DROP TABLE t; --"', "cannot be declared"),
        ('text declared "CHAR"', "cannot be declared"),
        ('text declared "MONEY"', "MONEY cannot hold the values of plan"),
        ('text declared "ENUM"', "needs its values"),
        ('text in ["free"] declared "CHAR(3)"', "cannot be"),
        ('text collate "x\\" PRIMARY KEY"', "not the name of a collation"),
        ('date collate "NOCASE"', "only a `text` column has a collation"),
    ],
)
def test_mistakes_are_named(tmp_path, column, message):
    with pytest.raises(bizsem.PolicyError, match=message):
        checked(tmp_path, policy(column), "true")


def test_the_words_stay_free_as_names_and_are_formatted():
    text = 'table t {declared text  declared"CHAR(2)" collate  "NOCASE"\ncollate int}'
    expected = 'table t {\n  declared  text declared "CHAR(2)" collate "NOCASE"\n  collate   int\n}\n'
    assert format_source(Source("p.bz", text)) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dialect", "column"),
    [("sqlite", "TEXT COLLATE NOCASE"), ("duckdb", "TEXT COLLATE NOCASE"), ("postgres", "citext")],
)
def test_a_draft_keeps_the_collation(tmp_path, dialect, column):
    ddl = f"CREATE TABLE sales (id INT PRIMARY KEY, day DATE NOT NULL, plan {column} NOT NULL, amount INT NOT NULL)"
    text = draft_from_ddl(Source("s.sql", ddl), dialect).text + METRIC
    verdicts = [
        checked(tmp_path, text, condition, dialect=dialect).results[0].verdict
        for condition in ("plan = 'pro'", "plan = 'PRO'", "plan <> 'PRO'")
    ]
    assert verdicts == ["agrees", "agrees", "nonconforming"]


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite", "postgres", "mysql"])
def test_a_witness_and_its_evidence_have_the_collation(tmp_path, dialect):
    engine = None if dialect == "duckdb" else engine_address(dialect)
    text = policy('text in ["pro", "free"] declared "CHAR(4)" collate "NOCASE"')
    report = checked(tmp_path, text, "plan = 'FREE'", dialect=dialect, engine=engine)
    assert report.results[0].verdict == "nonconforming"
    report.write_evidence(tmp_path / "evidence.json")
    assert bizsem.replay(tmp_path / "evidence.json", engine=engine).reproduced
    script = report.witness_sql()
    assert "COLLATE" in script
    if dialect == "duckdb":
        duckdb.connect().execute(script)
    elif dialect == "sqlite":
        sqlite3.connect(":memory:").executescript(script)


@pytest.mark.slow
@pytest.mark.parametrize("engine", [None, "postgres"])
def test_a_real_has_single_precision(tmp_path, engine):
    """Its rounding is no fault in a sum, but it is in a comparison."""
    options = {"dialect": "postgres", "engine": engine and engine_address(engine)}
    text = policy(amount='float in 0..1000 declared "REAL"')
    assert checked(tmp_path, text, "plan = 'pro'", **options).results[0].verdict == "agrees"
    text = text.replace('= "pro"', '= "pro" and s.amount >= 0.7')
    assert checked(tmp_path, text, "plan = 'pro' AND amount >= 0.7", **options).results[0].verdict == "nonconforming"
    text = text.replace("0.7", "100")
    assert checked(tmp_path, text, "plan = 'pro' AND amount >= 100", **options).results[0].verdict == "agrees"


def modelled(tmp_path, adapter, types, value, text=None, condition="plan = 'pro'"):
    sql = f"select day as date_day, {value} as total from db.raw.sales where {condition} group by day"
    place = {"database": "db", "package_name": "shop"}
    source = {"resource_type": "source", "name": "sales", "source_name": "raw", "schema": "raw", **place}
    model = {"resource_type": "model", "name": "mart", "schema": "main", "compiled_code": sql, **place}
    model["depends_on"] = {"nodes": ["source.shop.raw.sales"]}
    manifest = {"metadata": {"adapter_type": adapter}, "nodes": {"model.shop.mart": model}}
    columns = {name: {"type": type_} for name, type_ in {"id": "int", "day": "date", "plan": "text", **types}.items()}
    write(tmp_path, "manifest.json", json.dumps({**manifest, "sources": {"source.shop.raw.sales": source}}))
    write(
        tmp_path, "catalog.json", json.dumps({"nodes": {}, "sources": {"source.shop.raw.sales": {"columns": columns}}})
    )
    return bizsem.check(policy=write(tmp_path, "p.bz", text or policy()), dbt=tmp_path, select="mart").results[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("adapter", "in_policy", "in_catalog", "value", "verdict"),
    [
        ("postgres", "int", "numeric(12,0)", "sum(amount / 4) * 4", "agrees"),
        ("postgres", "int", "numeric", "sum(amount / 4) * 4", "agrees"),
        ("postgres", "int", "integer", "sum(amount / 4) * 4", "nonconforming"),
        ("postgres", "int", "bigint", "sum(amount) / 4 * 4", "agrees"),  # such a sum is a numeric
        ("postgres", "bigint", "integer", "sum(amount) / 4 * 4", "nonconforming"),
        ("postgres", "decimal(9, 0)", "integer", "sum(amount / 4) * 4", "nonconforming"),
        ("postgres", "decimal(9, 2)", "integer", "sum(amount / 4) * 4", "unresolved"),
        ("postgres", "decimal(9, 2)", "money", "sum(amount / 4 * 4)::numeric", "nonconforming"),
        ("postgres", "float", "real", "sum(amount)", "agrees"),
        ("sqlserver", "int", "decimal", "sum(amount / 4) * 4", "agrees"),
    ],
)
def test_the_catalog_says_how_a_model_computes(tmp_path, adapter, in_policy, in_catalog, value, verdict):
    text = policy('text in ["pro", "free"]', f"{in_policy} in 0..1000")
    result = modelled(tmp_path, adapter, {"amount": in_catalog}, value, text)
    assert result.verdict == verdict, result.reason


@pytest.mark.slow
@pytest.mark.parametrize(
    ("in_catalog", "condition", "verdict"),
    [
        ("citext", "plan = 'PRO'", "agrees"),
        ("character(4)", "plan = 'pro '", "agrees"),
        ("character(4)", "plan like 'pro'", "nonconforming"),
        ("text", "plan = 'pro '", "nonconforming"),
    ],
)
def test_the_catalog_says_how_a_model_compares(tmp_path, in_catalog, condition, verdict):
    text = policy('text in ["pro", "free"]')
    result = modelled(tmp_path, "postgres", {"amount": "int", "plan": in_catalog}, "sum(amount)", text, condition)
    assert result.verdict == verdict, result.reason
