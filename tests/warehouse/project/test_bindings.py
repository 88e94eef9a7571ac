"""Checking a project: all of it, some of its files, or under a new revision."""

import json
import os
import re
import subprocess
import sys

import duckdb
import pytest
from workspace import SAMPLE, TOP

import bizsem

BOUND = [("all.sql", "agrees"), ("spelled.sql", "agrees"), ("regions.sql", "agrees")]


def test_the_stored_sample_of_format_1(project):
    code, document = project.json()
    results = document["results"]
    assert (code, document["format"], document["project"], document["left_out"]) == (0, 1, "bizsem.toml", [])
    assert [each["ledgers_checked"] for each in results] == [4, 4, 4]
    assert results[0]["binding"]["request"] == {"period": "2026-03", "cutoff": None, "by": []}
    assert results[2]["binding"] == {
        "policy": os.path.normpath("policies/v2.bz"),
        "metric": "total",
        "revision": 1,
        "choices": {"regions": ["north", "south"]},
        "request": {"period": "2026-Q1", "cutoff": "2026-05-01", "by": ["region"]},
        "value": "total",
    }
    assert bizsem.check(config="bizsem.toml").to_json() == document


@pytest.mark.slow
@pytest.mark.parametrize(("flags", "code"), [([], 0), (["--policy", "../policies/v2.bz"], 1)])
def test_from_a_folder_below_with_a_pipe_that_never_closes(project, flags, code):
    reading, writing = os.pipe()
    os.write(writing, b"SELECT 'not a query of the project'")
    command = [sys.executable, "-m", "bizsem", "check", "--format", "json", *flags]
    with os.fdopen(reading) as stdin, os.fdopen(writing, "w"):
        done = subprocess.run(command, stdin=stdin, cwd="reports", capture_output=True, timeout=120, check=False)
    assert (done.returncode, done.stderr) == (code, b"")
    assert json.loads(done.stdout)["results"][0]["query"] == "all.sql"


@pytest.mark.slow
def test_pyproject_and_config(project, monkeypatch):
    (project.folder / "bizsem.toml").unlink()
    section = SAMPLE.read_text(encoding="utf-8").replace("[[check]]", "[[tool.bizsem.check]]")
    project.write("pyproject.toml", f'[project]\nname = "x"\n[tool.bizsem]\n{section}')
    project.write("reports/pyproject.toml", "[broken, and none of ours")
    project.write(
        "ci/other.toml", 'format = 1\ncheck = [{queries = "../reports/all.sql", policy = "../policies/v2.bz"}]'
    )
    monkeypatch.chdir("reports")
    assert project.verdicts() == BOUND
    assert project.verdicts("--config", "../ci/other.toml") == [("all.sql", "nonconforming")]


@pytest.mark.slow
def test_named_files_are_checked_under_each_of_their_bindings(project):
    project.bind('queries = "reports/*.sql"', 'queries = "reports/all.sql"\nmetric = "orders"')
    assert project.verdicts("./reports/all.sql") == [("all.sql", "agrees"), ("all.sql", "nonconforming")]
    assert project.verdicts("reports", "--metric", "orders") == [("all.sql", "nonconforming")]


@pytest.mark.slow
def test_a_flag_overrides_a_binding(project):
    assert project.verdicts("reports/old", "--period", "2026-Q1") == [("spelled.sql", "nonconforming")]


def test_a_query_with_its_policy_ignores_the_project(project):
    project.write("bizsem.toml", "broken")
    code, document = project.json("reports/all.sql", "--policy", "policies/v1.bz", "--ledgers", "1")
    assert (code, document["revision"], document["results"][0]["binding"]) == (0, 1, None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["reports/all.sql", "reports/drafts/north.sql"], "binds no policy to reports/drafts/north.sql"),
        (["reports/drafts"], "binds nothing in reports/drafts"),
        (["reports/al.sql"], "did you mean all.sql?"),
        (["-"], "standard input has no binding"),
        (["--select", "orders"], "binds no policy to the model orders"),
        (["--metric", "totl"], "did you mean total?"),
        (["--period", "March"], "error: period is wrong: March"),
        (["--config", "absent.toml"], "cannot read absent.toml"),
        (["--evidence", "e.json", "--witness-sql", "w.sql"], "this check has 2 bindings"),
    ],
)
def test_nothing_passes_unchecked(project, arguments, message):
    assert message in project.error(*arguments)
    assert sorted(path.name for path in project.folder.iterdir()) == ["bizsem.toml", "policies", "reports"]


def test_without_a_project_a_policy_is_needed(project):
    (project.folder / "bizsem.toml").unlink()
    assert "pass --policy FILE" in project.error("reports/all.sql")


@pytest.fixture
def revised(project):
    project.bind(
        'queries = ["reports/old", "reports/drafts/north.sql"]',
        'queries = "reports/drafts/orders.sql"\nmetric = "orders"',
        'queries = "reports/all.sql"\nrevision = 1',
    )
    return project


@pytest.mark.slow
def test_one_table_shows_what_a_new_revision_breaks(revised):
    code, out, _ = revised.run("check", "--policy", "policies/v2.bz")
    table = out[out.index("\nquery ") :].replace(os.sep, "/")
    assert code == 1
    assert [re.split(" {2,}", line.strip())[:3] for line in table.strip().splitlines()[:6]] == [
        ["query", "as bound", "under total revision 2 and orders"],
        ["total revision 1 (2026-03)"],
        ["reports/old/spelled.sql", "✓ agrees", "✗ must change"],
        ["reports/drafts/north.sql", "✗ nonconforming", "✓ agrees"],
        ["orders (2026-03)"],
        ["reports/drafts/orders.sql", "✓ agrees", "✓ still agrees"],
    ]
    assert "behaves like revision 1" in table
    assert "reports/all.sql was left out: its binding is pinned to revision 1." in table


def test_a_new_revision_keeps_each_request_and_alone_sets_the_exit_code(revised):
    code, document = revised.json("reports/drafts/north.sql", "--config", "bizsem.toml", "--policy", "policies/v2.bz")
    (result,) = document["results"]
    assert (code, result["binding"]["revision"], result["binding"]["request"]["period"]) == (0, 2, "2026-03")
    assert (result["previous"]["revision"], result["previous"]["verdict"]) == (1, "nonconforming")


@pytest.mark.parametrize(
    ("policy", "reason"),
    [
        ("table t { id int key } metric other { count r in t }", "other.bz has no metric total"),
        ("table t { id int key } metric total { count r in t }", "other.bz has no revision of total"),
        ("table t { id int key } metric total { count r in t } revision total 9 {}", "reads sales, which other.bz"),
    ],
)
def test_a_policy_that_concerns_no_binding_is_an_error(project, policy, reason):
    project.write("other.bz", policy)
    assert reason in project.error("--policy", "other.bz")


@pytest.mark.slow
def test_evidence_of_one_binding_and_witnesses_of_several(project):
    project.write(
        "bizsem.toml", TOP + 'check = [{queries = "reports/drafts"}, {queries = "reports/old", period = 2026}]'
    )
    assert project.run("check", "--witness-sql", "w.sql")[0] == 1
    script = (project.folder / "w.sql").read_text(encoding="utf-8")
    duckdb.connect().execute(script)
    assert script.count("ROLLBACK") == 3
    assert project.run("check", "reports/old", "--evidence", "e.json")[0] == 1
    assert bizsem.replay("e.json").reproduced
