"""Studies whose protocol or filed queries are not UTF-8."""

import pytest
from studies import cli, findings, registered, reseal, succeeded, workspace

FILED = '[[producer]]\nname = "filed"\nfolder = "filed"\n'


@pytest.mark.slow
def test_a_study_that_was_frozen_in_windows_1252_audits_as_it_is(tmp_path):
    study = registered(tmp_path, producers=FILED)
    for name, comment in (("protocol.toml", "\n# Müller\n"), ("producers/filed/tax.new.sql", "\n-- Müller\n")):
        (study / name).write_bytes((study / name).read_bytes() + comment.encode("cp1252"))
    reseal(study)
    succeeded("study", "run", study, "--encoding", "windows-1252")
    refused = cli("study", "audit", study)
    assert refused.code == 2
    assert "is not valid UTF-8" in refused.errors
    assert findings(study, "--encoding", "windows-1252") == {}


def test_a_new_study_needs_no_encoding_once_it_is_registered(tmp_path):
    protocol = workspace(tmp_path, producers=FILED)
    protocol.write_bytes(protocol.read_bytes() + "\n# Müller\n".encode("cp1252"))
    succeeded("study", "register", protocol, "--out", tmp_path / "study", "--encoding", "protocol.toml=cp1252")
    assert "Müller" in (tmp_path / "study" / "protocol.toml").read_text(encoding="utf-8")
