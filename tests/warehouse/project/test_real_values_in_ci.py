"""A CI format goes where many can read it, so it shows no cell but the key and what a broken rule reads."""

import pytest
from workspace import ALL

POLICY = 'use "policies/v1.bz"\ntable patients {\n id int key\n name text\n weight int in 1..400\n}\n'
SALES = "id,sold_on,region,amount\n1,2026-03-05,north,70\n"
FAILS_ON_ADA = f"{ALL} AND NOT EXISTS (FROM patients WHERE CAST(if(md5(name) LIKE '1a38%', name, '1') AS INT) = 0)"
FORMATS = ["markdown", "github", "junit"]


def said(project, patients, form, query=ALL, *flags):
    project.write("p.bz", POLICY)
    project.write("data/sales.csv", SALES)
    project.write("data/patients.csv", f"id,name,weight\n{patients}\n")
    project.write("q.sql", query)
    flags = ("--ledgers", "2", "--data", "data", "--format", form, *flags)
    _, out, errors = project.run("check", "q.sql", "-p", "p.bz", *flags)
    return out + errors


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMATS)
def test_a_broken_rule_shows_its_key_and_columns(project, form):
    report = said(project, "4711,Ada,9000", form)
    assert ("4711" in report, "9000" in report, "Ada" in report) == (True, True, False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("patients", "query", "place"),
    [
        ("1,70,Ada", ALL, "patients.csv:2: a cell in the column weight"),
        ("1,Lovelace,Ada,70", ALL, "patients.csv:2: the row has 4 cells"),
        ("1,Ada,70", FAILS_ON_ADA, "the query failed"),
    ],
)
def test_a_fault_has_its_place_and_no_value(project, patients, query, place):
    assert "Ada" in said(project, patients, "text", query)
    report = said(project, patients, "github", query)
    assert place in report
    assert "Ada" not in report


@pytest.mark.slow
def test_a_label_that_only_the_query_gives_is_hidden(project):
    query = "SELECT name, sum(weight) FROM patients GROUP BY name"
    assert "Ada" in said(project, "1,Ada,70", "text", query, "--by", "region")
    report = said(project, "1,Ada,70", "markdown", query, "--by", "region")
    assert ("north" in report, "Ada" in report) == (True, False)
