import pickle
import shutil
import subprocess
import sys
import time
from unittest import mock

import psutil
import pytest
from studies import Inline, as_json, cli, edited, entries_of, findings, registered, reseal, stored, succeeded, write_log
from support import run

from bizsem.evidence.bundle import digest
from bizsem.research.study import cells, full_check, running, tasks
from bizsem.research.study.log import sole_writer


def outcome_of(study):
    """Every file that a run writes. Only the log holds times."""
    paths = (path for path in study.rglob("*") if path.is_file() and path.name != "log.jsonl")
    return {path.relative_to(study).as_posix(): path.read_bytes() for path in paths}


def rewound(study, step):
    """As the study stood just after the first entry of a step."""
    entries = entries_of(study)
    kept = [entry["step"] for entry in entries].index(step) + 1
    for path in (path for entry in entries[kept:] for path in entry["files"]):
        (study / path).unlink()
    write_log(study, entries[:kept])
    return study


@pytest.fixture
def beside_inputs(finished, study):
    shutil.copytree(finished.parent / "inputs", study.parent / "inputs")
    return study


def test_each_cell_gets_the_label_that_its_query_deserves(finished):
    table = {(c["family"], c["producer"], c["cell"]): c for c in as_json("study", "report", finished)["table"]}
    assert {key: (c["label"], c["latent"], c["refuted"]) for key, c in table.items()} == {
        ("states", "filed", "old-v1"): ("agrees", False, False),
        ("states", "filed", "old-v2"): ("nonconforming", False, False),
        ("states", "filed", "new-v2"): ("agrees", False, False),
        ("states", "scripted", "old-v1"): ("unresolved", False, False),
        ("states", "scripted", "old-v2"): ("unresolved", False, False),
        ("states", "scripted", "new-v2"): ("unresolved", False, False),
        ("tax", "filed", "old-v1"): ("agrees", False, False),
        ("tax", "filed", "old-v2"): ("nonconforming", True, False),
        ("tax", "filed", "new-v2"): ("nonconforming", True, False),
        ("tax", "scripted", "old-v1"): ("agrees", False, True),
        ("tax", "scripted", "old-v2"): ("nonconforming", True, False),
        ("tax", "scripted", "new-v2"): ("agrees", False, False),
    }
    assert table["states", "scripted", "new-v2"]["reason"] == "the command exited with status 3"


def test_a_witness_against_an_agreeing_label_refutes_it_and_only_a_bare_opinion_is_a_false_rejection(finished):
    report = as_json("study", "report", finished)
    counts = {name: (arm["false_rejections"], arm["refuted_labels"]) for name, arm in report["arms"].items()}
    assert counts.pop("full-check") == (0, 1) and counts.pop("judge") == (1, 1)
    assert set(counts.values()) == {(0, 0)}
    assert report["cells"] == {
        "total": 12, "nonconforming": 4, "agrees": 5, "unresolved": 3, "latent": 3, "refuted_labels": 1
    }  # fmt: skip


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_result(finished, beside_inputs):
    study = rewound(beside_inputs, "register")
    for step in (b'"step": "query"', b'"step": "labels"'):
        process = psutil.Popen(
            [sys.executable, "-m", "bizsem", "study", "run", study, "--jobs", "1"], stdout=subprocess.DEVNULL
        )
        while step not in (study / "log.jsonl").read_bytes():
            assert process.poll() is None
            time.sleep(0.005)
        children = process.children(recursive=True)
        process.kill()
        process.wait()
        assert "finish" not in [entry["step"] for entry in entries_of(study)]
        psutil.wait_procs(children, timeout=3)
    succeeded("study", "run", study)
    assert outcome_of(study) == outcome_of(finished) and not findings(study)
    steps = [entry["step"] for entry in entries_of(study)]
    assert (steps.count("start"), steps.count("query"), steps.count("labels")) == (3, 8, 2)


