import json
import shutil
from collections import Counter

import pytest
from studies import SMALL, as_json, cli, succeeded
from support import ROOT, SHOP, write

from bizsem.research.study.families import family_paths, load_family
from bizsem.research.study.inputs import Inputs

TILL = SMALL / "till.bz"
IDLE = """
table sales {
  id   int key
  net  int in 1..1000
  fee  int in 1..9
  tip  int in 0..0
}
metric takings {
  choice tips { out  with_them }
  choice fees { out  with_them }
  add s in sales amount s.net + (if tips = out then 0 else s.tip) + (if fees = out then 0 else s.fee)
}
"""


def families_in(folder):
    return [load_family(path)[1] for path in family_paths([folder])]


def test_the_shipped_families_are_distinct_and_as_declared():
    families = [family for _, family in Inputs(ROOT / "examples" / "confirmation" / "protocol.toml").families]
    assert Counter(family.declared for family in families) == {"coinciding": 19, "separating": 13}
    assert {family.axis for family in families} == {*families[0].new.metric.choices, "combined"}
    assert len({repr((family.old.settings, family.new.settings)) for family in families}) == 32
    assert all(family.separates(family.snapshot) == (family.declared == "separating") for family in families)


@pytest.mark.slow
def test_a_new_family_gets_a_snapshot_of_either_kind(tmp_path):
    path = tmp_path / "new" / "f.bz"
    succeeded(
        "family", "new", path, "--policy", TILL, "--old", "states=paid,void", "--new", "tax=gross", "--by", "state"
    )
    for flags, is_equal in (((), True), (("--snapshot", "separating"), False)):
        (result,) = as_json("family", "check", path, *flags)["families"]
        assert (
            result["snapshot"]["synthesized"] and (result["snapshot"]["old"] == result["snapshot"]["new"]) == is_equal
        )
    assert result["new"]["choices"] == {"tax": "gross", "states": ["paid", "void"]}
    unequal = result["unequal"]
    assert unequal["old"]["old"] == unequal["new"]["new"] == 0 < unequal["old"]["new"] == unequal["new"]["old"]
    before = (path.parent / "f.snapshot.json").read_bytes()
    assert "It has a separating snapshot" in succeeded("family", "check", path, "--seed", "5")
    assert (path.parent / "f.snapshot.json").read_bytes() == before


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--new", "tx=gross"], "did you mean tax?"),
        (["--new", "tax=grss"], "did you mean gross?"),
        (["--new", "tax"], "is not CHOICE=VALUE"),
        (["--new", "tax=net"], "changes no choice"),
        (["--period", "March"], "is not a period"),
    ],
)
def test_a_wrong_scaffold_is_not_written(tmp_path, flags, message):
    done = cli("family", "new", tmp_path / "f.bz", "--policy", TILL, *flags)
    assert done.code == 2 and message in done.errors and not list(tmp_path.iterdir())


def test_nothing_is_written_over(tmp_path):
    succeeded("family", "new", tmp_path / "f.bz", "--policy", "commerce")
    assert (tmp_path / "f.bz").read_text().startswith("use commerce\n")
    assert "already exists" in cli("family", "new", tmp_path / "f.bz", "--policy", TILL).errors
    assert "already holds families" in cli("family", "generate", "--out", tmp_path, "--policy", TILL).errors


@pytest.mark.parametrize(
    ("change", "message"),
    [("tips", "tells the revisions apart"), ("fees", "no non-trivial coinciding snapshot was found")],
)
def test_what_cannot_be_found_is_said(tmp_path, change, message):
    policy = write(tmp_path, "idle.bz", IDLE)
    succeeded("family", "new", tmp_path / "f.bz", "--policy", policy, "--new", f"{change}=with_them")
    done = cli("family", "check", tmp_path / "f.bz")
    assert done.code == 1 and message in done.out
    assert json.loads((tmp_path / "f.snapshot.json").read_text())["tables"] is None


@pytest.mark.parametrize(
    ("change", "code", "message"),
    [
        (lambda rows: rows.clear(), 1, "is trivial"),
        (lambda rows: rows.append(rows[0]), 1, "is not legal"),
        (lambda rows: [row.update(tax=1) for row in rows], 1, "declared coinciding, but the revisions differ"),
        (lambda rows: rows[1].pop("net"), 2, "row 2 of sales must have the columns"),
        (lambda rows: rows[1].update(sold_on="03/04/2026"), 2, "row 2 of sales"),
    ],
)
def test_a_snapshot_of_ones_own_is_checked_and_kept(tmp_path, change, code, message):
    snapshot = shutil.copytree(SMALL, tmp_path / "small") / "families" / "tax.snapshot.json"
    document = json.loads(snapshot.read_text())
    change(document["tables"]["sales"])
    snapshot.write_text(json.dumps(document))
    done = cli("family", "check", snapshot.with_name("tax.bz"))
    assert done.code == code and message in done.out + done.errors
    assert json.loads(snapshot.read_text()) == document


@pytest.mark.slow
def test_generated_families_are_valid_distinct_and_seeded(tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        succeeded(
            "family",
            "generate",
            "--policy",
            TILL,
            "--out",
            tmp_path / name,
            "--count",
            6,
            "--coinciding",
            4,
            "--seed",
            seed,
        )
    a, b, c = ({path.name: path.read_bytes() for path in (tmp_path / name).iterdir()} for name in "abc")
    assert a == b != c
    families = families_in(tmp_path / "a")
    assert Counter(family.axis for family in families) == {"tax": 2, "states": 2, "combined": 2}
    assert Counter(family.declared for family in families) == {"coinciding": 4, "separating": 2}
    assert len({repr(sorted(map(repr, (family.old.settings, family.new.settings)))) for family in families}) == 6
    assert [family.misfit(family.snapshot) for family in families] == [None] * 6


def test_generation_passes_over_a_choice_that_changes_nothing_and_says_when_it_runs_out(tmp_path):
    flags = ["--policy", write(tmp_path, "idle.bz", IDLE), "--out", tmp_path / "out", "--coinciding", 0]
    assert "found only 8 of 9" in cli("family", "generate", *flags, "--count", 9).errors
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_a_date_parameter_makes_families_too(tmp_path):
    succeeded("family", "generate", "--policy", SHOP / "v2.bz", "--out", tmp_path, "--count", 2, "--coinciding", 1)
    assert [family.axis for family in families_in(tmp_path)] == ["refund_day", "cutover"]


def test_a_family_that_cannot_be_written_whole_leaves_nothing(tmp_path):
    path = tmp_path / f"{'n' * 250}.bz"  # too long a name only with the snapshot's suffix
    assert cli("family", "new", path, "--policy", TILL).code == 2
    assert not list(tmp_path.iterdir())
