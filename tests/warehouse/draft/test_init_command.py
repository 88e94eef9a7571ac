import pytest
from drafts import uncommented
from support import run, write

import bizsem.warehouse.draft
from bizsem.app.cli import main

DDL = "CREATE TABLE sales (sold date NOT NULL, amount numeric, état text CHECK (état IN ('payé', 'nul')));"


@pytest.fixture(autouse=True)
def _in_a_folder_with_ddl(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, "schema.sql", DDL)


def test_the_uncommented_draft_tells_right_from_wrong(tmp_path):
    done = run("init", "-", stdin=DDL.encode("utf-16"))
    assert (done.returncode, done.stderr) == (0, "Drafted 1 table. Then fill in the metric at the end.\n")
    write(tmp_path, "p.bz", uncommented(done.stdout))
    query = "SELECT sum(amount) FROM sales WHERE sold >= :period_start AND sold < :period_end"
    write(tmp_path, "wrong.sql", query)
    write(tmp_path, "right.sql", query + " AND état IS NOT NULL")
    verdicts = [result.verdict for result in bizsem.check(["wrong.sql", "right.sql"], "p.bz").results]
    assert verdicts == ["nonconforming", "agrees"]


def test_out_never_overwrites(tmp_path, capsys):
    assert main(["init", "schema.sql", "--out", "p.bz"]) == 0
    assert "table sales {" in (tmp_path / "p.bz").read_text("utf-8")
    (tmp_path / "link.bz").symlink_to("nowhere")
    for name in ("schema.sql", "link.bz"):
        assert main(["init", "schema.sql", "--out", name]) == 2
        assert f"{name} exists, and init never overwrites" in capsys.readouterr().err
    assert (tmp_path / "schema.sql").read_text("utf-8") == DDL
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link.bz", "p.bz", "schema.sql"]


def test_a_file_that_appears_meanwhile_is_not_overwritten(tmp_path, monkeypatch):
    def slow_draft(*arguments):
        write(tmp_path, "p.bz", "mine")
        return bizsem.warehouse.draft.DraftedPolicy("theirs", 1, 0, 0)

    monkeypatch.setattr(bizsem.warehouse.draft, "draft_policy", slow_draft)
    assert main(["init", "schema.sql", "--out", "p.bz"]) == 2
    assert (tmp_path / "p.bz").read_text("utf-8") == "mine"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gone.sql"], "cannot read gone.sql: there is no such file"),
        (["schema.sql", "--table", "sale"], "did you mean sales?"),
        (["schema.sql", "--dialect", "postgre"], "did you mean postgres?"),
        ([".", "--dialect", "mysql"], "--dialect is for DDL"),
        (["."], "holds no tables"),
    ],
)
def test_an_error_leaves_no_file(tmp_path, capsys, arguments, message):
    assert main(["init", *arguments, "--out", "p.bz"]) == 2
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["schema.sql"]


def test_a_dump_that_is_too_large_gets_its_own_hint(monkeypatch, capsys):
    monkeypatch.setattr("bizsem.warehouse.draft.drafting.MOST_DDL_BYTES", 10)
    assert main(["init", "schema.sql"]) == 2
    assert "dump the schema alone" in capsys.readouterr().err