@pytest.mark.slow
def test_a_run_resumes_after_a_torn_entry_a_scratch_file_and_an_unlogged_record(finished, beside_inputs):
    study = rewound(beside_inputs, "arms")
    with (study / "log.jsonl").open("ab") as log:
        log.write(b'{"step": "arms", "ti')
    (study / "arms" / "tax.json").write_text("{}")
    (study / "arms" / ".0123456789abcdef.tmp").write_text("half")
    succeeded("study", "run", study)
    assert outcome_of(study) == outcome_of(finished)


@pytest.mark.slow
def test_a_dask_cluster_gives_identical_results(finished, beside_inputs, scheduler):
    study = beside_inputs.with_name("clustered")
    protocol = beside_inputs.parent / "inputs" / "protocol.toml"
    for arguments in (("register", protocol, "--out", study), ("run", study), ("audit", study)):
        done = run("study", *arguments, "--scheduler", scheduler)
        assert done.returncode == 0, done.stdout + done.stderr
    assert outcome_of(study) == outcome_of(finished)


def test_what_the_arms_are_given_does_not_depend_on_the_labels(study, tmp_path, monkeypatch):
    def given(folder):
        def spy(self, function, items):
            seen.extend(pickle.dumps((function, item.pools, item.cells, item.orders)) for item in items)
            raise KeyboardInterrupt

        seen = []
        monkeypatch.setattr(Inline, "run", spy)
        assert cli("study", "run", folder).code == 130
        return seen

    other = shutil.copytree(rewound(study, "freeze-labels"), tmp_path / "other")
    for name in ("tax", "states"):
        with edited(other, f"labels/{name}.json") as labels:
            labels.clear()
    reseal(other)
    assert given(study) == given(other) != []


@pytest.mark.slow
def test_a_query_that_crashes_its_task_costs_only_its_own_cell(beside_inputs, monkeypatch):
    def crashing(bench, cell, real=cells.ledger_arms):
        if (bench.work.family.name, cell.producer, cell.kind) == ("tax", "filed", "new-v2"):
            raise RuntimeError("boom")
        return real(bench, cell)

    monkeypatch.setattr(tasks.cells, "ledger_arms", crashing)
    succeeded("study", "run", study := rewound(beside_inputs, "arms"))
    reasons = [each["arms"]["generic"]["reason"] for each in stored(study, "arms/tax.json")["cells"]]
    assert reasons == [None, None, "checking it failed twice: RuntimeError('boom')", None, None, None]
    assert as_json("study", "report", study)["arms"]["obligation-guided"]["detected"] == 3


def test_a_finished_study_is_left_alone(study):
    before = (study / "log.jsonl").read_bytes()
    assert "Of 12 cells" in succeeded("study", "run", study)
    assert (study / "log.jsonl").read_bytes() == before


def test_a_run_is_refused_while_another_holds_the_study(study):
    with sole_writer(study):
        assert "another process is running" in cli("study", "run", study).errors


def test_an_altered_study_is_neither_run_nor_reported(study):
    (study / "prompts" / "tax.old.txt").write_text("Cheat.")
    for command in ("run", "report"):
        done = cli("study", command, study)
        assert done.code == 2 and "prompts/tax.old.txt is not the file that the log froze" in done.errors


def test_a_command_that_changed_since_registration_is_not_run(beside_inputs):
    study = rewound(beside_inputs, "register")
    (study.parent / "inputs" / "produce.py").write_text("print('SELECT 1')")
    assert "produce.py is not the file that was registered for scripted" in cli("study", "run", study).errors
    assert "has not finished" in cli("study", "report", study).errors


