"""Faults in a project's file are located, and files saved in other ways read the same."""

from pathlib import Path

import pytest
from support import ROOT
from workspace import TOP

from bizsem.warehouse.project import load_project
from bizsem.warehouse.project.settings import SETTINGS, SUBJECTS

FIRST = TOP + '[[check]]\nqueries = "reports/all.sql"\nby = ["region"]\n[[check]]\n'  # seven lines
SECOND = FIRST + 'queries = "reports/all.sql"\n'


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        (SECOND + "perid = 2026", "9:1", "did you mean period?"),
        (SECOND + 'group_by = "month"', "9:1", "did you mean by?"),
        (SECOND + "format = 1", "9:1", "above the first binding"),
        (TOP + '[[checks]]\nqueries = "a"', "4:3", "did you mean check?"),
        (TOP + 'queries = "a"', "4:1", "belongs in a binding"),
        (TOP + '[check]\nqueries = "a"', "4:2", "start each with [[check]]"),
        (SECOND + "by = [\n  3,\n]", "9:6", "not a whole number"),
        (SECOND + "ledgers = true", "9:11", "must be a whole number, not true or false"),
        (SECOND + "timeout = nan", "9:11", "positive number of seconds"),
        (SECOND + "memory = 1", "9:10", "at least 64"),
        (SECOND + "cutoff = 2026-04-15T10:00:00", "9:10", "not a date like"),
        (SECOND + 'period = "March"', "9:10", "not a period like"),
        (SECOND + "period = 2026-03", "9:14", "text needs quotes"),
        (SECOND + "value = “total”", "9:9", "straight quotes"),
        (SECOND + 'queries = "b"\n', "9:14", "given twice"),
        (FIRST + 'queries = ["a",', "8:16", "not valid TOML"),
        (FIRST + 'queries = "reports\\all.sql"', "8:21", "write paths with /"),
        (SECOND + 'period = 2026\nby = "regoin"', "10:6", "did you mean region?"),
        (SECOND + 'metric = "totl"\nby = "region"', "9:10", "did you mean total?"),
        (SECOND + 'revision = "1"', "9:12", 'no revision "1"'),
        (SECOND + 'policy = "policies/v9.bz"', "9:10", "there is no such file"),
        (FIRST + 'queries = [\n  "reports/all.sql",\n  "reprts/*.sql",\n]', "10:3", "did you mean reports?"),
        (FIRST + 'queries = "policies"', "8:11", "matches no .sql file"),
        (FIRST + f'queries = "{"x" * 300}/*/a"', "8:11", "matches no .sql file"),
        (SECOND + 'exclude = "reports"', "8:11", "is excluded"),
        (FIRST + "queries = []", "7:1", "names nothing to check"),
        (FIRST + 'models = ["m"]', "8:1", 'add dbt = "target"'),
        (FIRST + 'models = ["m"]\ndbt = "target"', "7:1", "no manifest.json"),
        ('format = 1\n[[check]]\nqueries = "reports"', "2:1", "has no policy"),
        (TOP, "1:1", "nothing is bound"),
        ("", "1:1", "add format = 1"),
        ("format = 2\nnew_key = 1", "1:10", "upgrade bizsem"),
        ('format = "1"', "1:10", "write no quotes"),
        (f"```toml\n{SECOND}```", "1:1", "code fence"),
        ('format = "json"', "1:10", "--format chooses the output"),
        ('x = """\nperid = 1\n"""\n[tool.bizsem]\nperid = 1', "5:1", "did you mean period?"),
    ],
)
def test_a_fault_is_located(project, text, place, words):
    project.write("bizsem.toml", text)
    first = project.error().split("\n\n")[0]
    assert first.startswith(f"bizsem.toml:{place}: error: ")
    assert words in first


def test_faults_are_reported_together_and_underlined(project):
    project.write("bizsem.toml", SECOND + "valeu = 1\nvalue = 12  # the column")
    assert project.error() == (
        "bizsem.toml:9:1: error: unknown key valeu\n  9 | valeu = 1\n    | ^^^^^\n  hint: did you mean value?\n\n"
        "bizsem.toml:10:9: error: value must be text in quotes, not a whole number\n"
        "  10 | value = 12  # the column\n     |         ^^\n"
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_windows_saves_it(project, encoding):
    project.write("März [1]/q.SQL", "SELECT 1")
    text = TOP + "[[check]]\nqueries = ['März [1]', 'März [1]\\q.SQL']\n"
    Path("bizsem.toml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert load_project(Path("bizsem.toml")).bindings[0].files == (str(Path("März [1]", "q.SQL")),)


@pytest.mark.parametrize("key", [*SETTINGS, *SUBJECTS])
def test_every_key_is_documented(key):
    assert f"`{key}`" in (ROOT / "docs" / "how-to" / "project.md").read_text(encoding="utf-8")
