import pytest
from studies import cli, stored, succeeded, workspace

KEY = "sk-made-up-for-this-test"
TELLTALE = """
import os, sys
key = os.environ["SERVICE_API_KEY"]
sys.exit(f"refused {key}" + "." * 290) if os.environ.get("FAILS") else print(f"SELECT 1 -- {key}")
"""


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("SERVICE_API_KEY", KEY)


@pytest.mark.slow
def test_a_key_that_a_command_uses_reaches_no_file_and_no_message(tmp_path, monkeypatch):
    command = '[[producer]]\nname = "p"\ncommand = ["{python}", "-S", "tell.py", ".env", "settings.ini"]'
    protocol, study = workspace(tmp_path, producers=command), tmp_path / "study"
    (protocol.parent / "tell.py").write_text(TELLTALE)
    (protocol.parent / ".env").write_text("OTHER=hush")
    (protocol.parent / "settings.ini").write_text(f"key={KEY}", encoding="utf-16")
    succeeded("study", "register", protocol, "--out", study)
    assert [path.name for path in (study / "producers/p").iterdir()] == ["tell.py"]
    assert list(stored(study, "plan.json")["commands"]["files"]["p"]) == [".env", "settings.ini", "tell.py"]
    monkeypatch.setenv("FAILS", "1")
    errors = cli("study", "run", study).errors
    assert "[key]" in errors and KEY[-8:] not in errors
    monkeypatch.delenv("FAILS")
    succeeded("study", "run", study)
    assert stored(study, "queries/p/tax.old.json")["reply"].strip() == "SELECT 1 -- [key]"
    assert not any(KEY.encode() in path.read_bytes() for path in study.rglob("*") if path.is_file())


def test_a_protocol_with_a_key_in_a_comment_is_refused(tmp_path):
    done = cli("study", "register", workspace(tmp_path, ("seed", f"# {KEY}\nseed")), "--out", tmp_path / "study")
    assert done.code == 2 and "SERVICE_API_KEY" in done.errors and KEY not in done.errors
    assert not (tmp_path / "study").exists()
