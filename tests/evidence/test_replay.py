"""Evidence replays from its own contents, and no longer once they are changed."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, write

import bizsem
from bizsem.app.cli import main
from bizsem.engines import Engine, Limits
from bizsem.evidence.bundle import digest, policy_digest
from bizsem.evidence.replay import replay_file

POLICY = ROOT / "tests" / "engines" / "tiny.bz"
# Users keep such files for years, so this one is never written again.
SAMPLE = Path(__file__).with_name("format-1.json")
AGREES, REFUTED = 0, 1  # positions in the sample's results


@pytest.fixture(scope="module")
def engine():
    with Engine(Limits()) as shared:
        yield lambda name, dialect: shared


def test_every_verdict_round_trips_without_its_sources(tmp_path, capsys):
    policy = write(tmp_path, "p.bz", POLICY.read_text())
    rows = "FROM sales WHERE sold_on >= :period_start AND sold_on < :period_end AND year(current_date) = 2031"
    queries = {
        "exact": f"SELECT sum(amount) AS v, region {rows} GROUP BY region",
        "floats": f"SELECT sum(amount / 7) * 7 AS v, region {rows} GROUP BY region",
        "wrong é": "SELECT sum(amount) AS v, region FROM sales GROUP BY region",
        "raises": "SELECT sum(region::INT) AS v, region FROM sales GROUP BY region",
        "not SQL": "Sorry",
    }
    report = bizsem.check(sql=queries, policy=policy, by=["region"], value="v", today="2031-01-01", ledgers=5)
    report.write_evidence(tmp_path / "e.json")
    policy.unlink()
    assert main(["replay", str(tmp_path / "e.json"), "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["results"] == [
        {"query": name, "verdict": verdict, "reproduced": True, "reason": None}
        for name, verdict in zip(queries, ["agrees", "agrees", "nonconforming", *["unresolved"] * 2], strict=True)
    ]


@pytest.mark.slow
def test_format_1_replays_without_the_solver():
    script = "import sys; sys.modules['z3'] = None; from bizsem.app.cli import main; sys.exit(main())"
    done = subprocess.run([sys.executable, "-c", script, "replay", SAMPLE], capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, b"")
    assert b"gross.sql: the verdict nonconforming reproduces" in done.stdout


def test_layout_and_encoding_alter_nothing(tmp_path):
    text = json.dumps(json.loads(SAMPLE.read_text()), indent=4, sort_keys=True).replace("\n", "\r\n")
    (tmp_path / "e.json").write_bytes(text.encode("utf-16"))
    assert bizsem.replay(tmp_path / "e.json").reproduced is True


def test_an_altered_file_exits_1(tmp_path, capsys):
    path = write(tmp_path, "e.json", SAMPLE.read_text().replace("nonconforming", "agrees"))
    assert main(["replay", str(path)]) == 1
    assert "its digest does not match" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (lambda text: text.replace("net + tax", "net"), "digest does not match"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "digest does not match"),
        (lambda text: text.replace('"metric":', '"metric": "other", "metric":'), "a key appears twice"),
        (lambda text: text[:-40], "not JSON"),
        (lambda text: "", "not JSON"),
        (lambda text: "[" * 100_000, "not JSON"),
        (lambda text: '{"format": 1, "results": []}', "did not write this"),
    ],
)
def test_plain_edits(tmp_path, engine, edit, reason):
    replay = replay_file(write(tmp_path, "e.json", edit(SAMPLE.read_text())), engine)
    assert not replay.reproduced
    assert reason in replay.problem


def forged(folder, place, value):
    """The sample with one value changed, and its digests made to match."""
    document = json.loads(SAMPLE.read_text())
    del document["digest"]
    *steps, last = place
    owner = document
    for step in steps:
        owner = owner[step]
    owner[last] = value(owner[last]) if callable(value) else value
    if "files" in place:
        document["policy"]["digest"] = policy_digest(document["policy"]["files"])
    return write(folder, "forged.json", json.dumps({**document, "digest": digest(document)}))


WITNESS = ("results", REFUTED, "ledgers", 0)
SALE = (*WITNESS, "tables", "sales", 0)
FORGERIES = {
    "broken rule": ((*SALE, "tax"), "1000.00", "breaks “tax is less than the net amount”"),
    "out of range": ((*SALE, "net"), "-1.00", "is not legal"),
    "repeated key": (SALE[:-1], lambda rows: rows * 2, "is not legal"),
    "wrong type": ((*SALE, "paid"), "yes", "malformed"),
    "time zone": ((*SALE, "sold_at"), lambda moment: moment + "+01:00", "malformed"),
    "stray table": ((*WITNESS, "tables", "refunds"), [], "does not fit"),
    "expected": ((*WITNESS, "expected", 0, "value"), "7", "definition's value is not the recorded one"),
    "actual": ((*WITNESS, "actual", 0, "value"), "7", "query's value is not the recorded one"),
    "acquittal": (("results", REFUTED, "verdict"), "agrees", "differs from the definition"),
    "blame": (("results", AGREES, "verdict"), "nonconforming", "agrees with the definition"),
    "doubt": (("results", REFUTED, "verdict"), "unresolved", "now runs"),
    "unknown verdict": (("results", AGREES, "verdict"), "verified", "malformed"),
    "mended query": (("results", REFUTED, "sql"), lambda sql: sql.replace(" + tax", ""), "agrees with"),
    "query that writes": (("results", AGREES, "sql"), "DELETE FROM sales", "writes"),
    "lone surrogate": (("results", AGREES, "sql"), "SELECT '\ud800'", "malformed"),
    "no witness": (("results", REFUTED, "ledgers"), [], "no ledger that tests anything"),
    "no ledgers": (("results", AGREES), lambda r: r | {"ledgers": [], "ledgers_checked": 0}, "no ledger that tests"),
    "more ledgers": (("results", AGREES, "ledgers_checked"), 500, "claims 500 ledgers"),
    "no results": (("results",), [], "records no verdict"),
    "choices": (("choices", "tax"), "gross", "not those of the recorded revision"),
    "revision": (("revision",), "1", "does not compile"),
    "policy digest": (("policy", "digest"), "sha256:0", "policy's digest"),
    "policy": (("policy", "files", 0, "text"), lambda text: text.replace("else s.net", "else 1"), "definition's"),
    "no policy": (("policy", "files"), [], "altered"),
}


@pytest.mark.parametrize("name", FORGERIES)
def test_forgeries(tmp_path, engine, name):
    place, value, reason = FORGERIES[name]
    outcome = replay_file(forged(tmp_path, place, value), engine).to_json()
    assert outcome["reproduced"] is False
    assert reason in " ".join(part["reason"] or "" for part in [outcome, *outcome["results"]])


def test_another_engine_version_is_only_noted(tmp_path, engine):
    replay = replay_file(forged(tmp_path, ("engine", "version"), "0.1"), engine)
    assert replay.reproduced
    assert replay.notes[0].startswith("Recorded on duckdb 0.1")


def test_a_later_format_asks_for_an_upgrade(tmp_path, engine):
    with pytest.raises(bizsem.UsageError, match="upgrade bizsem"):
        replay_file(forged(tmp_path, ("format",), 2), engine)
