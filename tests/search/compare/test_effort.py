"""How much a refutation asks of the engine. Calls and ledgers are counted, never time."""

import subprocess
import sys
from collections import Counter

import pytest
from support import ROOT

import bizsem
from bizsem.base.diagnostics import Source
from bizsem.sql.front import trees
from bizsem.warehouse.draft import schemas

SCHEMA = """
CREATE TABLE teams (id INTEGER PRIMARY KEY, name VARCHAR(20));
CREATE TABLE staff (id INTEGER PRIMARY KEY, team INTEGER REFERENCES teams (id), pay INTEGER);
"""
JOINED = "SELECT s.id, t.name FROM staff s {} JOIN teams t ON t.id = s.team"


@pytest.fixture
def compare(tmp_path):
    with bizsem.Session() as session:

        def compared(gold, candidate, schema=SCHEMA, **options):
            path = tmp_path / "schema.sql"
            path.write_text(schema, encoding="utf-8")
            return session.compare(gold_sql=gold, candidate_sql=candidate, schema=path, **options)

        yield compared


def counted(calls):
    return Counter(method for method, _ in calls)


def batches(calls):
    """Each one's SQL, and how many ledgers it has."""
    return [(arguments[0], arguments[-1]) for method, arguments in calls if method == "run_passed"]


def test_a_plain_difference_is_found_on_a_few_ledgers_and_none_is_stored(compare, worker_calls):
    assert compare(JOINED.format("LEFT"), JOINED.format("")).verdict == "nonconforming"
    assert max(count for _, count in batches(worker_calls)) <= 25
    calls = counted(worker_calls)
    assert (calls["open"], calls["prepare"], calls["run_alone"], calls["store"]) == (1, 2, 2, 0)


def test_offering_a_few_ledgers_early_leaves_none_out(compare, monkeypatch):
    pair = "SELECT id FROM staff WHERE pay > 3", "SELECT id FROM staff WHERE pay >= 4"
    with_a_head = compare(*pair).to_json()
    monkeypatch.setattr("bizsem.search.compare._HEAD", 0)
    assert compare(*pair).to_json() == with_a_head


def test_a_large_witness_is_sought_on_the_whole_round(compare, monkeypatch):
    college = (ROOT / "examples" / "bank" / "college" / "schema.sql").read_text(encoding="utf-8")
    pair = [f"SELECT name, {rank}() OVER (ORDER BY salary DESC) FROM instructors" for rank in ("dense_rank", "rank")]

    def rows():
        return sum(map(len, compare(*pair, schema=college).witness["tables"].values()))

    with_a_head = rows()
    monkeypatch.setattr("bizsem.search.compare._HEAD", 0)
    assert 3 < with_a_head <= rows()


@pytest.mark.parametrize(("tail", "statements"), [("1", 2), ("1 LIMIT 2", 4), ("pay", 4)])
def test_a_sorted_query_needs_a_second_only_for_a_limit_or_a_hidden_key(tail, statements, compare, worker_calls):
    gold, candidate = (f"SELECT id FROM staff WHERE pay {test} 3 ORDER BY {tail}" for test in (">", "<"))
    assert compare(gold, candidate).verdict == "nonconforming"
    assert len({sql for sql, _ in batches(worker_calls)}) == statements


def test_each_query_is_parsed_once_outside_the_worker(compare, monkeypatch):
    texts, parsed = [], trees.parsed
    monkeypatch.setattr(trees, "parsed", lambda source, dialect: texts.append(source.text) or parsed(source, dialect))
    trees.shared_tree.cache_clear()
    pair = [JOINED.format(kind) + " ORDER BY 1" for kind in ("LEFT", "")]
    assert compare(*pair).verdict == "nonconforming"
    assert texts == pair


def test_a_rule_of_the_dialect_costs_a_new_pair_only_if_it_sways_a_result(compare, worker_calls):
    gold = "SELECT pay FROM staff"
    beside_the_point = compare(gold, "SELECT pay + 1 FROM staff WHERE id / 2 IS NOT NULL", dialect="postgres")
    assert beside_the_point.verdict == "nonconforming"
    assert counted(worker_calls)["run_once"]
    assert counted(worker_calls)["prepare"] == 2

    the_cause = compare(gold, "SELECT pay / 2 * 2 FROM staff", dialect="postgres")
    assert any("It comes from" in note for note in the_cause.to_json()["results"][0]["notes"])


def test_a_session_parses_a_schema_again_only_once_it_has_changed(compare, monkeypatch):
    read, read_ddl = [], schemas.read_ddl
    monkeypatch.setattr(schemas, "read_ddl", lambda *given: read.append(given) or read_ddl(*given))
    pair = "SELECT count(pay) FROM staff", "SELECT count(*) FROM staff"
    assert compare(*pair).verdict == compare(*pair).verdict == "nonconforming"
    assert len(read) == 1
    assert compare(*pair, schema=SCHEMA.replace("pay INTEGER", "pay INTEGER NOT NULL")).verdict == "agrees"


def test_a_pair_s_tables_are_drafted_once():
    declared = schemas.DeclaredSchema(Source("schema.sql", SCHEMA))
    assert declared.spec("FROM teams", "FROM staff") is declared.spec("FROM teams", "FROM staff")
    assert list(declared.spec("FROM teams").schema.tables) == ["teams"]


def test_a_refutation_imports_no_solver_and_nothing_of_dbt(tmp_path):
    (tmp_path / "schema.sql").write_text(SCHEMA, encoding="utf-8")
    call = "bizsem.compare(gold_sql='FROM staff', candidate_sql='FROM staff WHERE pay > 0', schema='schema.sql')"
    script = f"import sys, bizsem; print({call}.verdict, *sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    verdict, *modules = done.stdout.split()
    assert verdict == "nonconforming"
    assert not {"z3", "bizsem.warehouse.dbt"}.intersection(modules)


def test_what_a_session_did_before_changes_no_result(compare):
    pair = "SELECT team FROM staff ORDER BY pay LIMIT 1", "SELECT min(team) FROM staff"
    first = compare(*pair).to_json()
    compare(JOINED.format("LEFT"), JOINED.format(""))
    compare(*pair, schema="CREATE TABLE staff (team TEXT, pay DATE);")
    assert compare(*pair).to_json() == first
    assert compare(*pair).to_json() == first
