"""The figures that the docs give for examples/bank."""

import json
import os
import sqlite3
from collections import Counter
from decimal import Decimal

import duckdb
import pytest
from college import BANK, DATA, PAIRS, SCHEMA, inserts, random_rows
from support import run, write

from bizsem.app.cli import main
from bizsem.base.diagnostics import Source
from bizsem.engines import Clock, Limits, open_engine, target_of
from bizsem.warehouse.draft.schemas import read_schema

RANDOM_DATABASES = 100


def strict_sqlite():
    database = sqlite3.connect(":memory:")
    database.executescript("PRAGMA foreign_keys = ON;" + SCHEMA)
    return database


def test_the_data_obeys_the_schema_and_the_pairs_are_enough():
    strict_sqlite().executescript(DATA)
    duckdb.connect().execute(SCHEMA + DATA)
    assert len({pair["id"] for pair in PAIRS}) == len(PAIRS) >= 60
    assert sum(pair.get("dialect") == "oracle" for pair in PAIRS) >= 10


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bank")
    done = run("score", BANK / "pairs.json", "--data", BANK, "--format", "json", "--evidence", folder)
    assert done.returncode == 0, done.stderr
    rows = json.loads(done.stdout)["results"]
    return [{**row, "label": pair["label"]} for pair, row in zip(PAIRS, rows, strict=True)]


@pytest.mark.slow
def test_wrong_predictions_that_match_are_confirmed(results):
    silent = [row for row in results if row["label"] == "wrong" and row["execution_match"]]
    missed = [row["id"] for row in silent if not row["confirmed_silent_divergence"]]
    print(f"confirmed {len(silent) - len(missed)} of {len(silent)}; missed {missed}")
    assert len(silent) >= 25
    assert len(missed) <= 0.05 * len(silent), missed


@pytest.mark.slow
def test_no_equivalent_pair_is_rejected(results):
    rows = [row for row in results if row["label"] == "equivalent" and row["outcome"] != "gold_empty"]
    print(f"{len(rows)} equivalent pairs match, {sum(bool(row['bound']) for row in rows)} with a bound")
    assert len(rows) >= 25
    assert [row["id"] for row in rows if not (row["exact_match"] or row["verdict"] == "agrees")] == []


@pytest.mark.slow
def test_ties_and_invalid_predictions_are_called_so(results):
    ties = [row for row in results if row["label"] == "tie"]
    assert {(row["tie_break"], row["confirmed_silent_divergence"]) for row in ties} == {(True, False)}
    assert [row["failure_class"] for row in results if row["label"] == "invalid"] == ["F1", "F1", "F2", "F2"]
    assert Counter(row["outcome"] for row in results).keys() == {"match", "mismatch", "failed", "gold_empty"}


@pytest.mark.slow
def test_every_witness_loads_into_the_real_ddl_and_replays(results):
    confirmed = [row for row in results if row["confirmed_silent_divergence"]]
    assert confirmed
    for row in confirmed:
        for database in (strict_sqlite(), duckdb.connect().execute(SCHEMA)):
            for table, rows in row["witness"]["tables"].items():
                for cells in rows:
                    insert = f"INSERT INTO {table} ({', '.join(cells)}) VALUES ({', '.join('?' * len(cells))})"
                    database.execute(insert, list(cells.values()))
        assert main(["replay", row["evidence"]]) == 0, row["id"]


@pytest.mark.slow
@pytest.mark.parametrize("dialect", ["duckdb", "oracle"])
def test_the_labels_hold_on_random_databases(dialect):
    """Each wrong prediction differs on one of them, and no equivalent one on any."""
    declared = read_schema(BANK / "college" / "schema.sql")
    schema, ledgers = declared.spec(*declared.table_names).schema, []
    for tables in map(random_rows, range(RANDOM_DATABASES)):
        strict_sqlite().executescript(inserts(tables))
        columns = {name: table.columns for name, table in schema.tables.items()}
        ledgers.append({t: [dict(zip(columns[t], row, strict=True)) for row in rows] for t, rows in tables.items()})
    pairs = [p for p in PAIRS if p.get("dialect", "duckdb") == dialect and p["label"] in ("wrong", "equivalent")]
    with open_engine(target_of(dialect, None), Limits(60)) as engine:
        engine.use(schema)

        def differs(pair):
            queries = [engine.prepare(Source(side, pair[side]), Clock({}, None)) for side in ("gold", "predicted")]
            if pair["id"] == "ties-08":  # wrong in its order alone, which a batch does not keep
                return any(engine.run_alone(queries[0], x) != engine.run_alone(queries[1], x) for x in ledgers)
            results = [
                engine.run_batch(q, ledgers, "all") or [engine.run_alone(q, x) for x in ledgers] for q in queries
            ]
            return any(_unequal(both) for both in zip(*results, strict=True))

        assert [pair["id"] for pair in pairs if differs(pair) != (pair["label"] == "wrong")] == []


def _unequal(results):
    gold, predicted = (Counter(tuple(map(_rounded, row)) for row in rows) for rows in results)
    return gold != predicted


def _rounded(cell):
    return round(float(cell), 6) if isinstance(cell, float | Decimal) else cell


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_rows(results, tmp_path):
    import distributed

    bank = write(tmp_path, "some.json", json.dumps(PAIRS[::12]))
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as dask:
        arguments = ("--data", BANK, "--scheduler", dask.scheduler_address, "--format", "json")
        done = run("score", bank, *arguments, env={**os.environ, "BIZSEM_CACHE_DIR": str(tmp_path / "empty")})
    assert "Resuming" not in done.stderr
    rows = json.loads(done.stdout)["results"]
    assert rows == [{name: row[name] for name in rows[0]} | {"evidence": None} for row in results[::12]]