def test_a_command_that_never_answers_stops_the_run_unless_its_failures_are_wanted(tmp_path):
    broken = '[[producer]]\nname = "p"\ncommand = ["{python}", "-S", "-c", "raise SystemExit(\'no licence\')"]'
    study = registered(tmp_path, producers=broken)
    done = cli("study", "run", study)
    assert done.code == 2 and "p gave no reply: the command exited with status 1: no licence" in done.errors
    assert not (study / "queries").exists()
    assert as_json("study", "run", study, "--record-failures")["cells"]["unresolved"] == 3
    assert "nothing to compare" in succeeded("study", "report", study, "--html", tmp_path / "page.html")
    assert not findings(study)


@pytest.mark.slow
def test_queries_and_commands_that_hang_leave_their_cells_unresolved(tmp_path):
    program = "import os, time; time.sleep(600 * (os.environ['BIZSEM_REVISION'] == 'old'))"
    endless = "print('SELECT SUM(hash(a.range * b.range)) FROM range(9999999) a, range(9999999) b')"
    command = f'command = ["{{python}}", "-Sc", "{program}; {endless}"]'
    hanging = f'[[producer]]\nname = "p"\ntimeout = 3\nparallel = 2\n{command}'
    succeeded("study", "run", study := registered(tmp_path, ("seed = 7", "seed = 7\ntimeout = 0.3"), producers=hanging))
    old, _, new = stored(study, "labels/tax.json")["cells"]
    assert (old["verdict"], old["reason"]) == ("unresolved", "the command did not end within 3 seconds")
    assert (new["verdict"], new["transient"]) == ("unresolved", True) and "timed out" in new["reason"]


def test_a_fault_that_no_query_causes_stops_the_run_and_is_not_recorded(study, monkeypatch):
    monkeypatch.setattr(tasks, "Bench", mock.Mock(side_effect=RuntimeError("no engine")))
    done = cli("study", "run", rewound(study, "freeze-queries"))
    assert done.code == 4 and "no engine" in done.errors
    assert "labels" not in [entry["step"] for entry in entries_of(study)]


@pytest.mark.slow
def test_full_checks_do_not_depend_on_how_the_work_is_cut(finished, beside_inputs, monkeypatch):
    monkeypatch.setattr(running, "_FAMILIES_A_ROUND", 1)
    monkeypatch.setattr(full_check, "_QUERIES_A_TASK", 1)
    succeeded("study", "run", study := rewound(beside_inputs, "freeze-labels"))
    assert outcome_of(study) == outcome_of(finished)


@pytest.mark.slow
def test_a_query_that_comes_again_is_fully_checked_once(tmp_path):
    twins = "".join(f'[[producer]]\nname = "{name}"\nfolder = "filed"\n' for name in ("one", "two"))
    study = registered(tmp_path, ("arms = [", 'arms = ["full-check", '), producers=twins)
    with mock.patch.object(tasks.Checker, "check", autospec=True, side_effect=tasks.Checker.check) as check:
        succeeded("study", "run", study)
    results = [cell["arms"]["full-check"] for cell in stored(study, "arms/tax.json")["cells"]]
    assert results[:3] == results[3:] and [each["verdict"] for each in results[:2]] == ["agrees", "nonconforming"]
    assert (len(results), check.call_count) == (6, 3)


@pytest.mark.slow
def test_a_query_that_crashes_the_full_check_costs_only_that_result(finished, beside_inputs, monkeypatch):
    def crashing(checker, source, real=tasks.Checker.check):
        if digest(source.text) == victim:
            raise RuntimeError("boom")
        return real(checker, source)

    before = stored(finished, "arms/tax.json")["cells"]
    victim = before[-1]["query"]
    monkeypatch.setattr(tasks.Checker, "check", crashing)
    succeeded("study", "run", study := rewound(beside_inputs, "freeze-labels"))
    for old, new in zip(before, stored(study, "arms/tax.json")["cells"], strict=True):
        if new["query"] == victim:
            assert new["arms"].pop("full-check")["reason"] == "checking it failed twice: RuntimeError('boom')"
            del old["arms"]["full-check"]
        assert new == old
