"""The real client against a server on this machine."""

import threading

import pytest
from endpoints import KEY, study_of
from studies import as_json, cli, findings, stored, succeeded, workspace

from bizsem.research.study.collection import Collector


@pytest.mark.slow
def test_replies_are_retried_and_recorded_and_the_key_is_never_stored(server, tmp_path):
    study = study_of(server, tmp_path)
    server.statuses += [429, 503]
    assert as_json("study", "run", study)["cells"]["nonconforming"] == 2
    assert [(path, key) for path, key, _ in server.requests] == [("/v1/chat/completions", f"Bearer {KEY}")] * 4
    request = server.requests[0][2]
    assert (request["model"], request["temperature"], request["seed"]) == ("tiny", 0, 7)
    assert request["messages"][0]["content"].startswith((study / "prompts" / "tax.old.txt").read_text())
    query = stored(study, "queries/model/tax.old.json")
    assert query["reply"].startswith("Bearer [key]\n```sql") and query["sql"].startswith("SELECT SUM(net)")
    assert query["details"] == {"model": "served", "finish_reason": "stop", "prompt_tokens": 5, "completion_tokens": 3}
    assert not any(KEY.encode() in path.read_bytes() for path in study.rglob("*") if path.is_file())
    assert not findings(study)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("statuses", "message"), [([500] * 3, "status 500"), ([401], "status 401"), (["page"], "not a chat completion")]
)
def test_an_outage_stops_the_run_which_resumes_without_asking_twice(server, tmp_path, statuses, message):
    study = study_of(server, tmp_path)
    server.statuses += [200, *statuses]
    done = cli("study", "run", study)
    assert done.code == 2 and message in done.errors and KEY not in done.errors
    assert as_json("study", "run", study)["cells"]["unresolved"] == 0
    assert len(server.requests) == 2 + len(statuses)


def test_a_refused_prompt_leaves_its_cells_unresolved(server, tmp_path):
    study = study_of(server, tmp_path)
    server.statuses += [400]
    assert as_json("study", "run", study)["cells"]["unresolved"] == 2
    assert stored(study, "queries/model/tax.old.json")["problem"] == "the endpoint answered with status 400"


def test_a_missing_key_is_named(server, tmp_path, monkeypatch):
    monkeypatch.delenv("MODEL_KEY")
    assert "environment variable MODEL_KEY" in cli("study", "run", study_of(server, tmp_path)).errors
    assert server.requests == []


def test_a_judge_at_an_endpoint_gets_no_key_that_the_protocol_does_not_name(server, tmp_path):
    study = study_of(server, tmp_path, f"[judge]\n{server.lines}parallel = 3", ('arms = ["', 'arms = ["judge", "'))
    succeeded("study", "run", study)
    judge = as_json("study", "report", study)["arms"]["judge"]
    assert (judge["model_calls"], judge["detected"], judge["unresolved"]) == (3, 0, 0)
    assert {key for _, key, _ in server.requests} == {"Bearer none"}


def reasoning_model(request):
    """As OpenAI's refuse."""
    for name, code, message in (
        ("max_tokens", "unsupported_parameter", "'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
        ("temperature", "unsupported_value", "Only the default (1) value is supported."),
    ):
        if name in request:
            return 400, {"error": {"message": message, "type": "invalid_request_error", "param": name, "code": code}}
    return None


def strict_server(request):
    """As a server does that validates requests against the older parameters."""
    unknown = [name for name in request if name not in ("model", "messages", "max_tokens", "temperature")]
    return (
        (422, {"detail": [{"type": "extra_forbidden", "loc": ["body", name]} for name in unknown]}) if unknown else None
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("refusal", "key", "sent", "requests"),
    [
        (lambda request: None, "max_tokens", {"max_tokens": 50, "seed": 7}, 2),
        (reasoning_model, "max_tokens", {"max_completion_tokens": 50, "seed": 7}, 3),
        (reasoning_model, "max_completion_tokens", {"max_completion_tokens": 50, "seed": 7}, 2),
        (strict_server, "max_tokens", {"max_tokens": 50}, 3),
    ],
)
def test_the_limit_on_tokens_reaches_each_kind_of_server(server, tmp_path, refusal, key, sent, requests):
    study, server.refusal = study_of(server, tmp_path, f"{key} = 50"), refusal
    assert as_json("study", "run", study)["cells"]["unresolved"] == 0
    last = server.requests[-1][2]
    assert ({name: last[name] for name in last.keys() - {"model", "messages"}}, len(server.requests)) == (
        sent,
        requests,
    )
    details = stored(study, "queries/model/tax.old.json")["details"]
    assert (details[next(iter(sent))], "seed_refused" in details) == (50, "seed" not in sent)


def test_a_limit_that_is_too_large_is_not_sent_under_a_name_that_the_server_ignores(server, tmp_path):
    too_large = 400, {"error": {"message": "max_tokens is too large", "param": "max_tokens", "code": "invalid_value"}}
    server.refusal = lambda request: "max_tokens" in request and too_large
    done = cli("study", "run", study_of(server, tmp_path, "max_tokens = 50"))
    assert done.code == 2 and "max_tokens is too large" in done.errors


def test_a_registered_temperature_is_never_dropped(server, tmp_path):
    server.refusal = reasoning_model
    done = cli("study", "run", study_of(server, tmp_path, "temperature = 0"))
    assert (done.code, "remove temperature" in done.errors, len(server.requests)) == (2, True, 1)


def test_the_limit_is_stated_once(server, tmp_path):
    producer = f'[[producer]]\nname = "model"\n{server.lines}max_tokens = 5\nmax_completion_tokens = 6'
    assert (
        "stated twice"
        in cli("study", "register", workspace(tmp_path, producers=producer), "--out", tmp_path / "s").errors
    )


def test_a_reply_that_is_under_way_at_an_outage_is_kept(server, tmp_path, monkeypatch):
    study, has_failed = study_of(server, tmp_path, "parallel = 2"), threading.Event()
    stops_the_run = Collector._stops_the_run

    def noticing(collector, reply):
        has_failed.set()
        return stops_the_run(collector, reply)

    def refusal(request):
        if "(tax = gross)" in request["messages"][0]["content"]:
            return 401, {}
        has_failed.wait()
        return None

    monkeypatch.setattr(Collector, "_stops_the_run", noticing)
    server.refusal = refusal
    assert cli("study", "run", study).code == 2
    assert [path.name for path in study.glob("queries/model/*")] == ["tax.old.json"]
