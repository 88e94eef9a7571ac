"""`bizsem eval`, and the report of totals under two revisions."""

import json
from argparse import ArgumentParser

import pytest
from support import definition, run, write

from bizsem.app.cli import main
from bizsem.app.cli.eval import add_data_flags, data_options
from bizsem.app.report.data import totals_report
from bizsem.base.diagnostics import UsageError
from bizsem.warehouse.data import DataOptions, compare_totals

POLICY = """
table sales { id int key  sold_on date  amount decimal(12, 3)  tax int  note text or null }
rule "amounts are positive" every s in sales: s.amount > 0
metric revenue {
  choice tax "Is tax included?" { net "No"  gross "Yes" }
  add s in sales on s.sold_on amount s.amount + (if tax = gross then s.tax else 0)
}
revision revenue 1 { tax = net }
revision revenue 2 replaces 1 { tax = gross }
"""
HEADER = "id,sold_on,amount,tax,note\n"
LEGAL = HEADER + "1,2026-03-01,10.5,2,\n2,2026-04-01,100,0,\n"
ILLEGAL = LEGAL + "".join(f"{n},2026-04-01,-1,0,[b]\x1b\n" for n in (6, 5, 4, 3))


@pytest.fixture
def command(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, "p.bz", POLICY)

    def call(sales, *flags):
        write(tmp_path, "sales.csv", sales)
        return main(["eval", "--policy", "p.bz", "--data", ".", *flags]), *capsys.readouterr()

    return call


def test_json_from_the_real_command(tmp_path):
    write(tmp_path, "sales.csv", LEGAL)
    done = run("eval", "-p", write(tmp_path, "p.bz", POLICY), "--data", tmp_path, "--by", "month", "--format", "json")
    document = json.loads(done.stdout)
    assert (done.returncode, document["format"], document["revision"], document["rules"]["broken"]) == (0, 1, 2, [])
    assert document["rows"] == [
        {"by": {"month": "2026-03"}, "value": "12.5"},
        {"by": {"month": "2026-04"}, "value": "100"},
    ]
    assert sorted(file.name for file in tmp_path.iterdir()) == ["p.bz", "sales.csv"]


def test_broken_rules_come_after_the_metric(command):
    code, out, _ = command(ILLEGAL, "--by", "month", "--revision", "1")
    assert code == 0
    assert out.splitlines()[2:] == [
        "  month    revenue",
        "  2026-03     10.5",
        "  2026-04     96",
        "",
        "✗ The data breaks 1 of 6 rules, so totals may leave out rows or count them twice.",
        "",
        "  “amounts are positive”: 4 rows of sales",
        "    id  sold_on     amount  tax",
        "    3   2026-04-01  -1      0",
        "    4   2026-04-01  -1      0",
        "    5   2026-04-01  -1      0",
        "    (and 1 more)",
    ]


def test_strict_fails_on_broken_and_on_unchecked_rules(command):
    assert command(LEGAL, "--strict")[0] == 0
    code, out, _ = command(ILLEGAL, "--strict", "--format", "json")
    (broken,) = json.loads(out)["rules"]["broken"]
    assert (code, broken["rule"], broken["count"], broken["sample"][0]["id"]) == (1, "amounts are positive", 4, 3)
    code, out, _ = command("sold_on,amount,tax\n2026-03-01,7,0\n", "--strict")
    assert code == 1
    assert "2 rules could not be checked: the data lacks sales.id." in out
    assert command(LEGAL, "--strict", "--no-rules")[0] == 2


def test_rules_can_be_skipped(command):
    assert json.loads(command(ILLEGAL, "--no-rules", "--format", "json")[1])["rules"] is None
    assert "The rules were not checked." in command(ILLEGAL, "--no-rules")[1]


def test_an_ambiguous_file_needs_flags(command):
    sales = HEADER + "1,01/02/2026,1.234,0,\n"
    code, out, error = command(sales)
    assert (code, out) == (2, "")
    assert error.startswith("error: sales.csv:2: '01/02/2026' in the column sold_on is ambiguous")
    assert "2026-02     1234" in command(sales, "--date-order", "dmy", "--decimal", "comma", "--by", "month")[1]


def test_shared_flags_need_data():
    add_data_flags(parser := ArgumentParser())
    assert data_options(parser.parse_args([])) is None
    for flags in (["--decimal", "comma"], ["--data", ""]):
        with pytest.raises(UsageError, match="--data"):
            data_options(parser.parse_args(flags))


def test_the_report_of_a_revision_shows_the_groups_that_move(tmp_path):
    write(tmp_path, "sales.csv", LEGAL)
    old, new = (definition(write(tmp_path, "p.bz", POLICY), revision=number, by="month") for number in (1, 2))
    assert [line.text for line in totals_report(compare_totals(old, new, DataOptions(tmp_path)))][1:4] == [
        "  month    revision 1  revision 2  change",
        "  2026-03        10.5        12.5      +2",
        "  (1 group unchanged)",
    ]
    assert totals_report(compare_totals(new, new, DataOptions(tmp_path)))[0].text.endswith("nothing changes.")
