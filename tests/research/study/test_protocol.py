import pytest
from studies import SMALL, cli, workspace

from bizsem.research.study.inputs import Inputs

FILED = 'folder = "filed"'
ENDPOINT = 'endpoint = "http://127.0.0.1:1/v1"\nmodel = "m"'


@pytest.mark.parametrize(
    ("old", "new", "place", "message"),
    [
        ("seed = 7", "seed = ", "3:8", "not valid TOML"),
        ("seed = 7", 'seed = "7"', "3:8", "seed must be a whole number"),
        ("seed = 7", "", "1:1", "seed is not stated"),
        ("format = 1", "format = 2", "1:10", "reads protocols of format 1"),
        ("budget = 4", "budget = 0", "5:10", "from 1 to 1,000"),
        ("budget = 4", "budgte = 4", "5:1", "did you mean budget?"),
        ("budget = 4", "random = 4", "5:1", "it belongs under [pools]"),
        ("budget = 4", "timeout = nan", "5:11", "timeout must be a number"),
        ("budget = 4", 'dialect = "klingon"', "5:11", "dialect is wrong"),
        ("budget = 4", 'arms = ["generic", "gided"]', "5:20", "arms cannot hold gided"),
        ("budget = 4", 'arms = ["generic", "judge"]', "11:12", "obligation-guided is not among this study's arms"),
        ("random = 6", "candidates = 2", "8:14", "needs at least 3 candidates"),
        ("random = 6", "candidates = 5000", "8:14", "has only"),
        ('"obligation-guided", "generic"', '"generic"', "11:11", "must name two arms"),
        ('primary = ["obligation-guided", "generic"]', "", "10:2", "primary comparison is not stated"),
        ('"families"', '["families", "more/*.bz"]', "4:25", "nothing matches more/*.bz"),
        ('"families"', '"filed"', "4:12", "no .bz files"),
        ('name = "scripted"', 'name = "Filed"', "20:8", "two producers are called filed"),
        ('name = "filed"', 'name = "../filed"', "16:8", "name must be up to 64 letters"),
        (FILED, "", "15:1", "exactly one of folder, command, endpoint"),
        (FILED, 'folder = "nowhere"', "17:10", "there is no folder"),
        (FILED, 'folder = "families"', "17:10", "an empty file stands for no answer"),
        (FILED, 'command = "ask me"', "17:11", "no shell reads it"),
        (FILED, 'command = ["no-such-program"]', "17:12", "there is no program"),
        (FILED, 'endpoint = "localhost:8080"\nmodel = "m"', "17:12", "must be a URL"),
        (FILED, 'endpoint = "http://127.0.0.1:1/v1"', "15:1", "model is not stated"),
    ],
)
def test_a_malformed_protocol_gets_a_located_error_and_nothing_is_written(tmp_path, old, new, place, message):
    done = cli("study", "register", workspace(tmp_path, (old, new)), "--out", tmp_path / "deep" / "study")
    assert done.code == 2 and f"protocol.toml:{place}: error" in done.errors and message in done.errors, done.errors
    assert [path.name for path in tmp_path.iterdir()] == ["inputs"]


@pytest.mark.parametrize(
    "lines",
    [
        *(f'{ENDPOINT}\n{name} = "sk-hush"' for name in ("api_key", "key_env", "openai_api_key", "auth-token")),
        *(f"{ENDPOINT}\n{line}" for line in ("api_key = sk-hush", "api_key: sk-hush", "key_env = sk-hush")),
        f'{ENDPOINT}\nheaders = {{ Authorization = "Bearer sk-hush" }}',
        ENDPOINT.replace("//", "//me:sk-hush@"),
    ],
)
def test_a_key_in_a_protocol_is_refused_and_not_shown(tmp_path, lines):
    done = cli("study", "register", workspace(tmp_path, (FILED, lines)), "--out", tmp_path / "study")
    assert done.code == 2 and "protocol.toml:1" in done.errors and "sk-hush" not in done.errors


def test_a_family_whose_snapshot_is_not_as_declared_is_refused(tmp_path):
    protocol = workspace(tmp_path)
    snapshot = protocol.parent / "families" / "tax.snapshot.json"
    snapshot.write_text(snapshot.read_text().replace("coinciding", "separating"))
    done = cli("study", "register", protocol, "--out", tmp_path / "study")
    assert "is declared separating, but the revisions coincide on it" in done.errors


def test_registering_over_a_study_or_other_files_is_refused(study, tmp_path):
    before = (study / "log.jsonl").read_bytes()
    for folder, message in ((study, "already holds a study"), (tmp_path, "is not an empty folder")):
        done = cli("study", "register", SMALL / "protocol.toml", "--out", folder)
        assert done.code == 2 and message in done.errors
    assert (study / "log.jsonl").read_bytes() == before


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them_read_the_same(tmp_path, encoding):
    protocol = workspace(tmp_path)
    for path in (protocol, *protocol.parent.glob("families/*")):
        path.write_text(path.read_text(encoding="utf-8"), encoding=encoding, newline="\r\n")
    ours, clean = Inputs(protocol), Inputs(SMALL / "protocol.toml")
    assert ours.protocol == clean.protocol
    assert [family.snapshot for _, family in ours.families] == [family.snapshot for _, family in clean.families]
