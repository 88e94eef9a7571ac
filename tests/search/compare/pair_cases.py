"""The labelled pairs in cases/, and a check of witnesses that shares nothing with bizsem."""

import sqlite3
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import duckdb

from bizsem.base.diagnostics import Source
from bizsem.evidence.pairs import Gold
from bizsem.search.compare import compare_pair
from bizsem.search.judge import Depth
from bizsem.warehouse.draft.schemas import DeclaredSchema

CASES = Path(__file__).parent / "cases"
DIALECTS = {"airline": "duckdb", "concerts": "sqlite"}


class Case(NamedTuple):
    schema: str
    label: str
    name: str
    gold: str
    candidate: str


def cases(schema):
    lines = [line for line in (CASES / f"{schema}.txt").read_text("utf-8").splitlines() if not line.startswith("#")]
    return [Case(schema, *lines[at].split(), lines[at + 1], lines[at + 2]) for at in range(0, len(lines), 3)]


def judged(engine, ddl, gold, candidate, ddl_dialect=None, bound=2, **options):
    spec = DeclaredSchema(Source("schema.sql", ddl), ddl_dialect).spec(gold, candidate)
    standard = Gold(Source("gold.sql", gold), spec, **options)
    return compare_pair(standard, Source("candidate.sql", candidate), engine, Depth(bound=bound))


def loaded(ddl, tables, dialect="duckdb", computed=()):
    """Row by row and in the given order, with every constraint on."""
    if dialect == "sqlite":
        database = sqlite3.connect(":memory:")
        database.executescript(f"PRAGMA foreign_keys = ON; {ddl}")
    else:
        database = duckdb.connect(config={"threads": 1}).execute(ddl)
    for table, rows in tables.items():
        for row in ({name: value for name, value in row.items() if name not in computed} for row in rows):
            names, marks = ", ".join(f'"{name}"' for name in row), ", ".join("?" * len(row))
            database.execute(f'INSERT INTO "{table}" ({names}) VALUES ({marks})', list(row.values()))
    return database


def separates(database, gold, candidate):
    frozen = [
        sql.replace("current_date", "DATE '2026-06-30'").replace("'now'", "'2026-06-30'") for sql in (gold, candidate)
    ]
    expected, actual = (database.execute(sql).fetchall() for sql in frozen)
    return expected != actual if "ORDER BY" in gold else Counter(expected) != Counter(actual)
