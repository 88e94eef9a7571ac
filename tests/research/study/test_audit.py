import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from studies import as_json, cli, edited, entries_of, findings, registered, reseal, stored, succeeded, write_log

from bizsem.research.study import audit, banks, cells, record
from bizsem.research.study.protocol import read_protocol
from bizsem.research.study.repetition import Repeated

FORMAT_1 = Path(__file__).parent / "format-1"
WITHOUT_SOLVER = "import sys; sys.modules['z3'] = None; from bizsem.app.cli import main; sys.exit(main())"


@pytest.fixture
def no_queries_run(monkeypatch):
    """For findings that come from the records alone."""
    monkeypatch.setattr(audit, "repeat", lambda claims: Repeated())


def cell(document, producer, kind):
    return next(each for each in document["cells"] if (each["producer"], each["cell"]) == (producer, kind))


def restate(study):
    """Make the statistics fit forged cells."""
    reseal(study)
    with edited(study, "results.json") as results:
        results.update({key: value for key, value in as_json("study", "report", study).items() if key in results})
    reseal(study)


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "copy")


def test_an_untouched_study_passes_and_is_tied_to_its_digest(finished):
    published = entries_of(finished)[0]["digest"]
    result = as_json("study", "audit", finished, "--expect", published.removeprefix("sha256:").upper())
    assert (result["passed"], result["tied_to"], result["findings"]) == (True, "register", [])
    assert result["checked"]["results"] == 12 * 6 and result["checked"]["witnesses"] >= 5
    assert "not attestations" in result["notes"][0]


@pytest.mark.slow
def test_a_stored_study_is_audited_and_reported_with_no_solver_in_any_process(tmp_path):
    (tmp_path / "z3.py").write_text("raise ImportError('there is no solver here')")
    variables = {**os.environ, "PYTHONPATH": str(tmp_path)}
    for command, expected in (("audit", "passes its audit"), ("report", "Of 6 cells: 3 nonconforming")):
        words = [sys.executable, "-c", WITHOUT_SOLVER, "study", command, str(FORMAT_1)]
        done = subprocess.run(words, capture_output=True, env=variables, check=False)
        assert done.returncode == 0 and expected in done.stdout.decode(), done.stdout + done.stderr


def test_another_digest(finished, no_queries_run):
    assert list(findings(finished, "--expect", "0" * 64)) == ["wrong-digest"]
    assert cli("study", "audit", finished, "--expect", "abc").code == 2


def test_a_registration_written_again_is_caught_only_by_the_published_digest(study, no_queries_run):
    published = entries_of(study)[0]["digest"]
    (study / "protocol.toml").write_bytes((study / "protocol.toml").read_bytes().replace(b"Till", b"Other"))
    reseal(study)
    assert "consistent with itself" in succeeded("study", "audit", study)
    assert list(findings(study, "--expect", published)) == ["wrong-digest"]


@pytest.mark.slow
def test_every_file_is_guarded_against_a_change_and_a_loss(study, no_queries_run):
    by_folder = {path.relative_to(study).parts[0]: path for path in study.rglob("*") if path.is_file()}
    assert len(by_folder) == 14
    for name, path in by_folder.items():
        original, shown = path.read_bytes(), path.relative_to(study).as_posix()
        path.write_bytes(b"[" + original[1:-2])
        assert shown in findings(study)["broken-chain" if name == "log.jsonl" else "changed-file"]
        path.unlink()
        assert shown in findings(study)["missing-file"]
        path.write_bytes(original)


def test_an_added_file(study, no_queries_run):
    (study / "labels" / ".better.json").write_text("{}")
    done = cli("study", "audit", study)
    assert done.code == 1 and "added-file: labels/.better.json is not in the log" in done.out


@pytest.mark.parametrize("damage", ["edit", "remove", "swap", "garble", "escape"])
def test_a_broken_chain(study, damage, no_queries_run):
    entries = entries_of(study)
    if damage == "edit":
        entries[3]["time"] = "2020-01-01T00:00:00+00:00"
    elif damage == "escape":
        entries[3]["files"] = {"../secret": "sha256:0"}
    else:
        entries[3:5] = {"remove": entries[4:5], "swap": [entries[4], entries[3]], "garble": [[], entries[4]]}[damage]
    write_log(study, entries)
    assert "line 4 of log.jsonl" in findings(study)["broken-chain"]


@pytest.mark.parametrize(
    ("moved", "before", "message"),
    [
        ("arms", "freeze-labels", "(arms) comes before freeze-labels"),
        ("labels", "finish", "(labels) comes after"),
        ("query", "register", "(query) comes before register"),
    ],
)
def test_steps_out_of_order(study, moved, before, message, no_queries_run):
    entries = entries_of(study)
    entry = entries.pop([each["step"] for each in entries].index(moved))
    entries.insert([each["step"] for each in entries].index(before), entry)
    reseal(study, entries)
    assert message in findings(study)["out-of-order"]


