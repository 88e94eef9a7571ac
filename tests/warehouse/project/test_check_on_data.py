"""`check --data` and `diff --data`: what real data adds to a verdict."""

import json

import pytest
from workspace import ALL

import bizsem

ROWS = "id,sold_on,region,amount\n1,2026-03-05,north,70\n2,2026-03-06,north,4242\n3,2026-04-06,south,9\n"
FLAGS = ["--policy", "policies/v1.bz", "--ledgers", "4", "--data", "data"]


@pytest.fixture(autouse=True)
def _snapshot(project):
    project.write("data/sales.csv", ROWS)
    project.write("needle.sql", f"{ALL} AND amount <> 4242")


@pytest.mark.slow
def test_luck_is_named_and_a_difference_withdraws_agreement(project):
    code, document = project.json("reports/all.sql", "reports/drafts/north.sql", "needle.sql", *FLAGS)
    right, lucky, needle = results = document["results"]
    assert code == 1
    assert [(each["verdict"], each["on_data"]["agrees"], each["on_data"]["by_luck"]) for each in results] == [
        ("agrees", True, False),
        ("nonconforming", True, True),
        ("unresolved", False, False),
    ]
    assert right["on_data"]["expected"] == lucky["on_data"]["actual"] == [{"by": {}, "value": "4312"}]
    assert "differs on data, which obeys every rule" in needle["reason"]
    assert needle["witness"] is None


@pytest.mark.slow
def test_in_a_project(project):
    project.bind('queries = "reports/drafts/north.sql"', 'queries = "needle.sql"')
    code, out, _ = project.run("check", "--data", "data")
    assert (code, out.count("right today, by luck"), out.count("The data obeys")) == (1, 2, 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("more_rows", "flags", "code", "words"),
    [("", ["--no-rules"], 3, "rules were not checked"), ("4,2026-03-07,north,-5\n", [], 3, "does not explain")],
)
def test_a_difference_on_legal_rows_is_not_excused(project, more_rows, flags, code, words):
    project.write("data/sales.csv", ROWS + more_rows)
    done, out, _ = project.run("check", "needle.sql", *FLAGS, *flags)
    assert done == code
    assert words in out
    assert "differs from revision 1" in out


DEPOT = """
table vans { id int key  seats int in 1..9 }
table runs { id int key  van_id int references vans  miles int in 1..900  crew int in 1..4 }
metric miles { add r in runs amount r.miles }
"""
JOINED = "SELECT sum(miles) FROM runs JOIN vans ON vans.id = van_id"
CAPPED = "SELECT sum(miles) FROM (SELECT miles FROM runs ORDER BY miles LIMIT 300)"
MANY_RUNS = "".join(f"{number},1,5,2\n" for number in range(300))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sql", "vans", "runs", "is_excused"),
    [
        (JOINED, "1,3\n", "1,1,10,2\n2,7,20,2\n", True),  # a run of no van is lost
        (JOINED, "1,3\n1,4\n2,3\n", "1,1,10,2\n2,2,20,2\n", True),  # a van twice doubles its runs, which then go too
        (CAPPED, "1,99\n", f"{MANY_RUNS}300,1,5,2\n", False),  # neither reads the seats
        (CAPPED, "1,3\n", f"{MANY_RUNS}300,1,5,77\n", False),  # nor the crew, though its row is the one too many
        (CAPPED, "1,3\n", f"{MANY_RUNS}300,1,5,2\n301,1,0,2\n", False),  # the difference outlasts the illegal row
    ],
    ids=["orphan", "twin", "other-table", "other-column", "other-row"],
)
def test_a_broken_rule_excuses_only_the_difference_that_it_causes(project, sql, vans, runs, is_excused):
    project.write("depot.bz", DEPOT)
    project.write("depot/vans.csv", f"id,seats\n{vans}")
    project.write("depot/runs.csv", f"id,van_id,miles,crew\n{runs}")
    project.write("q.sql", sql)
    _, document = project.json("q.sql", "q.sql", "--policy", "depot.bz", "--data", "depot", "--ledgers", "4")
    for result in document["results"]:
        assert result["on_data"]["rules"]["broken"] and not result["on_data"]["agrees"]
        assert (result["on_data"]["excused"], result["verdict"]) == (
            is_excused,
            "agrees" if is_excused else "unresolved",
        )


def test_diff_shows_real_totals(project):
    arguments = ("diff", "policies/v1.bz", "policies/v2.bz", "--data", "data")
    document = json.loads(project.run(*arguments, "--format", "json")[1])
    assert document["on_data"]["rows"] == [{"by": {}, "old": "9", "new": "0", "change": "-9"}]
    assert "−9" in project.run(*arguments)[1].partition("On data:")[2]


def test_data_options_need_data(project):
    assert "pass --data" in project.error("--decimal", "comma")
    with pytest.raises(bizsem.UsageError, match="pass data="):
        bizsem.diff("policies/v1.bz", "policies/v2.bz", date_order="dmy")
