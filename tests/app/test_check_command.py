"""`bizsem check`: its inputs, its outputs and its exit codes."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import EXAMPLE_QUERY, ROOT, V1, V2, run, write

from bizsem.app import api
from bizsem.app.cli import main

POLICY = ROOT / "tests" / "engines" / "tiny.bz"
RIGHT = "SELECT sum(amount) FROM sales WHERE sold_on >= :period_start AND sold_on < :period_end"
WRONG = "SELECT sum(amount) FROM sales"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name, sql in {"right.sql": RIGHT, "wrong.sql": WRONG, "typo.sql": "SELECT sum(amout)\nFROM sales"}.items():
        write(tmp_path, name, sql)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def check(*arguments):
    """In this process, which saves its start-up."""
    try:
        return main(["check", "--policy", str(POLICY), *arguments])
    except SystemExit as stop:
        return stop.code


def test_the_example_is_refuted_under_revision_2():
    done = run("check", EXAMPLE_QUERY, "--policy", V2, "--format", "json")
    document = json.loads(done.stdout)
    (result,) = document["results"]
    assert (done.returncode, done.stderr) == (1, "")
    assert (document["format"], document["metric"], document["revision"]) == (1, "revenue", 2)
    assert (result["verdict"], result["behaves_like"]) == ("nonconforming", {"refund_attribution": "posting_period"})
    assert set(result["witness"]["tables"]) == {"sales", "refunds", "payments", "fx_rates"}
    assert result["witness"]["expected"] != result["witness"]["actual"]


def test_diff_shows_the_changed_choice(capsys):
    assert main(["diff", str(V1), str(V2), "--format", "json"]) == 0
    (change,) = json.loads(capsys.readouterr().out)["changes"]
    assert (change["choice"], change["old"], change["new"]) == ("refund_attribution", "posting_period", "sale_period")


@pytest.mark.slow
def test_an_unresolved_query_exits_3_and_shows_its_place(folder):
    done = run("check", "right.sql", "--policy", POLICY, "typo.sql")
    assert (done.returncode, done.stderr) == (3, "")
    assert "1 | SELECT sum(amout)\n    |            ^^^^^\n  hint: did you mean amount?" in done.stdout


def test_a_folder_is_searched_in_order_and_a_refutation_wins(folder, capsys):
    for name in ("deep", ".hidden"):
        (folder / name).mkdir()
        write(folder / name, "MORE.SQL", RIGHT)
    write(folder, "notes.txt", "not a query")
    (folder / "image.sql").write_bytes(b"\x89PNG\0\0\0\rIHDR\xff\xfe\xfd")
    assert check(".", "right.sql", "--format", "json") == 1
    assert [(result["query"], result["verdict"]) for result in json.loads(capsys.readouterr().out)["results"]] == [
        (str(Path("deep", "MORE.SQL")), "agrees"),
        ("image.sql", "unresolved"),
        ("right.sql", "agrees"),
        ("typo.sql", "unresolved"),
        ("wrong.sql", "nonconforming"),
    ]


@pytest.mark.parametrize("names", [[], ["-"]])
def test_standard_input(names, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(RIGHT.encode("utf-16"))))
    assert check(*names, "--ledgers", "2") == 0
    assert "<stdin> agrees with total on 2 ledgers" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rigth.sql"], "did you mean right.sql?"),
        (["SELECT 1"], "on standard input"),
        (["x" * 300], "too long"),
        (["right.sql", "--policy", "absent.bz"], "cannot read absent.bz"),
        (["right.sql", "--ledger", "2"], "unrecognized arguments: --ledger"),
        (["right.sql", "--ledgers", "0"], "at least one ledger"),
        (["right.sql", "--timeout", "nan"], "positive number of seconds"),
        (["right.sql", "--memory", "1"], "at least 64"),
        (["right.sql", "--today", "15/04/2026"], "not a date like"),
        (["right.sql", "--period", "March"], "not a period like"),
        (["right.sql", "--by", "regoin"], "did you mean region?"),
        (["right.sql", "--revision", '"2"'], 'no revision "2"'),
        (["right.sql", "--evidence", "absent/e.json"], "there is no folder absent"),
        (["right.sql", "--evidence", "."], "it is a folder"),
        (["right.sql", "--evidence", "x" * 300], "cannot write"),
        (["right.sql", "--evidence", "-"], "need the name of a file"),
        (["right.sql", "--witness-sql", "wrong.sql"], "bizsem did not write it"),
        (["right.sql", "--evidence", "out", "--witness-sql", "./out"], "the same file"),
    ],
)
def test_a_usage_error_exits_2_and_writes_nothing(folder, capsys, arguments, message):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert check(*arguments, "--format", "json") == 2
    captured = capsys.readouterr()
    assert captured.out == ""
    assert message in captured.err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.slow
def test_outputs_are_replaced_whole_or_not_at_all(folder, capsys):
    resource = pytest.importorskip("resource")
    outputs = ["--evidence", "e.json", "--witness-sql", "w.sql"]
    assert check("wrong.sql", *outputs) == 1
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert len(before) == 5
    done = subprocess.run(
        [sys.executable, "-B", "-m", "bizsem", "check", "right.sql", "--policy", POLICY, *outputs],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),  # a disk that fills up
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stderr) == (2, "error: cannot write e.json: file too large\n")
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_json_stays_alone_on_standard_output(folder, capsys):
    assert check("right.sql", "--format", "json", "--witness-sql", "w.sql") == 0
    captured = capsys.readouterr()
    assert json.loads(captured.out)["results"][0]["witness"] is None
    assert "no witness" in captured.err
    assert not (folder / "w.sql").exists()


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
def test_the_exit_code_needs_no_streams(folder):
    command = [sys.executable, "-m", "bizsem", "check", "right.sql", "--policy", POLICY]
    assert subprocess.run(["sh", "-c", '"$@" <&- >&- 2>&-', "sh", *command], check=False).returncode == 0


def test_a_bug_exits_4_without_a_traceback(folder, monkeypatch, capsys):
    monkeypatch.setattr(api, "check", lambda *_, **__: 1 / 0)
    monkeypatch.delenv("BIZSEM_DEBUG", raising=False)
    assert check("right.sql") == 4
    assert capsys.readouterr().err.startswith("internal error: ZeroDivisionError")
    monkeypatch.setenv("BIZSEM_DEBUG", "1")
    assert check("right.sql") == 4
    assert "Traceback" in capsys.readouterr().err
