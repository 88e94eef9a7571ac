"""One bank with a question of every kind, and what is said of each."""

import csv
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from banks import IDLE_TEAMS, ROWS, SCHEMA, bank_file, scored, sqlite_file
from support import run, write

from bizsem.app.cli import main

NAMES, BY_GOALS = "SELECT name FROM players", "SELECT name FROM players ORDER BY goals DESC"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
FORMULA = '=HYPERLINK("x");@SUM(1)'
DISTRACTORS = [NAMES, IDLE_TEAMS["predicted"], "SELECT nothing"]
RECORDS = {
    "silent": {**IDLE_TEAMS, "database": "league", "tier": 1, "category": "nulls", "distractors": DISTRACTORS},
    "exact": {"gold": NAMES, "predicted": "```sql\nselect  NAME\nfrom players; -- all\n```", "tier": 1},
    "rewritten": {"gold": "SELECT count(*) FROM players", "predicted": "SELECT count(id) FROM players", "tier": 1},
    "tie": {"gold": BY_GOALS + " LIMIT 1", "predicted": BY_GOALS + ", name DESC LIMIT 1", "tier": 1},
    "half": {"gold": NAMES, "predicted": NAMES + " WHERE goals > 5", "tier": 2, "category": FORMULA},
    "order": {"gold": BY_GOALS, "predicted": NAMES + " ORDER BY goals", "tier": 2},
    "swapped": {"gold": "SELECT id, name FROM teams", "predicted": "SELECT name, 0, id FROM teams", "tier": 2},
    "unknown": {"gold": NAMES, "predicted": "SELECT nam FROM players", "tier": 2},
    "foreign": {"gold": NAMES, "predicted": "SELECT TOP 4 name FROM players", "tier": 10},
    "endless": {"gold": NAMES, "predicted": ENDLESS, "tier": 10},
    "writes": {"gold": NAMES, "predicted": "DELETE FROM players", "tier": 10},
    "absent": {"gold": NAMES, "predicted": None, "tier": 10},
    "empty": {"gold": NAMES + " WHERE goals > 9", "predicted": NAMES + " WHERE goals > 9"},
    "null": {"gold": "SELECT sum(goals) FROM players WHERE goals > 9", "predicted": "SELECT NULL"},
    "broken": {"gold": "SELECT * FROM coaches", "predicted": "SELECT * FROM coaches"},
    "no gold": {"predicted": NAMES},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("score")
    write(folder, "league.sql", SCHEMA + ROWS)
    bank_file(folder / "bank.jsonl", RECORDS)
    return folder


ARGUMENTS = ("bank.jsonl", "--data", "league.sql", "--timeout", 5)


@pytest.fixture(scope="module")
def report(folder):
    return scored(*ARGUMENTS, "--rows", "rows.csv", "--evidence", "evidence", cwd=folder)


@pytest.mark.parametrize(
    ("name", "outcome", "failure_class", "reason"),
    [
        ("silent", "match", None, ""),
        ("exact", "match", None, ""),
        ("rewritten", "match", None, ""),
        ("tie", "match", None, ""),
        ("half", "mismatch", "F3", "it returns 2 rows, with 2 of the gold query's 4"),
        ("order", "mismatch", "F3", "in another order"),
        ("swapped", "mismatch", "F4", "with more columns"),
        ("unknown", "failed", "F1", "there is no column nam here"),
        ("foreign", "failed", "F2", "duckdb has no TOP"),
        ("endless", "failed", "F1", "timed out"),
        ("writes", "failed", "F1", "the statement writes"),
        ("absent", "failed", "F1", "there is no prediction"),
        ("empty", "gold_empty", None, "returns no rows"),
        ("null", "gold_empty", None, "one row of NULLs"),
        ("broken", "gold_failed", None, "the database has no table coaches"),
        ("no gold", "bad_record", None, "bank.jsonl:16: it has no gold query"),
    ],
)
def test_each_question_has_its_own_outcome(report, name, outcome, failure_class, reason):
    row = report["results"][name]
    assert (row["outcome"], row["failure_class"]) == (outcome, failure_class)
    assert reason in (row["reason"] or "")
    assert row["execution_match"] == (outcome == "match")


def test_only_a_witness_confirms_a_divergence(report, folder):
    rows = report["results"]
    assert [name for name in rows if rows[name]["exact_match"]] == ["exact"]
    assert [name for name in rows if rows[name]["operational_silent_divergence"]] == ["silent", "rewritten", "tie"]
    assert [name for name in rows if rows[name]["confirmed_silent_divergence"]] == ["silent"]
    assert (rows["rewritten"]["verdict"], rows["tie"]["tie_break"]) == ("agrees", True)
    assert [player["team_id"] for player in rows["silent"]["witness"]["tables"]["players"]] == [None]
    assert [file.name for file in (folder / "evidence").iterdir()] == ["silent.json"]
    assert main(["replay", str(folder / rows["silent"]["evidence"])]) == 0


def test_distractors(report):
    row = report["results"]["silent"]
    assert (row["distractors"], row["distractors_matched"]) == (2, [2])
    assert "Distractor 3 was left out: there is no column" in row["notes"][-1]


def test_rates_are_over_all_questions_and_over_executed_ones(report):
    overall = report["overall"]
    assert (overall["questions"], overall["executed"]) == (16, 7)
    assert overall["execution_match"] == {"count": 4, "of_all": 0.25, "of_executed": 0.571429, "of_matches": 1}
    assert overall["confirmed_silent_divergence"]["of_matches"] == 0.25
    # Four matches, half of one result, all of one in the wrong order, and none of one with other columns.
    assert overall["semantic_recall"] == {"of_all": 0.34375, "of_executed": 0.785714, "of_mismatches": 0.5}
    assert overall["failure_classes"] == {"F1": 4, "F2": 1, "F3": 2, "F4": 1}
    assert overall["search"] == {"agrees": 1, "nonconforming": 1, "unresolved": 0, "tie_break": 1}
    tiers = {name: list(each["execution_match"].values())[1:3] for name, each in report["by_tier"].items()}
    assert list(tiers.items()) == [("1", [1, 1]), ("2", [0, 0]), ("10", [0, None]), ("(none)", [0, None])]


def test_the_csv_holds_no_formula_however_it_is_split(report, folder):
    text = (folder / "rows.csv").read_text(encoding="utf-8-sig")
    rows = {row["id"]: row for row in csv.DictReader(text.splitlines(keepends=True))}
    assert list(rows) == list(RECORDS)
    assert rows["half"]["category"] == "'=HYPERLINK(\"x\");'@SUM(1)"
    assert (rows["silent"]["table_count"], rows["silent"]["foreign_key_coverage"]) == ("2", "1.0")
    for delimiter in ",;\t":
        cells = (cell for row in csv.reader(text.splitlines(keepends=True), delimiter=delimiter) for cell in row)
        assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


@pytest.mark.slow
def test_a_second_run_repeats_only_the_time_out_and_says_the_same(report, folder):
    again = scored(*ARGUMENTS, "--rows", "rows.jsonl", "--evidence", "evidence", cwd=folder)
    assert "Resuming: 14 questions already scored." in again["stderr"]
    assert {**again, "stderr": ""} == {**report, "stderr": ""}
    exported = [json.loads(line) for line in (folder / "rows.jsonl").read_text(encoding="utf-8").splitlines()]
    assert exported == [{"kind": "bizsem score", "format": 1, **row} for row in report["results"].values()]


def test_the_exports_keep_every_column_of_format_1(report, folder):
    sample = json.loads((Path(__file__).parent / "format-1.jsonl").read_text(encoding="utf-8"))
    row = {"kind": "bizsem score", "format": 1, **report["results"]["silent"]}
    assert {name: type(row[name]) for name in sample} == {name: type(value) for name, value in sample.items()}
    heading = (folder / "rows.csv").read_text(encoding="utf-8-sig").partition("\n")[0].split(",")
    assert set(heading) >= sample.keys() - {"kind", "bound", "witness"}


@pytest.mark.slow
def test_changed_data_is_scored_anew(tmp_path):
    data = sqlite_file(tmp_path / "league.db")
    bank = bank_file(tmp_path / "bank.jsonl", {"q": {"gold": NAMES + " WHERE goals > 9", "predicted": NAMES}})
    assert run("score", bank, "--data", data).returncode == 3
    sqlite_file(data, "UPDATE players SET goals = 10 WHERE id = 1")
    assert scored(bank, "--data", data)["results"]["q"]["semantic_recall"] == 1


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="Ctrl-C cannot be sent to one process")
def test_a_stopped_run_resumes(tmp_path):
    records = {"quick": {"gold": NAMES, "predicted": NAMES}, "slow": {"gold": NAMES, "predicted": ENDLESS}}
    bank, data = bank_file(tmp_path / "bank.jsonl", records), sqlite_file(tmp_path / "league.db")
    environment = {**os.environ, "BIZSEM_CACHE_DIR": str(tmp_path / "cache")}
    arguments = [str(bank), "--data", str(data), "--timeout", "100"]
    command = [sys.executable, "-m", "bizsem", "score", *arguments, "--jobs", "1", "--bound", "0"]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        while not list(tmp_path.glob("cache/score-*")) and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert "The same command resumes the run." in process.communicate()[1]
    assert process.returncode == 130

    bank_file(bank, {**records, "slow": {"gold": NAMES, "predicted": "SELECT 1"}})
    report = scored(*arguments, env=environment)
    assert "Resuming: 1 question already scored." in report["stderr"]
    assert [row["outcome"] for row in report["results"].values()] == ["match", "mismatch"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--rows", "bank.jsonl"], "bank.jsonl exists, and bizsem did not write it"),
        (["--rows", "rows.xlsx"], "end its name in .csv or .jsonl"),
        (["--rows", "nowhere/rows.csv"], "there is no folder nowhere"),
        (["--evidence", "league.sql"], "it is not a folder"),
        (["--data", "nowhere"], "there is no such file or folder"),
        (["--data", "bank.jsonl"], "neither a SQLite nor a DuckDB file"),
        (["--schema", "nowhere.sql"], "cannot read nowhere.sql"),
        (["--dialect", "orcale"], "did you mean oracle?"),
        (["--timeout", "0"], "positive number of seconds"),
        (["--jobs", "0"], "at least one job"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(folder, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(folder)
    assert main(["score", "bank.jsonl", "--data", "league.sql", *arguments]) == 2
    assert message in capsys.readouterr().err
