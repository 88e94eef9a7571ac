"""The example study, from registration to audit."""

import csv

import pytest
from support import ROOT, run

from bizsem.research.study.inputs import Inputs

EXAMPLE = ROOT / "examples" / "confirmation"


@pytest.mark.slow
def test_each_reading_has_one_query_of_its_own():
    with (EXAMPLE / "queries.csv").open(encoding="utf-8", newline="") as table:
        queries = {row["family"]: row for row in csv.DictReader(table)}
    pairs = {
        (repr(getattr(family, revision).settings), queries[family.name][revision])
        for _, family in Inputs(EXAMPLE / "protocol.toml").families
        for revision in ("old", "new")
    }
    assert len(pairs) == len({reading for reading, _ in pairs}) == 12
    assert sorted(name for _, name in pairs) == sorted(path.name for path in (EXAMPLE / "written").iterdir())


@pytest.mark.slow
def test_it_runs_and_passes_its_audit(tmp_path):
    study = tmp_path / "study"
    steps = [
        ("register", EXAMPLE / "protocol.toml", "--out"),
        ("run",),
        ("report",),
        ("audit",),
    ]
    for step in steps:
        done = run("study", *step, study, timeout=1200)
        assert done.returncode == 0, done.stdout + done.stderr
    assert "passes its audit" in done.stdout
