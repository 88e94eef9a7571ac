"""A reply that was cut off, filtered, refused or empty is unresolved, and reported."""

import shutil
from pathlib import Path

import pytest
from endpoints import study_of
from studies import as_json, cli, edited, entries_of, findings, reseal, stored, succeeded, write_log

from bizsem.research.study.replies import Reply, gap_in

HALF = "```sql\nSELECT SUM(net) FROM sales"  # it runs, and lacks every condition
OLD = "queries/model/tax.old.json"
# Written by bizsem 0.1.0, which took the half query in its cut-off reply for a wrong one.
COUNTED = Path(__file__).with_name("format-1-cut-off")


def choice(ending, content=HALF, **message):
    return {"finish_reason": ending, "message": {"role": "assistant", "content": content, **message}}


@pytest.mark.parametrize(
    ("text", "details", "cause"),
    [
        (HALF, {"finish_reason": "length"}, "cut-off"),
        ("```sql\nSELECT 1\n```\nNo, rather", {"finish_reason": "model_length"}, "cut-off"),
        ("", {"finish_reason": "length"}, "cut-off"),
        (HALF, {"finish_reason": "stop", "max_tokens": 9, "completion_tokens": 9}, "cut-off"),
        (HALF, {}, "cut-off"),
        (HALF, {"finish_reason": "None"}, "cut-off"),
        ("<think>SELECT 1", {}, "cut-off"),
        (HALF, {"finish_reason": "content_filter"}, "filtered"),
        ("", {"finish_reason": "stop", "refusal": "No."}, "refused"),
        (HALF, {"finish_reason": "tool_calls"}, "interrupted"),
        (" \n", {"finish_reason": "stop"}, "empty"),
        (HALF, {"finish_reason": "stop", "max_tokens": 9, "completion_tokens": 8}, None),
        ("SELECT 1", {"finish_reason": "eos"}, None),
        ("SELECT 1", {"finish_reason": "None"}, None),
        (f"<think>```</think>{HALF}```", {}, None),
        (None, {}, None),
    ],
)
def test_what_makes_a_reply_incomplete(text, details, cause):
    gap = gap_in(Reply(text, details=details))
    assert (gap and gap.cause) == cause


def test_a_cut_off_reply_is_unresolved_and_reported_everywhere(server, tmp_path):
    study = study_of(server, tmp_path)
    server.choices.append(choice("length"))
    sentence = "Left unresolved: 1 cut-off reply from model."
    assert sentence in succeeded("study", "run", study)
    results = stored(study, "results.json")
    assert [row["cell"] for row in results["table"] if row["label"] == "unresolved"] == ["old-v1", "old-v2"]
    assert results["incomplete_replies"] == [{"from": "model", "file": OLD, "cause": "cut-off", "counted": False}]
    assert (stored(study, OLD)["reply"], stored(study, OLD)["sql"]) == (HALF, None)
    assert sentence in succeeded("study", "report", study, "--html", tmp_path / "page.html")
    assert sentence in (tmp_path / "page.html").read_text()
    assert sentence in succeeded("study", "audit", study)
    with edited(study, OLD) as record:
        record["details"]["finish_reason"] = "stop"
    reseal(study)
    assert "does not follow from its reply" in findings(study)["not-as-registered"]


def test_refusals_and_filters_are_told_apart(server, tmp_path):
    server.choices += [choice("stop", None, refusal="I cannot."), choice("content_filter")]
    run = as_json("study", "run", study_of(server, tmp_path))
    assert [each["cause"] for each in run["incomplete_replies"]] == ["refused", "filtered"]
    assert run["cells"]["unresolved"] == 3


def test_a_judge_that_is_cut_off_gives_no_verdict(server, tmp_path):
    study = study_of(server, tmp_path, f"[judge]\n{server.lines}", ('arms = ["', 'arms = ["judge", "'))
    server.choices += [{}, {}, choice("length", "At first sight, VERDICT: nonconforming. But")]
    assert "1 cut-off reply from the judge" in succeeded("study", "run", study)
    judge = as_json("study", "report", study)["arms"]["judge"]
    assert (judge["false_rejections"], judge["unresolved"], findings(study)) == (0, 1, {})


def test_a_server_that_gives_up_is_asked_again_and_thoughts_are_no_query(server, tmp_path):
    study = study_of(server, tmp_path)
    parts = [{"type": "thinking", "thinking": []}, {"type": "text", "text": "SELECT 1"}]
    server.choices += [choice("insufficient_system_resource"), choice("stop", parts)]
    assert cli("study", "run", study).code == 2
    assert as_json("study", "run", study)["incomplete_replies"] == []
    assert stored(study, OLD)["sql"] == "SELECT 1"


def test_a_stored_study_that_counted_one_keeps_its_results_and_says_so():
    report = as_json("study", "report", COUNTED)
    assert all(report[key] == value for key, value in stored(COUNTED, "results.json").items())
    for command in ("report", "audit"):
        assert "Counted as if whole: 1 cut-off reply from model." in succeeded("study", command, COUNTED)


def test_a_stored_study_that_resumes_before_its_labels_leaves_it_unresolved(tmp_path):
    study = shutil.copytree(
        COUNTED, tmp_path / "study", ignore=shutil.ignore_patterns("labels", "arms", "results.json")
    )
    entries = entries_of(study)
    write_log(study, entries[: [entry["step"] for entry in entries].index("labels")])
    run = as_json("study", "run", study)
    assert (run["cells"]["unresolved"], run["incomplete_replies"][0]["counted"], findings(study)) == (2, False, {})
