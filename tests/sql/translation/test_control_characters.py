"""Compiled SQL holds no raw control character, and a query's literals are read as they are written."""

import random

import duckdb
import pytest
from constructs import CLOCK, FIXED
from servers import engine_address
from support import run, write

from bizsem.base.diagnostics import Source
from bizsem.ir.escapes import CONTROL
from bizsem.sql.dialects import DIALECTS
from bizsem.sql.generation.fragments import Spelling

_ALPHABET = "\r\n\t\x01\x1b\x1a\x7f\x85\u2028\ufeff\u00a0\f\\'\"%_é0a"
_RANDOM = random.Random(11)
TEXTS = ["paid\r", "a\r\nb", *("".join(_RANDOM.choices(_ALPHABET, k=_RANDOM.randint(1, 6))) for _ in range(40))]
POLICY = r"""
table tickets {
  id            int key
  `the	state`  text in ["open\r", "open\n", "open"]
  hours         int in 1..9
}

metric workload {
  add t in tickets
    where  t.`the	state` = "open\r"
    amount t.hours
}
"""


def selected(engine, dialect):
    literals = ", ".join(map(Spelling(DIALECTS[dialect]).text, TEXTS))
    assert not CONTROL.search(literals)
    query = engine.prepare(Source("q", f"SELECT {literals} FROM items WHERE id = 1"), CLOCK)
    return engine.run_alone(query, FIXED)


@pytest.mark.slow
@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_literal_survives_translation(dialect, engine_for):
    assert selected(engine_for(dialect), dialect) == [tuple(TEXTS)]


@pytest.mark.slow
@pytest.mark.parametrize("dialect", ["postgres", "mysql", "sqlite", "spark"])
def test_a_literal_survives_its_own_engine(dialect, engine_for):
    assert selected(engine_for(dialect, engine_address(dialect)), dialect) == [tuple(TEXTS)]


@pytest.mark.slow
@pytest.mark.parametrize("dialect", ["duckdb", "tsql", "bigquery"])
def test_compiled_sql_follows_its_policy(dialect, tmp_path):
    options = ("--policy", write(tmp_path, "p.bz", POLICY), "--dialect", dialect)
    query = write(tmp_path, "q.sql", run("compile", *options).stdout)
    assert run("check", query, *options, "--jobs", "1").returncode == 0


def test_a_witness_script_keeps_its_text(tmp_path):
    policy, script = write(tmp_path, "p.bz", POLICY), tmp_path / "witness.sql"
    query = write(tmp_path, "q.sql", "SELECT 0 FROM tickets LIMIT 1")
    assert run("check", query, "--policy", policy, "--witness-sql", script, "--jobs", "1").returncode == 1
    database = duckdb.connect().execute(script.read_text("utf-8"))
    assert database.execute('SELECT "the\tstate" FROM tickets').fetchall() == [("open\r",)]