def test_labels_that_a_later_step_brings_in(study, no_queries_run):
    entries = entries_of(study)
    entries[-1]["files"]["labels/tax.json"] = ""
    reseal(study, entries)
    assert "writes labels/tax.json, which was frozen" in findings(study)["out-of-order"]


@pytest.mark.parametrize("path", ["labels/states.json", "arms/states.json"])
def test_a_dropped_cell(study, path, no_queries_run):
    with edited(study, path) as document:
        document["cells"].remove(cell(document, "scripted", "new-v2"))
    reseal(study)
    assert findings(study) == {"dropped-cell": f"{path} has no cell scripted new-v2\n"}


@pytest.mark.parametrize("path", ["labels/tax.json", "queries/filed/tax.old.json", "opinions/filed/tax.old-v1.json"])
def test_a_record_dropped_with_its_entry(study, path, no_queries_run):
    (study / path).unlink()
    reseal(study, [entry for entry in entries_of(study) if path not in entry["files"]])
    assert path in findings(study)["dropped-cell"]


@pytest.mark.slow
def test_an_illegal_witness(study):
    with edited(study, "arms/tax.json") as document:
        (sale, *_) = cell(document, "scripted", "old-v1")["arms"]["full-check"]["witness"]["tables"]["sales"]
        sale["tax"] = sale["net"]
    reseal(study)
    message = "tax scripted old-v1: the witness of full-check breaks “tax is less than the price”\n"
    assert findings(study) == {"illegal-witness": message}


@pytest.mark.slow
def test_forged_results_are_not_reproduced_even_with_statistics_to_match(study):
    with edited(study, "arms/states.json") as document:  # a miss for the arm that should lose
        cell(document, "filed", "old-v2")["arms"]["generic"].update(verdict="agrees", witness=None, found_at=None)
    with edited(study, "labels/tax.json") as document:
        cell(document, "filed", "old-v2")["witness"]["ledger"] = "snapshot"
        cell(document, "filed", "new-v2")["witness"]["actual"][0]["value"] = "1"
        cell(document, "filed", "old-v1").update(verdict="unresolved")
    reseal(study)
    restate(study)
    ((kind, messages),) = findings(study).items()
    assert kind == "not-reproduced"
    assert "states filed old-v2: generic has verdict = agrees, and running it again gives nonconforming" in messages
    assert "tax filed old-v2: the witness of the label shows no difference" in messages
    assert "tax filed new-v2: the witness of the label gives other values" in messages
    assert "tax filed old-v1: the label has verdict = unresolved" in messages


def test_a_detection_passed_off_as_a_timeout(copy):
    with edited(copy, "arms/tax.json") as document:
        arms = cell(document, "filed", "old-v2")["arms"]
        arms["obligation-guided"].update(cells.unresolved("the query timed out", True), found_at=None)
    restate(copy)
    assert "gives nonconforming (the study blames time" in findings(copy)["not-reproduced"]


def test_results_that_time_out_in_the_audit_neither_pass_nor_fail(monkeypatch):
    monkeypatch.setattr(cells, "label", lambda *_: cells.unlabelled(cells.unresolved("the query timed out", True)))
    done = cli("study", "audit", FORMAT_1)
    assert done.code == 3 and "6 results that the audit could not confirm" in done.out


def test_a_baseline_whose_order_was_picked_instead_of_drawn(copy, no_queries_run):
    with edited(copy, "families/tax.json") as document:
        document["orders"]["generic"] = document["orders"]["obligation-guided"]
    with edited(copy, "arms/tax.json") as document:
        for each in document["cells"]:
            each["arms"]["generic"] = each["arms"]["obligation-guided"]
    restate(copy)
    assert findings(copy) == {"not-as-registered": "tax: the order of generic is not the one that the seed gives\n"}


def test_an_opinion_on_a_cell_without_a_query(study, no_queries_run):
    entries, path = entries_of(study), "opinions/scripted/states.new-v2.json"
    shutil.copy(study / "opinions/scripted/tax.new-v2.json", study / path)
    reseal(study, [*entries[:-1], {**entries[-2], "files": {path: ""}}, entries[-1]])
    restate(study)
    assert findings(study) == {"not-as-registered": f"{path} is an opinion on no collected query\n"}


def test_the_audit_says_what_it_takes_on_trust(copy, no_queries_run):
    assert "missed" not in succeeded("study", "audit", copy)
    with edited(copy, "arms/tax.json") as document:
        cell(document, "filed", "old-v2")["arms"]["full-check"].update(cells.decided(None))
    restate(copy)
    notes = " ".join(as_json("study", "audit", copy, "--expect", entries_of(copy)[-1]["digest"])["notes"])
    assert "full-check missed 1 nonconforming cell" in notes and "not that the plan came first" in notes


