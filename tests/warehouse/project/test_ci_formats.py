"""JUnit, GitHub and Markdown reports, each read back by a parser. Users' text must stay text."""

import os
import re
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from support import run

MARKUP = "a|b`c``<b>&amp;*d*_e_[f](g)\\|@h,%0A::i"
NAME = f"{MARKUP}\n::error::.sql" if os.name == "posix" else "odd.sql"
SPELLED = NAME.replace("\n", "\\n")
TYPO = f"-- first\nSELECT amout, '{MARKUP} ]]> ```` \x01\uffff' FROM sales"
PLAIN = ["reports/all.sql", "reports/drafts/north.sql", NAME, "--policy", "policies/v1.bz", "--ledgers", "4"]


@pytest.fixture(params=[PLAIN, []], ids=["plain", "project"])
def report(request, project):
    project.write(NAME, TYPO)
    project.bind('queries = ["reports/all.sql", "reports/drafts/north.sql", "*.sql"]')

    def in_format(name):
        code, out, err = project.run("check", *request.param, "--format", name)
        assert (code, err) == (1, "")
        return out

    return in_format


def annotations(out):
    """As the runner reads them. Each line must be one."""
    found = (re.fullmatch(r"::(error|notice) ([^:]*)::(.*)", line).groups() for line in out.splitlines())
    return [
        (level, {key: unquote(text) for key, text in (p.split("=", 1) for p in pairs.split(","))}, unquote(message))
        for level, pairs, message in found
    ]


@pytest.mark.slow
def test_junit(report):
    (suite,) = ElementTree.fromstring(report("junit").encode())
    assert [suite.get(count) for count in ("tests", "failures", "errors", "skipped")] == ["3", "1", "1", "0"]
    assert [case[0].tag for case in suite] == ["system-out", "failure", "error"]
    assert "your query" in suite[1][0].text
    assert suite[2].get("name") == NAME
    assert rf"{MARKUP} ]]> ```` \x01\uffff" in suite[2][0].text


@pytest.mark.slow
def test_github(report, project, monkeypatch):
    monkeypatch.setenv("GITHUB_WORKSPACE", str(project.folder.parent))
    refuted, unresolved, summary = annotations(report("github"))
    assert (refuted[0], refuted[1]["file"]) == ("error", f"{project.folder.name}/reports/drafts/north.sql")
    assert "\n  your query" in refuted[2]
    assert [unresolved[1][key] for key in ("file", "line", "col")] == [f"{project.folder.name}/{NAME}", "2", "8"]
    assert MARKUP in unresolved[2]
    assert summary[2].startswith("3 queries: 1 agrees, 1 nonconforming, 1 unresolved")


@pytest.mark.slow
def test_markdown(report):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(report("markdown"))
    cells = [tokens[at + 1].children for at, token in enumerate(tokens) if token.type == "td_open"]
    assert {part.type for cell in cells for part in cell} <= {"text", "code_inline"}
    assert ["".join(part.content for part in cell) for cell in cells[8:11]] == [
        SPELLED,
        "total revision 1 (2026-03)",
        "? unresolved",
    ]
    refuted, unresolved = (token.content for token in tokens if token.type == "fence")
    assert "your query" in refuted
    assert f"{MARKUP} ]]> ````" in unresolved


@pytest.mark.slow
@pytest.mark.parametrize("name", ["text", "json", "github", "junit", "markdown"])
def test_every_format_carries_the_notes(project, name):
    project.write(
        "stock.bz",
        """
        table deliveries { id int key  came_on date  crates int in 1..99 }
        table returns { id int key  left_on date in 2020-01-01..2020-12-31  crates int in 1..99 }
        metric crates {
          add d in deliveries on d.came_on amount d.crates
          subtract r in returns on r.left_on amount r.crates
        }
        request { period = 2026-03 }
        """,
    )
    project.write("crates.sql", "SELECT sum(crates) FROM deliveries WHERE date_trunc('month', came_on) = '2026-03-01'")
    code, out, _ = project.run("check", "crates.sql", "--policy", "stock.bz", "--format", name)
    assert code == 0 and "the term over returns counts, so that term is untested" in " ".join(out.split())


@pytest.mark.slow
def test_what_is_left_out_is_skipped_and_the_xml_ignores_the_locale(project):
    environment = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    done = run("check", "--policy", "policies/v2.bz", "--format", "junit", env=environment)
    (suite,) = ElementTree.fromstring(done.stdout)
    assert [case[0].tag for case in suite] == ["failure", "failure", "skipped"]
    assert suite[0][0].text.startswith("✗")


def test_a_broken_policy_is_annotated(project, monkeypatch):
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)
    project.write("policies/v2.bz", 'use "v1.bz"\n::warning::')
    code, out, err = project.run("check", "--format", "github")
    ((level, place, _),) = annotations(out)
    assert (code, err, level, place["file"], place["line"]) == (2, "", "error", "policies/v2.bz", "2")
