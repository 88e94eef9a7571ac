"""The example study, from registration to audit."""

import pytest
from support import ROOT, run


@pytest.mark.slow
def test_it_runs_and_passes_its_audit(tmp_path):
    study = tmp_path / "study"
    steps = [
        ("register", ROOT / "examples" / "confirmation" / "protocol.toml", "--out"),
        ("run",),
        ("report",),
        ("audit",),
    ]
    for step in steps:
        done = run("study", *step, study, timeout=1200)
        assert done.returncode == 0, done.stdout + done.stderr
    assert "passes its audit" in done.stdout