def test_a_verdict_that_is_none(copy, tmp_path, no_queries_run):
    with edited(copy, "arms/tax.json") as document:
        cell(document, "filed", "old-v1")["arms"]["full-check"]["verdict"] = "<b>fine"
    reseal(copy)
    assert "full-check has no verdict" in findings(copy)["malformed-record"]
    assert cli("study", "report", copy, "--html", tmp_path / "page.html").code == 2


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="this system has no named pipes")
def test_a_pipe_in_place_of_a_record_is_not_waited_for(copy):
    (copy / "labels/tax.json").unlink()
    os.mkfifo(copy / "labels/tax.json")
    assert "not a plain file" in findings(copy)["changed-file"]


def test_wrong_statistics(study, no_queries_run):
    with edited(study, "results.json") as results:
        results["primary"]["p"] = 0.01
    reseal(study)
    assert findings(study) == {"wrong-statistics": "“primary” in results.json is not what the cells give\n"}


@pytest.mark.slow
def test_a_pool_registered_as_74_and_run_as_81(tmp_path, monkeypatch):
    def enlarged(executor, families, progress, suites=banks.synthesized):
        more = banks.drawn(executor, families, 70, 1, progress)
        return [[*own, bank] for own, bank in zip(suites(executor, families, progress), more, strict=True)]

    with monkeypatch.context() as patch:
        patch.setattr(banks, "synthesized", enlarged)
        filed = '[[producer]]\nname = "filed"\nfolder = "filed"'
        study = registered(tmp_path, ("random = 6", "candidates = 74\nrandom = 0"), producers=filed)
        patch.setattr(record, "read_protocol", lambda document: replace(read_protocol(document), candidates=81))
        succeeded("study", "run", study)
    assert stored(study, "labels/tax.json")["cells"][0]["ledgers"] == 1 + 81
    assert (
        findings(study)["not-as-registered"]
        == "tax: the pool “candidates” was registered as 74 ledgers and run as 81\n"
    )


def _generic(document):
    return cell(document, "filed", "old-v1")["arms"]["generic"]


@pytest.mark.parametrize(
    ("path", "change", "message"),
    [
        ("arms/tax.json", lambda d: _generic(d)["order"].append("candidates/0"), "with 4 ledgers and ran 5"),
        ("arms/tax.json", lambda d: _generic(d)["order"].reverse(), "generic ran other ledgers"),
        ("arms/tax.json", lambda d: d["cells"][0]["arms"].update(lucky=_generic(d)), "lucky was not registered"),
        ("arms/tax.json", lambda d: d["pools"]["candidates"].update(digest=""), "run with other ledgers"),
        ("labels/tax.json", lambda d: d["cells"][0].update(query=""), "ran another query"),
        ("labels/tax.json", lambda d: d["cells"].append(d["cells"][0]), "a cell too many"),
        ("plan.json", lambda d: d["families"][0]["pools"]["random"].update(size=9), "as 6 ledgers and planned as 9"),
        ("plan.json", lambda d: d["families"][0].update(choice="tax"), "wrong stratum"),
        ("families/tax.json", lambda d: d["orders"]["generic"]["old"].append("random/0"), "keep to the budget"),
        ("queries/filed/tax.old.json", lambda d: d.update(sql="SELECT 1", reply="SELECT 1"), "the registered file"),
        ("queries/scripted/tax.old.json", lambda d: d.update(sql="SELECT 1"), "does not follow from its reply"),
        ("queries/scripted/tax.old.json", lambda d: d.update(prompt=""), "another prompt"),
        ("opinions/filed/tax.old-v2.json", lambda d: d.update(verdict="nonconforming"), "from its reply"),
    ],
)
def test_what_ran_is_not_what_was_registered(study, path, change, message, no_queries_run):
    with edited(study, path) as document:
        change(document)
    reseal(study)
    assert message in findings(study)["not-as-registered"]


@pytest.mark.parametrize(
    "content", ["[]", '{"cells": 1, "pools": null}', '{"cells": [], "cells": []}', "[" * 5000], ids=len
)
def test_a_record_that_cannot_be_read(study, content, no_queries_run):
    (study / "labels/tax.json").write_text(content)
    reseal(study)
    assert list(findings(study)) == ["malformed-record"]
    assert cli("study", "report", study).code == 2


def test_an_unfinished_study_neither_passes_nor_fails(study, no_queries_run):
    write_log(study, entries_of(study)[:-1])
    assert list(findings(study)) == ["added-file"]
    (study / "results.json").unlink()
    done = cli("study", "audit", study, "--format", "json")
    assert done.code == 3 and not json.loads(done.out)["passed"]


def test_what_is_no_study_of_this_format_is_a_usage_error(study, tmp_path):
    assert "is not a study" in cli("study", "audit", tmp_path / "nothing").errors
    entries = entries_of(study)
    entries[0]["details"]["format"] = 2
    reseal(study, entries)
    assert "upgrade bizsem" in cli("study", "audit", study).errors
