"""The command, its evidence, and bad input."""

import json
import re
from pathlib import Path

import pytest
from support import ROOT, run, write

import bizsem
from bizsem.app.cli import main
from bizsem.evidence.bundle import digest

DDL = "CREATE TABLE t (id int PRIMARY KEY, n int CHECK (n % 2 = 0), day date)"
GOLD, WRONG = "SELECT id, day FROM t WHERE n >= 10 ORDER BY day", "SELECT id, day FROM t WHERE n > 10 ORDER BY day"
SAMPLE = Path(__file__).parent / "format-1.json"


def compared(folder, gold, candidate, **options):
    return bizsem.compare(gold_sql=gold, candidate_sql=candidate, schema=write(folder, "s.sql", DDL), **options)


def test_json_and_evidence(tmp_path):
    write(tmp_path, "gold.sql", GOLD)
    (tmp_path / "s.sql").write_bytes(DDL.replace(", ", ",\r\n").encode("utf-16"))
    flags = ("--schema", "s.sql", "--format", "json", "--evidence", "e.json")
    done = run("compare", "gold.sql", "-", *flags, stdin=WRONG.encode(), cwd=tmp_path)
    (result,) = json.loads(done.stdout)["results"]
    assert (done.returncode, result["verdict"], result["compared_as"]) == (1, "nonconforming", "lists")
    rows = [{"id": 1, "n": 10, "day": None}]
    assert result["witness"] == {"tables": {"t": rows}, "expected": [[1, None]], "actual": []}
    assert bizsem.replay(tmp_path / "e.json").reproduced


def test_stored_evidence_replays():
    assert bizsem.replay(SAMPLE).reproduced


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ('"n": 10', '"n": 11', "a constraint of the schema is broken"),
        ('"n": 10', '"n": 12', "does not differ from the gold query"),
        ('"id": 1', '"id": null', "is not legal"),
        ('"expected": [[1,', '"expected": [[2,', "the gold query's result is not the recorded one"),
        ('"verdict": "nonconforming"', '"verdict": "agrees"', "differs from the gold query"),
    ],
)
def test_forged_evidence_does_not(tmp_path, old, new, reason):
    text = json.dumps({key: value for key, value in json.loads(SAMPLE.read_text("utf-8")).items() if key != "digest"})
    assert old in text
    forged = json.loads(text.replace(old, new))
    path = write(tmp_path, "e.json", json.dumps({**forged, "digest": digest(forged)}))
    assert reason in bizsem.replay(path).to_json()["results"][0]["reason"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("gold", "candidate", "code"),
    [("ORDER BY n LIMIT 1", "ORDER BY n, id DESC LIMIT 1", 0), ("ORDER BY n, id LIMIT 1", "ORDER BY n LIMIT 1", 3)],
)
def test_a_tie_break_is_reported_as_that_and_replays(tmp_path, gold, candidate, code):
    found = compared(tmp_path, f"SELECT id FROM t {gold}", f"SELECT id FROM t {candidate}")
    assert (found.exit_code, found.tie_break) == (code, True)
    assert "only through an arbitrary tie-break" in json.dumps(found.to_json())
    found.write_evidence(tmp_path / "e.json")
    assert bizsem.replay(tmp_path / "e.json").reproduced


@pytest.mark.slow
@pytest.mark.parametrize(
    ("gold", "candidate", "reason", "is_golds"),
    [
        ("SELECT idd FROM t", GOLD, "the gold query cannot be used: there is no column idd", True),
        ("SELECT id FROM t WHERE n = 3", "SELECT id FROM t WHERE n = 5", "returned no rows on all", True),
        (GOLD, "SELECT 1 FROM tt", "the schema has no table tt", False),
        (GOLD, "DROP TABLE t", "the statement writes", False),
        (GOLD, "SELECT max(range), NULL FROM range(1000000000000)", "timed out", False),
    ],
)
def test_no_verdict(tmp_path, gold, candidate, reason, is_golds):
    found = compared(tmp_path, gold, candidate, timeout=1 if reason == "timed out" else None)
    assert (found.exit_code, found.to_json()["results"][0]["gold_at_fault"]) == (3, is_golds)
    assert reason in found.reason


def test_a_required_proof(tmp_path):
    found = compared(tmp_path, "SELECT md5(id::text) FROM t", "SELECT md5('' || id) FROM t", require_proof=True)
    assert found.exit_code == 3
    assert "is not proved to 2 rows a table" in found.reason


@pytest.mark.slow
def test_a_dialects_own_rules_decide(tmp_path):
    pair = "SELECT id FROM t ORDER BY n DESC", "SELECT id FROM t ORDER BY n DESC NULLS LAST"
    assert [compared(tmp_path, *pair, dialect=each, bound=0).exit_code for each in ("duckdb", "oracle")] == [0, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("q.sql q.sql", "there are no tables to compare on"),
        ("q.sql q.sql -s q.sql", "q.sql has no CREATE TABLE statement"),
        ("q.sql none.sql -s s.sql", "cannot read none.sql"),
        ("q.sql . -s s.sql", "is a folder"),
        ("- - -s s.sql", "only one of the queries"),
        ("q.sql q.sql -s s.sql --evidence s.sql", "bizsem did not write it"),
    ],
)
def test_usage_errors(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, "q.sql", GOLD)
    write(tmp_path, "s.sql", DDL)
    assert main(["compare", *arguments.split()]) == 2
    assert message in capsys.readouterr().err


def test_every_flag_is_documented(capsys):
    with pytest.raises(SystemExit):
        main(["compare", "--help"])
    flags, page = (
        set(re.findall("--[a-z-]+", capsys.readouterr().out)),
        (ROOT / "docs" / "reference" / "compare.md").read_text("utf-8"),
    )
    assert [flag for flag in flags - {"--help"} if f"`{flag}" not in page] == []
